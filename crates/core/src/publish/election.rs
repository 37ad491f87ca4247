//! Leader election on a Kubernetes Lease: when to claim it, and how long a claim lets this process
//! write.
//!
//! No two machines' clocks are compared. A leader counts from before it *sent* its last renewal,
//! and a standby from after it *saw* that renewal, so the leader's time always runs out first.

mod succession;

pub use self::succession::{Handover, Succession};
use crate::model::{Millis, Time};

/// A Lease as it was read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lease {
    /// `spec.holderIdentity`. Empty once it is released.
    pub holder: String,
    /// `spec.leaseDurationSeconds`, if it has one.
    pub duration_ms: Option<Millis>,
    /// `metadata.resourceVersion`, which every renewal changes.
    pub version: String,
}

/// An unbroken time as leader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Term {
    /// Grows after every break. Work planned in an earlier term must be dropped: another leader may
    /// have written since.
    pub number: u64,
    /// When writing must stop, unless a renewal comes first.
    pub until: Time,
}

/// Someone else's claim.
#[derive(Debug)]
struct Rival {
    /// `None` once the Lease was deleted under it.
    version: Option<String>,
    duration_ms: Millis,
    seen: Time,
}

/// One candidate. Read the Lease and call [`handle_read`](Self::handle_read); if that says so,
/// write the claim on condition that the Lease is unchanged and call
/// [`handle_claimed`](Self::handle_claimed); repeat at [`next_read`](Self::next_read). A failed
/// request needs no report.
#[derive(Debug)]
pub struct Election {
    identity: String,
    duration_ms: Millis,
    rival: Option<Rival>,
    term: Option<Term>,
    terms: u64,
}

impl Election {
    /// A standby. No other process may ever use its `identity`.
    pub fn new(identity: String, duration_ms: Millis) -> Self {
        Election {
            identity,
            duration_ms,
            rival: None,
            term: None,
            terms: 0,
        }
    }

    /// Takes the Lease, or `None` if there is none, as received at `now`. Returns whether to claim
    /// or renew it.
    pub fn handle_read(&mut self, now: Time, lease: Option<&Lease>) -> bool {
        match lease {
            Some(lease) if lease.holder == self.identity => self.rival = None,
            Some(lease) if lease.holder.is_empty() => {
                self.rival = None;
                self.term = None;
            }
            Some(Lease {
                duration_ms,
                version,
                ..
            }) => {
                self.term = None;
                if self
                    .rival
                    .as_ref()
                    .is_none_or(|rival| rival.version.as_ref() != Some(version))
                {
                    let duration_ms = duration_ms.unwrap_or(self.duration_ms);
                    self.rival = Some(Rival {
                        version: Some(version.clone()),
                        duration_ms,
                        seen: now,
                    });
                }
            }
            // Its holder may have renewed it just before it was deleted, and still be writing.
            None => {
                if let Some(rival) = self.rival.as_mut().filter(|rival| rival.version.is_some()) {
                    rival.version = None;
                    rival.seen = now;
                }
            }
        }
        self.expiry().is_none_or(|expiry| expiry <= now)
    }

    /// Notes that the claim sent at `sent` was accepted, as learnt at `now`.
    pub fn handle_claimed(&mut self, sent: Time, now: Time) {
        if self.term(now).is_none() {
            self.terms += 1;
        }
        // The last third is for requests that are under way to land before a standby reads the
        // registries.
        self.term = Some(Term {
            number: self.terms,
            until: sent + self.duration_ms * 2 / 3,
        });
        self.rival = None;
    }

    /// The term, while this process may write.
    pub fn term(&self, now: Time) -> Option<Term> {
        self.term.filter(|term| now < term.until)
    }

    /// Ends the term, before the Lease is released.
    pub fn stand_down(&mut self) {
        self.term = None;
    }

    /// When to read again, after an attempt that ended at `now`.
    pub fn next_read(&self, now: Time) -> Time {
        let usual = match self.term(now) {
            // After a failure, tries follow each other ever faster as the term runs out.
            Some(term) => now + (term.until.since(now) * 3 / 10).max(self.duration_ms / 30),
            None => now + self.duration_ms / 4,
        };
        self.expiry()
            .filter(|expiry| *expiry > now)
            .map_or(usual, |expiry| expiry.min(usual))
    }

    /// How long to wait for one attempt: a silent connection must leave time for another within the
    /// term.
    pub fn patience(&self) -> Millis {
        self.duration_ms / 4
    }

