//! Follows each Service: recounts it when it is touched, and moves its published value as time
//! passes.
//!
//! A touched Service goes from `uncounted` to `unsettled` when it is recounted, and leaves that
//! when the debounce rule is applied. While its namespace is stale it waits in `frozen` instead.

mod debouncer;
mod history;
mod item;
mod journal;
mod publication;

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::sync::Arc;

pub use history::Sample;
pub use item::{Change, Hold, PortCount, ServiceItem};
use journal::Journal;
pub use journal::{Delta, Revision, Since};
pub(crate) use publication::Publication;

use crate::model::{Kind, Name, Notices, Time};
use crate::store::{Cluster, Touch};

/// What the rule made of a Service, for the outboxes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Update {
    /// It is published, and its entry may have changed.
    Published,
    /// It was not published before, and is not now.
    Unpublished,
    /// A watch showed that it is gone or no longer qualifies.
    Deleted,
    /// A list did, so the guard against mass deletion has to judge.
    Absent,
}

#[derive(Debug, Default)]
pub(crate) struct Tracker {
    /// Every shown Service, as queries answer it.
    items: BTreeMap<Name, Arc<ServiceItem>>,
    publications: BTreeMap<Name, Box<Publication>>,
    /// Touched, and not yet recounted.
    uncounted: BTreeSet<Name>,
    /// Recounted, and not yet put to the rule.
    unsettled: BTreeSet<Name>,
    /// Due for the rule while their part of the view is stale.
    frozen: BTreeSet<Name>,
    /// Those of the frozen whose count is out of date.
    deferred: BTreeSet<Name>,
    /// Published, and changed by a list since.
    listed: BTreeSet<Name>,
    /// How often a Service was touched. Its addresses may have changed even where its counts have
    /// not.
    touches: u64,
    /// One for each publication that has a hold.
    timers: BTreeSet<(Time, Name)>,
    changes: BTreeMap<Name, Change>,
    updates: Vec<(Name, Update)>,
    journal: Journal,
}

