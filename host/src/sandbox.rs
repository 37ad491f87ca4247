//! The one place where the host touches the core: in this process, or with `--wasm-module` in a sandbox.

#[cfg(feature = "wasm")]
mod wasm;

use std::path::PathBuf;

use clap::Args;
use headcount_api::{Error, Op, Session, StreamId};
use headcount_core::{Millis, Time, parse_duration};

use crate::failure::Failure;

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Sandbox")]
pub struct WasmOptions {
    /// Run the core from this headcount.wasm, under wasmtime
    #[arg(long, global = true, value_name = "FILE", conflicts_with = "daemon")]
    wasm_module: Option<PathBuf>,
    /// The most memory that the module may use, in MiB
    #[arg(long, global = true, value_name = "MIB", default_value_t = 2048)]
    #[arg(value_parser = clap::value_parser!(u16).range(2..=4095))]
    wasm_memory: u16,
    /// How long one call into the module may run
    #[arg(long, global = true, value_name = "DURATION", value_parser = parse_duration, default_value = "10s")]
    wasm_deadline: Millis,
}

/// Takes requests and raw bytes, and nothing else.
pub enum Core {
    Native(Box<Session>),
    #[cfg(feature = "wasm")]
    Wasm(Box<wasm::Sandbox>),
}

impl Core {
    pub fn open(options: &WasmOptions) -> Result<Self, Failure> {
        match &options.wasm_module {
            None => Ok(Core::Native(Box::default())),
            #[cfg(feature = "wasm")]
            Some(path) => Ok(Core::Wasm(Box::new(wasm::Sandbox::open(path, options)?))),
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
    pub fn files(&mut self) -> Option<&mut Vec<crate::source::files::Snapshot>> {
        match self {
            Core::Native(_) => None,
            #[cfg(feature = "wasm")]
            Core::Wasm(sandbox) => Some(&mut sandbox.files),
        }
    }

    /// Why the sandboxed core has stopped, if it has. Until it is restarted, that is the answer to every request.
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
