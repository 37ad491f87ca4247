//! `cargo xtask lint`: formatters, linters and type checkers, with every warning an error.

use crate::shell::{Run, cargo};
use crate::tools::Tools;
use crate::{Result, web};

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
        cargo("fmt --check --manifest-path fuzz/Cargo.toml"),
        cargo("clippy --locked --manifest-path fuzz/Cargo.toml -- --deny warnings"),
        cargo("fmt --check --manifest-path tests/reflectors/Cargo.toml"),
        cargo("clippy --locked --manifest-path tests/reflectors/Cargo.toml -- --deny warnings"),
    ];
    // One run reports the findings of every check.
    let failures: Vec<_> = checks
        .iter_mut()
        .filter_map(|check| check.run().err())
        .map(|e| e.to_string())
        .collect();
    if failures.is_empty() {
        Ok(())
    } else {
        Err(failures.join("\n       ").into())
    }
}
