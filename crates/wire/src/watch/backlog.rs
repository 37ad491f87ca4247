//! Tells a watch that is busy from one that is falling behind.
//!
//! A watch that pauses between two events has no backlog. For one that never pauses, a probe asks
//! the server for its newest version, which the watch must then reach in time.

use headcount_core::{Millis, Time};

/// A pause this long shows that nothing is waiting.
const PAUSE: Millis = 2_000;
/// How long a watch may flow without a pause before it is probed.
const PROBE_INTERVAL: Millis = 12_000;
/// The wait after a refused probe, which doubles up to the usual interval.
const FIRST_RETRY: Millis = 1_000;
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
    /// The wait after the last probe, if it was refused, and when that ends.
    retry: Option<(Millis, Time)>,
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
            self.retry = None;
            self.server_version = Some((check.sent, version));
        }
    }

    /// The server answered the probe without a version. That shows nothing of the watch, so the next
    /// comes as soon as the server allows.
    pub fn postpone(&mut self, now: Time, retry_after: Millis) {
        self.check = None;
        let wait = self.retry.map_or(FIRST_RETRY, |(last, _)| 2 * last);
        let wait = wait.min(PROBE_INTERVAL);
        self.retry = Some((wait, now + wait.max(retry_after)));
    }

    fn next_probe(&self) -> Time {
        let usual = self.complete_until + PROBE_INTERVAL;
        self.retry.map_or(usual, |(_, end)| end.max(usual))
    }

    pub fn poll_timeout(&self) -> Option<Time> {
        let due = match &self.check {
            Some(check) if !self.is_behind => Some(check.sent + LONGEST_LAG),
            None if self.heard.is_some() => Some(self.next_probe()),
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
            if now < self.next_probe() {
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

#[cfg(test)]
mod tests {
    use super::*;

    /// When a watch that never pauses is probed, if each probe is refused with this `Retry-After`.
    fn probes_in_a_minute(retry_after: Millis) -> Vec<u64> {
        let mut backlog = Backlog::after_list(Time(0));
        let mut sent = Vec::new();
        for second in 1..=60 {
            let now = Time(second * 1000);
            backlog.hear(now, false);
            if let Some(Verdict::SendProbe) = backlog.judge(now, 1) {
                sent.push(second);
                backlog.postpone(now, retry_after);
            }
        }
        sent
    }

    #[test]
    fn a_refused_probe_is_repeated_soon_and_then_more_slowly() {
        assert_eq!(probes_in_a_minute(0), [12, 13, 15, 19, 27, 39, 51]);
        assert_eq!(probes_in_a_minute(20_000), [12, 32, 52]);
    }
}
