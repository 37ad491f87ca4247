//! A list's changes as a series of events.
//!
//! A reader asks the core what has changed only when it is ready for more. So a slow one holds one
//! batch at most, and delays nobody.

use std::sync::Arc;

use headcount_api::answer::{Caveats, Delta, PodItem, ServiceItem};
use headcount_api::ops::{Update, Viewed, WatchPods, WatchServices};
use headcount_api::{Error, Op};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::runtime::handle::Handle;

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

    /// The events since the last call, each with the revision to resume from after it. Only a
    /// batch's last event carries the new revision, so a reader that is cut off in the middle
    /// misses nothing.
    pub async fn next(&mut self) -> Result<Vec<(String, Event<W::Item>)>, Error> {
        let Viewed {
            body: update,
            caveats,
        } = self.core.call(self.op.clone()).await?;
        let before = self
            .op
            .revision()
            .replace(update.revision.clone())
            .unwrap_or_default();
        let mut events = Vec::new();
        if let Some(items) = update.set {
            events.push((before.clone(), Event::Set { items }));
        }
        for change in update.changes {
            let event = match change {
                Delta::Add(item) => Event::Add { item },
                Delta::Remove(item) => Event::Remove { item },
            };
            events.push((before.clone(), event));
        }
        if let Some((resume, _)) = events.last_mut() {
            resume.clone_from(&update.revision);
        }
        if self.stale != caveats.stale {
            self.stale = caveats.stale;
            events.push((update.revision, Event::Status(caveats)));
        }
        Ok(events)
    }

    /// Waits until there may be more.
    pub async fn changed(&mut self) -> Result<(), Error> {
        self.core.changed().await
    }
}
