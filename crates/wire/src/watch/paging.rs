//! Whether a list comes whole or in compressed pages.
//!
//! One plain response is several times quicker on a fast link. But a server cuts any request that
//! outlasts its timeout, so a list that crawls or is cut goes over to pages.

use headcount_core::{Millis, Time};

/// kubectl's page size.
const LARGEST_PAGE: u32 = 500;
const SMALLEST_PAGE: u32 = 20;
/// A list that fails sooner has met no timeout.
const SHORTEST_TIMEOUT: Millis = 1_000;
/// How long a whole list flows before its speed is judged.
const TRIAL: Millis = 3_000;
/// About 4 Mbit/s.
const SLOW_BYTES_PER_MS: u64 = 500;

#[derive(Default)]
pub(super) struct Paging {
    /// `None` asks for the whole list.
    pub limit: Option<u32>,
    /// When the list under way, or the last one, began to arrive.
    pub started: Time,
    /// How much of it has arrived.
    pub bytes: u64,
}

impl Paging {
    pub fn start_list(&mut self, now: Time) {
        self.started = now;
        self.bytes = 0;
    }

    /// Whether a whole list arrives so slowly that it is better to start over in pages.
    pub fn is_crawling(&self, now: Time) -> bool {
        let elapsed = now.since(self.started);
        self.limit.is_none()
            && elapsed >= TRIAL
            && self.bytes < elapsed.saturating_mul(SLOW_BYTES_PER_MS)
    }

    pub fn use_pages(&mut self) {
        if self.limit.is_none() {
            self.limit = Some(LARGEST_PAGE);
        }
    }

    /// Asks for less at a time after a request was cut at this age. Returns false if that cannot
    /// help.
    pub fn shrink(&mut self, age: Millis) -> bool {
        if age < SHORTEST_TIMEOUT || self.limit == Some(SMALLEST_PAGE) {
            return false;
        }
        self.limit = match self.limit {
            None => Some(LARGEST_PAGE),
            Some(limit) => Some((limit / 5).max(SMALLEST_PAGE)),
        };
        true
    }
}
