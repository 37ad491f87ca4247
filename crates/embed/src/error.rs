//! The ways in which a module can be refused, or stop.

use std::time::Duration;

use headcount_api::ABI_VERSION;

/// Why there is no module or no instance.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The bytes are not a valid WebAssembly module.
    #[error(
        "it is not a WebAssembly module ({0}); use the headcount.wasm that `cargo xtask dist` builds"
    )]
    NotWasm(String),
    /// Its imports or exports are not those of the plugin interface.
    #[error(
        "it is not Headcount's plugin module ({0}); use the headcount.wasm that `cargo xtask dist` builds"
    )]
    NotOurs(String),
    /// It has another version of the interface.
    #[error(
        "it has version {0} of the plugin interface, and this host version {ABI_VERSION}; use one release of both"
    )]
    Version(i32),
    /// It stopped while it was starting.
    #[error("it cannot start: {0}")]
    Stopped(#[from] Stop),
    /// This machine cannot run it.
    #[error("wasmtime cannot run here: {0}")]
    Runtime(String),
}

/// Why an instance takes no more calls.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Stop {
    /// A call did not return in time.
    #[error("the WebAssembly module missed its deadline of {0:?}")]
    Deadline(Duration),
    /// It needed more than this many bytes.
    #[error("the WebAssembly module reached its memory limit of {} MiB", .0 >> 20)]
    Memory(usize),
    /// It trapped for another reason.
    #[error("the WebAssembly module trapped: {0}")]
    Trap(String),
    /// It returned something that the interface does not allow.
    #[error("the WebAssembly module gave an unreadable answer: {0}")]
    Garbled(String),
}

/// Why a call has no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The request was refused, and the instance is as it was.
    #[error(transparent)]
    Refused(#[from] headcount_api::Error),
    /// The instance is lost. Every later call gets this same error.
    #[error(transparent)]
    Stopped(#[from] Stop),
}
