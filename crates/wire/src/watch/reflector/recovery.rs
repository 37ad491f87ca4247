//! What follows a failed request: a list, smaller pages or the same watch, and after how long.

use headcount_core::{Millis, Time};

use super::{Freshness, Goal, Reflector, Response, State};
use crate::watch::body::Failure;
use crate::watch::pace::SHORTEST_WATCH;
use crate::watch::{Cause, Event, Fault, Sink};

impl Reflector {
    /// The request broke off, or never connected.
    pub(super) fn cut(&mut self, now: Time, fault: Fault, sink: Sink<'_>) {
        if let State::Requesting(request) = &self.state {
            let age = now.since(request.started);
            match request.response {
                Response::Watch { .. } => self.pace.note_cut(age),
                // The server's timeout may have cut it. That is no fault yet, which would end a
                // one-shot command.
                Response::List(_) if matches!(self.goal, Goal::List { .. }) => {
                    let has_shrunk = self.paging.shrink(age);
                    if has_shrunk {
                        self.start_list(now);
                        return;
                    }
                }
                _ => {}
            }
        }
        self.lose(now, fault, sink);
    }

    /// The server's answer is an error, or cannot be read.
    pub(super) fn fail(&mut self, now: Time, failure: Failure, sink: Sink<'_>) {
        let status = match failure {
            Failure::Garbled(why) => {
                let fault = self.attempt().garbled(&why);
                self.goal = Goal::FIRST_PAGE;
                self.lose(now, fault, sink);
                return;
            }
            Failure::Refused(status) => status,
        };
        if status.code == 404 && self.try_next_version(now) {
            return;
        }
        let fault = self.attempt().refused(&status);
        self.handle_retry_after(self.id, Millis::from(status.retry_after_seconds) * 1000);
        let is_listing = matches!(self.goal, Goal::List { .. });
        if status.version_too_large || (is_listing && status.code == 410) {
            // The server cannot serve the version held, so the next list asks for the newest.
            self.version.clear();
        } else if is_listing
            && status.code == 504
            && let State::Requesting(request) = &self.state
        {
            let has_shrunk = self.paging.shrink(now.since(request.started));
            // A fault would end a one-shot command, and smaller pages may yet succeed.
            if has_shrunk && self.watch.once {
                self.start_list(now + request.retry_after);
                return;
            }
        }
        // The server is the same one, and a list would only add to its load.
        if matches!(self.goal, Goal::Watch) && status.code == 429 {
            self.retry(now, fault, sink);
            return;
        }
        self.goal = Goal::FIRST_PAGE;
        self.lose(now, fault, sink);
    }

    /// Lists in the kind's next API version, unless each has just been tried.
    fn try_next_version(&mut self, now: Time) -> bool {
        let versions = self.watch.versions().len();
        self.api_version = (self.api_version + 1) % versions;
        self.missing_versions = (self.missing_versions + 1) % versions;
        if self.missing_versions == 0 {
            return false;
        }
        if self.freshness == Freshness::Live {
            self.freshness = Freshness::Stale;
        }
        self.start_list(now);
        true
    }

    /// Reports a failure, after which only a list can be trusted. A restored or replaced cluster
    /// would accept a watch from our version, and never say how it differs.
    pub(super) fn lose(&mut self, now: Time, fault: Fault, sink: Sink<'_>) {
        if !matches!(self.goal, Goal::Contact) {
            self.goal = Goal::FIRST_PAGE;
        }
        self.drop_probe();
        self.retry(now, fault, sink);
    }

    /// Reports a failure, and sets the time of the next try.
    fn retry(&mut self, now: Time, fault: Fault, sink: Sink<'_>) {
        let mut retry_after = 0;
        if let State::Requesting(request) = &self.state {
            retry_after = request.retry_after;
            // A watch that lasted has worked, so the backoff starts over.
            if let Response::Watch { opened, .. } = request.response
                && now.since(opened) >= SHORTEST_WATCH
            {
                self.pace.forget_failures();
            }
        }
        let is_refusal = matches!(fault.cause, Cause::Forbidden | Cause::NotFound);
        self.state = State::Waiting {
            until: now + self.pace.backoff(is_refusal).max(retry_after),
        };
        // Most clusters lack some of these kinds, and a one-shot question goes on without them.
        if is_refusal && self.watch.once && self.watch.kind.is_related() {
            self.state = State::Done;
        }
        self.freshness = Freshness::Stale;
        sink(Event::Lost(fault));
    }
}
