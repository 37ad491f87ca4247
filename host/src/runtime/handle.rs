//! How other tasks ask the core, and learn that its view has changed.

use headcount_api::{Error, ErrorCode, Fault, Op};
use tokio::sync::{mpsc, oneshot, watch};

use crate::runtime::session::Core;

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
}

fn stopped() -> Error {
    Error::new(ErrorCode::Unavailable, "the engine has stopped")
}

impl Handle {
    pub(super) fn new(calls: mpsc::Sender<Call>, state: watch::Receiver<State>) -> Self {
        Handle { calls, state }
    }

    pub async fn call<O: Op<Answer: Send> + Send + 'static>(
        &self,
        op: O,
    ) -> Result<O::Answer, Error> {
        let (answer, answered) = oneshot::channel();
        let call: Call = Box::new(|core| {
            // The caller may have given up.
            let _ = answer.send(core.call(op));
        });
        self.calls.send(call).await.map_err(|_| stopped())?;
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
