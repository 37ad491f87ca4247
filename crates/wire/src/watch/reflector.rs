//! Decides which request comes next, when to give up on one, and when the view is current.

mod supervision;

use headcount_core::{Millis, Time};

use self::supervision::Probe;
use super::backlog::Backlog;
use super::body::{Failure, Format, read_status};
use super::fault::Attempt;
use super::list::ListBody;
use super::pace::{
    BACKLOG_PAUSE, DECISIVE_LIST_AGE, GRACE, LIST_AGE, LIST_PATIENCE, LONGEST_GRACE,
    LONGEST_PATIENCE, LONGEST_RETRY_AFTER, ONCE_PATIENCE, Pace, SHORT_PATIENCE, SHORTEST_WATCH,
    WATCH_SLACK,
};
use super::paging::Paging;
use super::stream::EventStream;
use super::{Action, Cause, Event, Fault, Sink, Watch};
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
    /// An empty list, which any cluster answers quickly. After a silent list it waits out a black hole, so that more
    /// patience is spent only on a server that is there.
    Contact,
}

enum Response {
    Awaited,
    Error {
        code: u16,
        body: Vec<u8>,
    },
    List(ListBody),
    Watch {
        stream: EventStream,
        opened: Time,
        live_at: Time,
        is_hollow: bool,
    },
}

struct Request {
    started: Time,
    /// How long the body may be silent.
    patience: Millis,
    heard: Time,
    /// How long the server asked us to wait after it.
    retry_after: Millis,
    response: Response,
}

