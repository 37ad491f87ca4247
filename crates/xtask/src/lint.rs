//! `cargo xtask lint`: formatters, linters, type checkers and our own rules, with every warning an
//! error.

mod layers;
mod sources;
mod tokens;

use crate::shell::{Run, cargo};
use crate::tools::Tools;
use crate::{Result, wasm, web};

pub fn run(_: &[String]) -> Result {
    let tools = Tools::install()?;
    web::prepare(&tools)?;
    let mut checks = [
        cargo("fmt --all --check"),
        tools.command("ruff", "format --check --no-cache"),
        tools.command("ruff", "check --no-cache"),
        tools.command("mypy", "."),
        web::npm(&tools, "run lint"),
        web::npm(&tools, "run check"),
        cargo("clippy --workspace --all-targets --locked -- --deny warnings"),
        // The README's first command builds this.
        cargo("clippy --package headcount --no-default-features --locked -- --deny warnings"),
        wasm::clippy(&tools),
        cargo("fmt --check --manifest-path fuzz/Cargo.toml"),
        cargo("clippy --locked --manifest-path fuzz/Cargo.toml -- --deny warnings"),
        cargo("fmt --check --manifest-path tests/reflectors/Cargo.toml"),
        cargo("clippy --locked --manifest-path tests/reflectors/Cargo.toml -- --deny warnings"),
    ];
    // One run reports the findings of every check.
    let mut failures = Vec::new();
    for check in &mut checks {
        if let Err(error) = check.run() {
            failures.push(error.to_string());
        }
    }
    if let Err(error) = sources::check() {
        failures.push(error.to_string());
    }
    if failures.is_empty() {
        Ok(())
    } else {
        Err(failures.join("\n       ").into())
    }
}
