//! Runs the lists and watches, and passes what they bring to the engine.

use headcount_core::{Engine, Kind, Level, Scope, SyncEvent, Time};
use headcount_wire::{Action, Cause, Change, Event, Fault, Reflector, Watch};

use crate::ops::Http;
use crate::plan::Plan;
use crate::recording::Recorder;
use crate::session::{StreamId, next_stream};

/// What to do with one reflector.
type Step<'a> = &'a mut dyn FnMut(&mut Reflector, &mut dyn FnMut(Event<'_>));

struct Source {
    reflector: Reflector,
    /// The request under way: its id in the session, and in the reflector.
    request: Option<(StreamId, u32)>,
    state: SourceState,
}

struct SourceState {
    scope: Scope,
    optional: bool,
    /// Whether it adds to a kind that an earlier round has listed. The engine gets its objects and no news of it, so it
    /// sweeps nothing.
    is_addition: bool,
    /// Whether the answer's `omitted` is all that need be said of a missing right.
    is_quiet: bool,
    is_listed: bool,
    /// Why it is not current.
    fault: Option<Fault>,
    /// Whether the recording has it as current, from its first list on.
    recorded_live: Option<bool>,
}

#[derive(Default)]
pub(crate) struct Follower {
    sources: Vec<Source>,
    /// While it may have further rounds.
    plan: Option<Plan>,
    pub recorder: Option<Recorder>,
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

    fn start_rounds(&mut self, engine: &mut Engine) {
        let is_over = |Source { state, .. }: &Source| state.is_listed || (state.optional && state.fault.is_some());
        while self.plan.is_some() && self.sources.iter().all(is_over) {
            let watches = self.plan.as_mut().and_then(|plan| plan.next_round(engine));
            self.plan.take_if(|plan| watches.is_none() || !plan.is_inquiry());
            let listed: Vec<_> = self.sources.iter().map(|source| source.state.scope.kind).collect();
            for (watch, optional) in watches.into_iter().flatten() {
                let is_addition = listed.contains(&watch.kind);
                self.add(engine, watch, optional, is_addition);
            }
        }
    }

    fn add(&mut self, engine: &mut Engine, watch: Watch, optional: bool, is_addition: bool) {
        let scope = Scope { kind: watch.kind, namespace: watch.namespace.clone() };
        if !is_addition {
            engine.expect(scope.clone(), optional);
        }
        let is_quiet = optional && watch.once && !is_addition;
        let reflector = Reflector::new(watch, engine.config().seed.wrapping_add(self.sources.len() as u64));
        let state =
            SourceState { scope, optional, is_addition, is_quiet, is_listed: false, fault: None, recorded_live: None };
        self.sources.push(Source { reflector, request: None, state });
    }

    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    pub fn is_watching(&self) -> bool {
        self.sources.iter().any(|source| !source.reflector.watch().once)
    }

    /// Which of these kinds a session that watches does not follow.
    pub fn unwatched(&self, kinds: impl Iterator<Item = Kind>) -> Vec<Kind> {
        let is_followed = |kind: &Kind| self.sources.iter().any(|source| source.state.scope.kind == *kind);
        kinds.filter(|kind| self.is_watching() && !is_followed(kind)).collect()
    }

    /// Why a required list or watch is failing.
    pub fn fault(&self) -> Option<&Fault> {
        self.sources.iter().filter(|source| !source.state.optional).find_map(|source| source.state.fault.as_ref())
    }

    pub fn poll_timeout(&self) -> Option<Time> {
        self.sources.iter().filter_map(|source| source.reflector.poll_timeout()).min()
    }

    /// Meets the deadlines before `now`, ahead of any input at that time.
    ///
    /// A process that was paused learns late that a watch fell silent. The view was stale from the deadline on, so no
    /// hold may run out after it, whichever input happens to come first.
    pub fn catch_up(&mut self, engine: &mut Engine, now: Time) {
        self.meet_deadlines(engine, now, |due| due < now);
    }

    fn meet_deadlines(&mut self, engine: &mut Engine, now: Time, is_due: impl Fn(Time) -> bool) {
        let sources = self.sources.iter_mut().filter_map(|source| Some((source.reflector.poll_timeout()?, source)));
        let mut due: Vec<_> = sources.filter(|(due, _)| is_due(*due)).collect();
        due.sort_by_key(|(due, _)| *due);
        for (due, source) in due {
            source.step(engine, &mut self.recorder, due, &mut |reflector, sink| reflector.handle_timeout(now, sink));
        }
    }

    /// Meets the reflectors' deadlines, and returns the requests to start and to cancel.
    pub fn poll(&mut self, engine: &mut Engine, now: Time, last_stream: &mut StreamId) -> Vec<Http> {
        self.meet_deadlines(engine, now, |due| due <= now);
        self.start_rounds(engine);
        let mut requests = Vec::new();
        for source in &mut self.sources {
            while let Some(action) = source.reflector.poll_action(now) {
                requests.extend(source.request.take().map(|(stream, _)| Http::Cancel { stream }));
                if let Action::Get { id, path, accept } = action {
                    let stream = next_stream(last_stream);
                    source.request = Some((stream, id));
                    requests.push(Http::Get { stream, path, accept: accept.to_owned() });
                }
            }
        }
        requests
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
        if let Some((source, id)) = find(&mut self.sources, stream) {
            source.step(engine, &mut self.recorder, now, &mut |reflector, sink| {
                reflector.handle_response(now, id, status, content_type, sink)
            });
        }
    }

    pub fn handle_bytes(&mut self, engine: &mut Engine, now: Time, stream: StreamId, bytes: &[u8]) {
        self.catch_up(engine, now);
        if let Some((source, id)) = find(&mut self.sources, stream) {
            source.step(engine, &mut self.recorder, now, &mut |reflector, sink| {
                reflector.handle_bytes(now, id, bytes, sink)
            });
        }
    }

    pub fn handle_end(&mut self, engine: &mut Engine, now: Time, stream: StreamId, mut fault: Option<Fault>) {
        self.catch_up(engine, now);
        if let Some((source, id)) = find(&mut self.sources, stream) {
            source.request = None;
            source.step(engine, &mut self.recorder, now, &mut |reflector, sink| {
                reflector.handle_end(now, id, fault.take(), sink)
            });
        }
    }
}

fn find(sources: &mut [Source], stream: StreamId) -> Option<(&mut Source, u32)> {
    sources.iter_mut().find_map(|source| {
        let (_, id) = source.request.filter(|(current, _)| *current == stream)?;
        Some((source, id))
    })
}

impl Source {
    fn step(&mut self, engine: &mut Engine, recorder: &mut Option<Recorder>, now: Time, step: Step<'_>) {
        step(&mut self.reflector, &mut |event| self.state.handle(engine, recorder, now, event));
    }
}

impl SourceState {
    fn handle(&mut self, engine: &mut Engine, recorder: &mut Option<Recorder>, now: Time, event: Event<'_>) {
        let kind = self.scope.kind;
        let news = match event {
            Event::Applied(object) => {
                return match recorder {
                    Some(recorder) => recorder.apply(engine, now, object),
                    // The engine has reported an invalid object, and everything else goes on.
                    None => drop(engine.apply(now, object)),
                };
            }
            Event::Deleted(name) => {
                if engine.delete(now, kind, &name)
                    && let Some(recorder) = recorder
                {
                    recorder.record(engine.now(), &Change::Deleted(kind, name), false);
                }
                return;
            }
            Event::Unreadable { name, reason } => return engine.handle_unreadable(now, kind, &name, &reason),
            Event::ListStarted => SyncEvent::ListStarted,
            Event::ListCompleted => SyncEvent::ListCompleted,
            Event::Live => {
                if self.fault.take().is_some() {
                    engine.notice(Level::Info, format!("{}: current again", self.subject()));
                }
                SyncEvent::Live
            }
            Event::Lost(fault) => {
                self.report(engine, fault);
                SyncEvent::Lost
            }
        };
        self.is_listed |= news == SyncEvent::ListCompleted;
        if self.is_addition {
            return;
        }
        let gone = engine.handle_sync(now, &self.scope, news);
        let Some(recorder) = recorder else { return };
        gone.into_iter().for_each(|name| recorder.record(engine.now(), &Change::Deleted(kind, name), false));
        recorder.observe(engine);
        // A replay starts synced, so a first list needs no line.
        let is_live = news == SyncEvent::Live;
        if self.recorded_live.is_some_and(|was_live| was_live != is_live) {
            let change = if is_live { Change::Live } else { Change::Stale };
            recorder.record(engine.now(), &change(kind, self.scope.namespace.clone()), false);
        }
        self.recorded_live = (is_live || self.recorded_live.is_some()).then_some(is_live);
    }

    /// Logs a fault when its cause changes, and not at every retry.
    fn report(&mut self, engine: &mut Engine, fault: Fault) {
        let is_news = self.fault.as_ref().is_none_or(|last| last.cause != fault.cause);
        if is_news && !(self.is_quiet && fault.cause == Cause::Forbidden) {
            let level = if fault.cause == Cause::Expired { Level::Info } else { Level::Warning };
            let outcome = if self.optional { format!("{} are left out: ", self.subject()) } else { String::new() };
            engine.notice(level, outcome + &fault.message);
        }
        self.fault = Some(fault);
    }

    fn subject(&self) -> String {
        let plural = self.scope.kind.plural();
        match &self.scope.namespace {
            Some(namespace) => format!("{plural} in {namespace}"),
            None if self.is_addition => format!("{plural} in other namespaces"),
            None => plural.to_owned(),
        }
    }
}
