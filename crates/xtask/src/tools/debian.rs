//! Debian's packages: installed by root, and downloaded and unpacked into the cache by anyone else.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::Result;
use crate::shell::{Run, command};

const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

pub fn is_root() -> Result<bool> {
    Ok(command("id").arg("-u").read()? == "0")
}

pub fn install(package: &str) -> Result {
    apt(package)?.arg("update").run()?;
    apt(package)?
        .args(["install", "--no-install-recommends", package])
        .run()
}

/// Unpacks the package, and those of its dependencies that the machine lacks, under `prefix`.
pub fn unpack(package: &str, prefix: &Path) -> Result {
    let state = prefix.join("apt");
    let options = keep_state_in(&state)?;
    apt(package)?.args(&options).arg("update").run()?;
    let download = [
        "install",
        "--download-only",
        "--reinstall",
        "--no-install-recommends",
        package,
    ];
    apt(package)?.args(&options).args(download).run()?;
    extract(&state, prefix)
}

/// The packages of `release` as `NAME=VERSION`: those wanted, and the Go sources that they need.
pub fn resolve(release: &str, wanted: &[&str], state: &Path) -> Result<String> {
    let plan = apt_of(release, wanted[0], state)?
        .args(["install", "--simulate", "--no-install-recommends"])
        .args(wanted)
        .read()?;
    fs::remove_dir_all(state)?;
    let mut packages = Vec::from_iter(plan.lines().filter_map(|line| {
        let (name, rest) = line.strip_prefix("Inst ")?.split_once(" (")?;
        let package = format!("{name}={}", rest.split(' ').next()?);
        let is_go_source = name.starts_with("golang-") && name.ends_with("-dev");
        (is_go_source || wanted.contains(&package.as_str())).then_some(package)
    }));
    packages.sort();
    Ok(packages.join("\n"))
}

/// Unpacks exactly these packages of `release` under `prefix`.
pub fn unpack_from(release: &str, packages: &[String], prefix: &Path) -> Result {
    let state = prefix.join("apt");
    let downloaded = apt_of(release, &packages[0], &state)?
        .current_dir(state.join("archives"))
        .arg("download")
        .args(packages)
        .read();
    downloaded.map_err(|_| {
        format!(
            "cannot download its packages; if {release} has replaced one, \
             update the table and run `cargo xtask tools --lock`"
        )
    })?;
    extract(&state, prefix)
}

/// An apt that knows only `release`, from the machine's own mirror, and no installed package.
fn apt_of(release: &str, package: &str, state: &Path) -> Result<Command> {
    let mut options = keep_state_in(state)?;
    let sources = apt(package)?
        .args(["indextargets", "--no-release-info", "--format=$(REPO_URI)"])
        .read()?;
    let mirror = (sources.lines().find(|uri| uri.ends_with("/debian/")))
        .ok_or("apt's sources name no mirror of Debian; run this on Debian")?;
    let source = format!("deb [signed-by={KEYRING}] {mirror} {release} main\n");
    fs::write(state.join("sources.list"), source)?;
    fs::write(state.join("status"), "")?;
    options.extend([
        format!("-oDir::Etc::SourceList={}/sources.list", state.display()),
        format!("-oDir::State::Status={}/status", state.display()),
        "-oDir::Etc::SourceParts=-".to_owned(),
        "-oAcquire::Languages=none".to_owned(),
    ]);
    apt(package)?.args(&options).arg("update").run()?;
    let mut apt = apt(package)?;
    apt.args(options);
    Ok(apt)
}

/// The options with which apt keeps its lists and downloads in `state`.
fn keep_state_in(state: &Path) -> Result<Vec<String>> {
    let lists = state.join("lists");
    fs::create_dir_all(lists.join("partial"))?;
    fs::create_dir_all(state.join("archives/partial"))?;
    Ok(vec![
        "-oDebug::NoLocking=true".to_owned(),
        format!("-oDir::State::Lists={}", lists.display()),
        format!("-oDir::Cache={}", state.display()),
    ])
}

/// Unpacks the downloads in `state` under `prefix`, and removes `state`.
fn extract(state: &Path, prefix: &Path) -> Result {
    for entry in fs::read_dir(state.join("archives"))? {
        let archive = entry?.path();
        if archive
            .extension()
            .is_some_and(|extension| extension == "deb")
        {
            command("dpkg-deb")
                .arg("--extract")
                .arg(archive)
                .arg(prefix)
                .read()?;
        }
    }
    Ok(fs::remove_dir_all(state)?)
}

/// The `LD_LIBRARY_PATH` of the packages unpacked under `prefix`.
pub fn library_path(prefix: &Path) -> Result<PathBuf> {
    let libraries = format!("lib/{}-linux-gnu", env::consts::ARCH);
    let usr = prefix.join("usr").join(&libraries);
    // Chromium needs libpulse, which keeps a part of itself in a folder of its own.
    Ok(env::join_paths([usr.join("pulseaudio"), usr, prefix.join(libraries)])?.into())
}

fn apt(package: &str) -> Result<Command> {
    if command("apt-get").arg("--version").read().is_err() {
        return Err(format!(
            "it is not on PATH, and there is no apt-get to fetch it with; \
             install what Debian calls `{package}` with your package manager, and run this again"
        )
        .into());
    }
    let mut apt = command("apt-get");
    apt.args(["-qq", "--yes"])
        .env("DEBIAN_FRONTEND", "noninteractive");
    Ok(apt)
}
