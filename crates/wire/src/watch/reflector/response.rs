//! Takes a response's head, body and end, and moves on when a page or a watch is over.

use headcount_core::Time;

use super::{Freshness, Goal, Reflector, Response, State};
use crate::source::excerpt;
use crate::watch::backlog::Backlog;
use crate::watch::body::{Failure, Format, read_status};
use crate::watch::list::ListBody;
use crate::watch::pace::{
    BACKLOG_PAUSE, DECISIVE_LIST_AGE, GRACE, LIST_AGE, LONGEST_GRACE, SHORTEST_WATCH, WATCH_SLACK,
};
use crate::watch::stream::EventStream;
use crate::watch::{Cause, Event, Fault, Sink, Update, Updates};

/// So many watches in a row that end at once, with nothing in them, are a fault.
const HOLLOW_WATCH_LIMIT: u32 = 3;
const ERROR_BODY_LIMIT: usize = 64 << 10;

impl Reflector {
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
            self.handle_probe_response(status, format);
            return;
        }
        let State::Requesting(request) = &mut self.state else {
            return;
        };
        if id != self.id || !matches!(request.response, Response::Awaited) {
            return;
        }
        request.heard = now;
        if status != 200 {
            request.response = Response::Error {
                code: status,
                body: Vec::new(),
            };
            return;
        }
        // HTML is a proxy's page. The schema has no protobuf numbers for workloads.
        if content_type.contains("html")
            || (format == Format::Protobuf && !self.watch.has_protobuf_schema())
        {
            self.cancels.push(id);
            let why = format!("the answer is of type {}", excerpt(content_type));
            self.lose(now, self.attempt().garbled(&why), sink);
            return;
        }
        request.response = match &self.goal {
            Goal::List { page } => {
                if page.is_empty() {
                    self.paging.start_list(now);
                    if self.freshness == Freshness::ListAnnounced {
                        self.freshness = Freshness::Stale;
                    } else {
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
        self.handle_body(now, id, bytes, &mut |update| update.narrow(sink));
    }

    /// The same, and gives all that is read of each object.
    pub fn handle_body(&mut self, now: Time, id: u32, bytes: &[u8], updates: Updates<'_>) {
        if self.is_probe(id) {
            self.handle_probe_bytes(bytes);
            return;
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
                let outcome = list.feed(bytes, updates);
                if outcome.is_ok() && !list.is_whole() && self.paging.is_crawling(now) {
                    self.cancels.push(id);
                    self.paging.use_pages();
                    self.start_list(now);
                    return;
                }
                outcome
            }
            Response::Watch {
                stream,
                opened,
                live_at,
                is_hollow,
            } => {
                // What a resumed watch missed comes first, so the grace lasts while bytes flow.
                *live_at = (now + BACKLOG_PAUSE).clamp(*live_at, *opened + LONGEST_GRACE);
                *is_hollow = false;
                let outcome = stream.feed(bytes, &mut self.version, updates);
                self.backlog.hear(now, stream.is_within_event());
                self.late_bytes += bytes.len() as u64;
                outcome
            }
        };
        let sink: Sink<'_> = &mut |event| updates(Update::Event(event));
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
        self.handle_body_end(now, id, error, &mut |update| update.narrow(sink));
    }

    /// The same, and gives all that is read of each object.
    pub fn handle_body_end(
        &mut self,
        now: Time,
        id: u32,
        error: Option<Fault>,
        updates: Updates<'_>,
    ) {
        // The last objects may still be held, and go out before the body is judged.
        let outcome = if id == self.id && error.is_none() {
            self.flush(updates)
        } else {
            Ok(())
        };
        let sink: Sink<'_> = &mut |event| updates(Update::Event(event));
        match outcome {
            Ok(()) => self.end_request(now, id, error, sink),
            Err(failure) => self.fail(now, failure, sink),
        }
    }

    fn flush(&mut self, updates: Updates<'_>) -> Result<(), Failure> {
        let State::Requesting(request) = &mut self.state else {
            return Ok(());
        };
        match &mut request.response {
            Response::List(_) if matches!(self.goal, Goal::Contact) => Ok(()),
            Response::List(list) => list.flush(updates),
            Response::Watch { stream, .. } => stream.feed(&[], &mut self.version, updates),
            Response::Awaited | Response::Error { .. } => Ok(()),
        }
    }

    fn end_request(&mut self, now: Time, id: u32, error: Option<Fault>, sink: Sink<'_>) {
        if self.is_probe(id) {
            self.handle_probe_end(now, error, sink);
            return;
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
                // A 429 keeps the watch, but not if the connection broke as well.
                if error.is_some() && self.is_watching() {
                    self.goal = Goal::FIRST_PAGE;
                }
                return;
            }
            (_, Some(fault)) => {
                self.cut(now, fault, sink);
                return;
            }
            (Response::List(_), None) if matches!(self.goal, Goal::Contact) => {
                self.start_list(now);
                return;
            }
            (Response::List(list), None) => match list.head() {
                Ok(Some(head)) => {
                    let version = head.version.to_string();
                    let page = head.next_page.to_string();
                    self.end_page(now, version, page, sink);
                    return;
                }
                Ok(None) => {}
                Err(failure) => {
                    self.fail(now, failure, sink);
                    return;
                }
            },
            (Response::Watch { stream, .. }, None) if !stream.is_within_event() => {
                self.end_watch(now, sink);
                return;
            }
            (Response::Watch { .. } | Response::Awaited, None) => {}
        }
        // The transport saw a clean end, and the body says otherwise.
        let fault = self.attempt().fault(
            Cause::Unreachable,
            "the answer was cut short; check the server and the network",
        );
        self.cut(now, fault, sink);
    }

    fn end_page(&mut self, now: Time, version: String, next: String, sink: Sink<'_>) {
        self.state = State::Waiting { until: now };
        if !next.is_empty() {
            // Following the same token would never end.
            if matches!(&self.goal, Goal::List { page } if *page == next) {
                self.fail(now, "the same page came twice".into(), sink);
                return;
            }
            self.goal = Goal::List { page: next };
            return;
        }
        if version.is_empty() && !self.watch.once {
            self.fail(
                now,
                "the list has no resourceVersion to watch from".into(),
                sink,
            );
            return;
        }
        if self.watch.once {
            self.state = State::Done;
        }
        self.goal = Goal::Watch;
        self.missing_versions = 0;
        self.version = version;
        // The list shows the cluster as it was when it began, however long it took to arrive.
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
        // The timeout is the length asked for plus one slack, and the server may be one slack
        // early.
        let is_early = now + 2 * WATCH_SLACK < started + request.timeout;
        if is_hollow && !has_worked {
            self.hollow_watches = self.hollow_watches.saturating_add(1);
        } else {
            self.hollow_watches = 0;
        }
        if self.hollow_watches >= HOLLOW_WATCH_LIMIT {
            let why = "every watch is closed at once; check any proxy in front of the server";
            self.lose(now, self.attempt().fault(Cause::Server, why), sink);
            return;
        }
        // A server that shuts down ends its watches cleanly, and another cluster may answer the
        // next.
        if is_early && self.is_supervised {
            let fault = self.attempt().fault(
                Cause::Expired,
                "the watch was ended before its time; listing again",
            );
            self.cut(now, fault, sink);
            return;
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
}
