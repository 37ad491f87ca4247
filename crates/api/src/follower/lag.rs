//! Finds a lag that is spread over the slices' watches of many namespaces.
//!
//! Each of those may pause often while the link that they share never does. A probe then fixes the
//! server's version at one moment, and a change from before that which arrives much later proves
//! the lag.

use headcount_core::{Millis, Time};

/// A pause of all the watches this long shows that nothing is waiting.
const PAUSE: Millis = 2_000;
const PROBE_INTERVAL: Millis = 12_000;
const LONGEST_LAG: Millis = 10_000;

#[derive(Default)]
pub(super) struct SharedLag {
    heard: Time,
    /// The last pause or probe.
    checked: Time,
    /// When the last two probes were sent, and the versions that they gave.
    marks: [Option<(Time, u128)>; 2],
}

impl SharedLag {
    /// Notes bytes on one of the watches. Returns whether to probe.
    pub fn hear(&mut self, now: Time) -> bool {
        if now.since(self.heard) >= PAUSE {
            self.checked = now;
        }
        self.heard = now;
        let is_due = now.since(self.checked) >= PROBE_INTERVAL;
        if is_due {
            self.checked = now;
        }
        is_due
    }

    pub fn handle_probe(&mut self, sent: Time, version: u128) {
        // Marks stay this far apart, so that one is old enough to prove a lag when it is replaced.
        if self.marks[1].is_none_or(|(last, _)| sent.since(last) >= LONGEST_LAG) {
            self.marks[0] = self.marks[1];
            self.marks[1] = Some((sent, version));
        }
    }

    /// Whether a change with this version is late. A probe from before its watch's list may be
    /// another cluster's.
    pub fn is_late(&self, now: Time, version: u128, listed: Time) -> bool {
        self.marks
            .iter()
            .flatten()
            .any(|&(sent, then)| sent >= listed && version <= then && now.since(sent) > LONGEST_LAG)
    }
}
