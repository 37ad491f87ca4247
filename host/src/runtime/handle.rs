//! How other tasks ask the core, and learn that its view has changed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use headcount_api::{Error, ErrorCode, Fault, Op};
use tokio::sync::{Mutex, mpsc, oneshot, watch};

use crate::runtime::session::Core;

/// Once parts have taken this long, the next waits for a share of that time. An event or a burst of
/// connections needs many turns of the executor, and would else wait for a part in each.
const STINT: Duration = Duration::from_millis(4);
const RESTING_SHARE: u32 = 4;

/// A request, which the driver runs on the core.
pub(super) type Call = Box<dyn FnOnce(&mut Core) + Send>;

/// How the core stands, as of its last poll.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub synced: bool,
    /// Why a required list or watch is failing.
    pub fault: Option<Fault>,
    /// Changes whenever a Service or a pod does.
    pub generation: u64,
}

/// A way to reach the core from any task.
#[derive(Clone)]
pub struct Handle {
    calls: mpsc::Sender<Call>,
    state: watch::Receiver<State>,
    /// Held for each part of a large answer. It has the time that parts took since the last rest.
    turn: Arc<Mutex<Duration>>,
}

fn stopped() -> Error {
    Error::new(ErrorCode::Unavailable, "the engine has stopped")
}

impl Handle {
    pub(super) fn new(calls: mpsc::Sender<Call>, state: watch::Receiver<State>) -> Self {
        Handle {
            calls,
            state,
            turn: Arc::default(),
        }
    }

    pub async fn call<O: Op<Answer: Send> + Send + 'static>(
        &self,
        op: O,
    ) -> Result<O::Answer, Error> {
        self.with(|core| core.call(op)).await
    }

    /// Makes requests with nothing between them.
    pub(super) async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Core) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let (answer, answered) = oneshot::channel();
        let call: Call = Box::new(|core| {
            // The caller may have given up.
            let _ = answer.send(work(core));
        });
        self.calls.send(call).await.map_err(|_| stopped())?;
        answered.await.map_err(|_| stopped())?
    }

    /// Asks for a part of a large answer. All readers take turns, so that anything else waits for
    /// one part and not for one of each. A part is not made for a reader that has gone.
    pub async fn call_in_turn<O: Op<Answer: Send> + Send + 'static>(
        &self,
        op: O,
    ) -> Result<O::Answer, Error> {
        let (answer, answered) = oneshot::channel();
        let core = self.clone();
        // A task of its own, since a stalled body is not polled and would keep the turn.
        tokio::spawn(async move {
            let mut busy = core.turn.lock().await;
            if answer.is_closed() {
                return;
            }
            let start = Instant::now();
            let _ = answer.send(core.call(op).await);
            *busy += start.elapsed();
            if *busy < STINT {
                tokio::task::yield_now().await;
            } else {
                tokio::time::sleep(std::mem::take(&mut *busy) / RESTING_SHARE).await;
            }
        });
        answered.await.map_err(|_| stopped())?
    }

    pub fn state(&self) -> State {
        self.state.borrow().clone()
    }

    /// Waits until the state differs from the one that this handle saw last.
    pub async fn changed(&mut self) -> Result<(), Error> {
        self.state.changed().await.map_err(|_| stopped())
    }

    pub async fn wait_for(
        &mut self,
        condition: impl FnMut(&State) -> bool,
    ) -> Result<State, Error> {
        self.state
            .wait_for(condition)
            .await
            .map(|state| state.clone())
            .map_err(|_| stopped())
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use headcount_api::ops::Services;

    use super::*;

    #[tokio::test]
    async fn a_reader_that_has_gone_gets_no_part_and_one_that_stalls_keeps_no_turn() {
        let (calls, mut incoming) = mpsc::channel(8);
        let core = Handle::new(calls, watch::channel(State::default()).1);
        let driver = tokio::spawn(async move {
            let mut session = Core::Native(Box::default());
            let mut made = 0;
            while let Some(call) = incoming.recv().await {
                call(&mut session);
                made += 1;
            }
            made
        });
        let ask = || Box::pin(core.call_in_turn(Services::default()));
        let mut stalled = ask();
        assert!((&mut stalled).now_or_never().is_none());
        for _ in 0..3 {
            assert!(ask().now_or_never().is_none());
        }
        ask().await.unwrap();
        drop(stalled);
        drop(core);
        assert_eq!(driver.await.unwrap(), 2);
    }
}
