//! Runs the lists and watches, and passes what they bring to the engine.
//!
//! Each source has a reflector of its own. What concerns several of them is decided here: rounds of
//! lists, pauses of the host, probes, and which views must be listed again together.

mod lag;
mod source;

use headcount_core::{Engine, Extent, Kind, Millis, Scope, Time};
use headcount_wire::{Action, Cause, Fault, Reflector, Update};

use self::lag::SharedLag;
use self::source::{ReflectorCall, Source, SourceState, events};
use crate::ops::{Http, Output};
use crate::plan::{Plan, Wanted};
use crate::recording::Recorder;
use crate::session::{StreamId, next_stream};

/// While it watches, the host is asked to call at least this often.
const HEARTBEAT: Millis = 5_000;
/// A host that has not called for this long was paused, and may have been deaf to a dead
/// connection.
const LONGEST_PAUSE: Millis = 20_000;
/// Without pings, a server that has been silent for this long is probed.
const LONGEST_SILENCE: Millis = 18_000;

#[derive(Default)]
pub(crate) struct Follower {
    sources: Vec<Source>,
    /// While it may have further rounds.
    plan: Option<Plan>,
    pub recorder: Option<Recorder>,
    /// When the host last called.
    called: Time,
    /// When the server last answered, or was last probed.
    heard: Time,
    /// The source whose probe stands for all that have no pings.
    prober: Option<usize>,
    lag: SharedLag,
}

impl Follower {
    pub fn start(&mut self, engine: &mut Engine, plan: Plan) {
        self.plan = Some(plan);
        self.start_rounds(engine);
    }

    /// Whether all that the plan asks for has been listed, or left out.
    pub fn is_synced(&self, engine: &Engine) -> bool {
        self.plan.is_none() && engine.is_synced()
    }

    /// Starts the plan's next round once the last has settled. A round may be empty, hence the
    /// loop.
    fn start_rounds(&mut self, engine: &mut Engine) {
        while self.sources.iter().all(Source::is_settled)
            && self.outage().is_none()
            && let Some(plan) = &mut self.plan
        {
            let Some(watches) = plan.next_round(engine) else {
                self.plan = None;
                return;
            };
            if !plan.is_inquiry() {
                self.plan = None;
            }
            // Taken before the round is added: its own watches of one kind are not additions.
            let states = self.sources.iter().map(|source| &source.state);
            let expected = states.filter(|state| !state.is_addition);
            let listed = Vec::from_iter(expected.map(|state| state.scope.kind));
            for wanted in watches {
                let kind = wanted.watch.kind;
                // The plan repeats no list of a related kind, so each has a scope of its own.
                let is_addition = wanted.is_guess || (listed.contains(&kind) && !kind.is_related());
                self.add(engine, wanted, is_addition);
            }
        }
    }

    fn add(&mut self, engine: &mut Engine, wanted: Wanted, is_addition: bool) {
        let is_whole = wanted.is_whole();
        let Wanted {
            watch, optional, ..
        } = wanted;
        let scope = Scope {
            kind: watch.kind,
            namespace: watch.namespace.clone(),
        };
        if !is_addition {
            engine.expect(scope.clone(), optional);
            if !is_whole {
                engine.handle_extent(&scope, Extent::Narrowed);
            }
        }
        // Nothing else tells of a search of the other namespaces that was refused.
        let is_search = is_addition && !wanted.is_guess && watch.namespace.is_none();
        let is_quiet = optional && watch.once && !is_search;
        // Each source gets its own jitter, so that they do not all retry at once.
        let seed = engine.config().seed.wrapping_add(self.sources.len() as u64);
        let reflector = Reflector::new(watch, seed).supervised();
        let state = SourceState {
            scope,
            optional,
            is_addition,
            is_quiet,
            is_whole,
            is_listed: false,
            fault: None,
            recorded_live: None,
            listed_at: Time(0),
            has_object: false,
            has_swept: false,
        };
        self.sources.push(Source {
            reflector,
            requests: Vec::new(),
            is_pinged: false,
            left_watch: Time(0),
            state,
        });
    }

    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    pub fn is_watching(&self) -> bool {
        self.sources
            .iter()
            .any(|source| !source.reflector.watch().once)
    }

