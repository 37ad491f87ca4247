//! The JavaScript tools that `web/package-lock.json` pins.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::Result;
use crate::shell::{Run, root};
use crate::tools::Tools;
use crate::wasm::cargo_apart;

/// The npm package's folder.
pub fn folder() -> PathBuf {
    root().join("web")
}

/// npm in that folder, with arguments separated by spaces.
pub fn npm(tools: &Tools, arguments: &str) -> Command {
    let mut npm = tools.command("npm", arguments);
    npm.current_dir(folder());
    npm
}

/// Installs the tools, and writes the TypeScript form of the Rust requests and answers.
pub fn prepare(tools: &Tools) -> Result {
    install(tools)?;
    let generate =
        "run --quiet --locked --package headcount-api --no-default-features --features typescript";
    let types = cargo_apart("typescript", generate).read()?;
    fs::create_dir_all(folder().join("generated"))?;
    Ok(fs::write(
        folder().join("generated/api.d.ts"),
        types + "\n",
    )?)
}

/// Writes every declaration file of the package.
pub fn declare_types(tools: &Tools) -> Result {
    prepare(tools)?;
    npm(tools, "run --silent types").run()
}

/// Installs the tools, unless they came from this very lock file.
fn install(tools: &Tools) -> Result {
    let wanted = fs::read(folder().join("package-lock.json"))?;
    let record = folder().join("node_modules/.installed");
    if fs::read(&record).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    npm(tools, "ci --ignore-scripts --loglevel error").run()?;
    Ok(fs::write(record, wanted)?)
}