impl Request {
    fn deadline(&self, goal: &Goal) -> Time {
        match (&self.response, goal) {
            (Response::Error { .. }, _) => self.heard + SHORT_PATIENCE,
            (Response::Awaited, Goal::Watch) => self.heard + LIST_PATIENCE,
            (Response::Watch { stream, .. }, _) if stream.is_within_event() => {
                self.heard + LIST_PATIENCE
            }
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
/// [`poll_timeout`](Self::poll_timeout). Unless it is [`supervised`](Self::supervised), at most one request is open at
/// a time, and watches last a few seconds, so that a dead connection shows.
pub struct Reflector {
    watch: Watch,
    pace: Pace,
    paging: Paging,
    goal: Goal,
    state: State,
    /// The newest list or watch.
    id: u32,
    last_id: u32,
    cancels: Vec<u32>,
    /// The version of the view. `0` asks for any version, and an empty one for the newest.
    version: String,
    is_live: bool,
    /// Whether the next list was announced ahead of its response.
    is_list_announced: bool,
    hollow_watches: u32,
    list_patience: Millis,
    is_supervised: bool,
    backlog: Backlog,
    probe: Option<Probe>,
    /// How much the watch has brought since it fell behind.
    late_bytes: u64,
}

impl Reflector {
    /// A reflector that starts with a list. `seed` sets its jitter.
    pub fn new(watch: Watch, seed: u64) -> Self {
        Reflector {
            pace: Pace::new(seed),
            paging: Paging::default(),
            goal: Goal::List {
                page: String::new(),
            },
            state: State::Waiting { until: Time(0) },
            id: 0,
            last_id: 0,
            cancels: Vec::new(),
            version: "0".into(),
            is_live: false,
            is_list_announced: false,
            hollow_watches: 0,
            list_patience: if watch.once {
                ONCE_PATIENCE
            } else {
                LIST_PATIENCE
            },
            is_supervised: false,
            backlog: Backlog::default(),
            probe: None,
            late_bytes: 0,
            watch,
        }
    }

    /// What it follows.
    pub fn watch(&self) -> &Watch {
        &self.watch
    }

    /// The next thing to do, if one is due.
    pub fn poll_action(&mut self, now: Time) -> Option<Action> {
        if let Some(id) = self.cancels.pop() {
            return Some(Action::Cancel { id });
        }
        if !matches!(self.state, State::Waiting { until } if until <= now) {
            return self.start_probe();
        }
        let (path, patience) = match &self.goal {
            Goal::List { page } => (
                self.watch.list_path(&self.version, page, self.paging.limit),
                self.list_patience,
            ),
            Goal::Contact => (self.watch.version_path(), LIST_PATIENCE),
            Goal::Watch => {
                let seconds = if self.is_supervised {
                    self.pace.long_watch_seconds()
                } else {
                    self.pace.short_watch_seconds()
                };
                (
                    self.watch.watch_path(&self.version, seconds),
                    seconds * 1000 + WATCH_SLACK,
                )
            }
        };
        self.id = self.next_id();
        let request = Request {
            started: now,
            patience,
            heard: now,
            retry_after: 0,
            response: Response::Awaited,
        };
        self.state = State::Requesting(Box::new(request));
        Some(Action::Get {
            id: self.id,
            path,
            accept: self.watch.accept(),
        })
    }

    /// Whether this request is worth an `Accept-Encoding: gzip`. The body must be passed on decoded.
    pub fn wants_compression(&self, id: u32) -> bool {
        id == self.id && matches!(self.goal, Goal::List { .. }) && self.paging.limit.is_some()
    }

    /// When to call [`handle_timeout`](Self::handle_timeout) and then [`poll_action`](Self::poll_action).
    pub fn poll_timeout(&self) -> Option<Time> {
        let request = match &self.state {
            State::Waiting { until } => return Some(*until),
            State::Requesting(request) => request,
            State::Done => return None,
        };
        let mut due = request.deadline(&self.goal);
        if let Response::Watch { live_at, .. } = request.response {
            if !self.is_live && !self.backlog.is_behind() {
                due = due.min(live_at);
            }
            if self.is_supervised {
                due = due.min(self.backlog.poll_timeout().unwrap_or(due));
            }
        }
        Some(due)
    }

    /// Lets time pass. An early call does nothing.
    pub fn handle_timeout(&mut self, now: Time, sink: Sink<'_>) {
        let State::Requesting(request) = &self.state else {
            return;
        };
        if now < request.deadline(&self.goal) {
            if matches!(request.response, Response::Watch { live_at, .. } if live_at <= now) {
                self.go_live(sink);
            }
            return self.judge_backlog(now, sink);
        }
        self.cancels.push(self.id);
        if let Response::Error { code, body } = &request.response {
            return self.fail(now, Failure::Refused(read_status(*code, body)), sink);
        }
        let why = format!(
            "the server was silent for {} s; check it and the network",
            now.since(request.heard) / 1000
        );
        if matches!(self.goal, Goal::List { .. }) {
            self.list_patience = (self.list_patience * 2).min(LONGEST_PATIENCE);
            self.goal = Goal::Contact;
        }
        self.lose(now, self.attempt().fault(Cause::Silent, &why), sink);
    }

    /// Takes a response's `Retry-After`, at any time before its end.
    pub fn handle_retry_after(&mut self, id: u32, wait: Millis) {
        let wait = wait.min(LONGEST_RETRY_AFTER);
        match (&mut self.state, &mut self.probe) {
            (State::Requesting(request), _) if id == self.id => {
                request.retry_after = request.retry_after.max(wait)
            }
            (
                _,
                Some(Probe::Sent {
                    id: probe,
                    retry_after,
                    ..
                }),
            ) if id == *probe => *retry_after = wait,
            _ => {}
        }
    }

    /// Takes the status and `Content-Type` of a response.
    pub fn handle_response(
        &mut self,
        now: Time,
        id: u32,
        status: u16,
        content_type: &str,
        sink: Sink<'_>,
    ) {
        let format = if content_type.contains("protobuf") {
            Format::Protobuf
        } else {
            Format::Json
        };
        if self.is_probe(id) {
            return self.handle_probe_response(status, format);
        }
        let State::Requesting(request) = &mut self.state else {
            return;
        };
        if id != self.id || !matches!(request.response, Response::Awaited) {
            return;
        }
        request.heard = now;
        request.response = match &self.goal {
            _ if status != 200 => Response::Error {
                code: status,
                body: Vec::new(),
            },
            _ if content_type.contains("html")
                || (format == Format::Protobuf && self.watch.kind.is_workload()) =>
            {
                self.cancels.push(id);
                let fault = self
                    .attempt()
                    .garbled(&format!("the answer is of type {}", excerpt(content_type)));
                return self.lose(now, fault, sink);
            }
            Goal::List { page } => {
                if page.is_empty() {
                    self.paging.start_list(now);
                    if !std::mem::take(&mut self.is_list_announced) {
                        sink(Event::ListStarted);
                    }
                }
                Response::List(ListBody::new(self.watch.kind, format))
            }
            Goal::Contact => Response::List(ListBody::new(self.watch.kind, format)),
            Goal::Watch => {
                self.backlog.open(now);
                let stream = EventStream::new(self.watch.kind, format);
                Response::Watch {
                    stream,
                    opened: now,
                    live_at: now + GRACE,
                    is_hollow: true,
                }
            }
        };
    }

    /// Takes the next part of a response's body.
    pub fn handle_bytes(&mut self, now: Time, id: u32, bytes: &[u8], sink: Sink<'_>) {
        if self.is_probe(id) {
            return self.handle_probe_bytes(bytes);
        }
        let State::Requesting(request) = &mut self.state else {
            return;
        };
        if id != self.id || bytes.is_empty() {
            return;
        }
        request.heard = now;
        let outcome = match &mut request.response {
            Response::Awaited => Err("a body came before its response".into()),
            Response::Error { code, body } => {
                body.extend(bytes.iter().take(ERROR_BODY_LIMIT - body.len()));
                if body.len() < ERROR_BODY_LIMIT {
                    Ok(())
                } else {
                    Err(Failure::Refused(read_status(*code, body)))
                }
            }
            Response::List(list) if matches!(self.goal, Goal::Contact) => {
                list.feed(bytes, &mut |_| {})
            }
            Response::List(list) => {
                self.paging.bytes += bytes.len() as u64;
                let outcome = list.feed(bytes, sink);
                if outcome.is_ok() && !list.is_whole() && self.paging.is_crawling(now) {
                    self.cancels.push(id);
                    self.paging.use_pages();
                    return self.start_list(now);
                }
                outcome
            }
            Response::Watch {
                stream,
                opened,
                live_at,
                is_hollow,
            } => {
                *live_at = (now + BACKLOG_PAUSE).clamp(*live_at, *opened + LONGEST_GRACE);
                *is_hollow = false;
                let outcome = stream.feed(bytes, &mut self.version, sink);
                self.backlog.hear(now, stream.is_within_event());
                self.late_bytes += bytes.len() as u64;
                outcome
            }
        };
        match outcome {
            Ok(()) => self.judge_backlog(now, sink),
            Err(failure) => {
                self.cancels.push(id);
                self.fail(now, failure, sink);
            }
        }
    }

    /// Ends a request: cleanly, or with the fault that cut it or kept it from connecting.
    pub fn handle_end(&mut self, now: Time, id: u32, error: Option<Fault>, sink: Sink<'_>) {
        if self.is_probe(id) {
            return self.handle_probe_end(now, error, sink);
        }
        let State::Requesting(request) = &mut self.state else {
            return;
        };
        if id != self.id {
            return;
        }
        match (&mut request.response, error) {
            (Response::Error { code, body }, error) => {
                let status = read_status(*code, body);
                self.fail(now, Failure::Refused(status), sink);
                if error.is_some() && self.is_watching() {
                    self.goal = Goal::List {
                        page: String::new(),
                    };
                }
                return;
            }
            (_, Some(fault)) => return self.cut(now, fault, sink),
            (Response::List(_), None) if matches!(self.goal, Goal::Contact) => {
                return self.start_list(now);
            }
            (Response::List(list), None) => match list.finish(sink) {
                Ok(Some(head)) => {
                    let version = head.version.to_string();
                    let page = head.next_page.to_string();
                    return self.end_page(now, version, page, sink);
                }
                Ok(None) => {}
                Err(failure) => return self.fail(now, failure, sink),
            },
            (Response::Watch { stream, .. }, None) => {
                match stream.finish(&mut self.version, sink) {
                    Ok(true) => return self.end_watch(now, sink),
                    Ok(false) => {}
                    Err(failure) => return self.fail(now, failure, sink),
                }
            }
            (Response::Awaited, None) => {}
        }
        let fault = self.attempt().fault(
            Cause::Unreachable,
            "the answer was cut short; check the server and the network",
        );
        self.cut(now, fault, sink);
    }

    fn next_id(&mut self) -> u32 {
        self.last_id = self.last_id.wrapping_add(1);
        self.last_id
    }

    fn start_list(&mut self, at: Time) {
        self.drop_probe();
        self.goal = Goal::List {
            page: String::new(),
        };
        self.state = State::Waiting { until: at };
    }

    fn end_page(&mut self, now: Time, version: String, next: String, sink: Sink<'_>) {
        self.state = State::Waiting { until: now };
        if !next.is_empty() {
            if matches!(&self.goal, Goal::List { page } if *page == next) {
                return self.fail(now, "the same page came twice".into(), sink);
            }
            self.goal = Goal::List { page: next };
            return;
        }
        if version.is_empty() && !self.watch.once {
            return self.fail(
                now,
                "the list has no resourceVersion to watch from".into(),
                sink,
            );
        }
        if self.watch.once {
            self.state = State::Done;
        }
        self.goal = Goal::Watch;
        self.version = version;
        self.backlog = Backlog::after_list(self.paging.started);
        sink(Event::ListCompleted);
        self.go_live(sink);
    }

    fn end_watch(&mut self, now: Time, sink: Sink<'_>) {
        let State::Requesting(request) = &self.state else {
            return;
        };
        let Response::Watch {
            live_at, is_hollow, ..
        } = request.response
        else {
            return;
        };
        let started = request.started;
        let has_worked = now.since(started) >= SHORTEST_WATCH;
        let is_early = now + 2 * WATCH_SLACK < started + request.patience;
        self.hollow_watches = if is_hollow && !has_worked {
            self.hollow_watches.saturating_add(1)
        } else {
            0
        };
        if self.hollow_watches >= HOLLOW_WATCH_LIMIT {
            let why = "every watch is closed at once; check any proxy in front of the server";
            return self.lose(now, self.attempt().fault(Cause::Server, why), sink);
        }
        // A server that shuts down ends its watches cleanly, and another cluster may answer the next.
        if is_early && self.is_supervised {
            let fault = self.attempt().fault(
                Cause::Expired,
                "the watch was ended before its time; listing again",
            );
            return self.cut(now, fault, sink);
        }
        if has_worked {
            self.pace.forget_failures();
        }
        if live_at <= now {
            self.go_live(sink);
        }
        self.state = State::Waiting {
            until: now.max(started + SHORTEST_WATCH),
        };
        let longest_age = if self.watch.is_decisive() {
            DECISIVE_LIST_AGE
        } else {
            LIST_AGE
        };
        if now.since(self.paging.started) >= longest_age {
            self.refresh(now, sink);
        }
    }

    fn go_live(&mut self, sink: Sink<'_>) {
        if !self.is_live && !self.backlog.is_behind() {
            self.is_live = true;
            sink(Event::Live);
        }
    }

    fn attempt(&self) -> Attempt<'_> {
        Attempt {
            verb: if matches!(self.goal, Goal::Watch) {
                "watch"
            } else {
                "list"
            },
            watch: &self.watch,
        }
    }

    /// The request broke off, or never connected.
    fn cut(&mut self, now: Time, fault: Fault, sink: Sink<'_>) {
        if let State::Requesting(request) = &self.state {
            let age = now.since(request.started);
            match request.response {
                Response::Watch { .. } => self.pace.note_cut(age),
                // The server's timeout may have cut it. That is no fault yet, which would end a one-shot command.
                Response::List(_)
                    if matches!(self.goal, Goal::List { .. }) && self.paging.shrink(age) =>
                {
                    return self.start_list(now);
                }
                _ => {}
            }
        }
        self.lose(now, fault, sink);
    }

    /// The server's answer is an error, or cannot be read.
    fn fail(&mut self, now: Time, failure: Failure, sink: Sink<'_>) {
        let status = match failure {
            Failure::Garbled(why) => {
                let fault = self.attempt().garbled(&why);
                self.goal = Goal::List {
                    page: String::new(),
                };
                return self.lose(now, fault, sink);
            }
            Failure::Refused(status) => status,
        };
        let fault = self.attempt().refused(&status);
        self.handle_retry_after(self.id, Millis::from(status.retry_after_seconds) * 1000);
        let is_listing = matches!(self.goal, Goal::List { .. });
        if status.version_too_large || (is_listing && status.code == 410) {
            self.version.clear();
        } else if is_listing
            && status.code == 504
            && let State::Requesting(request) = &self.state
            && self.paging.shrink(now.since(request.started))
            && self.watch.once
        {
            return self.start_list(now + request.retry_after);
        }
        // The server is the same one, and a list would only add to its load.
        if matches!(self.goal, Goal::Watch) && status.code == 429 {
            return self.retry(now, fault, sink);
        }
        self.goal = Goal::List {
            page: String::new(),
        };
        self.lose(now, fault, sink);
    }

    /// Reports a failure, after which only a list can be trusted. A restored or replaced cluster would accept a watch
    /// from our version, and never say how it differs.
    fn lose(&mut self, now: Time, fault: Fault, sink: Sink<'_>) {
        if !matches!(self.goal, Goal::Contact) {
            self.goal = Goal::List {
                page: String::new(),
            };
        }
        self.drop_probe();
        self.retry(now, fault, sink);
    }

    /// Reports a failure, and sets the time of the next try.
    fn retry(&mut self, now: Time, fault: Fault, sink: Sink<'_>) {
        let mut retry_after = 0;
        if let State::Requesting(request) = &self.state {
            retry_after = request.retry_after;
            if matches!(request.response, Response::Watch { opened, .. } if now.since(opened) >= SHORTEST_WATCH)
            {
                self.pace.forget_failures();
            }
        }
        let is_refusal = matches!(fault.cause, Cause::Forbidden | Cause::NotFound);
        self.state = State::Waiting {
            until: now + self.pace.backoff(is_refusal).max(retry_after),
        };
        self.is_live = false;
        self.is_list_announced = false;
        sink(Event::Lost(fault));
    }
}
