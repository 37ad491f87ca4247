//! The static site: the page, its offline back end and the npm module, laid out as in `web/` so
//! that imports hold.

use std::fs;
use std::path::Path;

use crate::shell::empty;
use crate::{Result, web};

/// Writes the site into `folder`, in place of what was there.
pub fn build(folder: &Path) -> Result {
    empty(folder)?;
    for part in ["page", "offline", "src", "generated"] {
        fs::create_dir_all(folder.join(part))?;
        for entry in fs::read_dir(web::folder().join(part))? {
            let entry = entry?;
            let name = entry.file_name();
            if [".js", ".css", ".svg", ".wasm"]
                .iter()
                .any(|end| name.to_string_lossy().ends_with(end))
            {
                fs::copy(entry.path(), folder.join(part).join(name))?;
            }
        }
    }
    fs::copy(
        web::folder().join("offline/index.html"),
        folder.join("index.html"),
    )?;
    Ok(())
}
