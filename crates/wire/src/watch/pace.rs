//! How long to wait for a server, and between tries.
//!
//! The view must be current within 15 s of a server's return, even from a black hole. So an
//! unanswered request and the backoff after it take 14 s at most.

use std::ops::RangeInclusive;

use headcount_core::Millis;

/// The `timeoutSeconds` of a watch whose end is the only sign that its connection is alive.
const SHORT_WATCH_SECONDS: RangeInclusive<u64> = 7..=9;
/// That of any other watch, as in client-go.
const LONG_WATCH_SECONDS: RangeInclusive<u64> = 300..=600;
/// How much longer than that a watch may be silent, and how much sooner it may end.
pub(super) const WATCH_SLACK: Millis = 3_000;
/// For an error's body.
pub(super) const ERROR_BODY_TIMEOUT: Millis = 5_000;
/// For a response's headers, and for the rest of an event. A server builds a list before it sends a
/// byte.
pub(super) const RESPONSE_TIMEOUT: Millis = 10_000;
/// A caller that lists once will probably not wait for a second try.
pub(super) const ONCE_TIMEOUT: Millis = 40_000;
/// The timeout of a list doubles each time it runs out, up to this.
pub(super) const LONGEST_LIST_TIMEOUT: Millis = 160_000;
/// How long a resumed watch must stay free of errors, since a 410 arrives inside an HTTP 200.
pub(super) const GRACE: Millis = 500;
/// While the backlog still flows, the grace lasts until it pauses this long.
pub(super) const BACKLOG_PAUSE: Millis = 100;
/// A busy cluster never pauses.
pub(super) const LONGEST_GRACE: Millis = 2_000;
/// Watches start no more often than this, and one that lasts this long has worked.
pub(super) const SHORTEST_WATCH: Millis = 1_000;
/// How old a list of Services or slices may get, in case the cluster changed under a connection
/// that never broke.
pub(super) const DECISIVE_LIST_AGE: Millis = 30 * 60_000;
/// The same for other kinds, which cost more to list and decide nothing in a registry.
pub(super) const LIST_AGE: Millis = 6 * 60 * 60_000;
/// A longer `Retry-After` is taken for a mistake.
pub(super) const LONGEST_RETRY_AFTER: Millis = 60 * 60_000;
const FIRST_BACKOFF: Millis = 250;
const LONGEST_BACKOFF: Millis = 4_000;
/// A server that keeps refusing is up, and need not be asked so often.
const LONGEST_BACKOFF_WHEN_REFUSED: Millis = 30_000;
/// No proxy is taken to limit a request to less than this.
const SHORTEST_PROXY_LIMIT: Millis = 15_000;

/// The jittered waits, which keep many clients from returning to a server together.
pub(super) struct Pace {
    random: fastrand::Rng,
    failures: u32,
    /// How many of the latest failures were refusals.
    refusals: u32,
    /// How long the last watch lasted, if it was cut.
    last_cut: Option<Millis>,
    /// When a proxy cuts every watch.
    proxy_limit: Option<Millis>,
}

impl Pace {
    pub fn new(seed: u64) -> Self {
        Pace {
            random: fastrand::Rng::with_seed(seed),
            failures: 0,
            refusals: 0,
            last_cut: None,
            proxy_limit: None,
        }
    }

    pub fn short_watch_seconds(&mut self) -> u64 {
        self.random.u64(SHORT_WATCH_SECONDS)
    }

    pub fn long_watch_seconds(&mut self) -> u64 {
        let seconds = self.random.u64(LONG_WATCH_SECONDS);
        match self.proxy_limit {
            Some(limit) => seconds.min(limit * 4 / 5 / 1000),
            None => seconds,
        }
    }

    /// Two watches that are cut at the same age show a proxy's limit. Each cut costs a list, so
    /// later ones end before it.
    pub fn note_cut(&mut self, age: Millis) {
        let last_cut = self.last_cut.replace(age);
        let is_repeat = last_cut.is_some_and(|last| last.abs_diff(age) <= age / 20);
        if is_repeat && age >= SHORTEST_PROXY_LIMIT {
            self.proxy_limit = Some(age);
        }
    }

    /// The wait after one more failure.
    pub fn backoff(&mut self, is_refusal: bool) -> Millis {
        let doubled = |times: u32| FIRST_BACKOFF << times.min(8);
        let mut ceiling = doubled(self.failures).min(LONGEST_BACKOFF);
        self.failures = self.failures.saturating_add(1);
        if is_refusal {
            ceiling = ceiling.max(doubled(self.refusals).min(LONGEST_BACKOFF_WHEN_REFUSED));
            self.refusals = self.refusals.saturating_add(1);
        } else {
            self.refusals = 0;
        }
        self.random.u64(ceiling / 2..=ceiling)
    }

    pub fn forget_failures(&mut self) {
        self.failures = 0;
        self.refusals = 0;
    }
}
