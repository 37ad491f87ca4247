//! Moves the Lease from a leader that cannot write to a standby that can.
//!
//! The leader says on the Lease how many registries fail. A standby then tries to read them all,
//! and names itself as the successor if fewer fail for it. Only then is the Lease released, so it
//! stays put while no replica is better off.

use crate::model::{Millis, Time};
use crate::publish::RegistryStatus;

/// How long a daemon whose writes failed while its reads worked makes no offer. A trial cannot tell
/// it whether that is over, so the wait doubles each time.
const FIRST_PENALTY: Millis = 600_000;

/// What the leader and the standbys tell each other on the Lease.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Handover {
    /// How many registries fail for the leader.
    pub failing: usize,
    /// The standby that has offered to take over.
    pub successor: Option<String>,
}

/// One candidate's part in handovers.
#[derive(Debug)]
pub struct Succession {
    duration_ms: Millis,
    failing: usize,
    failing_since: Option<Time>,
    do_writes_fail: bool,
    next_trial: Time,
    /// How many trials the leader's present failure has had.
    trials: u32,
    penalty: Millis,
    abstains_until: Time,
}

impl Succession {
    /// For a Lease of this duration.
    pub fn new(duration_ms: Millis) -> Self {
        Succession {
            duration_ms,
            failing: 0,
            failing_since: None,
            do_writes_fail: false,
            next_trial: Time(0),
            trials: 0,
            penalty: FIRST_PENALTY,
            abstains_until: Time(0),
        }
    }

    /// Takes how this daemon's registries stand.
    pub fn handle_status(&mut self, now: Time, registries: &[RegistryStatus]) {
        let failing = || {
            registries
                .iter()
                .filter(|registry| registry.error.is_some())
        };
        self.failing = failing().count();
        self.do_writes_fail = failing().any(|registry| !registry.unreadable);
        if self.failing == 0 {
            self.failing_since = None;
        } else {
            self.failing_since.get_or_insert(now);
        }
    }

    /// What to write with a claim or a renewal. A brief failure is not worth a handover.
    pub fn announcement(&self, now: Time) -> Handover {
        let has_lasted = self
            .failing_since
            .is_some_and(|since| now.since(since) >= self.duration_ms / 3);
        Handover {
            failing: if has_lasted { self.failing } else { 0 },
            successor: None,
        }
    }

    /// Takes what a leader read on its Lease. Returns whether to stop writing and release it.
    pub fn should_yield(&mut self, now: Time, read: &Handover) -> bool {
        if read.successor.is_none() || self.announcement(now).failing == 0 {
            return false;
        }
        self.abstains_until = now + self.duration_ms;
        self.trials = 0;
        if self.do_writes_fail {
            self.next_trial = now + self.penalty;
            self.penalty = self.penalty.saturating_mul(2);
        }
        true
    }

    /// False for as long as the successor may need to take a released Lease.
    pub fn may_claim(&self, now: Time) -> bool {
        now >= self.abstains_until
    }

    /// Takes what a standby read on the Lease. Returns whether to try reading the registries.
    pub fn should_try(&mut self, now: Time, read: &Handover) -> bool {
        if read.failing == 0 {
            self.trials = 0;
        }
        if read.failing == 0 || read.successor.is_some() || now < self.next_trial {
            return false;
        }
        // A trial also reads the registries that work, and may share a quota with the leader.
        self.next_trial = now + ((self.duration_ms / 2) << self.trials.min(2));
        self.trials = self.trials.saturating_add(1);
        true
    }

    /// Whether to offer to take over, after a trial in which so many registries failed.
    pub fn should_offer(&self, failed: usize, read: &Handover) -> bool {
        failed < read.failing && read.successor.is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DURATION: Millis = 15_000;

    /// How a registry answers one replica.
    #[derive(Clone, Copy, PartialEq)]
    enum Way {
        Open,
        Closed,
        ReadOnly,
    }

    /// Runs two replicas, of which the first leads, and returns when the Lease moved.
    fn handovers(ways: [&[Way]; 2], until: Millis) -> Vec<Millis> {
        let mut replicas = [Succession::new(DURATION), Succession::new(DURATION)];
        let mut leader = 0;
        let mut moves = Vec::new();
        for now in (0..until).step_by(1_000).map(Time) {
            let standby = 1 - leader;
            let status = |way: &Way| RegistryStatus {
                error: (*way != Way::Open).then(String::new),
                unreadable: *way == Way::Closed,
                ..RegistryStatus::default()
            };
            replicas[leader].handle_status(now, &Vec::from_iter(ways[leader].iter().map(status)));
            replicas[standby].handle_status(now, &[]);
            let mut lease = replicas[leader].announcement(now);
            let failed = ways[standby]
                .iter()
                .filter(|way| **way == Way::Closed)
                .count();
            if replicas[standby].should_try(now, &lease)
                && replicas[standby].should_offer(failed, &lease)
            {
                lease.successor = Some("standby".into());
            }
            if replicas[leader].should_yield(now, &lease) {
                assert!(!replicas[leader].may_claim(now) && replicas[standby].may_claim(now));
                leader = standby;
                moves.push(now.0);
            }
        }
        moves
    }

    #[test]
    fn the_lease_moves_once_to_a_replica_that_is_better_off() {
        use Way::{Closed, Open, ReadOnly};
        assert_eq!(handovers([&[Closed], &[Open]], 3_600_000), [5_000]);
        assert_eq!(handovers([&[ReadOnly], &[Open]], 3_600_000), [5_000]);
        assert_eq!(
            handovers([&[Closed, Closed], &[Open, Closed]], 3_600_000),
            [5_000]
        );
    }

    #[test]
    fn it_stays_while_no_replica_is_better_off() {
        use Way::{Closed, Open};
        for ways in [
            [&[Open][..], &[Open]],
            [&[Closed], &[Closed]],
            [&[Open, Closed], &[Closed, Open]],
        ] {
            assert!(handovers(ways, 3_600_000).is_empty());
        }
    }

    #[test]
    fn where_every_replica_reads_and_none_writes_it_moves_ever_more_rarely() {
        let moves = handovers([&[Way::ReadOnly], &[Way::ReadOnly]], 86_400_000);
        assert_eq!(moves.iter().filter(|at| **at < FIRST_PENALTY).count(), 1);
        assert!(moves.len() <= 16, "{moves:?}");
    }
}
