//! A feed as server-sent events, written by the daemon and read by `--daemon`.
//!
//! The framing is done here, since axum's `Sse` holds each event whole, and a `set` can list every
//! pod of a cluster.

use std::iter::once;
use std::time::Duration;

use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::HeaderMap;
use axum::response::Response;
use futures_util::{StreamExt, stream};
use headcount_api::answer::Caveats;
use schemars::{JsonSchema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::body;
use super::refusal::Refusal;
use crate::runtime::feed::{Event, Feed, Followed};
use crate::runtime::handle::Handle;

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

fn write<T: Serialize + Send + 'static>(
    event: Event<T>,
    revision: String,
) -> Box<dyn Iterator<Item = Vec<u8>> + Send> {
    let head = |name: &str| format!("event: {name}\nid: {revision}\ndata: ");
    let (name, data) = match event {
        Event::Set { items } => {
            let frame = Set::<T> {
                items: Vec::new(),
                revision: revision.clone(),
            };
            let data = body::with_items(&frame, items);
            return Box::new(
                once(head("set").into_bytes())
                    .chain(data)
                    .chain(once(b"\n\n".to_vec())),
            );
        }
        Event::Add { item } => ("add", body::json(&item)),
        Event::Remove { item } => ("remove", body::json(&item)),
        Event::Status(caveats) => ("status", body::json(&caveats)),
    };
    Box::new(once(format!("{}{data}\n\n", head(name)).into_bytes()))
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
    let first = feed.next().await?;
    let later = stream::unfold(feed, async |mut feed| {
        let quiet_until = tokio::time::Instant::now() + KEEP_ALIVE;
        let mut events = Vec::new();
        while events.is_empty()
            && let Ok(changed) = tokio::time::timeout_at(quiet_until, feed.changed()).await
        {
            changed.ok()?;
            events = feed.next().await.ok()?;
        }
        Some((events, feed))
    });
    let chunks = stream::iter([first]).chain(later).flat_map(|events| {
        // An empty batch means that the stream has been quiet for `KEEP_ALIVE`.
        let comment = events.is_empty().then(|| b":\n\n".to_vec());
        stream::iter(
            events
                .into_iter()
                .flat_map(|(revision, event)| write(event, revision))
                .chain(comment),
        )
    });
    Ok(body::streamed("text/event-stream", chunks))
}
