//! Decides which request comes next, when to give up on one, and when the view is current.
//!
//! Three things hold throughout:
//! - At most one list or watch is open. Input for any other id, except the probe's, is late and
//!   ignored.
//! - Whoever abandons an open request queues its cancellation, unless the caller reported its end.
//! - [`Event::ListCompleted`] follows only a list that was whole, since it sweeps the view.

mod recovery;
mod response;
mod supervision;

use headcount_core::{Millis, Time};

use self::supervision::Probe;
use super::backlog::Backlog;
use super::body::{Failure, read_status};
use super::fault::Attempt;
use super::list::ListBody;
use super::pace::{
    ERROR_BODY_TIMEOUT, LONGEST_LIST_TIMEOUT, LONGEST_RETRY_AFTER, ONCE_TIMEOUT, Pace,
    RESPONSE_TIMEOUT, WATCH_SLACK,
};
use super::paging::Paging;
use super::stream::EventStream;
use super::{Action, Cause, Event, Sink, Watch};

/// The next or current request.
enum Goal {
    /// A page of a list: the first, or the one with this token.
    List {
        page: String,
    },
    Watch,
    /// An empty list, which any cluster answers quickly. After a silent list it waits out a black
    /// hole, so that a longer timeout is spent only on a server that is there.
    Contact,
}

impl Goal {
    const FIRST_PAGE: Goal = Goal::List {
        page: String::new(),
    };
}

/// What has arrived for the open request.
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
        /// When a resumed watch has gone long enough without an error to count as current.
        live_at: Time,
        /// Whether no byte of the body has come.
        is_hollow: bool,
    },
}

struct Request {
    started: Time,
    /// How long the body may be silent.
    timeout: Millis,
    heard: Time,
    /// How long the server asked us to wait after it.
    retry_after: Millis,
    response: Response,
}

impl Request {
    fn deadline(&self, goal: &Goal) -> Time {
        match (&self.response, goal) {
            (Response::Error { .. }, _) => self.heard + ERROR_BODY_TIMEOUT,
            (Response::Awaited, Goal::Watch) => self.heard + RESPONSE_TIMEOUT,
            // A watch may be quiet between events, but not in the middle of one.
            (Response::Watch { stream, .. }, _) if stream.is_within_event() => {
                self.heard + RESPONSE_TIMEOUT
            }
            _ => self.heard + self.timeout,
        }
    }
}

/// What the caller was last told of the view.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Freshness {
    /// Not current. A list is announced when its response begins.
    Stale,
    /// Not current, and the next list was announced ahead of its response.
    ListAnnounced,
    Live,
}

/// Whether the request for the [`Goal`] is open.
enum State {
    Waiting { until: Time },
    Requesting(Box<Request>),
    Done,
}

/// Keeps a view of one kind current: lists, watches from the list's version, and recovers from
/// every failure.
///
/// Call [`poll_action`](Self::poll_action) until it gives `None`, at the start and after each
/// `handle_*` call. Report each request's response, bytes and end, and call
/// [`handle_timeout`](Self::handle_timeout) at [`poll_timeout`](Self::poll_timeout). Unless it is
/// [`supervised`](Self::supervised), at most one request is open at a time, and watches last a few
/// seconds, so that a dead connection shows.
pub struct Reflector {
    watch: Watch,
    pace: Pace,
    paging: Paging,
    goal: Goal,
    state: State,
    /// The newest list or watch.
    id: u32,
    /// The newest request of any sort, which may be a probe.
    last_id: u32,
    /// Requests that the caller has yet to be told to drop.
    cancels: Vec<u32>,
    /// The version of the view. `0` asks for any version, and an empty one for the newest.
    version: String,
    freshness: Freshness,
    /// How many watches in a row have ended at once, with nothing in them.
    hollow_watches: u32,
    list_timeout: Millis,
    is_supervised: bool,
    backlog: Backlog,
    probe: Option<Probe>,
    /// How much the watch has brought since it fell behind.
    late_bytes: u64,
    /// Which of the kind's API versions is asked for.
    api_version: usize,
    /// How many of them in a row the server did not have.
    missing_versions: usize,
}

