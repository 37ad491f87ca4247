//! The file of `run --record`. One that cannot be written is given up, since publishing matters
//! more.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use crate::runtime::failure::Failure;
use crate::runtime::spool::Spool;

/// Room for the first lists of a large cluster to run ahead of the disk.
const MOST_WAITING: usize = 32 << 20;

/// A recording under way.
pub struct Recording(Spool);

impl Recording {
    /// Keeps the last recording as `FILE.old`, since a restart often follows the very outage that
    /// it holds.
    pub fn start(path: &Path) -> Result<Self, Failure> {
        let refused =
            |error| Failure::usage(format!("cannot record to {}: {error}", path.display()));
        if path
            .symlink_metadata()
            .is_ok_and(|file| file.is_file() && file.len() > 0)
        {
            std::fs::rename(path, path.with_added_extension("old")).map_err(refused)?;
        }
        // Opening a named pipe waits for its reader.
        let may_block = path
            .metadata()
            .is_ok_and(|file| !file.is_file() && !file.is_dir());
        let mut file = if may_block {
            None
        } else {
            Some(File::create(path).map_err(refused)?)
        };
        let path = path.to_owned();
        let mut has_failed = false;
        Ok(Recording(Spool::start(MOST_WAITING, move |lines| {
            if has_failed {
                return;
            }
            if let Err(error) = write(&mut file, &path, lines) {
                tracing::warn!("the recording stops here, since it cannot be written: {error}");
                has_failed = true;
            }
        })))
    }

    /// Returns false once the recording must end: with a gap, it would replay wrongly.
    pub fn append(&self, lines: &[String]) -> bool {
        if lines.is_empty() {
            return true;
        }
        let is_queued = self.0.push((lines.join("\n") + "\n").into_bytes());
        if !is_queued {
            tracing::warn!(
                "the recording stops here, since its file or pipe takes the lines too slowly"
            );
        }
        is_queued
    }
}

/// Opens the file first, if that was left to the spool's thread.
fn write(file: &mut Option<File>, path: &Path, lines: &[u8]) -> io::Result<()> {
    let file = match file {
        Some(file) => file,
        None => file.insert(File::create(path)?),
    };
    file.write_all(lines)
}
