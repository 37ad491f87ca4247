//! The one place where the host touches the core.

use headcount_api::{Error, Op, Session, StreamId};
use headcount_core::Time;

/// Takes requests and raw bytes, and nothing else.
#[derive(Default)]
pub struct Core(Session);

impl Core {
    pub fn call<O: Op>(&mut self, op: O) -> Result<O::Answer, Error> {
        self.0.call(op)
    }

    pub fn feed(&mut self, now: Time, stream: StreamId, bytes: &[u8]) -> Result<(), Error> {
        self.0.feed(now, stream, bytes)
    }
}
