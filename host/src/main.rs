//! The `headcount` binary: a thin host that moves bytes and time into the core, and its answers and writes out.

mod cli;
mod clock;
mod cluster;
mod cnwan;
mod commands;
mod connections;
mod daemon;
mod demo;
mod dns;
mod driver;
mod election;
mod failure;
mod http;
mod logging;
mod output;
mod progress;
mod publish;
mod recording;
mod sandbox;
mod settings;
mod source;
mod spool;

use std::process::ExitCode;

use failure::Failure;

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
    // One task owns the engine and the rest only move bytes, so more threads would add hand-overs and memory.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let outcome = runtime
        .map_err(|error| Failure::unavailable(format!("cannot start: {error}")))
        .and_then(|runtime| {
            let outcome = runtime.block_on(commands::run(cli));
            // A name lookup or a credential plugin may still be blocking a thread.
            runtime.shutdown_background();
            outcome
        });
    let status = outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS);
    spool::drain();
    status
}
