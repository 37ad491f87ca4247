//! The recent changes to Services and pods, from which any number of readers catch up at their own pace.
//!
//! An entry holds only what the object was before. A reader compares that with what it is now, so the journal's size is
//! fixed and a reader costs nothing here.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use crate::Name;
use crate::answer::ServiceItem;
use crate::store::PodRow;

/// Counts the changes that an engine has seen.
pub type Revision = u64;

#[derive(Debug)]
pub(crate) struct Log<T> {
    entries: VecDeque<(Revision, Name, Option<T>)>,
    /// Every change after this revision is in `entries`.
    complete_after: Revision,
}

impl<T> Default for Log<T> {
    fn default() -> Self {
        Log { entries: VecDeque::new(), complete_after: 0 }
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

    /// What each object that changed after `revision` was at that point, unless that is too long ago.
    pub fn since(&self, revision: Revision) -> Option<BTreeMap<&Name, Option<&T>>> {
        let newer = self.entries.iter().rev().take_while(|(at, ..)| *at > revision);
        let mut oldest = BTreeMap::new();
        oldest.extend(newer.map(|(_, name, before)| (name, before.as_ref())));
        (revision >= self.complete_after).then_some(oldest)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Journal {
    pub revision: Revision,
    pub pods: Log<PodRow>,
    pub services: Log<Arc<ServiceItem>>,
    /// Entries are kept only once a revision has been handed out, which spares the first list and one-shot commands.
    pub has_readers: bool,
}

impl Journal {
    pub fn pod(&mut self, name: Name, before: Option<PodRow>) {
        self.revision += 1;
        if self.has_readers { self.pods.push(self.revision, name, before) } else { self.forget_pods() }
    }

    pub fn service(&mut self, name: Name, before: Option<Arc<ServiceItem>>) {
        self.revision += 1;
        if self.has_readers {
            self.services.push(self.revision, name, before);
        } else {
            self.services.complete_after = self.revision;
        }
    }

    /// Makes every reader of pods start again with a set.
    pub fn forget_pods(&mut self) {
        self.revision += 1;
        self.pods = Log { entries: VecDeque::new(), complete_after: self.revision };
    }
}
