//! `cargo xtask test`: everything the tests need, then every test.

use crate::shell::{Run, cargo};
use crate::tools::Tools;
use crate::{Result, compat, dist, web};

/// Cargo starts each test program through this script, which chooses its number of threads.
const RUNNER: &str = "target.'cfg(unix)'.runner = 'tests/tools/threads.sh'";

pub fn run(arguments: &[String]) -> Result {
    let tools = Tools::install()?;
    // With `--workspace` the dependencies get the same features as under `cargo test`, and are
    // compiled once.
    cargo("build --workspace --locked --bin headcount --example host").run()?;
    dist::build(&tools)?;
    compat::build_plugin(&tools)?;
    // Arguments pick some of the Rust tests.
    let node = if arguments.is_empty() {
        web::npm(&tools, "test").run()
    } else {
        Ok(())
    };
    cargo("test --workspace --locked --no-fail-fast")
        .args(["--config", RUNNER])
        .args(arguments)
        .run()
        .and(node)
}