    fn expiry(&self) -> Option<Time> {
        self.rival
            .as_ref()
            .map(|rival| rival.seen + rival.duration_ms)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DURATION: Millis = 15_000;

    fn held(holder: &str, version: u64) -> Lease {
        Lease {
            holder: holder.into(),
            duration_ms: Some(DURATION),
            version: version.to_string(),
        }
    }

    fn candidate(identity: &str) -> Election {
        Election::new(identity.into(), DURATION)
    }

    #[test]
    fn a_missing_or_released_lease_is_claimed_at_once() {
        assert!(candidate("a").handle_read(Time(0), None));
        let mut a = candidate("a");
        assert!(!a.handle_read(Time(0), Some(&held("b", 1))));
        assert!(a.handle_read(Time(1), Some(&held("", 2))));
    }

    #[test]
    fn a_standby_waits_the_holders_own_duration_from_the_last_renewal_it_saw() {
        let mut a = Election::new("a".into(), 5_000);
        assert!(!a.handle_read(Time(0), Some(&held("b", 1))));
        assert!(!a.handle_read(Time(1_000), Some(&held("b", 2))));
        assert!(!a.handle_read(Time(15_999), Some(&held("b", 2))));
        assert_eq!(a.next_read(Time(15_999)), Time(16_000));
        assert!(a.handle_read(Time(16_000), Some(&held("b", 2))));
    }

    #[test]
    fn deleting_the_lease_does_not_hand_it_to_a_standby() {
        let mut a = candidate("a");
        a.handle_read(Time(0), Some(&held("b", 1)));
        assert!(!a.handle_read(Time(14_000), None));
        assert!(!a.handle_read(Time(28_999), None));
        assert!(a.handle_read(Time(29_000), None));
    }

    #[test]
    fn a_term_counts_from_the_sending_and_a_break_starts_a_new_one() {
        let mut a = candidate("a");
        a.handle_claimed(Time(0), Time(3_000));
        assert_eq!(
            a.term(Time(9_999)),
            Some(Term {
                number: 1,
                until: Time(10_000)
            })
        );
        a.handle_claimed(Time(5_000), Time(9_999));
        assert_eq!(a.term(Time(14_999)).map(|term| term.number), Some(1));
        assert_eq!(a.term(Time(15_000)), None);
        a.handle_claimed(Time(14_000), Time(15_000));
        assert_eq!(a.term(Time(15_000)).map(|term| term.number), Some(2));
        a.handle_read(Time(15_001), Some(&held("b", 9)));
        assert_eq!(a.term(Time(15_001)), None);
    }

    /// Where a candidate is in its round. Any time can pass between two stages.
    enum Stage {
        Idle,
        Read(Lease),
        Sent { at: Time, version: String },
        Accepted { sent: Time },
    }

    #[test]
    fn there_are_never_two_leaders_whatever_the_pauses_and_lost_requests() {
        let mut handovers = 0;
        for seed in 0..100 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut candidates =
                ["a", "b", "c"].map(|name| (candidate(name), Stage::Idle, Time(0)));
            let mut lease = held("", 0);
            let mut version = 0;
            for _ in 0..2_000 {
                let (election, stage, due) =
                    candidates.iter_mut().min_by_key(|(.., due)| *due).unwrap();
                let now = *due;
                *stage = match std::mem::replace(stage, Stage::Idle) {
                    _ if random.u8(..10) == 0 => Stage::Idle,
                    Stage::Idle => Stage::Read(lease.clone()),
                    Stage::Read(read) if election.handle_read(now, Some(&read)) => Stage::Sent {
                        at: now,
                        version: read.version,
                    },
                    Stage::Sent {
                        at,
                        version: expected,
                    } if expected == lease.version => {
                        handovers += u32::from(lease.holder != election.identity);
                        version += 1;
                        lease = held(&election.identity, version);
                        Stage::Accepted { sent: at }
                    }
                    Stage::Accepted { sent } => {
                        election.handle_claimed(sent, now);
                        Stage::Idle
                    }
                    Stage::Read(_) | Stage::Sent { .. } => Stage::Idle,
                };
                let delay = if random.u8(..30) == 0 {
                    random.u64(..3 * DURATION)
                } else {
                    random.u64(..50)
                };
                *due = if matches!(stage, Stage::Idle) {
                    election.next_read(now)
                } else {
                    now
                } + delay;
                let leaders = candidates
                    .iter()
                    .filter(|(election, ..)| election.term(now).is_some());
                assert!(leaders.count() <= 1, "seed {seed} at {now:?}");
            }
        }
        assert!(
            handovers > 500,
            "only {handovers} changes of leader were tried"
        );
    }
}
