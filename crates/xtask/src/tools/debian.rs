//! Debian's packages: installed by root, and downloaded and unpacked into the cache by anyone else.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::Result;
use crate::shell::{Run, command};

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
    let lists = state.join("lists");
    let archives = state.join("archives");
    fs::create_dir_all(lists.join("partial"))?;
    fs::create_dir_all(archives.join("partial"))?;
    let options = [
        "-oDebug::NoLocking=true".to_owned(),
        format!("-oDir::State::Lists={}", lists.display()),
        format!("-oDir::Cache={}", state.display()),
    ];
    apt(package)?.args(&options).arg("update").run()?;
    let download = [
        "install",
        "--download-only",
        "--reinstall",
        "--no-install-recommends",
        package,
    ];
    apt(package)?.args(&options).args(download).run()?;
    for entry in fs::read_dir(archives)? {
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
