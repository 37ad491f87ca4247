//! A list's changes as a series of events.
//!
//! A reader asks the core what has changed only when it is ready for more. So a slow one holds one
//! batch at most, and delays nobody.

use std::sync::Arc;

use headcount_api::answer::{Caveats, Delta, PodItem, ServiceItem};
use headcount_api::ops::{Pods, Services, Update, Viewed, WatchPods, WatchServices};
use headcount_api::{Error, Op};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::runtime::handle::Handle;
use crate::runtime::pages::{self, Listed, Pages};

/// No namespace can have this name.
const NOWHERE: &str = "-";

/// A request that follows a list.
pub trait Followed: Op<Answer = Viewed<Update<Self::Item>>> + Clone + Send + 'static {
    type Item: Serialize + DeserializeOwned + Send + 'static;
    type List: Listed;

    fn revision(&mut self) -> &mut Option<String>;

    fn namespace(&mut self) -> &mut Option<String>;

    /// The request for the list itself.
    fn list(self) -> Self::List;
}

impl Followed for WatchServices {
    type Item = Arc<ServiceItem>;
    type List = Services;

    fn revision(&mut self) -> &mut Option<String> {
        &mut self.revision
    }

    fn namespace(&mut self) -> &mut Option<String> {
        &mut self.namespace
    }

    fn list(self) -> Services {
        let mut list = Services::default();
        list.namespace = self.namespace;
        list.label_selector = self.label_selector;
        list
    }
}

impl Followed for WatchPods {
    type Item = PodItem;
    type List = Pods;

    fn revision(&mut self) -> &mut Option<String> {
        &mut self.revision
    }

    fn namespace(&mut self) -> &mut Option<String> {
        &mut self.namespace
    }

    fn list(self) -> Pods {
        let mut list = Pods::default();
        list.namespace = self.namespace;
        list.label_selector = self.label_selector;
        list.field_selector = self.field_selector;
        list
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

/// Events, each with the revision to resume from after it.
pub type Events<T> = Vec<(String, Event<T>)>;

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
    pub async fn next(&mut self) -> Result<Events<W::Item>, Error> {
        let update = self.core.call(self.op.clone()).await?;
        Ok(self.events(update))
    }

    /// The same with a `set` apart from the events that follow it, and read in parts.
    pub async fn next_in_parts(
        &mut self,
    ) -> Result<(Option<Pages<<W::List as Op>::Answer>>, Events<W::Item>), Error> {
        let op = self.op.clone();
        let changes = self.core.with(move |core| {
            // Asked of no namespace, a set costs nothing and shows that one is due.
            let mut nowhere = op.clone();
            *nowhere.namespace() = Some(NOWHERE.to_owned());
            match core.call(nowhere)?.set {
                Some(_) => Ok(None),
                None => core.call(op).map(Some),
            }
        });
        if let Some(update) = changes.await? {
            return Ok((None, self.events(update)));
        }
        let set = pages::list(self.core.clone(), self.op.clone().list()).await?;
        let first = &set.first.answer;
        self.op.revision().clone_from(&first.revision);
        let revision = first.revision.clone().unwrap_or_default();
        let status = self.status(revision, first.caveats.clone());
        Ok((Some(set), Vec::from_iter(status)))
    }

    fn status(&mut self, revision: String, caveats: Caveats) -> Option<(String, Event<W::Item>)> {
        let was_stale = std::mem::replace(&mut self.stale, caveats.stale);
        (was_stale != caveats.stale).then_some((revision, Event::Status(caveats)))
    }

    fn events(&mut self, answer: Viewed<Update<W::Item>>) -> Events<W::Item> {
        let Viewed {
            body: update,
            caveats,
        } = answer;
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
        events.extend(self.status(update.revision, caveats));
        events
    }

    /// Waits until there may be more.
    pub async fn changed(&mut self) -> Result<(), Error> {
        self.core.changed().await
    }
}
