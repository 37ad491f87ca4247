//! `cargo xtask dist --release`: gathers the files of a release in one folder, and publishes none.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use crate::package::add_licences;
use crate::shell::{Run, command, empty, file_url, sha256, target};
use crate::tools::Tools;
use crate::{Result, bench, dist};

const USAGE: &str = "usage: cargo xtask dist [--release [--url BASE] [--no-build]]";
const VERSION: &str = env!("CARGO_PKG_VERSION");
const HELM_PLUGIN: &str = "helm-headcount";

/// What `dist` builds, and a release takes as it is.
const BUILT: [&str; 3] = [
    "headcount.wasm",
    "headcount-extism.wasm",
    concat!("headcount-core-", env!("CARGO_PKG_VERSION"), ".tgz"),
];

/// Each shell, and the name under which it looks for a command's completions.
const COMPLETIONS: [(&str, &str); 5] = [
    ("bash", "headcount.bash"),
    ("elvish", "headcount.elv"),
    ("fish", "headcount.fish"),
    ("powershell", "headcount.ps1"),
    ("zsh", "_headcount"),
];

pub fn run(arguments: &[String]) -> Result {
    let folder = dist::folder().join("release");
    let (mut release, mut build, mut base) = (false, true, file_url(&folder));
    let mut arguments = arguments.iter();
    while let Some(flag) = arguments.next() {
        match flag.as_str() {
            "--release" => release = true,
            "--no-build" => build = false,
            "--url" => base = download_base(arguments.next().ok_or(USAGE)?)?,
            _ => return Err(USAGE.into()),
        }
    }
    if !release {
        return Err(USAGE.into());
    }
    let tools = Tools::install()?;
    if build {
        dist::build(&tools)?;
    }
    check_built()?;
    let binary = bench::release_binary()?;
    check_version(&binary)?;
    gather(&tools, &binary, &base, &folder)?;
    if base.starts_with("file:") {
        eprintln!("warning: the krew manifest names a local file; give --url before you publish");
    }
    println!("{}", folder.display());
    Ok(())
}

/// The URL without its last slash, if a file's name can follow it.
fn download_base(url: &str) -> Result<String> {
    let plain = |letter: char| letter.is_ascii_graphic() && !"?#\"\\".contains(letter);
    match url.split_once("://") {
        Some(("http" | "https", rest))
            if rest.starts_with(|first| first != '/') && rest.chars().all(plain) =>
        {
            Ok(url.trim_end_matches('/').to_owned())
        }
        _ => Err(format!(
            "--url {url:?} is no folder to download from; give https://HOST/PATH, without spaces or a query"
        )
        .into()),
    }
}

fn check_built() -> Result {
    for name in BUILT.into_iter().chain([HELM_PLUGIN]) {
        let path = dist::folder().join(name);
        if !path.exists() {
            return Err(format!("{} is missing: leave out --no-build", path.display()).into());
        }
    }
    Ok(())
}

fn check_version(binary: &Path) -> Result {
    let advice = "set HEADCOUNT_BIN to a build of this tree, or unset it";
    let said = command(binary).arg("--version").read();
    let said = said.map_err(|error| format!("{error}; {advice}"))?;
    if said != format!("headcount {VERSION}") {
        return Err(format!("{} is not headcount {VERSION}; {advice}", binary.display()).into());
    }
    Ok(())
}

fn gather(tools: &Tools, binary: &Path, base: &str, folder: &Path) -> Result {
    let stage = target().join("release-stage");
    empty(&stage)?;
    empty(folder)?;

    let name = format!("headcount-{VERSION}-{OS}-{}", architecture());
    let content = stage.join(&name);
    fs::create_dir(&content)?;
    fs::copy(binary, content.join("headcount"))?;
    add_licences(&content)?;
    // krew refuses an archive with a link in it, and makes `kubectl-headcount` itself.
    let for_krew = format!("kubectl-{name}.tar.gz");
    archive(&stage, &name, &folder.join(&for_krew))?;
    let sum = sha256(&folder.join(&for_krew))?;
    fs::write(
        folder.join("headcount.yaml"),
        krew_manifest(&format!("{base}/{for_krew}"), &sum, &name),
    )?;
    add_links_and_completions(&content)?;
    archive(&stage, &name, &folder.join(format!("{name}.tar.gz")))?;

    command("cp")
        .arg("-RL")
        .args([&dist::folder().join(HELM_PLUGIN), &stage])
        .read()?;
    add_licences(&stage.join(HELM_PLUGIN))?;
    let plugin = folder.join(format!("{HELM_PLUGIN}-{VERSION}.tgz"));
    archive(&stage, HELM_PLUGIN, &plugin)?;

    tools
        .command("helm", "package host/chart --version")
        .args([VERSION, "--app-version", VERSION, "--destination"])
        .arg(folder)
        .read()?;
    for name in BUILT {
        fs::copy(dist::folder().join(name), folder.join(name))?;
    }
    fs::remove_dir_all(stage)?;
    write_checksums(folder)
}

/// Go's name for this machine's, as krew wants it.
fn architecture() -> &'static str {
    match ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    }
}

fn add_links_and_completions(folder: &Path) -> Result {
    for link in ["kubectl-headcount", "kubectl_complete-headcount"] {
        symlink("headcount", folder.join(link))?;
    }
    let completions = folder.join("completions");
    fs::create_dir(&completions)?;
    for (shell, file) in COMPLETIONS {
        let script = command(folder.join("headcount"))
            .args(["completions", shell])
            .read()?;
        fs::write(completions.join(file), script + "\n")?;
    }
    Ok(())
}

/// Packs the folder `name` of `parent`, without the builder's user and umask.
fn archive(parent: &Path, name: &str, to: &Path) -> Result {
    command("tar")
        .args(["--sort=name", "--owner=0", "--group=0", "--numeric-owner"])
        .args(["--mode=u=rwX,go=rX", "-czf"])
        .arg(to)
        .arg(name)
        .current_dir(parent)
        .read()
        .map(drop)
}

fn krew_manifest(url: &str, sum: &str, folder: &str) -> String {
    let architecture = architecture();
    format!(
        r#"apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: headcount
spec:
  version: v{VERSION}
  shortDescription: Count a Service's backends and explain gaps
  description: |
    Counts the backends of Services, says why one is missing, and shows what
    draining a Node would empty. It reads a cluster or saved manifests.
  platforms:
    - selector:
        matchLabels:
          os: {OS}
          arch: {architecture}
      uri: "{url}"
      sha256: "{sum}"
      files:
        - from: {folder}/*
          to: .
      bin: headcount
"#
    )
}

/// In the form that `sha256sum --check` reads.
fn write_checksums(folder: &Path) -> Result {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        names.push(entry?.file_name());
    }
    names.sort();
    let sums = command("sha256sum")
        .args(names)
        .current_dir(folder)
        .read()?;
    Ok(fs::write(folder.join("SHA256SUMS"), sums + "\n")?)
}
