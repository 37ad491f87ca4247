//! A feed as server-sent events, written by the daemon and read by `--daemon`.
//!
//! The framing is done here, since axum's `Sse` holds each event whole, and a `set` can list every
//! pod of a cluster.

use std::time::Duration;

use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::HeaderMap;
use axum::response::Response;
use futures_util::{Stream, StreamExt, stream};
use headcount_api::Error;
use headcount_api::answer::Caveats;
use headcount_api::ops::{List, Viewed};
use schemars::{JsonSchema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::body;
use super::refusal::Refusal;
use crate::runtime::feed::{Event, Feed, Followed};
use crate::runtime::handle::Handle;
use crate::runtime::pages::Pages;

/// A quiet stream carries a comment this often, so that both ends notice a dead connection.
pub const KEEP_ALIVE: Duration = Duration::from_secs(15);

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
struct Set<T> {
    items: Vec<T>,
    revision: String,
}

/// OpenAPI 3.1 has no words for events, so `x-events` gives the data of each.
pub(super) fn content<W: Followed<Item: JsonSchema>>(schemas: &mut SchemaGenerator) -> Value {
    let item = schemas.subschema_for::<W::Item>();
    let events = json!({
        "set": schemas.subschema_for::<Set<W::Item>>(),
        "add": item,
        "remove": item,
        "status": schemas.subschema_for::<Caveats>(),
    });
    json!({"text/event-stream": {"schema": {"type": "string"}, "x-events": events}})
}

fn write<T: Serialize>(event: Event<T>, revision: &str) -> String {
    let (name, data) = match event {
        Event::Set { items } => {
            let revision = revision.to_owned();
            ("set", body::json(&Set { items, revision }))
        }
        Event::Add { item } => ("add", body::json(&item)),
        Event::Remove { item } => ("remove", body::json(&item)),
        Event::Status(caveats) => ("status", body::json(&caveats)),
    };
    format!("event: {name}\nid: {revision}\ndata: {data}\n\n")
}

fn write_set<T: Serialize + Send + 'static>(
    pages: Pages<Viewed<List<T>>>,
) -> impl Stream<Item = Result<Vec<u8>, Error>> + Send {
    body::framed(pages, |page| {
        let empty = Event::<T>::Set { items: Vec::new() };
        let frame = write(empty, page.revision.as_deref().unwrap_or_default());
        (page.body.items, frame)
    })
}

/// Reads one event as [`write()`] gives it, with its revision. A comment or an unknown event is
/// `None`.
pub fn read<T: DeserializeOwned>(block: &[u8]) -> serde_json::Result<Option<(String, Event<T>)>> {
    let field = |name: &str| {
        block
            .split(|byte| *byte == b'\n')
            .find_map(|line| line.strip_prefix(name.as_bytes()))
            .unwrap_or_default()
    };
    let data = field("data: ");
    let event = match field("event: ") {
        b"set" => Event::Set {
            items: serde_json::from_slice::<Set<T>>(data)?.items,
        },
        b"add" => Event::Add {
            item: serde_json::from_slice(data)?,
        },
        b"remove" => Event::Remove {
            item: serde_json::from_slice(data)?,
        },
        b"status" => Event::Status(serde_json::from_slice(data)?),
        _ => return Ok(None),
    };
    let revision = String::from_utf8_lossy(field("id: ")).into_owned();
    Ok(Some((revision, event)))
}

pub(super) async fn stream<W: Followed + DeserializeOwned>(
    State(core): State<Handle>,
    headers: HeaderMap,
    query: Result<Query<W>, QueryRejection>,
) -> Result<Response, Refusal> {
    let mut op = query?.0;
    if let Some(last) = headers
        .get("last-event-id")
        .and_then(|value| value.to_str().ok())
    {
        *op.revision() = Some(last.to_owned());
    }
    let mut feed = Feed::new(core, op);
    // Asked before the response begins, so that a refusal still gets its status.
    let first = feed.next_in_parts().await?;
    let later = stream::unfold(feed, async |mut feed| {
        let quiet_until = tokio::time::Instant::now() + KEEP_ALIVE;
        let (mut set, mut events) = (None, Vec::new());
        while set.is_none()
            && events.is_empty()
            && let Ok(changed) = tokio::time::timeout_at(quiet_until, feed.changed()).await
        {
            changed.ok()?;
            (set, events) = feed.next_in_parts().await.ok()?;
        }
        Some(((set, events), feed))
    });
    let chunks = stream::iter([first])
        .chain(later)
        .boxed()
        .flat_map(|(set, events)| {
            // An empty batch means that the stream has been quiet for `KEEP_ALIVE`.
            let comment = (set.is_none() && events.is_empty()).then(|| ":\n\n".to_owned());
            let events = events.into_iter();
            let texts = events.map(|(revision, event)| write(event, &revision));
            let rest = stream::iter(texts.chain(comment).map(|text| Ok(text.into_bytes())));
            stream::iter(set.map(write_set))
                .flatten()
                .chain(rest)
                .boxed()
        });
    Ok(body::fallible("text/event-stream", chunks))
}
