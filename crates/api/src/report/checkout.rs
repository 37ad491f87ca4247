//! From a file as the user named it to the path by which a code host knows it.

use std::path::{Component, Path, PathBuf};

/// The name that findings give to the standard input.
pub(super) const STDIN: &str = "stdin";

/// Where a check ran. By default, paths stay as they were typed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Checkout {
    root: PathBuf,
    folder: PathBuf,
}

impl Checkout {
    /// Files were named from `folder`, and are reported from the repository's `root`. Both are
    /// absolute.
    pub fn new(root: impl AsRef<Path>, folder: impl AsRef<Path>) -> Self {
        Checkout {
            root: plain(root.as_ref()),
            folder: plain(folder.as_ref()),
        }
    }

    /// The path from the root, with `/` between its parts. One that is outside stays as typed.
    pub(super) fn path(&self, file: &str) -> String {
        let whole = plain(&self.folder.join(file));
        let path = match whole.strip_prefix(&self.root) {
            Ok(inside) if file != STDIN => inside.to_owned(),
            _ => plain(Path::new(file)),
        };
        path.to_string_lossy()
            .replace(std::path::MAIN_SEPARATOR, "/")
    }
}

/// Resolves `.` and `..` by the text alone.
fn plain(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => {
                plain.pop();
            }
            _ => plain.push(part),
        }
    }
    plain
}
