//! Decides which request comes next, when to give up on one, and when the view is current.

use headcount_core::{Millis, Time};

use super::body::{Failure, Format, read_status};
use super::fault::Attempt;
use super::list::ListBody;
use super::pace::{
    BACKLOG_PAUSE, GRACE, LIST_PATIENCE, LONGEST_GRACE, LONGEST_PATIENCE, ONCE_PATIENCE, Pace, SHORT_PATIENCE,
    SHORTEST_WATCH, WATCH_SLACK,
};
use super::stream::EventStream;
use super::{Action, Cause, Event, Fault, Sink, Watch};
use crate::schema::Status;
use crate::source::excerpt;

/// So many watches in a row that end at once, with nothing in them, are a fault.
const HOLLOW_WATCH_LIMIT: u32 = 3;
const ERROR_BODY_LIMIT: usize = 64 << 10;

/// The next or current request.
enum Goal {
    /// A page of a list: the first, or the one with this token.
    List {
        page: String,
    },
    Watch,
    /// A list of one item, which any cluster answers quickly. After a silent list it waits out a black hole, so that
    /// more patience is spent only on a server that is there. Before a watch it shows the server's own version.
    Probe {
        then_watch: bool,
    },
}

enum Response {
    Awaited,
    Error { code: u16, body: Vec<u8> },
    List(ListBody),
    Watch { stream: EventStream, opened: Time, live_at: Time, is_hollow: bool },
}

struct Request {
    started: Time,
    /// How long the body may be silent.
    patience: Millis,
    heard: Time,
    response: Response,
}

impl Request {
    fn deadline(&self, goal: &Goal) -> Time {
        match (&self.response, goal) {
            (Response::Awaited, Goal::Watch) | (Response::Error { .. }, _) => self.heard + SHORT_PATIENCE,
            _ => self.heard + self.patience,
        }
    }
}

enum State {
    Waiting { until: Time },
    Requesting(Box<Request>),
    Done,
}

/// Keeps a view of one kind current: lists, watches from the list's version, and recovers from every failure.
///
/// Call [`poll_action`](Self::poll_action) until it gives `None`, at the start and after each `handle_*` call. Report
/// each request's response, bytes and end, and call [`handle_timeout`](Self::handle_timeout) at
/// [`poll_timeout`](Self::poll_timeout). At most one request is open at a time.
pub struct Reflector {
    watch: Watch,
    pace: Pace,
    goal: Goal,
    state: State,
    /// The newest request.
    id: u32,
    cancel: Option<u32>,
    /// The version of the view. `0` asks for any version, and an empty one for the newest.
    version: String,
    is_live: bool,
    /// Whether the server has been away and has shown no version since. One that was restored from a backup accepts a
    /// watch from a version that it has not reached, and says nothing.
    is_unconfirmed: bool,
    hollow_watches: u32,
    list_patience: Millis,
}

impl Reflector {
    /// A reflector that starts with a list. `seed` sets its jitter.
    pub fn new(watch: Watch, seed: u64) -> Self {
        Reflector {
            pace: Pace::new(seed),
            goal: Goal::List { page: String::new() },
            state: State::Waiting { until: Time(0) },
            id: 0,
            cancel: None,
            version: "0".into(),
            is_live: false,
            is_unconfirmed: false,
            hollow_watches: 0,
            list_patience: if watch.once { ONCE_PATIENCE } else { LIST_PATIENCE },
            watch,
        }
    }

    /// What it follows.
    pub fn watch(&self) -> &Watch {
        &self.watch
    }

    /// The next thing to do, if one is due.
    pub fn poll_action(&mut self, now: Time) -> Option<Action> {
        if let Some(id) = self.cancel.take() {
            return Some(Action::Cancel { id });
        }
        if !matches!(self.state, State::Waiting { until } if until <= now) {
            return None;
        }
        let (path, patience) = match &self.goal {
            Goal::List { page } => (self.watch.list_path(&self.version, page), self.list_patience),
            Goal::Probe { .. } => (self.watch.probe_path(), LIST_PATIENCE),
            Goal::Watch => {
                let seconds = self.pace.watch_seconds();
                (self.watch.watch_path(&self.version, seconds), seconds * 1000 + WATCH_SLACK)
            }
        };
        self.id = self.id.wrapping_add(1);
        let request = Request { started: now, patience, heard: now, response: Response::Awaited };
        self.state = State::Requesting(Box::new(request));
        Some(Action::Get { id: self.id, path, accept: self.watch.accept() })
    }

    /// When to call [`handle_timeout`](Self::handle_timeout) and then [`poll_action`](Self::poll_action).
    pub fn poll_timeout(&self) -> Option<Time> {
        match &self.state {
            State::Waiting { until } => Some(*until),
            State::Requesting(request) => match request.response {
                Response::Watch { live_at, .. } if !self.is_live => Some(live_at),
                _ => Some(request.deadline(&self.goal)),
            },
            State::Done => None,
        }
    }

