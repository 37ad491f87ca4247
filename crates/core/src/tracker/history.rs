//! The recent past of one count and its published value, in bounded space.

use std::mem::take;

use serde::{Deserialize, Serialize};

use crate::model::{Millis, Time};

/// With 10,000 Services that all keep changing, this comes to 6 MiB.
const MOST_SAMPLES: usize = 40;
const KEPT_FOR: Millis = 3_600_000;

/// A Service's counts from one moment until the next sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Sample {
    /// The moment.
    pub at: Time,
    /// The live count.
    pub ready: u32,
    /// The steadied count.
    pub published: u32,
}

/// Oldest first. It is empty, and has no allocation, until the first change.
#[derive(Debug, Default)]
pub(crate) struct History(Box<[Sample]>);

impl History {
    pub fn samples(&self) -> &[Sample] {
        &self.0
    }

    /// Notes a step from `before` to `after`, if it changed anything.
    pub fn note(&mut self, before: Sample, after: Sample) {
        if (before.ready, before.published) == (after.ready, after.published) {
            return;
        }
        let mut samples = Vec::from(take(&mut self.0));
        if samples.is_empty() {
            samples.push(before);
        }
        samples.pop_if(|last| last.at == after.at);
        samples.push(after);
        let expired = samples[1..]
            .iter()
            .take_while(|next| after.at.since(next.at) > KEPT_FOR)
            .count();
        samples.drain(..expired);
        if samples.len() > MOST_SAMPLES {
            // What was brief for its age goes first, so that a rollout's thousand steps do not push
            // out the hour before it. An outage is the last thing to forget.
            let weight = |index: &usize| {
                let sample = samples[*index];
                let next = samples[index + 1];
                let is_outage_edge = (sample.ready == 0) != (samples[index - 1].ready == 0);
                (
                    is_outage_edge,
                    next.at.since(sample.at).saturating_mul(1 << 20)
                        / after.at.since(sample.at).max(1),
                )
            };
            samples.remove((1..MOST_SAMPLES).min_by_key(weight).unwrap_or(0));
        }
        self.0 = samples.into();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(steps: impl IntoIterator<Item = (u64, u32)>) -> Vec<(u64, u32)> {
        let mut history = History::default();
        let mut before = Sample {
            at: Time(0),
            ready: 5,
            published: 5,
        };
        for (at, ready) in steps {
            let next = Sample {
                at: Time(at),
                ready,
                published: ready,
            };
            history.note(before, next);
            before = next;
        }
        history
            .samples()
            .iter()
            .map(|sample| (sample.at.0, sample.ready))
            .collect()
    }

    #[test]
    fn a_count_that_never_changed_keeps_nothing() {
        assert_eq!(after([(10, 5), (20, 5)]), []);
    }

    #[test]
    fn a_long_rollout_keeps_the_start_a_brief_outage_and_the_end() {
        let rollout = (0..5000).map(|step| (600_000 + 10 * u64::from(step), 6 + step));
        let kept = after([(1000, 0), (1001, 5)].into_iter().chain(rollout));
        assert_eq!(kept.len(), MOST_SAMPLES);
        assert_eq!(kept[..3], [(0, 5), (1000, 0), (1001, 5)]);
        assert_eq!(kept.last(), Some(&(649_990, 5005)));
    }

    #[test]
    fn what_ended_over_an_hour_ago_is_dropped() {
        assert_eq!(
            after([(10, 4), (20, 3), (KEPT_FOR + 15, 2)]),
            [(10, 4), (20, 3), (KEPT_FOR + 15, 2)]
        );
    }
}
