//! The engine: objects and time go in, and counts, published values and registry writes come out.

mod files;
mod publishing;
mod tracking;
mod verdicts;
mod what_if;

use std::collections::BTreeMap;

pub use files::{Staged, TooManyReplicas};
pub use tracking::Change;
use tracking::Tracker;
pub(crate) use verdicts::Verdict;
use verdicts::Verdicts;

use crate::journal::Journal;
use crate::notice::Notices;
use crate::object::{Body, Object, Pairs, PodStatus};
use crate::order::distinct;
use crate::publish::Outboxes;
use crate::store::{Mark, Origin, PodRow, Pool, Row, ServiceRow, SliceRow, Store};
use crate::sync::Scopes;
use crate::{
    Config, InvalidObject, Kind, Labels, Level, Name, Notice, Place, Scope, Str, SyncEvent, Time,
    View,
};

/// Holds a cluster's objects and follows each Service's count.
///
/// Inputs take the time, which never runs backwards: an earlier one counts as the latest so far. Give any number of
/// inputs, then call [`handle_timeout`](Self::handle_timeout) when [`poll_timeout`](Self::poll_timeout) asks for it.
/// Published values move only then, or when an input carries a later time, so that all that happens in one millisecond
/// is applied before the rule is evaluated. Outputs wait until they are polled, and only the newest per Service is kept.
///
/// ```
/// use headcount_core::object::{Body, Meta, Object, Service};
/// use headcount_core::{Config, Debounce, Engine, Time};
///
/// let mut config = Config::default();
/// config.debounce = Some(Debounce::default());
/// let mut engine = Engine::new(config);
///
/// let meta = Meta { namespace: "shop".into(), name: "web".into(), ..Meta::default() };
/// engine.apply(Time(0), Object { meta, body: Body::Service(Service::default()) })?;
/// while let Some(due) = engine.poll_timeout() {
///     engine.handle_timeout(due);
/// }
/// assert_eq!(engine.poll_changes()[0].published, Some(0));
/// # Ok::<(), headcount_core::InvalidObject>(())
/// ```
#[derive(Debug)]
pub struct Engine {
    pub(crate) config: Config,
    pub(crate) now: Time,
    pub(crate) pool: Pool,
    pub(crate) store: Store,
    pub(crate) scopes: Scopes,
    pub(crate) journal: Journal,
    pub(crate) tracker: Tracker,
    pub(crate) verdicts: Verdicts,
    pub(crate) outboxes: Outboxes,
    pub(crate) prediction: files::Prediction,
    /// The objects whose newest state could not be read, and the list that last saw each.
    pub(crate) unreadable: BTreeMap<(Kind, Name), Mark>,
    notices: Notices,
}

/// What an input did to an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Nothing that Headcount uses changed.
    Unchanged,
    /// The object is new.
    Added,
    /// The object replaced an older state.
    Modified,
}

impl Engine {
    /// An engine with no objects. It counts as synced until [`expect`](Self::expect) is called.
    pub fn new(config: Config) -> Self {
        Engine {
            pool: Pool::new(config.seed),
            scopes: Scopes::new(config.debounce.is_some()),
            config,
            now: Time::default(),
            store: Store::default(),
            journal: Journal::default(),
            tracker: Tracker::default(),
            verdicts: Verdicts::default(),
            outboxes: Outboxes::default(),
            prediction: files::Prediction::default(),
            unreadable: BTreeMap::new(),
            notices: Notices::default(),
        }
    }

    /// The settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The latest time that the engine was given.
    pub fn now(&self) -> Time {
        self.now
    }

    /// Whether every expected list has been complete once. Until then nothing is published or deleted.
    ///
    /// An engine that publishes does not wait for a namespace whose lists keep failing while another's are complete.
    pub fn is_synced(&self) -> bool {
        self.scopes.is_synced()
    }

    /// The namespaces that it did not wait for. Until their lists are complete, they are neither shown nor published.
    pub fn unread_namespaces(&self) -> impl Iterator<Item = &Str> {
        self.scopes.unread().iter()
    }

