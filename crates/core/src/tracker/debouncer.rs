//! Steadies one count: a rise is published at once, and a fall after a window.

use super::history::{History, Sample};
use crate::model::{Debounce, Time};

/// A value, and when it stopped being current.
#[derive(Clone, Copy, Debug)]
struct Peak {
    value: u32,
    ended: Time,
}

/// One count and its published value.
#[derive(Debug)]
pub(crate) struct Debouncer {
    current: u32,
    /// Oldest first. Each is above all later ones and above `current`, since no other can become
    /// the target.
    peaks: Vec<Peak>,
    published: u32,
    changed: Time,
    /// When the count was last zero until. A value from a registry that is read late must not
    /// outlive that.
    zero_ended: Time,
    history: History,
}

impl Debouncer {
    /// The first value goes out at once.
    pub fn new(now: Time, value: u32) -> Self {
        Debouncer {
            current: value,
            peaks: Vec::new(),
            published: value,
            changed: now,
            zero_ended: Time(0),
            history: History::default(),
        }
    }

    pub fn published(&self) -> u32 {
        self.published
    }

    /// The recent counts, ending in the present ones.
    pub fn history(&self) -> Vec<Sample> {
        let samples = self.history.samples();
        if samples.is_empty() {
            vec![self.sample(self.changed)]
        } else {
            samples.to_vec()
        }
    }

    fn sample(&self, at: Time) -> Sample {
        Sample {
            at,
            ready: self.current,
            published: self.published,
        }
    }

    fn target(&self) -> u32 {
        self.peaks.first().map_or(self.current, |peak| peak.value)
    }

    /// Applies the rule, given the count after everything that happened in the millisecond `now`.
    pub fn update(&mut self, now: Time, value: u32, rule: Debounce) {
        let before = self.sample(self.changed);
        self.peaks.push(Peak {
            value: self.current,
            ended: now,
        });
        if self.current == 0 {
            self.zero_ended = now;
        }
        self.current = value;
        self.drop_spent_peaks(now, rule);
        if self.target() != self.published && now >= self.changed + rule.min_interval_ms {
            self.published = self.target();
            self.changed = now;
        }
        self.history.note(before, self.sample(now));
    }

    /// Counts a value found in a registry as having been current until `ended`.
    pub fn restore(&mut self, now: Time, value: u32, ended: Time, rule: Debounce) {
        let before = self.sample(self.changed);
        if rule.hold_zero || self.zero_ended <= ended {
            self.peaks.insert(
                self.peaks.partition_point(|peak| peak.ended <= ended),
                Peak { value, ended },
            );
        }
        self.drop_spent_peaks(now, rule);
        // The registry already shows this value, so taking it up is no change that the minimum
        // interval could pace.
        self.published = self.published.max(value.min(self.target()));
        self.history.note(before, self.sample(now));
    }

    fn drop_spent_peaks(&mut self, now: Time, rule: Debounce) {
        let skips_window = self.current == 0 && !rule.hold_zero;
        // From the newest back, a peak stays only if it is above everything after it.
        let mut highest = self.current;
        self.peaks.reverse();
        self.peaks.retain(|peak| {
            let counts = peak.value > highest && now < peak.ended + rule.window_ms && !skips_window;
            if counts {
                highest = peak.value;
            }
            counts
        });
        self.peaks.reverse();
        self.peaks.shrink_to_fit();
    }

    /// When the published value changes next if the count stays as it is, and to what.
    pub fn next_change(&self, rule: Debounce) -> Option<(Time, u32)> {
        let end = |peak: &Peak| peak.ended + rule.window_ms;
        let target_at = |at: Time| {
            self.peaks
                .iter()
                .find(|peak| at < end(peak))
                .map_or(self.current, |peak| peak.value)
        };
        let earliest = self.changed + rule.min_interval_ms;
        let moments = [earliest]
            .into_iter()
            .chain(self.peaks.iter().map(|peak| end(peak).max(earliest)));
        // While the target equals the published value, nothing is due at the end of the interval.
        let moments = moments.skip(usize::from(self.target() == self.published));
        moments
            .map(|at| (at, target_at(at)))
            .find(|(_, target)| *target != self.published)
    }
}