    /// Lets time pass. An early call does nothing.
    pub fn handle_timeout(&mut self, now: Time, sink: Sink<'_>) {
        let State::Requesting(request) = &self.state else { return };
        if now < request.deadline(&self.goal) {
            if matches!(request.response, Response::Watch { live_at, .. } if live_at <= now) {
                self.go_live(sink);
            }
            return;
        }
        self.cancel = Some(self.id);
        if let Response::Error { code, body } = &request.response {
            return self.fail(now, Failure::Refused(read_status(*code, body)), sink);
        }
        let why = format!("the server was silent for {} s; check it and the network", now.since(request.heard) / 1000);
        if matches!(self.goal, Goal::List { .. }) {
            self.list_patience = (self.list_patience * 2).min(LONGEST_PATIENCE);
            self.goal = Goal::Probe { then_watch: false };
        }
        self.lose(now, self.attempt().fault(Cause::Silent, &why), 0, sink);
    }

    /// Takes the status and `Content-Type` of a response.
    pub fn handle_response(&mut self, now: Time, id: u32, status: u16, content_type: &str, sink: Sink<'_>) {
        let State::Requesting(request) = &mut self.state else { return };
        if id != self.id || !matches!(request.response, Response::Awaited) {
            return;
        }
        request.heard = now;
        let format = if content_type.contains("protobuf") { Format::Protobuf } else { Format::Json };
        request.response = match &self.goal {
            _ if status != 200 => Response::Error { code: status, body: Vec::new() },
            _ if content_type.contains("html") || (format == Format::Protobuf && self.watch.kind.is_workload()) => {
                self.cancel = Some(id);
                let fault = self.attempt().garbled(&format!("the answer is of type {}", excerpt(content_type)));
                return self.lose(now, fault, 0, sink);
            }
            Goal::List { page } => {
                if page.is_empty() {
                    sink(Event::ListStarted);
                }
                Response::List(ListBody::new(self.watch.kind, format))
            }
            Goal::Probe { .. } => Response::List(ListBody::new(self.watch.kind, format)),
            Goal::Watch => {
                let stream = EventStream::new(self.watch.kind, format);
                Response::Watch { stream, opened: now, live_at: now + GRACE, is_hollow: true }
            }
        };
    }

    /// Takes the next part of a response's body.
    pub fn handle_bytes(&mut self, now: Time, id: u32, bytes: &[u8], sink: Sink<'_>) {
        let State::Requesting(request) = &mut self.state else { return };
        if id != self.id || bytes.is_empty() {
            return;
        }
        request.heard = now;
        let outcome = match &mut request.response {
            Response::Awaited => Err("a body came before its response".into()),
            Response::Error { code, body } => {
                body.extend(bytes.iter().take(ERROR_BODY_LIMIT - body.len()));
                if body.len() < ERROR_BODY_LIMIT { Ok(()) } else { Err(Failure::Refused(read_status(*code, body))) }
            }
            Response::List(list) if matches!(self.goal, Goal::Probe { .. }) => list.feed(bytes, &mut |_| {}),
            Response::List(list) => list.feed(bytes, sink),
            Response::Watch { stream, opened, live_at, is_hollow } => {
                *live_at = (now + BACKLOG_PAUSE).clamp(*live_at, *opened + LONGEST_GRACE);
                (*is_hollow, self.is_unconfirmed) = (false, false);
                stream.feed(bytes, &mut self.version, sink)
            }
        };
        if let Err(failure) = outcome {
            self.cancel = Some(id);
            self.fail(now, failure, sink);
        }
    }

    /// Ends a request: cleanly, or with the fault that cut it or kept it from connecting.
    pub fn handle_end(&mut self, now: Time, id: u32, error: Option<Fault>, sink: Sink<'_>) {
        let State::Requesting(request) = &mut self.state else { return };
        if id != self.id {
            return;
        }
        match (&mut request.response, error) {
            (Response::Error { code, body }, _) => {
                let status = read_status(*code, body);
                return self.fail(now, Failure::Refused(status), sink);
            }
            (_, Some(fault)) => return self.lose(now, fault, 0, sink),
            (Response::List(list), None) if matches!(self.goal, Goal::Probe { .. }) => {
                let version = list.finish(&mut |_| {}).ok().flatten().and_then(|head| head.version.parse().ok());
                return self.end_probe(now, version, sink);
            }
            (Response::List(list), None) => match list.finish(sink) {
                Ok(Some(head)) => {
                    let (version, page) = (head.version.to_string(), head.next_page.to_string());
                    return self.end_page(now, version, page, sink);
                }
                Ok(None) => {}
                Err(failure) => return self.fail(now, failure, sink),
            },
            (Response::Watch { stream, live_at, is_hollow, .. }, None) => {
                match stream.finish(&mut self.version, sink) {
                    Ok(true) => {
                        let (started, live_at, is_hollow) = (request.started, *live_at, *is_hollow);
                        return self.end_watch(now, started, live_at, is_hollow, sink);
                    }
                    Ok(false) => {}
                    Err(failure) => return self.fail(now, failure, sink),
                }
            }
            (Response::Awaited, None) => {}
        }
        let fault =
            self.attempt().fault(Cause::Unreachable, "the answer was cut short; check the server and the network");
        self.lose(now, fault, 0, sink);
    }

