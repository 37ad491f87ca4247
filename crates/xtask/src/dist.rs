//! `cargo xtask dist`: the modules, the Helm plugin, the npm package and the static site.

mod hosted;

use std::fs;
use std::path::{Path, PathBuf};

use crate::shell::{Run, command, target};
use crate::tools::Tools;
use crate::{Result, package, site, wasm, web};

/// What Rust's wasm target uses. wasm-opt would read it from a section that wasm-bindgen may drop.
const FEATURES: &str = "--enable-bulk-memory --enable-multivalue --enable-mutable-globals \
                        --enable-nontrapping-float-to-int --enable-reference-types --enable-sign-ext";

/// Copies of one generic function compress well when they stay whole and lie side by side.
const SMALL: &str = "--enable-simd -Oz --gufa -Oz --skip-pass=merge-similar-functions \
     --skip-pass=inlining-optimizing --reorder-functions-by-name";

/// For the npm module. SIMD copies with fewer instructions; every current browser has it, and not
/// every plugin host. Small frames, and a stack that leaves the constants below 1 MiB, need shorter
/// addresses.
const SMALL_FLAGS: &str =
    "-Ctarget-feature=+simd128 -Cllvm-args=-inline-max-stacksize=48 -Clink-arg=-zstack-size=786432";

const GLUE: &str = "src/binding.js";

pub fn run(arguments: &[String]) -> Result {
    if !arguments.is_empty() {
        return crate::release::run(arguments);
    }
    build(&Tools::install()?)?;
    println!("{}", folder().display());
    Ok(())
}

/// Where the results go.
pub fn folder() -> PathBuf {
    target().join("dist")
}

/// Writes `headcount.wasm`, `headcount-extism.wasm`, `helm-headcount/`, `site/`, the npm tarball,
/// and `package/`, which is that tarball unpacked.
pub fn build(tools: &Tools) -> Result {
    let plugin = folder().join("headcount.wasm");
    let generated = web::folder().join("generated");
    fs::create_dir_all(folder())?;
    fs::create_dir_all(&generated)?;
    hosted::build(tools)?;
    let built = wasm::build(tools, "headcount-plugin", "wasm", "")?;
    if is_outdated(&plugin, &built) {
        optimise(tools, "-O2", &built, &plugin)?;
    }
    let built = wasm::build(tools, "headcount-js", "wasm-small", SMALL_FLAGS)?;
    if is_outdated(&generated.join("headcount.wasm"), &built)
        || is_outdated(&web::folder().join(GLUE), &built)
    {
        let bound = built.with_file_name("bound");
        tools.bindgen()?.arg(&built).arg(&bound).run()?;
        fs::copy(bound.join("binding.js"), web::folder().join(GLUE))?;
        optimise(
            tools,
            SMALL,
            &bound.join("binding_bg.wasm"),
            &generated.join("headcount.wasm"),
        )?;
    }
    site::build(&folder().join("site"))?;
    pack(tools)
}

fn is_outdated(result: &Path, source: &Path) -> bool {
    let modified = |path: &Path| {
        path.metadata()
            .and_then(|metadata| metadata.modified())
            .ok()
    };
    modified(result) <= modified(source)
}

fn optimise(tools: &Tools, passes: &str, from: &Path, to: &Path) -> Result {
    tools
        .command("wasm-opt", &format!("{passes} --strip-debug {FEATURES}"))
        .arg(from)
        .arg("-o")
        .arg(to)
        .run()
}

fn pack(tools: &Tools) -> Result {
    web::declare_types(tools)?;
    // npm leaves symbolic links out.
    package::add_licences(&web::folder())?;
    let tarball = web::npm(tools, "pack --silent --pack-destination")
        .arg(folder())
        .read()?;
    let unpacked = folder().join("package");
    if unpacked.exists() {
        fs::remove_dir_all(unpacked)?;
    }
    command("tar")
        .arg("-xzf")
        .arg(folder().join(tarball))
        .arg("-C")
        .arg(folder())
        .run()
}
