//! Builds for `wasm32-unknown-unknown`.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use crate::Result;
use crate::shell::{Run, cargo, target};
use crate::tools::Tools;

pub const TARGET: &str = "wasm32-unknown-unknown";

/// Cargo with folders of its own, for a build whose compiler or features differ from the
/// workspace's. It neither waits for the workspace's builds nor disturbs them.
pub fn cargo_apart(name: &str, arguments: &str) -> Command {
    apart(name, cargo(arguments))
}

fn apart(name: &str, mut cargo: Command) -> Command {
    let build = env::var_os("CARGO_BUILD_BUILD_DIR").map_or_else(target, PathBuf::from);
    cargo
        .env("CARGO_TARGET_DIR", target().join(name))
        .env("CARGO_BUILD_BUILD_DIR", build.join(name));
    cargo
}

/// Builds one of our modules with a compiler that has the target, and returns its path.
pub fn build(tools: &Tools, package: &str, profile: &str, flags: &str) -> Result<PathBuf> {
    let [module] = build_all(tools, [package], profile, flags)?;
    Ok(module)
}

/// The same for several modules at once.
pub fn build_all<const N: usize>(
    tools: &Tools,
    packages: [&str; N],
    profile: &str,
    flags: &str,
) -> Result<[PathBuf; N]> {
    let mut cargo = cargo_apart("wasm", "build --locked --target");
    cargo
        .args([TARGET, "--profile", profile])
        .args(packages.iter().flat_map(|package| ["--package", package]))
        .env("RUSTC", tools.path("wasm-rustc"));
    // The user's own flags are meant for their machine.
    cargo
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env("RUSTFLAGS", flags)
        .run()?;
    let folder = if profile == "dev" { "debug" } else { profile };
    let folder = target().join("wasm").join(TARGET).join(folder);
    Ok(packages.map(|package| folder.join(package.replace('-', "_") + ".wasm")))
}

/// Lints the crates whose code is compiled for this target alone.
pub fn clippy(tools: &Tools) -> Command {
    let mut clippy = apart("wasm-lint", tools.command("wasm-clippy", "clippy --locked"));
    clippy
        .args(["--target", TARGET, "--no-deps"])
        .args([
            "--package",
            "headcount-extism",
            "--package",
            "headcount-helm",
        ])
        .args(["--", "--deny", "warnings"]);
    clippy
}
