//! The requests that wait for the core, and the pace at which it takes them.

use std::mem::take;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::Instant;

use crate::runtime::session::Core;

const WAITING: usize = 64;
/// Once requests have taken this long, the next waits for a share of that time. An event or a burst
/// of connections needs many turns of the executor, and would else wait for a request in each.
const STINT: Duration = Duration::from_millis(4);
const RESTING_SHARE: u32 = 4;
/// Time enough for those turns, however long a request took.
const LONGEST_REST: Duration = Duration::from_millis(20);

/// A request, which the driver runs on the core.
pub type Call = Box<dyn FnOnce(&mut Core) + Send>;

/// The two queues. However long one is, the other has every second stint.
#[derive(Clone)]
pub struct Lanes {
    /// What traffic and the daemon itself wait for: DNS, probes, streams, the Lease.
    pub duties: mpsc::Sender<Call>,
    /// What people and dashboards ask, which can take a look at every pod.
    pub questions: mpsc::Sender<Call>,
}

/// The driver's end of the [`Lanes`].
pub struct Calls {
    /// The first goes first.
    lanes: [mpsc::Receiver<Call>; 2],
    /// The time that requests have taken since the last rest.
    busy: Duration,
    /// When the last request ended, or the rest after it will.
    free_since: Instant,
}

pub fn channel() -> (Lanes, Calls) {
    let (duties, first) = mpsc::channel(WAITING);
    let (questions, second) = mpsc::channel(WAITING);
    let calls = Calls {
        lanes: [first, second],
        busy: Duration::ZERO,
        free_since: Instant::now(),
    };
    (Lanes { duties, questions }, calls)
}

impl Calls {
    fn is_resting(&self) -> bool {
        Instant::now() < self.free_since
    }

    /// The next request, or `None` once nobody can send one. It can be cancelled.
    pub async fn next(&mut self) -> Option<Call> {
        if self.is_resting() {
            tokio::time::sleep_until(self.free_since).await;
        }
        let [first, second] = &mut self.lanes;
        tokio::select! {
            biased;
            Some(call) = first.recv() => Some(call),
            Some(call) = second.recv() => Some(call),
            else => None,
        }
    }

    /// The next request, if it is there and need not wait.
    pub fn next_now(&mut self) -> Option<Call> {
        if self.is_resting() {
            return None;
        }
        self.lanes.iter_mut().find_map(|lane| lane.try_recv().ok())
    }

    /// Runs a request, and counts its time.
    pub fn run(&mut self, call: Call, core: &mut Core) {
        let start = Instant::now();
        call(core);
        self.count(start, Instant::now());
    }

    fn count(&mut self, start: Instant, end: Instant) {
        // A pause was as good as a rest.
        if start - self.free_since > STINT {
            self.busy = Duration::ZERO;
        }
        self.busy += end - start;
        self.free_since = end;
        if self.busy >= STINT {
            self.free_since += (take(&mut self.busy) / RESTING_SHARE).min(LONGEST_REST);
            self.lanes.reverse();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stint_earns_a_rest_and_sparse_requests_none() {
        let (_, mut calls) = channel();
        let mut now = Instant::now();
        for _ in 0..10 {
            calls.count(now, now + STINT / 2);
            assert_eq!(calls.free_since, now + STINT / 2);
            now += STINT * 2;
        }
        calls.count(now, now + STINT / 2);
        calls.count(now + STINT / 2, now + STINT);
        assert_eq!(calls.free_since, now + STINT + STINT / RESTING_SHARE);
        let end = calls.free_since + Duration::from_secs(3);
        calls.count(calls.free_since, end);
        assert_eq!(calls.free_since, end + LONGEST_REST);
    }

    #[tokio::test]
    async fn neither_lane_keeps_the_other_waiting() {
        let (lanes, mut calls) = channel();
        let (log, order) = std::sync::mpsc::channel();
        for (lane, letter) in [(&lanes.questions, 'q'), (&lanes.duties, 'd')] {
            for _ in 0..3 {
                let log = log.clone();
                let call: Call = Box::new(move |_| {
                    std::thread::sleep(STINT);
                    log.send(letter).unwrap();
                });
                assert!(lane.try_send(call).is_ok());
            }
        }
        drop(lanes);
        let mut core = Core::Native(Box::default());
        while let Some(call) = calls.next().await {
            calls.run(call, &mut core);
        }
        assert_eq!(String::from_iter(order.try_iter()), "dqdqdq");
    }
}
