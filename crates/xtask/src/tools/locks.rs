//! The files in `tests/tools/locks`, which pin every package of a tool's environment.
//!
//! Each starts with the packages that the table asked for, so that a change of the table cannot go
//! unnoticed.

use std::path::PathBuf;
use std::{env, fs};

use super::table::{FOR_BENCHMARKS, Source, TOOLS, Tool};
use super::{Tools, debian, fill, install_python};
use crate::Result;
use crate::shell::{Run, command, root};

/// Unlike pip, it resolves for every version of Python at once. It has no dependencies.
const UV: &str = "uv==0.13.15";
const UV_COMPILE: &str = "pip compile --quiet --universal --python-version 3.10 --no-python-downloads \
                          --no-config --no-cache --no-header --no-annotate";
const RENEW: &str = "cargo xtask tools --lock";

/// Every package of the tool's environment, as its installer writes them.
pub fn packages(tool: &Tool, wanted: &[&str]) -> Result<Vec<String>> {
    let path = path(tool);
    let text = fs::read_to_string(&path)
        .map_err(|error| format!("cannot read {}: {error}; run `{RENEW}`", path.display()))?;
    let Some(packages) = text.strip_prefix(&header(wanted)) else {
        return Err(format!("{} is out of date; run `{RENEW}`", path.display()).into());
    };
    Ok(packages.lines().map(str::to_owned).collect())
}

/// Resolves every environment anew, and writes its lock file.
pub fn renew(tools: &Tools) -> Result {
    for tool in TOOLS.iter().chain(FOR_BENCHMARKS) {
        let (wanted, packages) = match tool.source {
            Source::PyPi(wanted) => (wanted, resolve_python(tools, wanted, &[])?),
            Source::PyPiByHash(wanted) => (
                wanted,
                resolve_python(tools, wanted, &["--generate-hashes"])?,
            ),
            Source::Conda(wanted) => {
                let mut solve = tools.conda("solve", tool);
                (wanted, solve.args(wanted).read()?)
            }
            Source::DebianRelease(release, wanted) => {
                let state = tools.cache.join("tools/apt");
                (wanted, debian::resolve(release, wanted, &state)?)
            }
            Source::Debian(_) | Source::DebianUnpacked(_) => continue,
        };
        fs::write(path(tool), header(wanted) + &packages + "\n")?;
        eprintln!("Wrote {}", path(tool).display());
        // It solves the conda-forge environments that follow.
        if tool.name == "python" {
            tools.provide(tool)?;
        }
    }
    Ok(())
}

/// A build of conda-forge is for one platform, so each platform has its own file.
pub fn path(tool: &Tool) -> PathBuf {
    let folder = root().join("tests/tools/locks");
    if let Source::Conda(_) = tool.source {
        let platform = format!("{}-{}", env::consts::OS, env::consts::ARCH);
        return folder.join(format!("{}.{platform}.txt", tool.name));
    }
    folder.join(format!("{}.txt", tool.name))
}

fn header(wanted: &[&str]) -> String {
    format!("# Written by `{RENEW}` for: {}\n", wanted.join(" "))
}

fn resolve_python(tools: &Tools, wanted: &[&str], flags: &[&str]) -> Result<String> {
    let prefix = tools.cache.join("tools/uv");
    fill(&prefix, &[UV], || install_python(&prefix, &[UV]))?;
    let input = prefix.join("wanted.in");
    fs::write(&input, wanted.join("\n"))?;
    command(prefix.join("bin/uv"))
        .args(UV_COMPILE.split_whitespace())
        .args(flags)
        .arg(input)
        .read()
}

#[cfg(test)]
mod tests {
    use super::{FOR_BENCHMARKS, Source, TOOLS, packages};

    /// No test installs them, so nothing else would notice.
    #[test]
    fn the_benchmarks_tools_are_locked() {
        for tool in FOR_BENCHMARKS {
            let Source::DebianRelease(_, wanted) = tool.source else {
                panic!("{} comes from Debian", tool.name);
            };
            let locked = packages(tool, wanted).unwrap();
            for package in wanted {
                assert!(locked.iter().any(|line| line == package), "{package}");
            }
        }
    }

    #[test]
    fn a_lock_file_serves_only_the_packages_that_it_was_written_for() {
        let python = &TOOLS[0];
        let Source::PyPi(wanted) = python.source else {
            panic!("Python comes first");
        };
        assert!(packages(python, wanted).unwrap().len() > wanted.len());
        let error = packages(python, &wanted[1..]).unwrap_err();
        assert!(error.to_string().contains("out of date"), "{error}");
    }
}
