//! Finds the programs that `cargo xtask tools` installed.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The workspace's root folder.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("the tests live in the workspace")
}

/// The path of a file in `tests/corpus`.
pub fn corpus(name: &str) -> String {
    workspace()
        .join("tests/corpus")
        .join(name)
        .to_str()
        .expect("a UTF-8 path")
        .to_owned()
}

/// The path of a file that `cargo xtask dist` builds. A missing one fails the test.
pub fn dist(name: &str) -> String {
    let path = target().join("dist").join(name);
    assert!(
        path.exists(),
        "{} is missing: run `cargo xtask dist`",
        path.display()
    );
    path.to_str().expect("a UTF-8 path").to_owned()
}

/// Where cargo puts what it has built. Test executables may lie in its build folder, so their own
/// path does not say.
pub fn target() -> PathBuf {
    path_variable("CARGO_TARGET_DIR").unwrap_or_else(|| workspace().join("target"))
}

/// The path of an installed program. A missing one fails the test.
pub fn tool_path(program: &str) -> PathBuf {
    let cache = path_variable("HEADCOUNT_CACHE")
        .or_else(|| Some(path_variable("XDG_CACHE_HOME")?.join("headcount")))
        .or_else(|| Some(path_variable("HOME")?.join(".cache/headcount")))
        .expect("no home folder: set HEADCOUNT_CACHE");
    let path = cache.join("bin").join(program);
    assert!(
        path.is_file(),
        "{} is missing: run `cargo xtask tools`",
        path.display()
    );
    path
}

/// An installed program, in a clean environment.
pub fn tool(program: &str) -> Command {
    isolated(&tool_path(program))
}

/// A command that sees none of the user's clusters, credentials or proxies, and looks for no
/// metadata server.
pub(crate) fn isolated(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear();
    if let Some(path) = env::var_os("PATH") {
        command.env("PATH", path);
    }
    command
        .env("HOME", home())
        .env("AWS_EC2_METADATA_DISABLED", "true");
    command
}

/// What such a command has in place of the user's home folder.
pub(crate) fn home() -> PathBuf {
    workspace().join("target/no-home")
}

/// A path from the environment. A relative one starts at the workspace's root.
pub(crate) fn path_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(|value| workspace().join(value))
}
