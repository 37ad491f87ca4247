//! How a file stood when it was loaded, so that a fresh sandbox is given the same input or none.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::runtime::failure::Failure;

#[derive(Clone)]
pub struct Snapshot {
    path: PathBuf,
    stamp: Option<(u64, SystemTime)>,
}

impl Snapshot {
    pub fn of(path: &Path) -> Self {
        Snapshot {
            path: path.to_owned(),
            stamp: stamp(path),
        }
    }

    pub fn check_unchanged(&self) -> Result<(), Failure> {
        if self.stamp.is_some() && stamp(&self.path) == self.stamp {
            return Ok(());
        }
        Err(Failure::usage(format!(
            "{} cannot be read again as it was; start headcount again",
            self.path.display()
        )))
    }
}

/// A file's length and time. Stdin and pipes have none, since they cannot be read twice.
fn stamp(path: &Path) -> Option<(u64, SystemTime)> {
    let file = fs::metadata(path).ok()?;
    if path == Path::new("-") || !file.is_file() {
        return None;
    }
    Some((file.len(), file.modified().ok()?))
}
