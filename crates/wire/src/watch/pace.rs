//! How long to wait for a server, and between tries.
//!
//! The view must be current within 15 s of a server's return, even from a black hole. So a silent watch is given up
//! after 12 s at most, and an unanswered request and the backoff after it take 14 s at most.

use std::ops::RangeInclusive;

use headcount_core::Millis;

/// The `timeoutSeconds` of a watch.
const WATCH_SECONDS: RangeInclusive<u64> = 7..=9;
/// How much longer than that a watch may be silent.
pub(super) const WATCH_SLACK: Millis = 3_000;
/// For a watch's headers and an error's body.
pub(super) const SHORT_PATIENCE: Millis = 5_000;
/// A server builds a list before it sends a byte.
pub(super) const LIST_PATIENCE: Millis = 10_000;
/// A caller that lists once will probably not wait for a second try.
pub(super) const ONCE_PATIENCE: Millis = 40_000;
/// The patience with a list doubles each time it runs out, up to this.
pub(super) const LONGEST_PATIENCE: Millis = 160_000;
/// How long a resumed watch must stay free of errors, since a 410 arrives inside an HTTP 200.
pub(super) const GRACE: Millis = 500;
/// While the backlog still flows, the grace lasts until it pauses this long.
pub(super) const BACKLOG_PAUSE: Millis = 100;
/// A busy cluster never pauses.
pub(super) const LONGEST_GRACE: Millis = 2_000;
/// Watches start no more often than this, and one that lasts this long has worked.
pub(super) const SHORTEST_WATCH: Millis = 1_000;
const FIRST_BACKOFF: Millis = 250;
const LONGEST_BACKOFF: Millis = 4_000;

/// The jittered waits, which keep many clients from returning to a server together.
pub(super) struct Pace {
    random: fastrand::Rng,
    failures: u32,
}

impl Pace {
    pub fn new(seed: u64) -> Self {
        Pace { random: fastrand::Rng::with_seed(seed), failures: 0 }
    }

    pub fn watch_seconds(&mut self) -> u64 {
        self.random.u64(WATCH_SECONDS)
    }

    /// The wait after one more failure, for which the server may have `asked`.
    pub fn backoff(&mut self, asked: Millis) -> Millis {
        let ceiling = (FIRST_BACKOFF << self.failures.min(8)).min(LONGEST_BACKOFF);
        self.failures = self.failures.saturating_add(1);
        self.random.u64(ceiling / 2..=ceiling).max(asked.min(LONGEST_BACKOFF))
    }

    pub fn forget_failures(&mut self) {
        self.failures = 0;
    }
}
