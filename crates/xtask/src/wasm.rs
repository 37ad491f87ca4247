//! Builds for `wasm32-unknown-unknown`.

use std::process::Command;

use crate::shell::cargo;
use crate::tools::Tools;

pub const TARGET: &str = "wasm32-unknown-unknown";

/// `cargo build` of these packages, with a compiler that has the target.
pub fn build(tools: &Tools, packages: &[&str]) -> Command {
    let mut build = cargo("build --locked --target");
    build.arg(TARGET).env("RUSTC", tools.path("wasm-rustc"));
    build.args(packages.iter().flat_map(|package| ["--package", package]));
    build
}
