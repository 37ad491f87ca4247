//! Follows each Service: recounts it when it is touched, and moves its published value as time passes.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::answer::{Hold, PortCount, ServiceItem};
use crate::config::{PUBLISH_ANNOTATION, WINDOW_ANNOTATION};
use crate::count::Counts;
use crate::debounce::Steady;
use crate::store::{ServiceRow, Uid};
use crate::{Cnwan, Debounce, Engine, Kind, Level, Name, Str, Time, parse_duration};

/// A new published value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Change {
    /// When it changed.
    pub at: Time,
    /// The Service's namespace.
    pub namespace: Str,
    /// The Service's name.
    pub name: Str,
    /// `None` when the Service was deleted or withdrawn.
    pub published: Option<u32>,
}

#[derive(Debug)]
pub(super) struct Publication {
    /// A new UID under the same name is another Service, which starts afresh.
    uid: Uid,
    pub steady: Steady,
    pub rule: Debounce,
    hold: Option<Hold>,
    bad_window: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Tracker {
    /// Every shown Service, as queries answer it.
    pub items: BTreeMap<Name, Arc<ServiceItem>>,
    pub(super) publications: BTreeMap<Name, Box<Publication>>,
    /// Touched, and not yet recounted.
    uncounted: BTreeSet<Name>,
    /// Recounted, and not yet put to the rule.
    unsettled: BTreeSet<Name>,
    /// Due for the rule while their part of the view is stale.
    frozen: BTreeSet<Name>,
    /// Those of the frozen whose count is out of date.
    deferred: BTreeSet<Name>,
    /// Published, and changed by a list since. If that withdraws one, the guard against mass deletion has to judge.
    listed: BTreeSet<Name>,
    /// Whether a namespace may have become current since the rule was last applied.
    pub(super) has_thawed: bool,
    /// How often a Service was touched. Its addresses may have changed even where its counts have not.
    pub touches: u64,
    timers: BTreeSet<(Time, Name)>,
    changes: BTreeMap<Name, Change>,
}

impl Tracker {
    pub fn touch(&mut self, service: Name) {
        self.touches += 1;
        self.uncounted.insert(service);
    }

    pub fn note_listed(&mut self, service: &Name) {
        if self.publications.contains_key(service) {
            self.listed.insert(service.clone());
        }
    }

    /// Whether a change to this Service has yet to be put to the rule.
    pub fn is_pending(&self, service: &Name) -> bool {
        [&self.uncounted, &self.unsettled, &self.frozen]
            .iter()
            .any(|set| set.contains(service))
    }

    pub fn has_work(&self) -> bool {
        !self.uncounted.is_empty() || !self.unsettled.is_empty()
    }
}

impl Engine {
    /// When [`handle_timeout`](Self::handle_timeout) is due, and the outboxes should be polled.
    pub fn poll_timeout(&self) -> Option<Time> {
        if !self.is_synced() {
            return None;
        }
        if self.tracker.has_work() || self.prediction.is_outdated() {
            return Some(self.now);
        }
        self.tracker
            .timers
            .first()
            .map(|(due, _)| *due)
            .into_iter()
            .chain(self.outboxes.poll_timeout())
            .min()
    }

    /// Says that nothing more happens up to and including `now`, and applies the debounce rule.
    pub fn handle_timeout(&mut self, now: Time) {
        self.advance(now);
        self.settle();
    }

    /// Takes the published values that changed, the newest per Service, in name order.
    pub fn poll_changes(&mut self) -> Vec<Change> {
        take(&mut self.tracker.changes).into_values().collect()
    }

    /// Finishes the current millisecond and every deadline before `now`.
    pub(super) fn advance(&mut self, now: Time) {
        if now <= self.now {
            return;
        }
        self.settle();
        while let Some(&(due, _)) = self
            .tracker
            .timers
            .first()
            .filter(|(due, _)| *due < now && self.is_synced())
        {
            self.now = due.max(self.now);
            self.settle();
        }
        self.now = now;
    }

