//! Our own rules for Rust files: their length and their layers.

use std::fs;
use std::path::{Path, PathBuf};

use super::layers;
use crate::Result;
use crate::shell::root;

const MAX_LINES: usize = 500;

/// Prints each fault in the tree, and fails if there is one.
pub fn check() -> Result {
    let mut files = Vec::new();
    find_rust_files(root(), &mut files)?;
    files.sort();
    let mut count = 0;
    for file in files {
        let path = file.strip_prefix(root())?.to_string_lossy();
        for fault in faults(&path, &fs::read_to_string(&file)?) {
            eprintln!("{fault}");
            count += 1;
        }
    }
    if count > 0 {
        return Err(format!("faults of layering or length: {count}; see docs/testing.md").into());
    }
    Ok(())
}

fn faults(path: &str, source: &str) -> Vec<String> {
    let mut faults = layers::check(path, source);
    let lines = source.lines().count();
    if lines > MAX_LINES {
        faults.push(format!(
            "{path}: {lines} lines are more than {MAX_LINES}; move a concept into its own file"
        ));
    }
    faults
}

fn find_rust_files(folder: &Path, files: &mut Vec<PathBuf>) -> Result {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with('.') || name == "target" || name == "node_modules" {
            continue;
        }
        let path = entry.path();
        // Cargo tags its folders, whatever they are called.
        if entry.file_type()?.is_dir() && !path.join("CACHEDIR.TAG").exists() {
            find_rust_files(&path, files)?;
        } else if name.ends_with(".rs") {
            files.push(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::faults;

    #[test]
    fn a_file_may_have_500_lines_and_no_more() {
        assert_eq!(faults("a.rs", &"\n".repeat(500)), [""; 0]);
        assert!(faults("a.rs", &"\n".repeat(501))[0].starts_with("a.rs: 501 lines"));
    }
}
