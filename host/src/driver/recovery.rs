//! Replaces a sandboxed core that has trapped or missed a deadline. To the registries that is a restart of the daemon:
//! the fresh instance writes nothing until its lists are complete, and then starts from the values that they hold.

use headcount_api::{Cause, Fault};
use headcount_core::{Millis, Time};
use tokio::sync::mpsc;

use super::{Call, Driver, State, WAITING_CHUNKS};
use crate::clock;
use crate::failure::Failure;
use crate::source::files;

/// Each restart lists the whole cluster, so the pause doubles for as long as instances die young.
const FIRST_PAUSE: Millis = 250;
const LONGEST_PAUSE: Millis = 30_000;
const YOUNG: Millis = 300_000;

impl Driver {
    /// Runs until the last handle is dropped, or the core fails in a way that no restart mends.
    pub(super) async fn supervise(
        mut self,
        mut calls: mpsc::Receiver<Call>,
    ) -> Result<(), Failure> {
        let mut pause = FIRST_PAUSE;
        loop {
            // Each instance has a channel of its own, so that it hears nothing that was meant for the last.
            let (started, inputs) = (clock::now(), mpsc::channel(WAITING_CHUNKS));
            self.inputs = inputs.0;
            let outcome = self.run(&mut calls, inputs.1).await;
            let Some(stop) = self.core.stopped().cloned() else {
                return Ok(outcome?);
            };
            self.requests
                .drain()
                .for_each(|(_, request)| request.abort());
            let fault = Fault {
                cause: Cause::Garbled,
                message: stop.message.clone(),
            };
            self.state.send_replace(State {
                fault: Some(fault),
                ..State::default()
            });

            if clock::now().since(started) >= YOUNG {
                pause = FIRST_PAUSE;
            }
            let resume = clock::now() + pause;
            pause = (pause * 2).min(LONGEST_PAUSE);
            while clock::now() < resume {
                tokio::select! {
                    call = calls.recv() => match call {
                        Some(call) => call(&mut self.core),
                        None => return Ok(()),
                    },
                    () = clock::sleep_until(Some(resume)) => {}
                }
            }
            // Only now, since a command that was waiting for an answer has ended with this message.
            tracing::error!("{stop}. Starting a fresh instance");
            if self.wiring.recording.take().is_some() {
                tracing::warn!(
                    "the recording stops here, since the fresh instance does not know what it holds"
                );
            }
            let restarted = self
                .core
                .restart()
                .and_then(|()| files::load_again(&mut self.core));
            // An instance that has stopped again gets the next turn of this loop.
            if self.core.stopped().is_none() {
                restarted?;
            }
            (self.is_fed, self.next_poll) = (false, Some(Time(0)));
        }
    }
}