    /// Lets the Services whose view is current again move.
    pub(super) fn thaw(&mut self) {
        let is_current = |name: &Name| !self.scopes.is_frozen(Some(&name.namespace));
        self.tracker
            .unsettled
            .extend(self.tracker.frozen.extract_if(.., |name| is_current(name)));
        self.tracker.has_thawed = true;
        for outbox in &mut self.outboxes.all {
            outbox.thaw(&|namespace| self.scopes.standing(namespace));
        }
    }

    fn settle(&mut self) {
        if !self.is_synced() {
            return;
        }
        while self
            .tracker
            .timers
            .first()
            .is_some_and(|(due, _)| *due <= self.now)
        {
            self.tracker
                .unsettled
                .extend(self.tracker.timers.pop_first().map(|(_, name)| name));
        }
        // A relist touches a large Service once per slice. Counting can wait for a query, or for the list's end.
        if self.scopes.is_frozen(None) {
            let Tracker {
                uncounted, frozen, ..
            } = &mut self.tracker;
            let waiting: Vec<_> = uncounted
                .extract_if(.., |name| self.scopes.is_frozen(Some(&name.namespace)))
                .collect();
            frozen.extend(waiting.iter().cloned());
            self.tracker.deferred.extend(waiting);
        }
        self.recount_touched();
        for name in take(&mut self.tracker.unsettled) {
            if self.scopes.is_frozen(Some(&name.namespace)) {
                self.tracker.frozen.insert(name);
                continue;
            }
            if self.tracker.deferred.remove(&name) {
                self.count(&name);
            }
            self.follow(name);
        }
        self.reconcile_when_ready();
    }

    /// Brings every count up to date.
    pub(super) fn recount(&mut self) {
        self.recount_touched();
        take(&mut self.tracker.deferred)
            .iter()
            .for_each(|name| self.count(name));
    }

    fn recount_touched(&mut self) {
        self.predict_if_outdated();
        for name in take(&mut self.tracker.uncounted) {
            self.count(&name);
            if self.config.debounce.is_some() {
                self.tracker.unsettled.insert(name);
            }
        }
    }

    fn count(&mut self, name: &Name) {
        self.verdicts.known.remove(name);
        let item = self.shown_service(name).map(|service| {
            let counts = Counts::new(service, &self.store.slices.of(name));
            let ports = service.ports.iter().zip(counts.ports);
            let publication = self.tracker.publications.get(name);
            ServiceItem {
                namespace: service.name.namespace.clone(),
                name: service.name.name.clone(),
                service_type: service.service_type,
                ready: counts.ready,
                serving: counts.serving,
                terminating: counts.terminating,
                total: counts.total,
                ports: ports
                    .map(|(p, ready)| PortCount {
                        name: p.name.to_str(),
                        protocol: p.protocol,
                        port: p.number,
                        ready,
                    })
                    .collect(),
                published: publication.map(|publication| publication.steady.published()),
                hold: publication.and_then(|publication| publication.hold),
                headless: service.headless,
                cluster_ips: service.cluster_ips().collect(),
                selector: service.selector.clone(),
            }
        });
        self.show(name, item);
    }

    fn show(&mut self, name: &Name, item: Option<ServiceItem>) {
        if self.tracker.items.get(name).map(Arc::as_ref) != item.as_ref() {
            let before = match item {
                Some(item) => self.tracker.items.insert(name.clone(), Arc::new(item)),
                None => self.tracker.items.remove(name),
            };
            self.journal.service(name.clone(), before);
        }
    }

