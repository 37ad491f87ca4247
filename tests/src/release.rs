//! What the last release offered and stored, as `tests/compat` keeps it.

use std::collections::BTreeSet;
use std::{env, fs};

use crate::workspace;

/// The path of a file in `tests/compat`.
pub fn path(name: &str) -> String {
    workspace()
        .join("tests/compat")
        .join(name)
        .to_str()
        .expect("a UTF-8 path")
        .to_owned()
}

/// The text of a baseline. Under `cargo xtask compat --record` this tree is the release, and `make`
/// writes it anew.
pub fn baseline(name: &str, make: impl FnOnce() -> String) -> String {
    let path = path(&format!("released/{name}"));
    if env::var_os("COMPAT_RECORD").is_some() {
        fs::write(&path, make()).expect("a writable baseline");
    }
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("cannot read {path}: {error}"))
}

/// The lines of a baseline, whose order means nothing.
pub fn baseline_lines(name: &str, make: impl FnOnce() -> BTreeSet<String>) -> BTreeSet<String> {
    let text = baseline(name, || {
        make().into_iter().map(|line| line + "\n").collect()
    });
    text.lines().map(str::to_owned).collect()
}
