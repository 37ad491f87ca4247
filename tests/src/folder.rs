//! Temporary folders. Paths are strings, because they mostly become arguments.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::last_will::LastWill;

/// A temporary folder that is removed when it is dropped or the test binary exits.
pub struct Folder {
    folder: TempDir,
    _will: LastWill,
}

impl Default for Folder {
    fn default() -> Self {
        let folder = TempDir::with_prefix("headcount-test-").expect("a temporary folder");
        // The pause lets the servers that write here be killed first.
        Self {
            _will: LastWill::new(r#"sleep 1; rm -rf "$1""#, folder.path()),
            folder,
        }
    }
}

impl Folder {
    /// The path of `name` in the folder.
    pub fn path(&self, name: &str) -> String {
        self.folder
            .path()
            .join(name)
            .to_str()
            .expect("a UTF-8 path")
            .to_owned()
    }

    /// Writes a file, with any folders above it, and returns its path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        fs::create_dir_all(Path::new(&path).parent().expect("a parent"))
            .expect("a writable folder");
        fs::write(&path, content).expect("a writable file");
        path
    }

    /// The text of a file.
    pub fn read(&self, name: &str) -> String {
        let bytes =
            fs::read(self.path(name)).unwrap_or_else(|error| panic!("cannot read {name}: {error}"));
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