    /// Which of these kinds a session that watches does not follow.
    pub fn unwatched(&self, kinds: impl Iterator<Item = Kind>) -> Vec<Kind> {
        if !self.is_watching() {
            return Vec::new();
        }
        let is_followed = |kind: &Kind| {
            self.sources
                .iter()
                .any(|source| source.state.scope.kind == *kind)
        };
        kinds.filter(|kind| !is_followed(kind)).collect()
    }

    /// Why a required list or watch is failing.
    pub fn fault(&self) -> Option<&Fault> {
        self.sources
            .iter()
            .filter(|source| !source.state.optional)
            .find_map(|source| source.state.fault.as_ref())
            .or_else(|| self.outage())
    }

    /// While every list is optional, a server that is away must not pass for one without objects.
    fn outage(&self) -> Option<&Fault> {
        let states = || self.sources.iter().map(|source| &source.state);
        let mut faults = states().filter_map(|state| state.fault.as_ref());
        if !states().all(|state| state.optional) {
            return None;
        }
        faults.find(|it| !matches!(it.cause, Cause::Forbidden | Cause::NotFound))
    }

    /// Why a required list or watch of this namespace is failing.
    pub fn fault_in(&self, namespace: &str) -> Option<&Fault> {
        let states = self.sources.iter().map(|source| &source.state);
        let mut required = states
            .filter(|state| !state.optional && state.scope.namespace.as_deref() == Some(namespace));
        required.find_map(|state| state.fault.as_ref())
    }

    pub fn poll_timeout(&self) -> Option<Time> {
        let deadlines = self
            .sources
            .iter()
            .filter_map(|source| source.reflector.poll_timeout());
        let heartbeat = self.is_watching().then_some(self.called + HEARTBEAT);
        let probe = self.unpinged().next().map(|_| self.heard + LONGEST_SILENCE);
        deadlines.chain(heartbeat).chain(probe).min()
    }

    /// The sources whose open watch could die unnoticed.
    fn unpinged(&self) -> impl Iterator<Item = usize> {
        let is_unpinged = |source: &Source| !source.is_pinged && source.reflector.is_watching();
        (0..self.sources.len()).filter(move |index| is_unpinged(&self.sources[*index]))
    }

    /// Meets the deadlines before `now`, ahead of any input at that time.
    ///
    /// A process that was paused learns late that a watch fell silent. The view was stale from the
    /// deadline on, so no hold may run out after it, whichever input happens to come first.
    pub fn catch_up(&mut self, engine: &mut Engine, now: Time) {
        if now.since(self.called) > LONGEST_PAUSE {
            let why = format!(
                "this process was paused for {} s; listing again",
                now.since(self.called) / 1000
            );
            // The view counts as stale from the first call that the host missed.
            let missed = self.called + HEARTBEAT;
            for source in &mut self.sources {
                source.step(
                    engine,
                    &mut self.recorder,
                    missed,
                    &mut |reflector, sink| {
                        reflector.relist(now, Cause::Silent, &why, &mut events(sink));
                    },
                );
            }
        }
        self.called = self.called.max(now);
        self.meet_deadlines(engine, now, |due| due < now);
    }

    fn meet_deadlines(&mut self, engine: &mut Engine, now: Time, is_due: impl Fn(Time) -> bool) {
        let mut deadlines = Vec::new();
        for (index, source) in self.sources.iter().enumerate() {
            if let Some(due) = source.reflector.poll_timeout()
                && is_due(due)
            {
                deadlines.push((due, index));
            }
        }
        // The engine hears of each at the time it fell due, and its clock only moves forward.
        deadlines.sort_unstable();
        for (due, index) in deadlines {
            self.step(engine, index, due, &mut |reflector, sink| {
                reflector.handle_timeout(now, &mut events(sink))
            });
        }
    }

