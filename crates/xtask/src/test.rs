//! `cargo xtask test`: everything the tests need, then every test.

use crate::shell::{Run, cargo};
use crate::tools::Tools;
use crate::{Result, dist};

pub fn run(arguments: &[String]) -> Result {
    let tools = Tools::install()?;
    // With `--workspace` the dependencies get the same features as under `cargo test`, and are compiled once.
    cargo("build --workspace --locked --bin headcount").run()?;
    dist::build(&tools)?;
    cargo("test --workspace --locked --no-fail-fast").args(arguments).run()
}
