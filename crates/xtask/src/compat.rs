//! `cargo xtask compat`: holds the tree to the baselines of the last release. See
//! docs/compatibility.md.

use std::fs;
use std::path::PathBuf;

use crate::shell::{Run, cargo, command, root, target};
use crate::tools::Tools;
use crate::{Result, wasm, web};

const CRATES: [&str; 5] = ["core", "wire", "api", "registry", "embed"];
const RUSTDOC: &str = "tests/compat/tools/rustdoc.sh";
const RELEASED: &str = "tests/compat/released";

pub fn run(arguments: &[String]) -> Result {
    let is_recording = match arguments {
        [] => false,
        [flag] if flag == "--record" => true,
        _ => return Err("usage: cargo xtask compat [--record]".into()),
    };
    let tools = Tools::install()?;
    cargo("build --workspace --locked --bin headcount --example host").run()?;
    web::declare_types(&tools)?;
    build_plugin(&tools)?;

    let mut surfaces = cargo("test --workspace --locked --test compat");
    let mut entries = cargo("test --workspace --locked --test registries stored::");
    if is_recording {
        record_rust(&tools)?;
        record_chart()?;
        surfaces.env("COMPAT_RECORD", "1");
        entries.env("COMPAT_RECORD", "1");
    }
    // One run reports every break.
    let program = cargo("build --workspace --locked --example released").run();
    let surfaces = surfaces.run();
    let entries = entries.run();
    program
        .and(surfaces)
        .and(entries)
        .map_err(|error| format!("{error}: see docs/compatibility.md").into())
}

/// Unoptimised, the module has the same interface and is built in seconds.
pub fn build_plugin(tools: &Tools) -> Result {
    let built = wasm::build(tools, "headcount-plugin", "dev", "")?;
    fs::copy(built, target().join("compat.wasm"))?;
    Ok(())
}

fn record_rust(tools: &Tools) -> Result {
    let folder = target().join("doc");
    cargo("doc --workspace --locked --lib --no-deps")
        .env("RUSTDOC", root().join(RUSTDOC))
        .run()?;
    write_program(
        tools,
        "rust.txt",
        &CRATES.map(|name| folder.join(format!("headcount_{name}.json"))),
    )?;
    let mut rustdoc = command(root().join(RUSTDOC));
    rustdoc
        .args([
            "--edition=2024",
            "tests/compat/inputs/sample.rs",
            "--out-dir",
        ])
        .arg(&folder)
        .run()?;
    write_program(tools, "sample.txt", &[folder.join("sample.json")])
}

fn write_program(tools: &Tools, name: &str, crates: &[PathBuf]) -> Result {
    let program = tools
        .command("python", "tests/compat/tools/rust_program.py")
        .args(crates)
        .read()?;
    Ok(fs::write(root().join(RELEASED).join(name), program + "\n")?)
}

/// The chart's tests upgrade from this copy.
fn record_chart() -> Result {
    let copy = root().join(RELEASED).join("chart");
    if copy.exists() {
        fs::remove_dir_all(&copy)?;
    }
    command("cp").args(["-R", "host/chart"]).arg(copy).run()
}
