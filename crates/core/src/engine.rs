//! The engine: objects and time go in, and counts, published values and registry writes come out.
//!
//! It decides nothing. It owns the parts, and calls them in the right order.

mod parts;

use crate::backends::{Prediction, Staged, TooLargeToPredict, TooManyReplicas, what_if};
use crate::model::object::{Object, Pairs, PodStatus};
use crate::model::resource::{ForeignTemplate, Resource};
use crate::model::{
    Config, Kind, Labels, Level, Millis, Name, Notice, Notices, Place, Provider, Str, Time,
};
use crate::publish::{Job, Policy, Publisher, Receipt, Remarks, Reply};
use crate::query::answer::Overview;
use crate::query::{Only, Ratings, Search, Status, View};
use crate::store::{
    Cluster, Editor, Effect, Extent, InvalidObject, Observer, Scope, Store, SyncEvent, Touch,
};
use crate::tracker::{Change, Tracker};

/// Holds a cluster's objects and follows each Service's count.
///
/// Inputs take the time, which never runs backwards: an earlier one counts as the latest so far.
/// Give any number of inputs, then call [`handle_timeout`](Self::handle_timeout) when
/// [`poll_timeout`](Self::poll_timeout) asks for it. Published values move only then, or when an
/// input carries a later time, so that all that happens in one millisecond is applied before the
/// rule is evaluated. Outputs wait until they are polled, and only the newest per Service is kept.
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
    now: Time,
    cluster: Cluster,
    prediction: Prediction,
    derived: Derived,
    publisher: Publisher,
    notices: Notices,
}

/// The parts that hear of every change to an object.
#[derive(Debug, Default)]
struct Derived {
    tracker: Tracker,
    ratings: Ratings,
}

impl Observer for Derived {
    fn handle_touch(&mut self, store: &Store, touch: Touch) {
        self.ratings.handle_touch(store, &touch);
        self.tracker.handle_touch(touch);
    }
}

impl Engine {
    /// An engine with no objects. It counts as synced until [`expect`](Self::expect) is called.
    pub fn new(config: Config) -> Self {
        Engine {
            now: Time::default(),
            cluster: Cluster::new(config),
            prediction: Prediction::default(),
            derived: Derived::default(),
            publisher: Publisher::default(),
            notices: Notices::default(),
        }
    }

    /// The settings.
    pub fn config(&self) -> &Config {
        &self.cluster.config
    }

    /// The latest time that the engine was given.
    pub fn now(&self) -> Time {
        self.now
    }

    /// Whether every expected list has been complete once. Until then nothing is published or
    /// deleted.
    ///
    /// An engine that publishes does not wait for a namespace whose lists keep failing while
    /// another's are complete.
    pub fn is_synced(&self) -> bool {
        self.cluster.scopes.is_synced() && self.prediction.refusal().is_none()
    }

    /// Why the files' slices are not predicted, if they are too many. The engine is not synced then.
    pub fn refusal(&mut self) -> Option<TooLargeToPredict> {
        self.predict();
        self.prediction.refusal()
    }

    /// The namespaces that it did not wait for. Until their lists are complete, they are neither
    /// shown nor published.
    pub fn unread_namespaces(&self) -> impl Iterator<Item = &Str> {
        self.cluster.scopes.unread().iter()
    }

    /// How the engine stands. It is cheap, also during the first lists.
    pub fn status(&self) -> Status {
        self.uncounted_view().status()
    }

    /// A number that changes when a Service, its slices or a pod do, or the view turns stale or
    /// current. It tells a host when to wake its readers.
    pub fn pulse(&self) -> u64 {
        self.uncounted_view().generation()
    }

