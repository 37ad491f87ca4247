//! All of a run's randomness, and the faults that it can bring.

use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// A list or watch breaks off at any byte.
    Cut,
    /// A list or watch ends at any byte, as if it were complete.
    EarlyEnd,
    /// A connection stays open and says nothing more, until the host's pings find that out.
    Silence,
    /// One stream falls seconds behind the others.
    Lag,
    /// A watch carries less than the cluster's churn, for as long as it is open.
    Throttle,
    /// The cluster goes back to a snapshot, and then runs past its old version.
    Restore,
    /// Another cluster answers at the same address.
    Swap,
    /// The rights in one namespace are taken away, or given back.
    Forbidden,
    /// A request gets an error status, 410 among them.
    Refusal,
    /// The server forgets its history, so a watch that is behind gets a 410 as an event.
    Expiry,
    /// A watch gets something that is no event.
    Garbage,
    /// A Service is replaced by another of its name, with no deletion between.
    Recreation,
    Undecodable,
    /// A registry job fails without effect.
    FailedJob,
    SlowReply,
    /// A registry job is never answered.
    LostJob,
    /// The registry comes back empty.
    Emptied,
    /// A registry job takes effect and is reported as failed.
    LostReply,
    /// Someone else changes an entry.
    Tampering,
    Crash,
    Failover,
}

impl Fault {
    /// Each fault strikes at one in so many of its chances.
    pub const ODDS: [(Fault, u32); 21] = [
        (Fault::Cut, 100),
        (Fault::EarlyEnd, 100),
        (Fault::Silence, 300),
        (Fault::Lag, 40),
        (Fault::Throttle, 6),
        (Fault::Restore, 60),
        (Fault::Swap, 60),
        (Fault::Forbidden, 50),
        (Fault::Refusal, 8),
        (Fault::Expiry, 60),
        (Fault::Garbage, 200),
        (Fault::Recreation, 6),
        (Fault::Undecodable, 8),
        (Fault::FailedJob, 8),
        (Fault::SlowReply, 10),
        (Fault::LostJob, 100),
        (Fault::Emptied, 60),
        (Fault::LostReply, 8),
        (Fault::Tampering, 40),
        (Fault::Crash, 50),
        (Fault::Failover, 40),
    ];
}

pub struct Dice {
    pub random: Rng,
    /// Each run has about half of the faults, since all together would hide what a rare one does.
    odds: Vec<(Fault, u32)>,
    pub is_calm: bool,
    pub struck: Vec<Fault>,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let odds = Fault::ODDS.into_iter().filter(|_| random.bool()).collect();
        Dice {
            random,
            odds,
            is_calm: false,
            struck: Vec::new(),
        }
    }

    pub fn strikes(&mut self, fault: Fault) -> bool {
        let strikes = !self.is_calm
            && self
                .odds
                .iter()
                .any(|odds| odds.0 == fault && self.random.u32(..odds.1) == 0);
        if strikes {
            self.struck.push(fault);
        }
        strikes
    }
}