    /// Meets the reflectors' deadlines, and puts the requests to start and to cancel in `output`.
    pub fn poll(
        &mut self,
        engine: &mut Engine,
        now: Time,
        last_stream: &mut StreamId,
        output: &mut Output,
    ) {
        self.catch_up(engine, now);
        self.meet_deadlines(engine, now, |due| due <= now);
        self.start_rounds(engine);
        if now >= self.heard + LONGEST_SILENCE {
            self.heard = now;
            // They all talk to one server, so the first that can send a probe does it for all.
            let unpinged: Vec<_> = self.unpinged().collect();
            self.prober = unpinged
                .into_iter()
                .find(|index| self.sources[*index].reflector.probe(now));
        }
        for source in &mut self.sources {
            while let Some(action) = source.reflector.poll_action(now) {
                match action {
                    Action::Get { id, path, accept } => {
                        let stream = next_stream(last_stream);
                        source.requests.push((stream, id));
                        output.http.push(Http::Get {
                            stream,
                            path,
                            accept: accept.to_owned(),
                        });
                        if source.reflector.wants_compression(id) {
                            output.compress.push(stream);
                        }
                    }
                    Action::Cancel { id } => {
                        let cancelled = source.requests.extract_if(.., |(_, open)| *open == id);
                        for (stream, _) in cancelled {
                            output.http.push(Http::Cancel { stream });
                        }
                    }
                }
            }
        }
    }

    pub fn handle_transport(
        &mut self,
        stream: StreamId,
        retry_after: Option<Millis>,
        is_pinged: bool,
    ) {
        let Some((index, id)) = self.find(stream) else {
            return;
        };
        let source = &mut self.sources[index];
        source.is_pinged = is_pinged;
        if let Some(wait) = retry_after {
            source.reflector.handle_retry_after(id, wait);
        }
    }

    pub fn handle_response(
        &mut self,
        engine: &mut Engine,
        now: Time,
        stream: StreamId,
        status: u16,
        content_type: &str,
    ) {
        self.catch_up(engine, now);
        let Some((index, id)) = self.find(stream) else {
            return;
        };
        self.hear(now);
        self.step(engine, index, now, &mut |reflector, sink| {
            reflector.handle_response(now, id, status, content_type, &mut events(sink));
        });
    }

    pub fn handle_bytes(&mut self, engine: &mut Engine, now: Time, stream: StreamId, bytes: &[u8]) {
        self.catch_up(engine, now);
        let Some((index, id)) = self.find(stream) else {
            return;
        };
        self.hear(now);
        self.step(engine, index, now, &mut |reflector, sink| {
            reflector.handle_body(now, id, bytes, sink)
        });
        if self.sources[index].is_one_of_many_slice_watches(engine) {
            self.check_shared_lag(engine, index, now);
        }
    }

    fn check_shared_lag(&mut self, engine: &mut Engine, index: usize, now: Time) {
        let Source {
            reflector, state, ..
        } = &mut self.sources[index];
        if self.lag.hear(now) {
            reflector.probe(now);
        }
        let is_late = |version| self.lag.is_late(now, version, state.listed_at);
        if !state.has_object || state.fault.is_some() || !reflector.version().is_some_and(is_late) {
            return;
        }
        // They all wait in the same queue.
        let why =
            "changes arrive more than 10 s late; check the speed of the link to the API server";
        for source in self
            .sources
            .iter_mut()
            .filter(|source| is_counted(&source.state.scope))
        {
            source.left_watch = now;
            source.step(engine, &mut self.recorder, now, &mut |reflector, sink| {
                reflector.relist(now, Cause::Silent, why, &mut events(sink));
            });
        }
    }