    /// Brings the counts up to date and opens them for queries.
    pub fn view(&mut self) -> View<'_> {
        self.recount();
        View { engine: self }
    }

    /// Starts keeping recent changes, so that a reader can follow on from the revision of a later [`View`].
    pub fn keep_changes(&mut self) {
        self.journal.has_readers = true;
    }

    /// Announces a list that must be complete before the engine is synced. An optional one may fail instead.
    pub fn expect(&mut self, scope: Scope, optional: bool) {
        self.stop_predicting();
        self.scopes.expect(scope, optional);
    }

    /// Adds or replaces an object.
    ///
    /// # Errors
    /// When Kubernetes would have refused the object. Its last good state stays.
    pub fn apply(&mut self, now: Time, object: Object<'_>) -> Result<Effect, InvalidObject> {
        self.advance(now);
        let (kind, row) = (
            object.kind(),
            self.prepare(object, None)
                .and_then(|row| self.check_stand_ins(row)),
        );
        let row = row.inspect_err(|error| {
            self.handle_unreadable(now, error.kind, &error.name, &error.reason)
        })?;
        self.prepare_for_change(kind);
        Ok(self.put(row))
    }

    /// Removes an object, and tells whether it was there.
    pub fn delete(&mut self, now: Time, kind: Kind, name: &Name) -> bool {
        self.advance(now);
        self.prepare_for_change(kind);
        self.clear_unreadable(kind, name);
        self.remove(kind, name)
    }

    /// Reports an object that exists and could not be decoded. It keeps its last good state.
    pub fn handle_unreadable(&mut self, now: Time, kind: Kind, name: &Name, reason: &str) {
        self.advance(now);
        let known = self
            .store
            .table(kind)
            .is_some_and(|table| table.mark(name, self.scopes.mark));
        if self
            .unreadable
            .insert((kind, name.clone()), self.scopes.mark)
            .is_none()
        {
            let outcome = if known {
                "keeps its last good state"
            } else {
                "is left out"
            };
            self.notice(
                Level::Warning,
                format!("{kind} {name} cannot be read and {outcome}: {reason}"),
            );
        }
    }

    /// Takes news of a list or watch, and returns the objects that a completed list showed to be gone.
    pub fn handle_sync(&mut self, now: Time, scope: &Scope, event: SyncEvent) -> Vec<Name> {
        self.advance(now);
        let mut gone = Vec::new();
        let unread = self.scopes.unread().clone();
        if let Some(mark) = self.scopes.handle(self.now, scope, event) {
            let namespace = scope.namespace.as_deref();
            let unseen = self
                .store
                .table(scope.kind)
                .into_iter()
                .flat_map(|t| t.unseen(namespace, mark));
            let in_scope =
                |name: &Name| namespace.is_none_or(|namespace| name.namespace == namespace);
            let unreadable = self.unreadable.iter().filter(|((kind, name), seen)| {
                *kind == scope.kind && in_scope(name) && **seen < mark
            });
            let unseen = distinct(unseen.chain(unreadable.map(|((_, name), _)| name.clone())));
            gone.extend(
                unseen
                    .into_iter()
                    .filter(|name| self.delete(now, scope.kind, name)),
            );
            for name in &gone {
                self.note_listed(scope.kind, name);
            }
        }
        for namespace in &unread ^ self.scopes.unread() {
            self.touch_namespace(&namespace);
        }
        self.thaw();
        gone
    }

    /// Takes a [`SyncEvent::Lost`] that is for want of a right, and so unlikely to pass soon.
    pub fn handle_forbidden(&mut self, now: Time, scope: &Scope) {
        self.advance(now);
        self.scopes.forbid(scope);
        self.handle_sync(now, scope, SyncEvent::Lost);
    }

    /// Writes a pod's status as the API server's `/status` does: it takes the status, and the labels and annotations if
    /// they are given, and leaves the spec, the Node, the owner and the deletion as they are. Returns whether there is
    /// such a pod.
    ///
    /// # Errors
    /// When the status holds an invalid address. Nothing changes then.
    pub fn write_pod_status(
        &mut self,
        now: Time,
        name: &Name,
        metadata: Option<(Pairs<'_>, Pairs<'_>)>,
        status: &PodStatus<'_>,
    ) -> Result<bool, InvalidObject> {
        self.advance(now);
        self.recount();
        let Some(mut pod) = self
            .store
            .pods
            .table
            .get(&name.namespace, &name.name)
            .cloned()
        else {
            return Ok(false);
        };
        let invalid = |reason| InvalidObject {
            kind: Kind::Pod,
            name: name.clone(),
            reason,
        };
        pod.set_status(status, &mut self.pool).map_err(invalid)?;
        if let Some((labels, mut annotations)) = metadata {
            annotations.retain(|(key, _)| self.config.pod_annotations.allows(key));
            let annotations = self.pool.labels(&annotations);
            pod.labels = self.pool.labels(&labels);
            pod.origin = self.pool.origin(&Origin {
                annotations,
                ..(*pod.origin).clone()
            });
        }
        self.keep_stand_ins_of(&pod);
        self.prepare_for_change(Kind::Pod);
        self.put(Row::Pod(pod));
        Ok(true)
    }

    /// Adds a line to those that [`poll_notices`](Self::poll_notices) returns.
    pub fn notice(&mut self, level: Level, message: String) {
        self.notices.push(level, message);
    }

    /// Takes the lines for the log.
    pub fn poll_notices(&mut self) -> Vec<Notice> {
        self.notices.take()
    }

    fn prepare(
        &mut self,
        mut object: Object<'_>,
        place: Option<Place>,
    ) -> Result<Row, InvalidObject> {
        self.config.trim(&mut object);
        let (kind, namespace, name) = (
            object.kind(),
            object.meta.namespace.clone(),
            object.meta.name.clone(),
        );
        let place = place.filter(|_| matches!(object.body, Body::Service(_) | Body::Workload(..)));
        Row::new(object, place, &mut self.pool).map_err(|reason| {
            self.pool.release(1);
            InvalidObject {
                kind,
                name: Name::new(namespace.to_str(), name.to_str()),
                reason,
            }
        })
    }

    pub(crate) fn put(&mut self, row: Row) -> Effect {
        let ((kind, name), mark) = (row.identity(), self.scopes.mark);
        self.clear_unreadable(kind, &name);
        let count = |store: &Store| store.table(kind).map_or(0, |table| table.count());
        let before = count(&self.store);
        let changed = match row {
            Row::Pod(pod) => self
                .store
                .pods
                .put(pod, mark)
                .map(|old| self.note_pod(&name, old))
                .is_some(),
            Row::Service(service) => self.store.services.put(*service, mark),
            Row::Slice(slice) => {
                let service = slice.service_name();
                let Some(old) = self.store.slices.put(slice, mark) else {
                    return Effect::Unchanged;
                };
                service
                    .into_iter()
                    .for_each(|name| self.tracker.touch(name));
                old.iter().for_each(|old| self.drop_slice(old));
                true
            }
            Row::Namespace(_, labels) => self
                .store
                .namespaces
                .put(name.clone(), labels, mark)
                .is_changed(),
            Row::Node(_, zone) => self.store.nodes.put(name.clone(), zone, mark).is_changed(),
            Row::Workload(workload) => self
                .store
                .workloads
                .entry(kind)
                .or_default()
                .put(*workload, mark),
        };
        if !changed {
            return Effect::Unchanged;
        }
        self.touch(kind, &name);
        if count(&self.store) > before {
            return Effect::Added;
        }
        self.pool.release(1);
        Effect::Modified
    }

    pub(crate) fn remove(&mut self, kind: Kind, name: &Name) -> bool {
        let found = match kind {
            Kind::Pod => self
                .store
                .pods
                .remove(name)
                .map(|old| self.note_pod(name, Some(old)))
                .is_some(),
            Kind::Service => self.store.services.remove(name),
            Kind::EndpointSlice => self
                .store
                .slices
                .remove(name)
                .map(|old| self.drop_slice(&old))
                .is_some(),
            Kind::Namespace => self.store.namespaces.remove(name).is_some(),
            Kind::Node => self.store.nodes.remove(name).is_some(),
            _ => self
                .store
                .workloads
                .get_mut(&kind)
                .is_some_and(|workloads| workloads.remove(name)),
        };
        if found {
            self.touch(kind, name);
            self.pool.release(1);
        }
        found
    }

    fn note_pod(&mut self, name: &Name, before: Option<PodRow>) {
        self.verdicts.note_pod(&self.store, name, before.as_ref());
        self.journal.pod(name.clone(), before);
    }

    fn drop_slice(&mut self, old: &SliceRow) {
        old.service_name()
            .into_iter()
            .for_each(|name| self.tracker.touch(name));
        // Most of its strings are still held by the pods, or by the slice that replaced it.
        self.pool.release(old.endpoints.len() / 16);
    }

    /// Queues the Services that a change to this Service or Namespace concerns.
    fn touch(&mut self, kind: Kind, name: &Name) {
        self.verdicts.note(kind);
        if kind == Kind::Service {
            self.tracker.touch(name.clone());
        } else if kind == Kind::Namespace && self.config.needs_namespaces() {
            self.touch_namespace(&name.name);
        } else {
            return;
        }
        if self.is_synced() && self.scopes.is_listing(kind, &name.namespace) {
            self.note_listed(kind, name);
        }
    }

    fn touch_namespace(&mut self, namespace: &str) {
        for service in self.store.services.table.in_namespace(namespace, None) {
            self.tracker.touch(service.name.clone());
        }
        self.journal.forget_pods();
    }

    /// Notes that a list, and no watch, changed this Service or Namespace.
    fn note_listed(&mut self, kind: Kind, name: &Name) {
        if kind == Kind::Service {
            self.tracker.note_listed(name);
        } else if kind == Kind::Namespace && self.config.needs_namespaces() {
            for service in self.store.services.table.in_namespace(&name.name, None) {
                self.tracker.note_listed(&service.name);
            }
        }
    }

    fn clear_unreadable(&mut self, kind: Kind, name: &Name) {
        if !self.unreadable.is_empty() && self.unreadable.remove(&(kind, name.clone())).is_some() {
            self.touch(kind, name);
        }
    }

    /// Whether the settings let a namespace be shown and published.
    pub(crate) fn shows_namespace(&self, namespace: &str) -> bool {
        let selector = &self.config.namespace_selector;
        let labelled = || {
            self.store
                .namespaces
                .get("", namespace)
                .is_some_and(|labels: &Labels| selector.matches(labels))
        };
        self.config.covers(namespace)
            && !self.scopes.unread().contains(namespace)
            && (selector.is_empty() || labelled())
    }

    /// The Service of this name, if the settings let it be shown.
    pub(crate) fn shown_service(&self, name: &Name) -> Option<&ServiceRow> {
        self.store
            .services
            .get(name)
            .filter(|service| self.shows_service(service))
    }

    pub(crate) fn shows_service(&self, service: &ServiceRow) -> bool {
        self.shows_namespace(&service.name.namespace)
            && self.config.service_selector.matches(&service.labels)
    }
}
