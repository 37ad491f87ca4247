//! Long watches, and the probes beside them that notice one that lags or a server that is gone.

use headcount_core::{Millis, Time};

use super::{Freshness, Goal, Reflector, Response, State};
use crate::watch::backlog::Verdict;
use crate::watch::body::Format;
use crate::watch::list::ListBody;
use crate::watch::{Action, Cause, Event, Fault, Sink};

/// About how much gzip shrinks a list.
const COMPRESSION: u64 = 10;

/// A request for the server's newest version, beside the watch.
pub(super) enum Probe {
    Due,
    Sent {
        id: u32,
        body: Option<ListBody>,
        retry_after: Millis,
    },
}

impl Reflector {
    /// Makes watches last 5 to 10 minutes, for a caller that notices dead connections itself: by
    /// HTTP/2 pings, or with [`probe`](Self::probe). A second, small request may then be open
    /// beside the watch.
    #[must_use]
    pub fn supervised(mut self) -> Self {
        self.is_supervised = true;
        self
    }

    /// Whether the view rests on a watch, and not on a list to come.
    pub fn is_watching(&self) -> bool {
        matches!(
            (&self.goal, &self.state),
            (Goal::Watch, State::Waiting { .. } | State::Requesting(_))
        )
    }

    /// Asks whether the server is still there. The watch is lost if no answer comes. Returns false
    /// if none is open.
    pub fn probe(&mut self, now: Time) -> bool {
        if !self.is_supervised || !self.is_streaming() {
            return false;
        }
        if self.backlog.start_check(now) {
            self.probe = Some(Probe::Due);
        }
        true
    }

    /// The version that the view has reached, if it is a number.
    pub fn version(&self) -> Option<u128> {
        self.version.parse().ok()
    }

    /// When the last answered probe was sent, and the server's version then.
    pub fn server_version(&self) -> Option<(Time, u128)> {
        self.backlog.server_version
    }

    /// Replaces the watch by a list, though nothing has failed.
    pub fn refresh(&mut self, now: Time, sink: Sink<'_>) {
        if !self.is_watching() {
            return;
        }
        match self.state {
            State::Waiting { until } => self.start_list(until),
            _ => {
                self.cancels.push(self.id);
                self.start_list(now);
            }
        }
        // The view is not current from now on, and no `Lost` says so.
        self.freshness = Freshness::ListAnnounced;
        sink(Event::ListStarted);
    }

    /// Gives up a watch that can no longer be trusted, and lists again.
    pub fn relist(&mut self, now: Time, cause: Cause, why: &str, sink: Sink<'_>) {
        if !self.is_watching() {
            return;
        }
        let fault = self.attempt().fault(cause, why);
        match self.state {
            // The wait may be one that the server asked for.
            State::Waiting { until } => {
                self.lose(now, fault, sink);
                self.state = State::Waiting { until };
            }
            _ => {
                self.cancels.push(self.id);
                self.lose(now, fault, sink);
            }
        }
    }

    pub(super) fn is_streaming(&self) -> bool {
        matches!(&self.state, State::Requesting(request) if matches!(request.response, Response::Watch { .. }))
    }

    pub(super) fn judge_backlog(&mut self, now: Time, sink: Sink<'_>) {
        if !self.is_supervised || !self.is_streaming() {
            return;
        }
        match self.backlog.judge(now, self.version().unwrap_or_default()) {
            Some(Verdict::SendProbe) => self.probe = Some(Probe::Due),
            Some(Verdict::Current) => self.go_live(sink),
            Some(Verdict::Behind) => {
                self.freshness = Freshness::Stale;
                self.late_bytes = 0;
                let why = "changes arrive more than 10 s late; check the speed of the link to the API server";
                sink(Event::Lost(self.attempt().fault(Cause::Silent, why)));
            }
            Some(Verdict::Silent) => {
                self.relist(
                    now,
                    Cause::Silent,
                    "the server was silent for 10 s; check it and the network",
                    sink,
                );
            }
            None => {}
        }
        // Nobody knows how long the backlog is. Following it for as long as a list takes costs
        // twice the best at most.
        if self.backlog.is_behind() && self.late_bytes >= self.paging.bytes / COMPRESSION {
            self.paging.use_pages();
            self.relist(
                now,
                Cause::Silent,
                "changes arrive faster than the link carries them; listing again",
                sink,
            );
        }
    }

    pub(super) fn start_probe(&mut self) -> Option<Action> {
        let Some(Probe::Due) = self.probe else {
            return None;
        };
        let id = self.next_id();
        self.probe = Some(Probe::Sent {
            id,
            body: None,
            retry_after: 0,
        });
        Some(Action::Get {
            id,
            path: self
                .watch
                .in_version(&self.watch.version_path(), self.api_version),
            accept: self.watch.accept(),
        })
    }

    pub(super) fn drop_probe(&mut self) {
        if let Some(Probe::Sent { id, .. }) = self.probe.take() {
            self.cancels.push(id);
        }
    }

    pub(super) fn is_probe(&self, request: u32) -> bool {
        matches!(self.probe, Some(Probe::Sent { id, .. }) if id == request)
    }

    pub(super) fn handle_probe_response(&mut self, status: u16, format: Format) {
        if let Some(Probe::Sent { body, .. }) = &mut self.probe
            && status == 200
        {
            *body = Some(ListBody::new(self.watch.kind, format));
        }
    }

    pub(super) fn handle_probe_bytes(&mut self, bytes: &[u8]) {
        if let Some(Probe::Sent { body, .. }) = &mut self.probe
            && let Some(list) = body
            && list.feed(bytes, &mut |_| {}).is_err()
        {
            // A garbled answer still shows that the server is there. It only gives no version.
            *body = None;
        }
    }

    pub(super) fn handle_probe_end(&mut self, now: Time, error: Option<Fault>, sink: Sink<'_>) {
        let Some(Probe::Sent {
            body, retry_after, ..
        }) = self.probe.take()
        else {
            return;
        };
        if let Some(fault) = error {
            self.relist(now, fault.cause, &fault.message, sink);
            return;
        }
        match body.and_then(version_of) {
            Some(version) => self.backlog.handle_version(version),
            None => self.backlog.postpone(now, retry_after),
        }
        self.judge_backlog(now, sink);
    }
}

/// The version of a list that is whole, if it is a number.
fn version_of(mut list: ListBody) -> Option<u128> {
    let Ok(Some(head)) = list.flush(&mut |_| {}).and_then(|()| list.head()) else {
        return None;
    };
    head.version.parse().ok()
}
