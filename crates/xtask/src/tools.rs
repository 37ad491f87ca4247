//! `cargo xtask tools`: installs the real servers and toolchains that the tests use into a cache
//! folder.
//!
//! Every program gets a launcher in the cache's `bin`, the only place where tests look. A launcher
//! is a script and not a symbolic link, because Python finds its environment from the path it was
//! started by, and an unpacked Debian package needs its libraries named.

mod debian;
mod locks;
mod peers;
mod table;

use std::borrow::Borrow;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, iter};

use crate::shell::{Run, command, empty, root};
use crate::{Result, wasm};
use table::{Prefer, Source, TOOLS, Tool};

pub fn run(arguments: &[String]) -> Result {
    match arguments {
        [] => {}
        [flag] if flag == "--lock" => {
            let (tools, _turn) = Tools::open()?;
            locks::renew(&tools)?;
        }
        _ => return Err("usage: cargo xtask tools [--lock]".into()),
    }
    println!("{}", Tools::install()?.bin().display());
    Ok(())
}

/// A cache folder in which every tool is installed.
pub struct Tools {
    cache: PathBuf,
}

impl Tools {
    /// Installs what is missing or was pinned anew. With nothing to do, it needs no network.
    pub fn install() -> Result<Self> {
        Self::install_these(TOOLS)
    }

    fn install_these(wanted: &[Tool]) -> Result<Self> {
        let (tools, _turn) = Self::open()?;
        for tool in wanted {
            tools
                .provide(tool)
                .map_err(|error| format!("cannot install {}: {error}", tool.name))?;
        }
        Ok(tools)
    }

    /// The cache as it is, and a file that keeps other runs from changing it while it is open.
    fn open() -> Result<(Self, File)> {
        let tools = Self {
            cache: cache_folder()?,
        };
        fs::create_dir_all(tools.bin()).map_err(|error| {
            format!(
                "cannot create {}: {error}; set HEADCOUNT_CACHE to a folder of yours",
                tools.bin().display()
            )
        })?;
        let lock = File::create(tools.cache.join("tools.lock"))?;
        if lock.try_lock().is_err() {
            eprintln!("Waiting for another run that is installing tools");
            lock.lock()?;
        }
        Ok((tools, lock))
    }

    /// The launcher of a program.
    pub fn path(&self, program: &str) -> PathBuf {
        self.bin().join(program)
    }

