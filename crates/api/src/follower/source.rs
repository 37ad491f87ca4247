//! One list and watch, and how its events reach the engine and the recording.

use headcount_core::resource::Resource;
use headcount_core::{Engine, Extent, Kind, Level, Scope, SyncEvent, Time};
use headcount_wire::{Cause, Change, Event, Fault, Reflector, Update};

use crate::recording::Recorder;
use crate::session::StreamId;

/// What to do with one reflector.
pub(super) type ReflectorCall<'a> = &'a mut dyn FnMut(&mut Reflector, &mut dyn FnMut(Update<'_>));

/// A sink for a call that brings no objects.
pub(super) fn events(sink: &mut dyn FnMut(Update<'_>)) -> impl FnMut(Event<'_>) {
    |event| sink(Update::Event(event))
}

pub(super) struct Source {
    pub reflector: Reflector,
    /// The requests under way: the id of each in the session, and in the reflector.
    pub requests: Vec<(StreamId, u32)>,
    /// Whether the host notices by itself when the connection of the last response dies.
    pub is_pinged: bool,
    /// When it last went from a watch to a list.
    pub left_watch: Time,
    pub state: SourceState,
}

pub(super) struct SourceState {
    pub scope: Scope,
    pub optional: bool,
    /// Whether it adds to a kind that an earlier round has listed. The engine gets its objects and
    /// no news of it, so it sweeps nothing.
    pub is_addition: bool,
    /// Whether the answer's `omitted` is all that need be said of a missing right.
    pub is_quiet: bool,
    /// Whether no selector narrows it.
    pub is_whole: bool,
    pub is_listed: bool,
    /// Why it is not current.
    pub fault: Option<Fault>,
    /// Whether the recording has it as current, from its first list on.
    pub recorded_live: Option<bool>,
    /// When its last list began.
    pub listed_at: Time,
    /// Whether the current step has brought an object.
    pub has_object: bool,
    /// Whether the current step has completed a list that lacked objects of the view.
    pub has_swept: bool,
}

impl Source {
    /// Whether the next round need not wait for it.
    pub fn is_settled(&self) -> bool {
        let state = &self.state;
        state.is_listed || (state.optional && state.fault.is_some())
    }

    pub fn is_one_of_many_slice_watches(&self, engine: &Engine) -> bool {
        self.state.scope.kind == Kind::EndpointSlice
            && self.reflector.is_watching()
            && engine.config().namespaces.len() > 1
    }

    /// Makes one call to the reflector, and passes its events on as of `now`.
    pub fn step(
        &mut self,
        engine: &mut Engine,
        recorder: &mut Option<Recorder>,
        now: Time,
        call: ReflectorCall<'_>,
    ) {
        self.state.has_object = false;
        self.state.has_swept = false;
        call(&mut self.reflector, &mut |update| match update {
            Update::Resource(resource) => self.state.apply(engine, recorder, now, resource),
            Update::Event(event) => self.state.handle(engine, recorder, now, event),
            _ => {}
        });
    }
}

impl SourceState {
    fn apply(
        &mut self,
        engine: &mut Engine,
        recorder: &mut Option<Recorder>,
        now: Time,
        resource: Resource<'_>,
    ) {
        self.has_object = true;
        match recorder {
            Some(recorder) => recorder.apply(engine, now, resource),
            None => {
                // The engine has reported an invalid object, and everything else goes on.
                let _ = engine.apply_resource(now, resource);
            }
        }
    }

    fn handle(
        &mut self,
        engine: &mut Engine,
        recorder: &mut Option<Recorder>,
        now: Time,
        event: Event<'_>,
    ) {
        let kind = self.scope.kind;
        let news = match event {
            Event::Applied(object) => {
                self.apply(engine, recorder, now, object.into());
                return;
            }
            Event::Deleted(name) => {
                self.has_object = true;
                if engine.delete(now, kind, &name)
                    && !kind.is_related()
                    && let Some(recorder) = recorder
                {
                    recorder.record(engine.now(), &Change::Deleted(kind, name), false);
                }
                return;
            }
            Event::Unreadable { name, reason } => {
                engine.handle_unreadable(now, kind, &name, &reason);
                return;
            }
            Event::ListStarted => {
                self.listed_at = now;
                SyncEvent::ListStarted
            }
            Event::ListCompleted => SyncEvent::ListCompleted,
            Event::Live => {
                if self.fault.take().is_some() {
                    engine.notice(Level::Info, format!("{}: current again", self.subject()));
                }
                SyncEvent::Live
            }
            Event::Lost(fault) if fault.cause == Cause::NotFound && kind.is_related() => {
                self.handle_unserved(engine, recorder, now, fault);
                return;
            }
            Event::Lost(fault) => {
                self.report(engine, fault);
                SyncEvent::Lost
            }
        };
        self.pass_on(engine, recorder, now, news);
    }

    /// A kind that is not installed has no objects, which is as good as an empty list.
    fn handle_unserved(
        &mut self,
        engine: &mut Engine,
        recorder: &mut Option<Recorder>,
        now: Time,
        fault: Fault,
    ) {
        let last = self.fault.replace(fault);
        if last.is_some_and(|last| last.cause == Cause::NotFound) {
            return;
        }
        if !self.is_quiet {
            let news = format!(
                "{} are left out until the cluster has that kind",
                self.subject()
            );
            engine.notice(Level::Info, news);
        }
        for news in [
            SyncEvent::ListStarted,
            SyncEvent::ListCompleted,
            SyncEvent::Live,
        ] {
            self.pass_on(engine, recorder, now, news);
        }
        engine.handle_extent(&self.scope, Extent::Unserved);
    }

    fn pass_on(
        &mut self,
        engine: &mut Engine,
        recorder: &mut Option<Recorder>,
        now: Time,
        news: SyncEvent,
    ) {
        let kind = self.scope.kind;
        self.is_listed |= news == SyncEvent::ListCompleted;
        if self.is_addition {
            if self.is_whole && news == SyncEvent::ListCompleted {
                engine.handle_extent(&self.scope, Extent::Whole);
            }
            return;
        }
        let is_forbidden = self
            .fault
            .as_ref()
            .is_some_and(|fault| fault.cause == Cause::Forbidden);
        let gone = if news == SyncEvent::Lost && is_forbidden {
            engine.handle_forbidden(now, &self.scope);
            Vec::new()
        } else {
            engine.handle_sync(now, &self.scope, news)
        };
        self.has_swept |= !gone.is_empty();
        let Some(recorder) = recorder else { return };
        // A replay has no lists, so what this one swept is recorded as deletions.
        if !kind.is_related() {
            for name in gone {
                recorder.record(engine.now(), &Change::Deleted(kind, name), false);
            }
        }
        recorder.observe(engine);
        // These hold back no count, and a replay must not think that they do.
        if kind.is_related() || (kind == Kind::Namespace && self.optional) {
            return;
        }
        // A replay starts synced, so a first list needs no line.
        let is_live = news == SyncEvent::Live;
        if self
            .recorded_live
            .is_some_and(|was_live| was_live != is_live)
        {
            let change = if is_live { Change::Live } else { Change::Stale };
            recorder.record(
                engine.now(),
                &change(kind, self.scope.namespace.clone()),
                false,
            );
        }
        if is_live || self.recorded_live.is_some() {
            self.recorded_live = Some(is_live);
        }
    }

    /// Logs a fault when its cause changes, and not at every retry.
    fn report(&mut self, engine: &mut Engine, fault: Fault) {
        let is_news = self
            .fault
            .as_ref()
            .is_none_or(|last| last.cause != fault.cause);
        if is_news && !(self.is_quiet && fault.cause == Cause::Forbidden) {
            let level = if fault.cause == Cause::Expired {
                Level::Info
            } else {
                Level::Warning
            };
            let outcome = if self.optional {
                format!("{} are left out: ", self.subject())
            } else {
                String::new()
            };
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