    fn end_page(&mut self, now: Time, version: String, next: String, sink: Sink<'_>) {
        if !next.is_empty() {
            if matches!(&self.goal, Goal::List { page } if *page == next) {
                return self.fail(now, "the same page came twice".into(), sink);
            }
            (self.goal, self.state) = (Goal::List { page: next }, State::Waiting { until: now });
            return;
        }
        if version.is_empty() && !self.watch.once {
            return self.fail(now, "the list has no resourceVersion to watch from".into(), sink);
        }
        (self.goal, self.version, self.is_unconfirmed) = (Goal::Watch, version, false);
        self.state = if self.watch.once { State::Done } else { State::Waiting { until: now } };
        sink(Event::ListCompleted);
        self.go_live(sink);
    }

    /// Moves on, whatever the answer was. The real request will report what is wrong, if anything is.
    fn end_probe(&mut self, now: Time, server_version: Option<u128>, sink: Sink<'_>) {
        let then_watch = matches!(self.goal, Goal::Probe { then_watch: true });
        self.goal = if then_watch { Goal::Watch } else { Goal::List { page: String::new() } };
        (self.state, self.is_unconfirmed) = (State::Waiting { until: now }, false);
        if then_watch && server_version.zip(self.version.parse().ok()).is_some_and(|(theirs, ours)| theirs < ours) {
            self.fail(now, Failure::Refused(Status { version_too_large: true, ..Status::default() }), sink);
        }
    }

    fn end_watch(&mut self, now: Time, started: Time, live_at: Time, is_hollow: bool, sink: Sink<'_>) {
        let has_worked = now.since(started) >= SHORTEST_WATCH;
        self.hollow_watches = if is_hollow && !has_worked { self.hollow_watches.saturating_add(1) } else { 0 };
        if self.hollow_watches >= HOLLOW_WATCH_LIMIT {
            let why = "every watch is closed at once; check any proxy in front of the server";
            return self.lose(now, self.attempt().fault(Cause::Server, why), 0, sink);
        }
        if has_worked {
            self.pace.forget_failures();
            if self.is_unconfirmed {
                self.goal = Goal::Probe { then_watch: true };
            }
        }
        if live_at <= now {
            self.go_live(sink);
        }
        self.state = State::Waiting { until: now.max(started + SHORTEST_WATCH) };
    }

    fn go_live(&mut self, sink: Sink<'_>) {
        if !std::mem::replace(&mut self.is_live, true) {
            sink(Event::Live);
        }
    }

    fn attempt(&self) -> Attempt<'_> {
        Attempt { verb: if matches!(self.goal, Goal::Watch) { "watch" } else { "list" }, watch: &self.watch }
    }

    fn fail(&mut self, now: Time, failure: Failure, sink: Sink<'_>) {
        if matches!(self.goal, Goal::Probe { .. }) {
            return self.end_probe(now, None, sink);
        }
        let (fault, asked_wait) = match &failure {
            Failure::Garbled(why) => (self.attempt().garbled(why), 0),
            Failure::Refused(status) => {
                (self.attempt().refused(status), Millis::from(status.retry_after_seconds) * 1000)
            }
        };
        let is_listing = matches!(self.goal, Goal::List { .. });
        if matches!(&failure, Failure::Refused(status) if status.version_too_large || (is_listing && status.code == 410))
        {
            self.version.clear();
        }
        // Resuming would meet the same garbled event again.
        if matches!(fault.cause, Cause::Expired | Cause::Garbled) {
            self.goal = Goal::List { page: String::new() };
        }
        self.lose(now, fault, asked_wait, sink);
    }

    /// Reports a failure and sets the time of the next try. A list starts over, and a watch resumes.
    fn lose(&mut self, now: Time, fault: Fault, asked_wait: Millis, sink: Sink<'_>) {
        if let State::Requesting(request) = &self.state
            && matches!(request.response, Response::Watch { opened, .. } if now.since(opened) >= SHORTEST_WATCH)
        {
            self.pace.forget_failures();
        }
        if let Goal::List { page } = &mut self.goal {
            page.clear();
        }
        self.state = State::Waiting { until: now + self.pace.backoff(asked_wait) };
        (self.is_live, self.is_unconfirmed) = (false, true);
        sink(Event::Lost(fault));
    }
}