    /// Opens the counts for queries, up to date. Under a [`refusal`](Self::refusal) they are void.
    pub fn view(&mut self) -> View<'_> {
        self.recount();
        self.uncounted_view()
    }

    /// Up to `limit` Services from `offset` on, broken ones first, and up to `pod_limit` of the
    /// pods that the search finds. An offset past the end gives the last Services, since the list
    /// may have shrunk under its reader.
    pub fn overview(
        &mut self,
        search: &Search,
        only: Option<Only>,
        offset: u32,
        limit: u32,
        pod_limit: u32,
    ) -> Overview {
        self.recount();
        let Derived { tracker, ratings } = &mut self.derived;
        let view = View::new(
            self.now,
            &self.cluster,
            &self.prediction,
            tracker,
            &self.publisher,
        );
        view.overview(ratings, search, only, offset, limit, pod_limit)
    }

    /// Starts keeping recent changes, so that a reader can follow on from the revision of a later
    /// [`View`].
    pub fn keep_changes(&mut self) {
        self.derived.tracker.keep_changes();
    }

    /// Announces a list that must be complete before the engine is synced. An optional one may fail
    /// instead.
    pub fn expect(&mut self, scope: Scope, optional: bool) {
        let (mut editor, prediction) = self.edit();
        prediction.stop(&mut editor);
        self.cluster.scopes.expect(scope, optional);
    }

    /// Adds or replaces an object.
    ///
    /// # Errors
    /// When Kubernetes would have refused the object. Its last good state stays.
    pub fn apply(&mut self, now: Time, object: Object<'_>) -> Result<Effect, InvalidObject> {
        self.apply_resource(now, object.into())
    }

    /// The same with all that is known of the object.
    ///
    /// # Errors
    /// As for [`apply`](Self::apply).
    pub fn apply_resource(
        &mut self,
        now: Time,
        resource: Resource<'_>,
    ) -> Result<Effect, InvalidObject> {
        self.advance(now);
        let kind = resource.kind;
        let row = self
            .cluster
            .make_row(resource, None)
            .and_then(|row| self.prediction.check_stand_ins(&self.cluster.store, row))
            .inspect_err(|error| {
                self.handle_unreadable(now, error.kind, &error.name, &error.reason)
            })?;
        let (mut editor, prediction) = self.edit();
        prediction.prepare_for_change(&mut editor, kind);
        Ok(editor.put(row))
    }

    /// Removes an object, and tells whether it was there.
    pub fn delete(&mut self, now: Time, kind: Kind, name: &Name) -> bool {
        self.advance(now);
        let (mut editor, prediction) = self.edit();
        prediction.prepare_for_change(&mut editor, kind);
        editor.delete(kind, name)
    }

    /// Reports an object that exists and could not be decoded. It keeps its last good state.
    pub fn handle_unreadable(&mut self, now: Time, kind: Kind, name: &Name, reason: &str) {
        self.advance(now);
        self.cluster
            .handle_unreadable(kind, name, reason, &mut self.notices);
    }

    /// Takes news of a list or watch, and returns the objects that a completed list showed to be
    /// gone.
    pub fn handle_sync(&mut self, now: Time, scope: &Scope, event: SyncEvent) -> Vec<Name> {
        self.advance(now);
        let unread = self.cluster.scopes.unread().clone();
        let mut gone = Vec::new();
        for name in self.cluster.handle_sync(self.now, scope, event) {
            if self.delete(now, scope.kind, &name) {
                gone.push(name);
            }
        }
        let (mut editor, _) = self.edit();
        for name in &gone {
            editor.touch_listed(scope.kind, name);
        }
        for namespace in &unread ^ editor.cluster.scopes.unread() {
            editor.touch_namespace(&namespace);
        }
        self.derived.tracker.thaw(&self.cluster);
        self.publisher.thaw(&self.cluster);
        gone
    }

    /// Takes a [`SyncEvent::Lost`] that is for want of a right, and so unlikely to pass soon.
    pub fn handle_forbidden(&mut self, now: Time, scope: &Scope) {
        self.advance(now);
        self.cluster.scopes.forbid(scope);
        self.handle_sync(now, scope, SyncEvent::Lost);
    }

    /// Takes news of how much a list shows.
    pub fn handle_extent(&mut self, scope: &Scope, extent: Extent) {
        self.cluster.scopes.set_extent(scope, extent);
    }

    /// Adds an object to `staged`.
    ///
    /// # Errors
    /// When Kubernetes would have refused the object.
    pub fn stage(
        &mut self,
        staged: &mut Staged,
        object: Object<'_>,
        place: Option<Place>,
    ) -> Result<(), InvalidObject> {
        self.stage_resource(staged, object.into(), place)
    }

    /// The same with all that is known of the object.
    ///
    /// # Errors
    /// As for [`stage`](Self::stage).
    pub fn stage_resource(
        &mut self,
        staged: &mut Staged,
        resource: Resource<'_>,
        place: Option<Place>,
    ) -> Result<(), InvalidObject> {
        staged.add(&mut self.cluster, resource, place)
    }

    /// Checks an object as [`apply`](Self::apply) would, and changes nothing.
    ///
    /// # Errors
    /// When Kubernetes would have refused the object.
    pub fn validate(&mut self, object: Object<'_>) -> Result<(), InvalidObject> {
        self.cluster.make_row(object.into(), None)?;
        Ok(())
    }

    /// Applies a file's objects. While no input has brought an EndpointSlice, slices are predicted.
    ///
    /// # Errors
    /// When its workloads would stand for too many pods. Nothing is applied then.
    pub fn commit(&mut self, now: Time, staged: Staged) -> Result<(), TooManyReplicas> {
        self.advance(now);
        let mut editor = Editor::new(&mut self.cluster, &mut self.derived);
        self.prediction
            .commit(&mut editor, staged, &mut self.notices)
    }

    /// Notes what else a committed file held that may provide backends.
    pub fn add_providers(&mut self, providers: Vec<Provider>) {
        self.cluster.store.providers.extend(providers);
    }

    /// Notes the pod templates of other kinds in a committed file.
    pub fn add_templates(&mut self, file: &Str, templates: Vec<ForeignTemplate>) {
        let Cluster { store, pool, .. } = &mut self.cluster;
        for template in templates {
            store.aside.add_template(file, template, pool);
        }
    }

    /// Notes the text of a patch that is not applied. A name that it mentions may come to exist.
    pub fn add_patch(&mut self, text: &str) {
        self.cluster.store.aside.add_patch(text);
    }

    /// Frees what a file that will not be committed has used.
    pub fn discard(&mut self, staged: Staged) {
        staged.discard(&mut self.cluster);
    }

    /// Writes a pod's status as the API server's `/status` does: it takes the status, and the
    /// labels and annotations if they are given, and leaves the spec, the Node, the owner and the
    /// deletion as they are. Returns whether there is such a pod.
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
        let (mut editor, prediction) = self.edit();
        what_if::write_pod_status(&mut editor, prediction, name, metadata, status)
    }

    /// Gives a Service another selector, and the slices that the controller would then make.
    pub fn suppose_selector(&mut self, now: Time, name: &Name, selector: Labels) {
        self.advance(now);
        let (mut editor, prediction) = self.edit();
        what_if::suppose_selector(&mut editor, prediction, name, selector);
    }

    /// Gives a pod other labels or another readiness, and its Services the slices that the
    /// controller would then make.
    pub fn suppose_pod(
        &mut self,
        now: Time,
        name: &Name,
        labels: Option<Labels>,
        ready: Option<bool>,
    ) {
        self.advance(now);
        self.recount();
        let (mut editor, prediction) = self.edit();
        what_if::suppose_pod(&mut editor, prediction, name, labels, ready);
    }

    /// Changes the debounce window, also for the falls that are being held. A fall that was
    /// released stays so.
    pub fn suppose_window(&mut self, now: Time, window_ms: Millis) {
        self.advance(now);
        let (mut editor, _) = self.edit();
        what_if::suppose_window(&mut editor, window_ms);
    }

    /// Gives a registry an outbox, and returns its number.
    pub fn add_registry(&mut self, policy: Policy) -> usize {
        self.publisher.add_registry(policy)
    }

    /// A standby counts and steadies, and writes nothing. On taking over, it starts from what the
    /// registries hold.
    pub fn set_standby(&mut self, now: Time, standby: bool) {
        self.advance(now);
        self.publisher.set_standby(standby);
    }

    /// Takes what a registry learned during its job, before the [reply](Self::handle_reply).
    pub fn handle_remarks(&mut self, now: Time, registry: usize, remarks: Remarks) {
        self.advance(now);
        self.publisher
            .handle_remarks(self.now, registry, remarks, &mut self.notices);
    }

    /// Takes a registry's answer to its job. Call [`handle_timeout`](Self::handle_timeout)
    /// afterwards.
    pub fn handle_reply(&mut self, now: Time, registry: usize, reply: Reply) {
        self.advance(now);
        self.publisher
            .handle_reply(self.now, registry, reply, &mut self.notices);
    }

    /// Says that nothing more happens up to and including `now`, and applies the debounce rule.
    pub fn handle_timeout(&mut self, now: Time) {
        self.advance(now);
        self.settle();
    }

    /// Adds a line to those that [`poll_notices`](Self::poll_notices) returns.
    pub fn notice(&mut self, level: Level, message: String) {
        self.notices.push(level, message);
    }

    /// When [`handle_timeout`](Self::handle_timeout) is due, and the outboxes should be polled.
    pub fn poll_timeout(&self) -> Option<Time> {
        if !self.is_synced() {
            return None;
        }
        let tracker = &self.derived.tracker;
        if tracker.has_work() || self.prediction.is_outdated() {
            return Some(self.now);
        }
        let deadlines = [tracker.next_timer(), self.publisher.poll_timeout()];
        deadlines.into_iter().flatten().min()
    }

    /// Takes the published values that changed, the newest per Service, in name order.
    pub fn poll_changes(&mut self) -> Vec<Change> {
        self.derived.tracker.take_changes()
    }

    /// The next job of each registry that has none, with the registry's number. Call it after
    /// [`handle_timeout`](Self::handle_timeout).
    pub fn poll_jobs(&mut self) -> Vec<(usize, Job)> {
        if !self.is_synced() {
            return Vec::new();
        }
        self.publisher.poll_jobs(
            self.now,
            &self.cluster,
            &self.derived.tracker,
            &mut self.notices,
        )
    }

    /// Takes the counts that registries have taken, the newest for each registry and Service.
    pub fn poll_receipts(&mut self) -> Vec<Receipt> {
        self.publisher.take_receipts()
    }

    /// Takes the lines for the log.
    pub fn poll_notices(&mut self) -> Vec<Notice> {
        self.notices.take()
    }

    /// Finishes the current millisecond and every deadline before `now`.
    fn advance(&mut self, now: Time) {
        if now <= self.now {
            return;
        }
        self.settle();
        while self.is_synced()
            && let Some(due) = self.derived.tracker.next_timer()
            && due < now
        {
            self.now = due.max(self.now);
            self.settle();
        }
        self.now = now;
    }

    /// Ends the current millisecond: slices are predicted, counts follow them, and the outboxes
    /// follow the counts.
    fn settle(&mut self) {
        self.predict();
        if !self.is_synced() {
            return;
        }
        let tracker = &mut self.derived.tracker;
        tracker.settle(self.now, &self.cluster, &mut self.notices);
        self.publisher
            .settle(self.now, &self.cluster, tracker, &mut self.notices);
    }

    fn recount(&mut self) {
        self.predict();
        self.derived.tracker.recount(&self.cluster);
    }

    fn predict(&mut self) {
        let (mut editor, prediction) = self.edit();
        prediction.update(&mut editor);
    }

    fn edit(&mut self) -> (Editor<'_>, &mut Prediction) {
        let editor = Editor::new(&mut self.cluster, &mut self.derived);
        (editor, &mut self.prediction)
    }

    fn uncounted_view(&self) -> View<'_> {
        View::new(
            self.now,
            &self.cluster,
            &self.prediction,
            &self.derived.tracker,
            &self.publisher,
        )
    }
}
