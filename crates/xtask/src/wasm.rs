//! Builds for `wasm32-unknown-unknown`.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use crate::Result;
use crate::shell::{Run, cargo, target};
use crate::tools::Tools;

pub const TARGET: &str = "wasm32-unknown-unknown";

/// Cargo with folders of its own, for a build whose compiler or features differ from the workspace's. It neither waits
/// for the workspace's builds nor disturbs them.
pub fn cargo_apart(name: &str, arguments: &str) -> Command {
    let build = env::var_os("CARGO_BUILD_BUILD_DIR").map_or_else(target, PathBuf::from);
    let mut cargo = cargo(arguments);
    cargo.env("CARGO_TARGET_DIR", target().join(name)).env("CARGO_BUILD_BUILD_DIR", build.join(name));
    cargo
}

/// Cargo for the two wasm crates, with a compiler that has the target.
fn cargo_wasm(tools: &Tools, subcommand: &str) -> Command {
    let arguments =
        format!("{subcommand} --locked --package headcount-js --package headcount-plugin --target {TARGET}");
    let mut cargo = cargo_apart("wasm", &arguments);
    cargo.env("RUSTC", tools.path("wasm-rustc"));
    cargo
}

/// Builds `headcount_js.wasm` and `headcount_plugin.wasm`, and returns their folder.
pub fn build(tools: &Tools) -> Result<PathBuf> {
    cargo_wasm(tools, "build --profile wasm").run()?;
    Ok(target().join("wasm").join(TARGET).join("wasm"))
}
