//! wasmtime's cache of compiled code, with the checksums that it lacks.
//!
//! wasmtime runs any entry that it can decompress, even one with a flipped bit. So each entry gets
//! a seal, an empty file named after its checksum, and one without is removed before wasmtime looks.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder};
use std::io;
use std::path::{self, Path, PathBuf};

use wasmtime::CacheConfig;

/// Every start reads all of them.
const MOST_ENTRIES: u64 = 8;

pub(crate) struct Cache {
    pub(crate) wasmtime: wasmtime::Cache,
    seals: PathBuf,
}

impl Cache {
    /// Fails unless only sealed entries are left.
    pub(crate) fn open(folder: &Path) -> io::Result<Self> {
        let folder = path::absolute(folder)?.join("compiled");
        create_private(&folder)?;
        let mut config = CacheConfig::new();
        config
            // It deletes whatever it does not know in its folder.
            .with_directory(folder.join("wasmtime"))
            .with_file_count_soft_limit(MOST_ENTRIES)
            // Compressing an entry again would break its seal.
            .with_optimized_compression_usage_counter_threshold(u64::MAX);
        let cache = Cache {
            wasmtime: wasmtime::Cache::new(config).map_err(io::Error::other)?,
            seals: folder.join("seals"),
        };
        for file in cache.files() {
            match file.extension() {
                None if cache.seal_of(&file).is_ok_and(|seal| seal.exists()) => {}
                None => remove(&file)?,
                Some(extension) if extension == "stats" => {}
                // A write that was cut short would block every later one.
                Some(_) => drop(remove(&file)),
            }
        }
        Ok(cache)
    }

    /// Seals what wasmtime has written since it was opened, and drops the seals of entries that
    /// are gone.
    pub(crate) fn seal(&self) -> io::Result<()> {
        if self.wasmtime.cache_misses() == 0 {
            return Ok(());
        }
        if !self.seals.is_dir() {
            remove(&self.seals)?;
            fs::create_dir_all(&self.seals)?;
        }
        let mut stale = BTreeSet::from_iter(children(&self.seals));
        for entry in self.files().filter(|file| file.extension().is_none()) {
            if let Ok(seal) = self.seal_of(&entry)
                && !stale.remove(&seal)
            {
                fs::write(seal, "")?;
            }
        }
        stale.iter().try_for_each(|seal| remove(seal))
    }

    /// wasmtime has a folder for each of its versions, where an entry is a file with no extension.
    fn files(&self) -> impl Iterator<Item = PathBuf> {
        children(&self.wasmtime.directory().join("modules"))
            .into_iter()
            .flat_map(|version| children(&version))
    }

    fn seal_of(&self, entry: &Path) -> io::Result<PathBuf> {
        let mut name = entry.file_name().unwrap_or_default().to_owned();
        name.push(format!(".{:08x}", crc32fast::hash(&fs::read(entry)?)));
        Ok(self.seals.join(name))
    }
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let found = fs::read_dir(folder).into_iter().flatten().flatten();
    found.map(|child| child.path()).collect()
}

/// Another process may have been first.
fn remove(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

/// The entries are machine code, so whoever can write them can leave the sandbox.
#[cfg(unix)]
fn create_private(folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};

    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)?;
    let found = fs::metadata(folder)?;
    let trusted = [0, rustix::process::geteuid().as_raw()];
    if trusted.contains(&found.uid()) && found.mode() & 0o022 == 0 {
        Ok(())
    } else {
        Err(io::ErrorKind::PermissionDenied.into())
    }
}

#[cfg(not(unix))]
fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).create(folder)
}
