//! A list's changes as a series of events, and their form as server-sent events.
//!
//! A reader asks the core what has changed only when it is ready for more. So a slow one holds one batch at most, and
//! delays nobody.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::HeaderMap;
use axum::response::Response;
use futures_util::{StreamExt, stream};
use headcount_api::answer::{Caveats, Delta, PodItem, ServiceItem};
use headcount_api::ops::{Update, Viewed, WatchPods, WatchServices};
use headcount_api::{Error, Op};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Refusal, body};
use crate::driver::Handle;

/// A quiet stream carries a comment this often, so that both ends notice a dead connection.
pub const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// A request that follows a list.
pub trait Followed: Op<Answer = Viewed<Update<Self::Item>>> + Clone + Send + 'static {
    type Item: Serialize + DeserializeOwned + Send + 'static;

    fn revision(&mut self) -> &mut Option<String>;
}

impl Followed for WatchServices {
    type Item = Arc<ServiceItem>;

    fn revision(&mut self) -> &mut Option<String> {
        &mut self.revision
    }
}

impl Followed for WatchPods {
    type Item = PodItem;

    fn revision(&mut self) -> &mut Option<String> {
        &mut self.revision
    }
}

/// One step of a stream. As JSON, it is a line of `-w -o json`.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Event<T> {
    Set {
        items: Vec<T>,
    },
    Add {
        item: T,
    },
    Remove {
        item: T,
    },
    /// The view turned stale, or current again.
    Status(Caveats),
}

#[derive(Serialize, Deserialize)]
struct Set<T> {
    items: Vec<T>,
    revision: String,
}

/// Pulls one list's events from the core.
pub struct Feed<W> {
    core: Handle,
    op: W,
    stale: bool,
}

impl<W: Followed> Feed<W> {
    pub fn new(core: Handle, op: W) -> Self {
        Feed {
            core,
            op,
            stale: false,
        }
    }

    /// The events since the last call, each with the revision to resume from after it. Only a batch's last event
    /// carries the new revision, so a reader that is cut off in the middle misses nothing.
    pub async fn next(&mut self) -> Result<Vec<(String, Event<W::Item>)>, Error> {
        let Viewed {
            body:
                Update {
                    set,
                    changes,
                    revision,
                    ..
                },
            caveats,
        } = self.core.call(self.op.clone()).await?;
        let before = self
            .op
            .revision()
            .replace(revision.clone())
            .unwrap_or_default();
        let changes = changes.into_iter().map(|change| match change {
            Delta::Add(item) => Event::Add { item },
            Delta::Remove(item) => Event::Remove { item },
        });
        let mut events: Vec<_> = set
            .map(|items| Event::Set { items })
            .into_iter()
            .chain(changes)
            .map(|event| (before.clone(), event))
            .collect();
        events
            .last_mut()
            .into_iter()
            .for_each(|(resume, _)| resume.clone_from(&revision));
        if std::mem::replace(&mut self.stale, caveats.stale) != caveats.stale {
            events.push((revision, Event::Status(caveats)));
        }
        Ok(events)
    }

    /// Waits until there may be more.
    pub async fn changed(&mut self) -> Result<(), Error> {
        self.core.changed().await
    }
}

impl<T: Serialize + DeserializeOwned + Send + 'static> Event<T> {
    fn write(self, revision: String) -> Box<dyn Iterator<Item = Vec<u8>> + Send> {
        let head = |name: &str| format!("event: {name}\nid: {revision}\ndata: ");
        let (name, data) = match self {
            Event::Set { items } => {
                let data = body::with_items(
                    &Set::<T> {
                        items: Vec::new(),
                        revision: revision.clone(),
                    },
                    items,
                );
                return Box::new(
                    [head("set").into_bytes()]
                        .into_iter()
                        .chain(data)
                        .chain([b"\n\n".to_vec()]),
                );
            }
            Event::Add { item } => ("add", body::json(&item)),
            Event::Remove { item } => ("remove", body::json(&item)),
            Event::Status(caveats) => ("status", body::json(&caveats)),
        };
        Box::new([format!("{}{data}\n\n", head(name)).into_bytes()].into_iter())
    }

    /// Reads one event as [`write`](Self::write) gives it, with its revision. A comment or an unknown event is `None`.
    pub fn read(block: &[u8]) -> serde_json::Result<Option<(String, Self)>> {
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
        Ok(Some((
            String::from_utf8_lossy(field("id: ")).into_owned(),
            event,
        )))
    }
}

pub async fn stream<W: Followed + DeserializeOwned>(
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
        let comment = events.is_empty().then(|| b":\n\n".to_vec());
        stream::iter(
            events
                .into_iter()
                .flat_map(|(revision, event)| event.write(revision))
                .chain(comment),
        )
    });
    Ok(body::streamed("text/event-stream", chunks))
}
