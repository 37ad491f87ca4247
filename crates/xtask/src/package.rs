//! `cargo xtask package`: checks that the crates to publish are whole, and build with nothing but
//! each other.
//!
//! `cargo package` would verify by building each crate alone, and so compile the dependencies once
//! for each set of features. One `cargo check` of the unpacked crates finds the same missing files.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Result;
use crate::shell::{Run, cargo, command, empty, root, target};

const LICENCES: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];

pub fn run(_: &[String]) -> Result {
    let stage = target().join("package-check");
    let mut crates = Vec::new();
    for archive in archives(&stage)? {
        let folder = unpack(&archive, &stage)?;
        check_licences(&stage.join(&folder))?;
        crates.push(folder);
    }
    write_workspace(&stage, &crates)?;
    cargo("check --workspace --all-targets --offline")
        .current_dir(&stage)
        .run()
}

/// Empties `stage`, and packages the crates to publish below it.
pub fn archives(stage: &Path) -> Result<Vec<PathBuf>> {
    empty(stage)?;
    let mut package = cargo("package --workspace --locked --no-verify --no-metadata --allow-dirty");
    package.args(unpublished()?.iter().flat_map(|name| ["--exclude", name]));
    package.arg("--target-dir").arg(stage).run()?;
    let mut archives = Vec::new();
    for entry in fs::read_dir(stage.join("package"))? {
        let archive = entry?.path();
        if archive.extension().is_some_and(|end| end == "crate") {
            archives.push(archive);
        }
    }
    Ok(archives)
}

/// Unpacks a crate, and returns the name of its folder.
pub fn unpack(archive: &Path, into: &Path) -> Result<String> {
    // Archives carry one fixed date, with which cargo would take new sources for those it built
    // before.
    command("tar")
        .arg("-xmzf")
        .arg(archive)
        .arg("-C")
        .arg(into)
        .read()?;
    let folder = archive.file_stem().unwrap_or_default();
    Ok(folder.to_string_lossy().into_owned())
}

/// The members whose manifests say `publish = false`.
fn unpublished() -> Result<Vec<String>> {
    let members = cargo("tree --workspace --locked --depth 0 --prefix none").read()?;
    let mut names = Vec::new();
    // Each line reads `NAME vVERSION (FOLDER)`.
    for line in members.lines() {
        let Some((package, folder)) = line.split_once(" (") else {
            continue;
        };
        let name = package.split(' ').next().unwrap_or(package);
        let manifest = Path::new(folder.strip_suffix(')').unwrap_or(folder)).join("Cargo.toml");
        if fs::read_to_string(manifest)?
            .lines()
            .any(|line| line == "publish = false")
        {
            names.push(name.to_owned());
        }
    }
    Ok(names)
}

/// Copies the licences into a folder.
pub fn add_licences(folder: &Path) -> Result {
    for licence in LICENCES {
        fs::copy(root().join(licence), folder.join(licence))?;
    }
    Ok(())
}

fn check_licences(folder: &Path) -> Result {
    for licence in LICENCES {
        if fs::read(folder.join(licence)).ok() != Some(fs::read(root().join(licence))?) {
            return Err(format!(
                "{} lacks {licence}; link it into the crate's folder",
                folder.display()
            )
            .into());
        }
    }
    Ok(())
}

/// A workspace in which the unpacked crates stand in for their published selves. It takes our lock
/// file and profiles, so dependencies that are already compiled are used again.
fn write_workspace(stage: &Path, crates: &[String]) -> Result {
    let mut manifest =
        format!("[workspace]\nresolver = \"3\"\nmembers = {crates:?}\n\n[patch.crates-io]\n");
    for folder in crates {
        let name = folder
            .strip_suffix(concat!("-", env!("CARGO_PKG_VERSION")))
            .ok_or("a crate has its own version")?;
        manifest += &format!("{name} = {{ path = {folder:?} }}\n");
    }
    let ours = fs::read_to_string(root().join("Cargo.toml"))?;
    manifest += &ours[ours.find("[profile.").unwrap_or(ours.len())..];
    fs::write(stage.join("Cargo.toml"), manifest)?;
    fs::copy(root().join("Cargo.lock"), stage.join("Cargo.lock"))?;
    Ok(())
}
