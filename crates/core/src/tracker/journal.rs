//! The recent changes to Services and pods, from which any number of readers catch up at their own
//! pace.
//!
//! An entry holds only what the object was before. A reader compares that with what it is now, so
//! the journal's size is fixed and a reader costs nothing here.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ServiceItem;
use crate::model::Name;
use crate::store::PodRow;

/// Counts the changes that an engine has seen.
pub type Revision = u64;

/// One step in a stream of a list's changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(tag = "type", content = "item", rename_all = "lowercase")]
pub enum Delta<T> {
    /// The item is new to the list, or replaces the one of its name.
    Add(T),
    /// The item, as it last was, is gone or no longer matches.
    Remove(T),
}

/// What a reader has seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Since {
    /// The revision at which it read its list.
    pub revision: Revision,
    /// Whether that was only the first page, so that the others are from later revisions.
    pub paged: bool,
}

#[derive(Debug)]
pub(crate) struct Log<T> {
    entries: VecDeque<(Revision, Name, Option<T>)>,
    /// Every change after this revision is in `entries`.
    complete_after: Revision,
}

impl<T> Default for Log<T> {
    fn default() -> Self {
        Log {
            entries: VecDeque::new(),
            complete_after: 0,
        }
    }
}

impl<T> Log<T> {
    /// Twenty seconds of 200 changes a second, in under a MiB.
    const KEPT: usize = 4096;

    fn push(&mut self, revision: Revision, name: Name, before: Option<T>) {
        if self.entries.len() == Self::KEPT
            && let Some((dropped, ..)) = self.entries.pop_front()
        {
            self.complete_after = dropped;
        }
        self.entries.push_back((revision, name, before));
    }

    /// The steps that bring a reader up to date, unless it is too far behind. `listed` gives what
    /// the reader's list shows of a state, and `now` an object's present state.
    pub fn changes<'a, I: PartialEq>(
        &'a self,
        Since { revision, paged }: Since,
        now: impl Fn(&Name) -> Option<&'a T>,
        listed: impl Fn(&Name, &T) -> Option<I>,
    ) -> Option<Vec<Delta<I>>> {
        if revision < self.complete_after {
            return None;
        }
        let mut steps = BTreeMap::new();
        let first = self.entries.partition_point(|(at, ..)| *at <= revision);
        for (_, name, before) in self.entries.range(first..) {
            // The reader holds the oldest state. One that read pages may hold any, so any
            // difference is sent.
            match steps.get(name) {
                Some(Some(_)) => continue,
                Some(None) if !paged => continue,
                _ => {}
            }
            let before = before.as_ref().and_then(|state| listed(name, state));
            let after = now(name).and_then(|state| listed(name, state));
            let step = match after {
                _ if before == after => None,
                Some(item) => Some(Delta::Add(item)),
                None => before.map(Delta::Remove),
            };
            steps.insert(name, step);
        }
        Some(steps.into_values().flatten().collect())
    }
}

#[derive(Debug, Default)]
pub(crate) struct Journal {
    pub revision: Revision,
    pub pods: Log<PodRow>,
    pub services: Log<Arc<ServiceItem>>,
    /// The Services that may have changed in any way, each with the tracker's generation then.
    touched: Log<()>,
    /// Entries are kept only once a revision has been handed out, which spares the first list and
    /// one-shot commands.
    pub has_readers: bool,
}

impl Journal {
    pub fn pod(&mut self, name: Name, before: Option<PodRow>) {
        self.revision += 1;
        if self.has_readers {
            self.pods.push(self.revision, name, before);
        } else {
            self.forget_pods();
        }
    }

    pub fn service(&mut self, name: Name, before: Option<Arc<ServiceItem>>) {
        self.revision += 1;
        if self.has_readers {
            self.services.push(self.revision, name, before);
        } else {
            self.services.complete_after = self.revision;
        }
    }

    pub fn touch(&mut self, generation: u64, service: &Name) {
        if self.has_readers {
            self.touched.push(generation, service.clone(), None);
        } else {
            self.touched.complete_after = generation;
        }
    }

    /// The Services that were touched after a generation, unless it is too long ago.
    pub fn touched_after(&self, generation: u64) -> Option<BTreeSet<&Name>> {
        let entries = self.touched.entries.iter().rev();
        let later = entries.take_while(|(at, ..)| *at > generation);
        (generation >= self.touched.complete_after).then(|| later.map(|(_, it, _)| it).collect())
    }

    /// Makes every reader of pods start again with a set.
    pub fn forget_pods(&mut self) {
        self.revision += 1;
        self.pods = Log {
            entries: VecDeque::new(),
            complete_after: self.revision,
        };
    }
}
