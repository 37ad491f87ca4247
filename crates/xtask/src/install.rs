//! `cargo xtask install`: installs the command in both ways that a user could, and has each binary
//! publish a count.

use std::fs;
use std::path::Path;

use crate::shell::{Run, cargo, command, empty, file_url, root, sha256, target};
use crate::tools::{self, Tools};
use crate::{Result, package};

pub fn run(arguments: &[String]) -> Result {
    Tools::install()?;
    let stage = target().join("install");
    let build = tools::cache_folder()?.join("install");
    let sources = build.join("sources");
    gather_sources(&stage, &sources)?;
    let commit = command("git").args(["rev-parse", "HEAD"]).read()?;
    let from_crates = ["--version", env!("CARGO_PKG_VERSION")];
    let from_git = ["--git", &file_url(root()), "--rev", &commit];

    for (name, source) in [("crates", &from_crates[..]), ("git", &from_git)] {
        let home = stage.join(name);
        cargo("install headcount --locked")
            .args(source)
            .args(["--config", "source.crates-io.replace-with='gathered'"])
            .arg("--config")
            .arg(format!("source.gathered.directory={sources:?}"))
            .arg("--root")
            .arg(&home)
            .args(arguments)
            .env("CARGO_TARGET_DIR", &build)
            .env("CARGO_BUILD_BUILD_DIR", &build)
            .run()?;
    }
    cargo("build --workspace --locked --bin headcount-trial").run()?;
    for name in ["crates", "git"] {
        command(target().join("debug/headcount-trial"))
            .env("HEADCOUNT_BIN", stage.join(name).join("bin/headcount"))
            .run()?;
    }
    Ok(())
}

/// Fills a folder that stands in for the registry: our packaged crates, and the locked dependencies.
fn gather_sources(stage: &Path, sources: &Path) -> Result {
    // It also removes our crates of the run before.
    cargo("vendor --quiet --locked --versioned-dirs --respect-source-config")
        .arg(sources)
        .read()?;
    let archives = package::archives(stage)?;
    let unpacked = sources.with_file_name("unpacked");
    empty(&unpacked)?;
    for archive in archives {
        let folder = package::unpack(&archive, &unpacked)?;
        // Cargo holds this against the lock file in the command's package.
        let sum = sha256(&archive)?;
        fs::write(
            unpacked.join(&folder).join(".cargo-checksum.json"),
            format!(r#"{{"files":{{}},"package":"{sum}"}}"#),
        )?;
        // Cargo takes a registry's crate never to change, and compiles it again only at another path.
        fs::rename(
            unpacked.join(&folder),
            sources.join(format!("{folder}-{sum}")),
        )?;
    }
    Ok(())
}
