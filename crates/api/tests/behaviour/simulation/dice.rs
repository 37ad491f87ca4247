//! All of a run's randomness, and the faults that it can bring.

use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// A list or watch breaks off at any byte.
    Cut,
    /// A list or watch ends at any byte, as if it were complete.
    EarlyEnd,
    /// A connection stays open and says nothing more.
    Silence,
    /// One stream falls seconds behind the others.
    Lag,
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
    /// One write of a job fails.
    FailedWrite,
    SlowReply,
    /// A registry job takes effect and is reported as failed.
    LostReply,
    /// Someone else changes an entry.
    Tampering,
    Crash,
    Failover,
}

impl Fault {
    /// Each fault strikes at one in so many of its chances.
    pub const ODDS: [(Fault, u32); 16] = [
        (Fault::Cut, 100),
        (Fault::EarlyEnd, 100),
        (Fault::Silence, 300),
        (Fault::Lag, 40),
        (Fault::Refusal, 8),
        (Fault::Expiry, 60),
        (Fault::Garbage, 200),
        (Fault::Recreation, 6),
        (Fault::Undecodable, 8),
        (Fault::FailedJob, 8),
        (Fault::FailedWrite, 15),
        (Fault::SlowReply, 10),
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
        Dice { random, odds, is_calm: false, struck: Vec::new() }
    }

    pub fn strikes(&mut self, fault: Fault) -> bool {
        let strikes = !self.is_calm && self.odds.iter().any(|odds| odds.0 == fault && self.random.u32(..odds.1) == 0);
        self.struck.extend(strikes.then_some(fault));
        strikes
    }
}
