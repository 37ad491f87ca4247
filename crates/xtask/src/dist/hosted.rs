//! The modules for other people's hosts: `headcount-extism.wasm` and the Helm plugin.

use std::fs;

use super::{folder, is_outdated, optimise};
use crate::shell::root;
use crate::tools::Tools;
use crate::{Result, wasm};

pub fn build(tools: &Tools) -> Result {
    let plugin = folder().join("helm-headcount");
    fs::create_dir_all(&plugin)?;
    let modules = [
        ("headcount-extism", folder().join("headcount-extism.wasm")),
        ("headcount-helm", plugin.join("plugin.wasm")),
    ];
    // Together, so that their dependencies have one set of features and are compiled once.
    let packages = modules.each_ref().map(|(package, _)| *package);
    let built = wasm::build_all(tools, packages, "wasm-hosted", "")?;
    for ((_, module), built) in modules.iter().zip(built) {
        if is_outdated(module, &built) {
            optimise(tools, "-O1", &built, module)?;
        }
    }
    let manifest = fs::read_to_string(root().join("crates/helm/plugin.yaml"))?;
    let manifest = manifest.replace("VERSION", env!("CARGO_PKG_VERSION"));
    Ok(fs::write(plugin.join("plugin.yaml"), manifest)?)
}