    pub fn handle_end(
        &mut self,
        engine: &mut Engine,
        now: Time,
        stream: StreamId,
        mut fault: Option<Fault>,
    ) {
        self.catch_up(engine, now);
        let Some((index, id)) = self.find(stream) else {
            return;
        };
        self.sources[index]
            .requests
            .retain(|(open, _)| *open != stream);
        self.step(engine, index, now, &mut |reflector, sink| {
            reflector.handle_body_end(now, id, fault.take(), sink)
        });
        let source = &self.sources[index];
        if source.is_one_of_many_slice_watches(engine)
            && let Some((sent, version)) = source.reflector.server_version()
        {
            self.lag.handle_probe(sent, version);
        }
    }

    fn hear(&mut self, now: Time) {
        self.heard = now;
        self.prober = None;
    }

    /// A request's source, and its id there.
    fn find(&self, stream: StreamId) -> Option<(usize, u32)> {
        self.sources.iter().enumerate().find_map(|(index, source)| {
            let (_, id) = source.requests.iter().find(|(open, _)| *open == stream)?;
            Some((index, *id))
        })
    }

    /// Steps one source. If it goes from its watch to a list, so do those that cannot be trusted
    /// without it.
    fn step(&mut self, engine: &mut Engine, index: usize, now: Time, call: ReflectorCall<'_>) {
        let source = &mut self.sources[index];
        let was_watching = source.reflector.is_watching();
        source.step(engine, &mut self.recorder, now, call);
        if source.state.has_swept && source.state.scope.kind == Kind::Service {
            let since = source.left_watch;
            self.refresh_older_views(engine, now, since);
            return;
        }
        if !was_watching || source.reflector.is_watching() {
            return;
        }
        source.left_watch = now;
        let cause = source.state.fault.as_ref().map(|fault| fault.cause);
        // A refusal comes from a server that is there, and casts no doubt on the other watches.
        if matches!(cause, Some(Cause::Forbidden | Cause::NotFound)) {
            return;
        }
        let lost = source.state.scope.clone();
        let why = format!(
            "the watch of {} was lost; listing again",
            lost.kind.plural()
        );
        let was_prober = self.prober == Some(index);
        if was_prober {
            self.prober = None;
        }
        // Its probe stood for every source without pings, so its failure is theirs too.
        let is_server_gone = was_prober && cause.is_some();
        let mut list_again =
            |reflector: &mut Reflector, sink: &mut dyn FnMut(Update<'_>)| match cause {
                Some(cause) => reflector.relist(now, cause, &why, &mut events(sink)),
                None => reflector.refresh(now, &mut events(sink)),
            };
        for other in &mut self.sources {
            let is_affected = (is_server_gone && !other.is_pinged)
                || are_counted_together(&lost, &other.state.scope);
            if !is_affected {
                continue;
            }
            if other.reflector.is_watching() {
                other.left_watch = now;
            }
            other.step(engine, &mut self.recorder, now, &mut list_again);
        }
    }

    /// A list that lacks Services may come from another cluster. The guard against mass deletion
    /// weighs all namespaces together, so those that were last listed before `since` must be listed
    /// there too.
    fn refresh_older_views(&mut self, engine: &mut Engine, now: Time, since: Time) {
        for source in &mut self.sources {
            if is_counted(&source.state.scope)
                && source.state.listed_at < since
                && source.reflector.is_watching()
            {
                // Every view that is older than this one's is being refreshed now.
                source.left_watch = since;
                source.step(engine, &mut self.recorder, now, &mut |reflector, sink| {
                    reflector.refresh(now, &mut events(sink))
                });
            }
        }
    }
}

/// Whether counts are made from this kind.
fn is_counted(scope: &Scope) -> bool {
    matches!(scope.kind, Kind::Service | Kind::EndpointSlice)
}

/// A new list may come from another cluster. Its slices beside the old one's Services would count
/// to zero.
fn are_counted_together(a: &Scope, b: &Scope) -> bool {
    a.namespace == b.namespace && is_counted(a) && is_counted(b)
}