    /// An installed program, with arguments separated by spaces.
    pub fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = command(self.path(program));
        command.args(arguments.split_whitespace());
        command
    }

    /// Generates wasm-bindgen's glue. It is compiled on first use, since only `dist` needs it.
    pub fn bindgen(&self) -> Result<Command> {
        let source = root().join("crates/xtask/bindgen");
        let prefix = self.cache.join("tools/bindgen");
        let read = |file| fs::read_to_string(source.join(file));
        let lock = File::create(self.cache.join("bindgen.lock"))?;
        lock.lock()?;
        fill(
            &prefix,
            &[read("Cargo.lock")?, read("src/main.rs")?],
            || {
                let mut install =
                    wasm::cargo_apart("bindgen", "install --debug --locked --quiet --path");
                install.arg(&source).arg("--root").arg(&prefix).run()
            },
        )?;
        Ok(command(prefix.join("bin/headcount-bindgen")))
    }

    fn bin(&self) -> PathBuf {
        self.cache.join("bin")
    }

    fn prefix(&self, tool: &Tool) -> PathBuf {
        self.cache.join("tools").join(tool.name)
    }

    fn conda(&self, action: &str, tool: &Tool) -> Command {
        let mut conda = self.command("python", "tests/tools/conda.py");
        conda.arg(action).arg(self.prefix(tool));
        conda
    }

    fn provide(&self, tool: &Tool) -> Result {
        if let Some(own) = self.users_own(tool) {
            for ((name, _), path) in iter::zip(tool.programs, own) {
                self.write_launcher(name, "", &path)?;
            }
            return Ok(());
        }
        let prefix = self.prefix(tool);
        let setup = match tool.source {
            Source::PyPi(wanted) | Source::PyPiByHash(wanted) => {
                let packages = locks::packages(tool, wanted)?;
                fill(&prefix, &packages, || install_python(&prefix, &packages))?;
                String::new()
            }
            Source::Conda(wanted) => {
                let packages = if locks::path(tool).exists() {
                    locks::packages(tool, wanted)?
                } else {
                    eprintln!(
                        "warning: {} has no lock file for this platform; `cargo xtask tools --lock` writes one",
                        tool.name
                    );
                    wanted.iter().map(ToString::to_string).collect()
                };
                fill(&prefix, &packages, || {
                    self.conda("install", tool).args(&packages).run()
                })?;
                // npm and its like start their interpreter by name.
                format!("export PATH={}:\"$PATH\"\n", quote(&prefix.join("bin")))
            }
            Source::Debian(package) if debian::is_root()? => {
                debian::install(package)?;
                if self.users_own(tool).is_none() {
                    return Err(format!(
                        "Debian's {package} is installed, but its programs are not on PATH"
                    )
                    .into());
                }
                return self.provide(tool);
            }
            Source::Debian(package) | Source::DebianUnpacked(package) => {
                fill(&prefix, &[package], || debian::unpack(package, &prefix))?;
                format!(
                    "export LD_LIBRARY_PATH={}\n",
                    quote(&debian::library_path(&prefix)?)
                )
            }
            Source::DebianRelease(release, wanted) => {
                let packages = locks::packages(tool, wanted)?;
                fill(&prefix, &packages, || {
                    debian::unpack_from(release, &packages, &prefix)
                })?;
                String::new()
            }
        };
        for (name, path) in tool.programs {
            self.write_launcher(name, &setup, &prefix.join(path))?;
        }
        Ok(())
    }

    /// The user's own copy of each of the tool's programs, where that will do.
    fn users_own(&self, tool: &Tool) -> Option<Vec<PathBuf>> {
        match tool.prefer {
            Prefer::Pinned => None,
            Prefer::Path => tool
                .programs
                .iter()
                .map(|(name, _)| self.find_on_path(name))
                .collect(),
            Prefer::WasmTarget => {
                let sysroot =
                    PathBuf::from(command("rustc").args(["--print", "sysroot"]).read().ok()?);
                if !sysroot.join("lib/rustlib").join(wasm::TARGET).exists() {
                    return None;
                }
                let paths = tool.programs.iter().map(|(_, path)| sysroot.join(path));
                Some(paths.collect())
            }
        }
    }

    fn find_on_path(&self, program: &str) -> Option<PathBuf> {
        // With the cache on PATH, a launcher would otherwise be made to start itself.
        let cache = self.cache.canonicalize().ok()?;
        env::split_paths(&env::var_os("PATH")?)
            .filter_map(|folder| folder.canonicalize().ok())
            .map(|folder| folder.join(program))
            .find(|path| path.is_file() && !path.starts_with(&cache))
    }

    fn write_launcher(&self, name: &str, setup: &str, program: &Path) -> Result {
        if !program.is_file() {
            return Err(format!(
                "{} is missing; remove its tool's folder and run again",
                program.display()
            )
            .into());
        }
        let script = format!("#!/bin/sh\n{setup}exec {} \"$@\"\n", quote(program));
        if fs::read_to_string(self.path(name)).is_ok_and(|current| current == script) {
            return Ok(());
        }
        // Renamed into place, since tests in another checkout may be starting this program.
        let draft = self.cache.join("launcher.new");
        fs::write(&draft, script)?;
        fs::set_permissions(&draft, fs::Permissions::from_mode(0o755))?;
        Ok(fs::rename(draft, self.path(name))?)
    }
}

/// The tests look in the same place: see `tests/src/tool.rs`.
pub fn cache_folder() -> Result<PathBuf> {
    let variable = |name| {
        env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let folder = variable("HEADCOUNT_CACHE")
        .or_else(|| Some(variable("XDG_CACHE_HOME")?.join("headcount")))
        .or_else(|| Some(variable("HOME")?.join(".cache/headcount")))
        .ok_or("no home folder: set HEADCOUNT_CACHE to a folder for the tools")?;
    Ok(root().join(folder))
}

/// Runs `install` on an empty `prefix`, unless it already holds exactly these packages. The record
/// is written last, so an interrupted installation starts again.
fn fill(prefix: &Path, packages: &[impl Borrow<str>], install: impl FnOnce() -> Result) -> Result {
    let record = prefix.join("installed.txt");
    let wanted = packages.join("\n");
    if fs::read_to_string(&record).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    empty(prefix)?;
    install()?;
    Ok(fs::write(record, wanted)?)
}

/// Installs these packages and no others.
fn install_python(prefix: &Path, requirements: &[impl Borrow<str>]) -> Result {
    let created = command("python3").args(["-m", "venv"]).arg(prefix).run();
    created.map_err(|error| {
        format!("{error}; Python 3 with its venv module is needed (python3-venv on Debian)")
    })?;
    let list = prefix.join("requirements.txt");
    fs::write(&list, requirements.join("\n"))?;
    command(prefix.join("bin/python"))
        .args(["-m", "pip", "install", "--quiet", "--no-deps", "-r"])
        .arg(list)
        .run()
}

fn quote(path: &Path) -> String {
    format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"))
}
