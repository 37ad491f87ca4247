//! How other tasks ask the core, and learn that its view has changed.

use std::sync::Arc;

use headcount_api::{Error, ErrorCode, Fault, Op};
use tokio::sync::{Mutex, oneshot, watch};

use crate::runtime::calls::{Call, Lanes};
use crate::runtime::session::Core;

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
    lanes: Lanes,
    state: watch::Receiver<State>,
    /// Held for each part of a large answer.
    turn: Arc<Mutex<()>>,
}

fn stopped() -> Error {
    Error::new(ErrorCode::Unavailable, "the engine has stopped")
}

impl Handle {
    pub(super) fn new(lanes: Lanes, state: watch::Receiver<State>) -> Self {
        Handle {
            lanes,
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
        self.lanes.duties.send(call).await.map_err(|_| stopped())?;
        answered.await.map_err(|_| stopped())?
    }

    /// Makes a request that changes nothing and may take long. It holds up no other kind, and is
    /// not answered for a reader that has gone.
    pub async fn ask<O: Op<Answer: Send> + Send + 'static>(
        &self,
        op: O,
    ) -> Result<O::Answer, Error> {
        let (answer, answered) = oneshot::channel();
        let call: Call = Box::new(|core| {
            if !answer.is_closed() {
                let _ = answer.send(core.call(op));
            }
        });
        self.lanes
            .questions
            .send(call)
            .await
            .map_err(|_| stopped())?;
        answered.await.map_err(|_| stopped())?
    }

    /// Asks for a part of a large answer. All readers take turns, so that another question waits
    /// for one part and not for one of each.
    pub async fn ask_in_turn<O: Op<Answer: Send> + Send + 'static>(
        &self,
        op: O,
    ) -> Result<O::Answer, Error> {
        let (answer, answered) = oneshot::channel();
        let core = self.clone();
        // A task of its own, since a stalled body is not polled and would keep the turn.
        tokio::spawn(async move {
            let _turn = core.turn.lock().await;
            if !answer.is_closed() {
                let _ = answer.send(core.ask(op).await);
                tokio::task::yield_now().await;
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
    use headcount_api::ops::{Load, Services};

    use super::*;
    use crate::runtime::calls;

    #[tokio::test]
    async fn a_reader_that_has_gone_gets_no_part_and_one_that_stalls_keeps_no_turn() {
        let (lanes, mut incoming) = calls::channel();
        let core = Handle::new(lanes, watch::channel(State::default()).1);
        let driver = tokio::spawn(async move {
            let mut session = Core::Native(Box::default());
            let mut made = 0;
            while let Some(call) = incoming.next().await {
                call(&mut session);
                made += 1;
            }
            made
        });
        let ask = || Box::pin(core.ask_in_turn(Services::default()));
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

    #[tokio::test]
    async fn a_question_whose_reader_has_gone_is_not_run() {
        let (lanes, mut incoming) = calls::channel();
        let core = Handle::new(lanes, watch::channel(State::default()).1);
        let mut session = Core::Native(Box::default());
        // Unlike a real question, this one leaves a trace.
        let text = "{kind: Service, apiVersion: v1, metadata: {name: web}}".to_owned();
        let load = Load { text, name: None };
        for is_gone in [true, false] {
            let mut asking = Box::pin(core.ask(load.clone()));
            assert!((&mut asking).now_or_never().is_none());
            let _reader = (!is_gone).then_some(asking);
            incoming.next().await.unwrap()(&mut session);
            let services = session.call(Services::default()).unwrap();
            assert_eq!(services.items.is_empty(), is_gone);
        }
    }
}
