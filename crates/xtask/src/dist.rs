//! `cargo xtask dist`: the plugin module, the npm package and the static site.

use std::fs;
use std::path::{Path, PathBuf};

use crate::shell::{Run, command, root, target};
use crate::tools::Tools;
use crate::{Result, site, wasm, web};

/// What Rust's wasm target uses. wasm-opt would read it from a section that wasm-bindgen may drop.
const FEATURES: &str = "--enable-bulk-memory --enable-multivalue --enable-mutable-globals \
                        --enable-nontrapping-float-to-int --enable-reference-types --enable-sign-ext";

pub fn run(_: &[String]) -> Result {
    build(&Tools::install()?)?;
    println!("{}", folder().display());
    Ok(())
}

/// Where the results go.
pub fn folder() -> PathBuf {
    target().join("dist")
}

/// Writes `headcount.wasm`, `site/`, the npm tarball, and `package/`, which is that tarball unpacked.
pub fn build(tools: &Tools) -> Result {
    let (built, generated) = (wasm::build(tools)?, web::folder().join("generated"));
    fs::create_dir_all(folder())?;
    fs::create_dir_all(&generated)?;
    let plugin = built.join("headcount_plugin.wasm");
    if is_outdated(&folder().join("headcount.wasm"), &plugin) {
        optimise(tools, &plugin, &folder().join("headcount.wasm"))?;
    }
    let binding = built.join("headcount_js.wasm");
    if is_outdated(&generated.join("headcount.wasm"), &binding) {
        tools.bindgen()?.arg(&binding).arg(&built).run()?;
        fs::copy(built.join("binding.js"), generated.join("binding.js"))?;
        optimise(tools, &built.join("binding_bg.wasm"), &generated.join("headcount.wasm"))?;
    }
    site::build(&folder().join("site"))?;
    pack(tools)
}

fn is_outdated(result: &Path, source: &Path) -> bool {
    let modified = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
    modified(result) <= modified(source)
}

fn optimise(tools: &Tools, from: &Path, to: &Path) -> Result {
    tools.command("wasm-opt", &format!("-Os --strip-debug {FEATURES}")).arg(from).arg("-o").arg(to).run()
}

fn pack(tools: &Tools) -> Result {
    web::install(tools)?;
    // npm leaves symbolic links out.
    for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
        fs::copy(root().join(licence), web::folder().join(licence))?;
    }
    let tarball = web::npm(tools, "pack --silent --pack-destination").arg(folder()).read()?;
    let unpacked = folder().join("package");
    if unpacked.exists() {
        fs::remove_dir_all(unpacked)?;
    }
    command("tar").arg("-xzf").arg(folder().join(tarball)).arg("-C").arg(folder()).run()
}
