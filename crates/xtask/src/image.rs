//! `cargo xtask image`: the container image, as an OCI archive.

use std::{env, fs};

use crate::Result;
use crate::bench::release_binary;
use crate::shell::{Run, command, root, target};
use crate::tools::Tools;

const MOST_MIB: f64 = 30.0;

pub fn run(arguments: &[String]) -> Result {
    if !arguments.is_empty() {
        return Err("usage: [HEADCOUNT_BIN=FILE] cargo xtask image".into());
    }
    let tools = Tools::install()?;
    let binary = release_binary()?;
    fs::create_dir_all(target())?;
    let archive = target().join("headcount-image.tar");
    command(root().join("image/archive.sh"))
        .arg(tools.path("buildah"))
        .arg(root().join(binary))
        .arg(&archive)
        .run()?;
    let mib = fs::metadata(&archive)?.len() as f64 / f64::from(1 << 20);
    println!("{}: {mib:.1} MiB", archive.display());
    // Another binary may be a debug build.
    if mib > MOST_MIB && env::var_os("HEADCOUNT_BIN").is_none() {
        return Err(format!("the image is over its limit of {MOST_MIB} MiB").into());
    }
    Ok(())
}
