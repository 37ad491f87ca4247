//! Feeds files, folders and stdin to the core, a chunk at a time.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use headcount_api::ops::{Finish, Format, Loaded, Open, Status};
use headcount_core::{Kind, Time};

use crate::runtime::failure::Failure;
use crate::runtime::session::Core;
use crate::runtime::snapshot::Snapshot;

const CHUNK: usize = 256 * 1024;
const EXTENSIONS: [&str; 5] = ["json", "jsonl", "ndjson", "yaml", "yml"];

/// Loads what `-f` names.
pub fn load(core: &mut Core, paths: &[PathBuf]) -> Result<(), Failure> {
    let mut files = Vec::new();
    for path in paths {
        let before = files.len();
        collect(path, &mut files).map_err(|error| unreadable(path, &error))?;
        if files.len() == before {
            return Err(Failure::usage(format!(
                "{} holds no file that ends in .{}",
                path.display(),
                EXTENSIONS.join(", .")
            )));
        }
    }
    let mut objects = 0;
    for file in &files {
        if let Some(loaded) = core.files() {
            loaded.push(Snapshot::of(file));
        }
        objects += feed(core, file, Format::Objects)?.objects;
    }
    if objects == 0 {
        tracing::warn!("the input holds no Service, pod, EndpointSlice or workload");
    }
    Ok(())
}

/// How many objects of a kind the input held.
pub fn count(core: &mut Core, kind: Kind) -> Result<u64, Failure> {
    Ok(core
        .call(Status {})?
        .objects
        .get(&kind)
        .copied()
        .unwrap_or_default())
}

/// Loads files into a fresh core. One that has changed is refused: it may be half written, and
/// would be published.
pub fn load_again(core: &mut Core) -> Result<(), Failure> {
    let snapshots = core.files().cloned().unwrap_or_default();
    for snapshot in &snapshots {
        snapshot.check_unchanged()?;
        feed(core, &snapshot.path, Format::Objects)?;
        // It may have been written to while it was read.
        snapshot.check_unchanged()?;
    }
    Ok(())
}

/// A folder stands for the manifests below it, in name order. Hidden entries and links to folders
/// are passed over.
fn collect(path: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    if path == Path::new("-") || !path.is_dir() {
        files.push(path.to_owned());
        return Ok(());
    }
    let mut entries = fs::read_dir(path)?.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        }
        let path = entry.path();
        let is_manifest = path.extension().is_some_and(|extension| {
            EXTENSIONS
                .iter()
                .any(|known| extension.eq_ignore_ascii_case(known))
        });
        if entry.file_type()?.is_dir() || (is_manifest && !path.is_dir()) {
            collect(&path, files)?;
        }
    }
    Ok(())
}

/// Feeds one file, or stdin for `-`.
pub fn feed(core: &mut Core, path: &Path, format: Format) -> Result<Loaded, Failure> {
    let name;
    let mut reader: Box<dyn Read>;
    if path == Path::new("-") {
        name = "stdin".to_owned();
        reader = Box::new(io::stdin().lock());
    } else {
        name = path.display().to_string();
        reader = Box::new(File::open(path).map_err(|error| unreadable(path, &error))?);
    }
    let stream = core.call(Open {
        name: Some(name),
        format,
    })?;
    let mut chunk = vec![0; CHUNK];
    loop {
        match reader.read(&mut chunk) {
            Ok(0) => return Ok(core.call(Finish { stream })?),
            Ok(length) => core.feed(Time(0), stream, &chunk[..length])?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(unreadable(path, &error)),
        }
    }
}

fn unreadable(path: &Path, error: &io::Error) -> Failure {
    Failure::usage(format!("cannot read {}: {error}", path.display()))
}
