//! Tells a watch that is busy from one that is falling behind.
//!
//! A watch that pauses between two events has no backlog. For one that never pauses, a probe asks
//! the server for its newest version, which the watch must then reach in time.

use headcount_core::{Millis, Time};

/// A pause this long shows that nothing is waiting.
const PAUSE: Millis = 2_000;
/// How long a watch may flow without a pause before it is probed.
const PROBE_INTERVAL: Millis = 12_000;
/// How far behind a current watch may be.
const LONGEST_LAG: Millis = 10_000;

/// What the reflector must do.
pub(super) enum Verdict {
    SendProbe,
    Current,
    Behind,
    /// Neither the watch nor the probe is heard.
    Silent,
}

struct Check {
    sent: Time,
    /// The server's version, once it has answered.
    target: Option<u128>,
}

#[derive(Default)]
pub(super) struct Backlog {
    /// Everything that happened before this has arrived.
    complete_until: Time,
    /// The last bytes, unless a pause has followed.
    heard: Option<Time>,
    is_within_event: bool,
    check: Option<Check>,
    is_behind: bool,
    /// When the last answered probe was sent, and the version that it gave.
    pub server_version: Option<(Time, u128)>,
}

impl Backlog {
    /// For the watches that follow a list from this time.
    pub fn after_list(listed: Time) -> Self {
        Backlog {
            complete_until: listed,
            heard: Some(listed),
            ..Backlog::default()
        }
    }

    pub fn is_behind(&self) -> bool {
        self.is_behind
    }

    /// A new watch may start with a backlog, whatever came before.
    pub fn open(&mut self, now: Time) {
        if self.heard.is_none() {
            self.complete_until = self.complete_until.max(now);
        }
        self.heard = Some(now);
        self.is_within_event = false;
    }

    pub fn hear(&mut self, now: Time, is_within_event: bool) {
        if self.is_paused(now) {
            self.complete_until = self.complete_until.max(now);
        }
        self.heard = Some(now);
        self.is_within_event = is_within_event;
    }

    /// Starts a check, unless one is under way.
    pub fn start_check(&mut self, now: Time) -> bool {
        if self.check.is_some() {
            return false;
        }
        self.check = Some(Check {
            sent: now,
            target: None,
        });
        true
    }

    pub fn handle_version(&mut self, version: u128) {
        if let Some(check) = &mut self.check {
            check.target = Some(version);
            self.server_version = Some((check.sent, version));
        }
    }

    /// The server answered the probe without a version, so the next waits its usual time after
    /// `until`.
    pub fn postpone(&mut self, until: Time) {
        self.check = None;
        self.complete_until = until;
    }

    pub fn poll_timeout(&self) -> Option<Time> {
        let due = match &self.check {
            Some(check) if !self.is_behind => Some(check.sent + LONGEST_LAG),
            None if self.heard.is_some() => Some(self.complete_until + PROBE_INTERVAL),
            _ => None,
        };
        let pause = if self.is_within_event {
            None
        } else {
            self.heard.map(|heard| heard + PAUSE)
        };
        due.into_iter().chain(pause).min()
    }

    /// Judges a watch that has reached `version`.
    pub fn judge(&mut self, now: Time, version: u128) -> Option<Verdict> {
        let is_paused = self.is_paused(now);
        if is_paused {
            self.heard = None;
        }
        let Some(Check { sent, target }) = self.check else {
            if is_paused {
                return self.catch_up();
            }
            if now < self.complete_until + PROBE_INTERVAL {
                return None;
            }
            self.start_check(now);
            return Some(Verdict::SendProbe);
        };
        let is_late = now >= sent + LONGEST_LAG;
        // The newest version may be that of an object which this watch does not cover, so a
        // pause passes the check too.
        if target.is_some_and(|target| is_paused || version >= target) {
            self.check = None;
            self.complete_until = sent;
            // A watch that reaches the target late, and still flows, stays behind.
            if is_late && !is_paused {
                return None;
            }
            return self.catch_up();
        }
        if is_late && is_paused {
            return Some(Verdict::Silent);
        }
        if is_late && !self.is_behind {
            self.is_behind = true;
            return Some(Verdict::Behind);
        }
        None
    }

    fn is_paused(&self, now: Time) -> bool {
        !self.is_within_event && self.heard.is_none_or(|heard| now >= heard + PAUSE)
    }

    fn catch_up(&mut self) -> Option<Verdict> {
        if !self.is_behind {
            return None;
        }
        self.is_behind = false;
        Some(Verdict::Current)
    }
}
