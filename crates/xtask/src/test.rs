//! `cargo xtask test`: everything the tests need, then every test.

use crate::shell::{Run, cargo};
use crate::tools::Tools;
use crate::{Result, compat, dist, web};

/// Cargo starts each test program through this script, which chooses its number of threads.
const RUNNER: &str = "target.'cfg(unix)'.runner = 'tests/tools/threads.sh'";

const TEST: &str = "test --workspace --locked --no-fail-fast";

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
    let rust = cargo(TEST).args(["--config", RUNNER]).args(arguments).run();
    let firefox = if arguments.is_empty() {
        cargo(TEST)
            .args(["--config", RUNNER, "--test", "wasm", "page::"])
            .env("HEADCOUNT_BROWSER", "firefox")
            .run()
    } else {
        Ok(())
    };
    rust.and(node).and(firefox)
}
