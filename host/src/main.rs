//! The `headcount` binary: a thin host that moves bytes and time into the core, and its answers and
//! writes out.
//!
//! A folder imports only from those before it: `runtime`, `serve`, `demo`, `cli`.

mod cli;
mod demo;
mod runtime;
mod serve;

use std::process::ExitCode;

use crate::cli::Cli;
use crate::runtime::failure::Failure;
use crate::runtime::spool;

fn main() -> ExitCode {
    let cli = match cli::parse() {
        Ok(cli) => cli,
        Err(failure) => return failure.report(),
    };
    // Every TLS client and server in the process uses this one provider.
    #[allow(
        deprecated,
        reason = "ring is the provider that builds with a C compiler alone"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let status = match run(cli) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    };
    spool::drain();
    status
}

fn run(cli: Cli) -> Result<(), Failure> {
    // One task owns the engine and the rest only move bytes, so more threads would add hand-overs
    // and memory.
    let executor = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| Failure::unavailable(format!("cannot start: {error}")))?;
    let outcome = executor.block_on(cli.run());
    // A name lookup or a credential plugin may still be blocking a thread.
    executor.shutdown_background();
    outcome
}