impl Tracker {
    pub fn items(&self) -> &BTreeMap<Name, Arc<ServiceItem>> {
        &self.items
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    pub fn keep_changes(&mut self) {
        self.journal.has_readers = true;
    }

    pub fn publication(&self, service: &Name) -> Option<&Publication> {
        self.publications.get(service).map(Box::as_ref)
    }

    /// The published Services, in order.
    pub fn published(&self) -> impl Iterator<Item = &Name> + Clone {
        self.publications.keys()
    }

    /// Grows whenever a Service, one of its slices or a pod changes.
    pub fn generation(&self) -> u64 {
        self.journal.revision + self.touches
    }

    /// Whether a change to this Service has yet to be put to the rule.
    pub fn is_pending(&self, service: &Name) -> bool {
        self.uncounted.contains(service)
            || self.unsettled.contains(service)
            || self.frozen.contains(service)
    }

    pub fn has_work(&self) -> bool {
        !self.uncounted.is_empty() || !self.unsettled.is_empty()
    }

    /// When the next hold ends.
    pub fn next_timer(&self) -> Option<Time> {
        self.timers.first().map(|(due, _)| *due)
    }

    pub fn handle_touch(&mut self, touch: Touch) {
        match touch {
            Touch::Service(name) => {
                self.touches += 1;
                self.journal.touch(self.generation(), &name);
                self.uncounted.insert(name);
            }
            Touch::ListedService(name) if self.publications.contains_key(&name) => {
                self.listed.insert(name);
            }
            Touch::Pod(name, before) => self.journal.pod(name, before),
            Touch::ShownPods => self.journal.forget_pods(),
            // A wait for the webhooks' Services must learn that these have changed.
            Touch::Kind(
                Kind::ValidatingWebhookConfiguration | Kind::MutatingWebhookConfiguration,
            ) => self.touches += 1,
            Touch::ListedService(_) | Touch::Kind(_) | Touch::Evidence(_) => {}
        }
    }

    /// Lets the Services whose view is current again move.
    pub fn thaw(&mut self, cluster: &Cluster) {
        self.unsettled
            .extend(self.frozen.extract_if(.., |name| !cluster.is_frozen(name)));
    }

    /// Brings every count up to date, and moves no published value.
    pub fn recount(&mut self, cluster: &Cluster) {
        self.recount_touched(cluster);
        for name in take(&mut self.deferred) {
            self.count(cluster, &name);
        }
    }

    /// Applies the debounce rule to every Service that was touched or whose hold ends by `now`.
    pub fn settle(&mut self, now: Time, cluster: &Cluster, notices: &mut Notices) {
        while self.next_timer().is_some_and(|due| due <= now)
            && let Some((_, name)) = self.timers.pop_first()
        {
            self.unsettled.insert(name);
        }
        // A relist touches a large Service once per slice. Counting can wait for a query, or for
        // the list's end.
        if cluster.scopes.is_frozen(None) {
            for name in self
                .uncounted
                .extract_if(.., |name| cluster.is_frozen(name))
            {
                self.frozen.insert(name.clone());
                self.deferred.insert(name);
            }
        }
        self.recount_touched(cluster);
        for name in take(&mut self.unsettled) {
            if cluster.is_frozen(&name) {
                self.frozen.insert(name);
                continue;
            }
            if self.deferred.remove(&name) {
                self.count(cluster, &name);
            }
            self.follow(now, cluster, name, notices);
        }
    }

    /// Counts a value found in a registry as having been current until `ended`.
    pub fn restore(&mut self, now: Time, name: Name, count: u32, ended: Time) {
        let Some(mut publication) = self.take_publication(&name) else {
            return;
        };
        let was = publication.published();
        publication.restore(now, count, ended);
        self.put_publication(now, name, Some(was), Some(publication));
    }

    /// Takes the published values that changed, the newest per Service, in name order.
    pub fn take_changes(&mut self) -> Vec<Change> {
        take(&mut self.changes).into_values().collect()
    }

    /// Takes what the rule has made of each Service since the last call.
    pub fn take_updates(&mut self) -> Vec<(Name, Update)> {
        take(&mut self.updates)
    }

    fn recount_touched(&mut self, cluster: &Cluster) {
        for name in take(&mut self.uncounted) {
            self.count(cluster, &name);
            if cluster.config.debounce.is_some() {
                self.unsettled.insert(name);
            }
        }
    }

    fn count(&mut self, cluster: &Cluster, name: &Name) {
        let service = cluster.shown_service(name);
        let item = service
            .map(|service| ServiceItem::new(&cluster.store, service, self.publication(name)));
        self.show(name, item);
    }

    fn show(&mut self, name: &Name, item: Option<ServiceItem>) {
        let shown = self.items.get(name).map(|it| (&**it, &it.labels.0));
        if shown == item.as_ref().map(|it| (it, &it.labels.0)) {
            return;
        }
        let before = match item {
            Some(item) => self.items.insert(name.clone(), Arc::new(item)),
            None => self.items.remove(name),
        };
        self.journal.service(name.clone(), before);
        self.journal.touch(self.generation(), name);
    }

    /// Puts one Service's count to the rule.
    fn follow(&mut self, now: Time, cluster: &Cluster, name: Name, notices: &mut Notices) {
        let before = self.take_publication(&name);
        let was = before.as_ref().map(Publication::published);
        let after = match self.items.get(&name) {
            Some(item) => Publication::next(before, now, cluster, &name, item.ready, notices),
            None => None,
        };
        self.put_publication(now, name, was, after);
    }

    /// Takes a Service's publication out, with its timer.
    fn take_publication(&mut self, name: &Name) -> Option<Publication> {
        let publication = self.publications.remove(name)?;
        if let Some(hold) = publication.hold() {
            self.timers.remove(&(hold.until, name.clone()));
        }
        Some(*publication)
    }

    /// Puts a Service's publication in, and tells the queries, the caller and the outboxes.
    fn put_publication(
        &mut self,
        now: Time,
        name: Name,
        was: Option<u32>,
        publication: Option<Publication>,
    ) {
        let published = publication.as_ref().map(Publication::published);
        let hold = publication.as_ref().and_then(Publication::hold);
        if let Some(hold) = hold {
            self.timers.insert((hold.until, name.clone()));
        }
        if let Some(publication) = publication {
            self.publications
                .insert(name.clone(), Box::new(publication));
        }
        if let Some(item) = self.items.get(&name)
            && (item.published != published || item.hold != hold)
        {
            let item = ServiceItem {
                published,
                hold,
                ..ServiceItem::clone(item)
            };
            self.show(&name, Some(item));
        }
        if published != was {
            let change = Change {
                at: now,
                namespace: name.namespace.clone(),
                name: name.name.clone(),
                published,
            };
            self.changes.insert(name.clone(), change);
        }
        let is_by_list = self.listed.remove(&name);
        let update = match (was, published) {
            (_, Some(_)) => Update::Published,
            (None, None) => Update::Unpublished,
            (Some(_), None) if is_by_list => Update::Absent,
            (Some(_), None) => Update::Deleted,
        };
        self.updates.push((name, update));
    }
}
