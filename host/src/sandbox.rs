//! The one place where the host touches the core: in this process, or with `--wasm-module` in a sandbox.

mod wasm;

use std::path::Path;

use headcount_api::{Error, Op, Session, StreamId};
use headcount_core::Time;
use wasm::Sandbox;
pub use wasm::WasmOptions;

use crate::failure::Failure;
use crate::source::files::{self, Snapshot};

/// Takes requests and raw bytes, and nothing else.
pub enum Core {
    Native(Box<Session>),
    Wasm(Box<Sandbox>),
}

impl Core {
    pub fn open(options: &WasmOptions) -> Result<Self, Failure> {
        Ok(Sandbox::open(options)?.map_or_else(
            || Core::Native(Box::default()),
            |sandbox| Core::Wasm(sandbox.into()),
        ))
    }

    pub fn call<O: Op>(&mut self, op: O) -> Result<O::Answer, Error> {
        match self {
            Core::Native(session) => session.call(op),
            Core::Wasm(sandbox) => sandbox.call(op.into()),
        }
    }

    pub fn feed(&mut self, now: Time, stream: StreamId, bytes: &[u8]) -> Result<(), Error> {
        match self {
            Core::Native(session) => session.feed(now, stream, bytes),
            Core::Wasm(sandbox) => sandbox.feed(now, stream, bytes),
        }
    }

    /// Notes a file that is about to be loaded, for [`restart`](Self::restart).
    pub fn remember(&mut self, file: &Path) {
        if let Core::Wasm(sandbox) = self {
            sandbox.files.push(Snapshot::of(file));
        }
    }

    /// Why the sandboxed core has stopped, if it has. Until it is restarted, that is the answer to every request.
    pub fn stopped(&self) -> Option<&Error> {
        if let Core::Wasm(sandbox) = self {
            sandbox.stopped.as_ref()
        } else {
            None
        }
    }

    /// Gives a fresh instance the last one's settings and files. It may have stopped again when this returns.
    pub fn restart(&mut self) -> Result<(), Failure> {
        let Core::Wasm(sandbox) = self else {
            return Ok(());
        };
        let snapshots = sandbox.files.clone();
        let restarted = sandbox
            .restart()
            .and_then(|()| files::load_again(self, &snapshots));
        restarted.or_else(|failure| self.stopped().map(drop).ok_or(failure))
    }
}
