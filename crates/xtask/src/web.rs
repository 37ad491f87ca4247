//! The JavaScript tools that `web/package-lock.json` pins.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::Result;
use crate::shell::{Run, root};
use crate::tools::Tools;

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

/// Installs the tools, unless they came from this very lock file.
pub fn install(tools: &Tools) -> Result {
    let (wanted, record) = (fs::read(folder().join("package-lock.json"))?, folder().join("node_modules/.installed"));
    if fs::read(&record).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    npm(tools, "ci --ignore-scripts --loglevel error").run()?;
    Ok(fs::write(record, wanted)?)
}
