//! The `headcount` binary: a thin host that moves bytes and time into the core, and its answers and
//! writes out.
//!
//! A folder imports only from those before it: `runtime`, `serve`, `demo`, `cli`.

mod cli;
mod demo;
mod runtime;
mod serve;

use std::process::ExitCode;

use crate::runtime::{executor, spool};

fn main() -> ExitCode {
    let cli = match cli::parse() {
        Ok(cli) => cli,
        Err(failure) => return failure.report(),
    };
    let status = match executor::block_on(cli.run()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    };
    spool::drain();
    status
}