impl Reflector {
    /// A reflector that starts with a list. `seed` sets its jitter.
    pub fn new(watch: Watch, seed: u64) -> Self {
        Reflector {
            pace: Pace::new(seed),
            paging: Paging::default(),
            goal: Goal::FIRST_PAGE,
            state: State::Waiting { until: Time(0) },
            id: 0,
            last_id: 0,
            cancels: Vec::new(),
            version: "0".into(),
            freshness: Freshness::Stale,
            hollow_watches: 0,
            list_timeout: if watch.once {
                ONCE_TIMEOUT
            } else {
                RESPONSE_TIMEOUT
            },
            is_supervised: false,
            backlog: Backlog::default(),
            probe: None,
            late_bytes: 0,
            api_version: 0,
            missing_versions: 0,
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
        let (path, timeout) = match &self.goal {
            Goal::List { page } => (
                self.watch.list_path(&self.version, page, self.paging.limit),
                self.list_timeout,
            ),
            Goal::Contact => (self.watch.version_path(), RESPONSE_TIMEOUT),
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
            timeout,
            heard: now,
            retry_after: 0,
            response: Response::Awaited,
        };
        self.state = State::Requesting(Box::new(request));
        Some(Action::Get {
            id: self.id,
            path: self.watch.in_version(&path, self.api_version),
            accept: self.watch.accept(),
        })
    }

    /// Whether this request is worth an `Accept-Encoding: gzip`. The body must be passed on
    /// decoded.
    pub fn wants_compression(&self, id: u32) -> bool {
        id == self.id && matches!(self.goal, Goal::List { .. }) && self.paging.limit.is_some()
    }

    /// When to call [`handle_timeout`](Self::handle_timeout) and then
    /// [`poll_action`](Self::poll_action).
    pub fn poll_timeout(&self) -> Option<Time> {
        let request = match &self.state {
            State::Waiting { until } => return Some(*until),
            State::Requesting(request) => request,
            State::Done => return None,
        };
        let mut due = request.deadline(&self.goal);
        if let Response::Watch { live_at, .. } = request.response {
            if self.freshness != Freshness::Live && !self.backlog.is_behind() {
                due = due.min(live_at);
            }
            if self.is_supervised
                && let Some(check) = self.backlog.poll_timeout()
            {
                due = due.min(check);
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
            self.judge_backlog(now, sink);
            return;
        }
        self.cancels.push(self.id);
        // The status says more than the silence after it.
        if let Response::Error { code, body } = &request.response {
            self.fail(now, Failure::Refused(read_status(*code, body)), sink);
            return;
        }
        // A proxy may have lost this one connection, and a fault would end a one-shot command.
        let is_whole_list =
            matches!(request.response, Response::List(_)) && self.paging.limit.is_none();
        if is_whole_list && self.watch.once {
            self.paging.use_pages();
            self.start_list(now);
            return;
        }
        let why = format!(
            "the server was silent for {} s; check it and the network",
            now.since(request.heard) / 1000
        );
        if matches!(self.goal, Goal::List { .. }) {
            self.list_timeout = (self.list_timeout * 2).min(LONGEST_LIST_TIMEOUT);
            self.goal = Goal::Contact;
        }
        self.lose(now, self.attempt().fault(Cause::Silent, &why), sink);
    }

    /// Takes a response's `Retry-After`, at any time before its end.
    pub fn handle_retry_after(&mut self, id: u32, wait: Millis) {
        let wait = wait.min(LONGEST_RETRY_AFTER);
        if id == self.id
            && let State::Requesting(request) = &mut self.state
        {
            request.retry_after = request.retry_after.max(wait);
        } else if let Some(Probe::Sent {
            id: probe,
            retry_after,
            ..
        }) = &mut self.probe
            && id == *probe
        {
            *retry_after = wait;
        }
    }

    fn next_id(&mut self) -> u32 {
        self.last_id = self.last_id.wrapping_add(1);
        self.last_id
    }

    fn start_list(&mut self, at: Time) {
        self.drop_probe();
        self.goal = Goal::FIRST_PAGE;
        self.state = State::Waiting { until: at };
    }

    fn go_live(&mut self, sink: Sink<'_>) {
        if self.freshness != Freshness::Live && !self.backlog.is_behind() {
            self.freshness = Freshness::Live;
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
}
