//! The one place where the host touches the core: in this process, or with `--wasm-module` in a
//! sandbox.

mod settings;
#[cfg(feature = "wasm")]
mod wasm;

use headcount_api::{Error, Op, Session, StreamId};
use headcount_core::Time;

pub use self::settings::WasmSettings;
use crate::runtime::failure::Failure;
use crate::runtime::files::Input;

/// Takes requests and raw bytes, and nothing else.
pub enum Core {
    Native(Box<Session>),
    #[cfg(feature = "wasm")]
    Wasm(Box<wasm::Sandbox>),
}

impl Core {
    pub fn open(wasm: Option<WasmSettings>) -> Result<Self, Failure> {
        match wasm {
            None => Ok(Core::Native(Box::default())),
            #[cfg(feature = "wasm")]
            Some(settings) => Ok(Core::Wasm(Box::new(wasm::Sandbox::open(&settings)?))),
            #[cfg(not(feature = "wasm"))]
            Some(_) => Err(Failure::usage(
                "this build cannot run --wasm-module; install headcount with its default features",
            )),
        }
    }

    pub fn call<O: Op>(&mut self, op: O) -> Result<O::Answer, Error> {
        match self {
            Core::Native(session) => session.call(op),
            #[cfg(feature = "wasm")]
            Core::Wasm(sandbox) => sandbox.call(op.into()),
        }
    }

    pub fn feed(&mut self, now: Time, stream: StreamId, bytes: &[u8]) -> Result<(), Error> {
        match self {
            Core::Native(session) => session.feed(now, stream, bytes),
            #[cfg(feature = "wasm")]
            Core::Wasm(sandbox) => sandbox.feed(now, stream, bytes),
        }
    }

    /// The files that were loaded, where a fresh instance may need them again.
    pub fn files(&mut self) -> Option<&mut Vec<Input>> {
        match self {
            Core::Native(_) => None,
            #[cfg(feature = "wasm")]
            Core::Wasm(sandbox) => Some(&mut sandbox.files),
        }
    }

    /// Why the sandboxed core has stopped, if it has. Until it is restarted, that is the answer to
    /// every request.
    pub fn stopped(&self) -> Option<&Error> {
        match self {
            Core::Native(_) => None,
            #[cfg(feature = "wasm")]
            Core::Wasm(sandbox) => sandbox.stopped.as_ref(),
        }
    }

    /// Gives a fresh instance the last one's settings. It may have stopped again when this returns.
    pub fn restart(&mut self) -> Result<(), Failure> {
        match self {
            Core::Native(_) => Ok(()),
            #[cfg(feature = "wasm")]
            Core::Wasm(sandbox) => sandbox.restart(),
        }
    }
}