    /// Puts one Service's count to the rule.
    fn follow(&mut self, name: Name) {
        let (now, before) = (self.now, self.unpublish(&name));
        let was = before
            .as_ref()
            .map(|publication| publication.steady.published());
        let mut complaint = None;
        let service = self
            .shown_service(&name)
            .filter(|service| !opts_out(service) && self.qualifies(service));
        let after = service
            .zip(self.tracker.items.get(&name))
            .zip(self.config.debounce)
            .map(|((service, item), mut rule)| {
                let before = before.filter(|before| !before.uid.differs_from(&service.uid));
                let window = service
                    .annotations
                    .get(WINDOW_ANNOTATION)
                    .map_or(Ok(rule.window_ms), parse_duration);
                let bad_window = window.is_err();
                match window {
                    Ok(window) => rule.window_ms = window,
                    Err(error) => {
                        complaint = Some(error)
                            .filter(|_| before.as_ref().is_none_or(|before| !before.bad_window))
                    }
                }
                let mut steady =
                    before.map_or_else(|| Steady::new(now, item.ready), |before| before.steady);
                steady.update(now, item.ready, rule);
                Publication {
                    uid: service.uid.clone(),
                    steady,
                    rule,
                    hold: None,
                    bad_window,
                }
            });
        if let Some(error) = complaint {
            self.notice(
                Level::Warning,
                format!("Service {name} keeps the usual window, since its {WINDOW_ANNOTATION} is invalid: {error}"),
            );
        }
        self.publish(name, was, after);
    }

    /// Whether the CN-WAN operator's rules, if they apply, let a Service be published.
    fn qualifies(&self, service: &ServiceRow) -> bool {
        let Some(cnwan) = self.config.cnwan else {
            return true;
        };
        let is_watched = match self.store.namespaces.get("", &service.name.namespace) {
            Some(labels) => cnwan.watches(labels),
            // In a cluster the Namespace is on its way, and may be blocked. Files need not have one.
            None => cnwan.watch_by_default && !self.scopes.has_listed(Kind::Namespace),
        };
        is_watched && Cnwan::has_entry(service, &self.config.service_annotations)
    }

    /// A published Service's count, and the rule that it follows.
    pub(crate) fn publication(&self, name: &Name) -> Option<(&Steady, Debounce)> {
        self.tracker
            .publications
            .get(name)
            .map(|publication| (&publication.steady, publication.rule))
    }

    /// Takes a Service's publication out, with its timer.
    pub(super) fn unpublish(&mut self, name: &Name) -> Option<Publication> {
        let publication = self.tracker.publications.remove(name)?;
        publication
            .hold
            .map(|hold| self.tracker.timers.remove(&(hold.until, name.clone())));
        Some(*publication)
    }

    /// Puts a Service's publication in, and tells the queries, the caller and the outboxes.
    pub(super) fn publish(
        &mut self,
        name: Name,
        was: Option<u32>,
        publication: Option<Publication>,
    ) {
        let published = publication
            .as_ref()
            .map(|publication| publication.steady.published());
        let next = publication
            .as_ref()
            .and_then(|publication| publication.steady.next_change(publication.rule));
        let hold = next.map(|(until, next)| Hold { until, next });
        if let Some(publication) = publication {
            self.tracker
                .timers
                .extend(hold.map(|hold| (hold.until, name.clone())));
            self.tracker.publications.insert(
                name.clone(),
                Publication {
                    hold,
                    ..publication
                }
                .into(),
            );
        }
        if let Some(item) = self
            .tracker
            .items
            .get(&name)
            .filter(|item| (item.published, item.hold) != (published, hold))
        {
            self.show(
                &name,
                Some(ServiceItem {
                    published,
                    hold,
                    ..ServiceItem::clone(item)
                }),
            );
        }
        if published != was {
            let change = Change {
                at: self.now,
                namespace: name.namespace.clone(),
                name: name.name.clone(),
                published,
            };
            self.tracker.changes.insert(name.clone(), change);
        }
        let is_by_list = self.tracker.listed.remove(&name);
        let is_withdrawn = was.is_some() && published.is_none();
        for outbox in &mut self.outboxes.all {
            if is_withdrawn && is_by_list {
                outbox.handle_absence();
            } else if is_withdrawn {
                outbox.handle_deletion(self.now, &name);
            }
            outbox.want(&name, published.is_some());
        }
    }
}

fn opts_out(service: &ServiceRow) -> bool {
    service
        .annotations
        .get(PUBLISH_ANNOTATION)
        .is_some_and(|value| value.trim().eq_ignore_ascii_case("false"))
}
