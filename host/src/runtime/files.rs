//! Feeds files, folders and stdin to the core, a chunk at a time.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use headcount_api::StreamId;
use headcount_api::ops::{Finish, Format, LeftOut, Loaded, NextFile, Open, OpenFolder, Status};
use headcount_core::{Kind, Time};

use crate::runtime::failure::Failure;
use crate::runtime::session::Core;
use crate::runtime::snapshot::Snapshot;

const CHUNK: usize = 256 * 1024;

/// What one `-f` names, and how the files that were read of it stood.
#[derive(Clone)]
pub struct Input {
    request: OpenFolder,
    /// The paths of the request's files.
    paths: Vec<PathBuf>,
    snapshots: Vec<Snapshot>,
}

impl Input {
    fn find(path: &Path, exclude: &[String]) -> Result<Self, Failure> {
        let mut request = OpenFolder::default();
        let mut paths = Vec::new();
        if !is_stdin(path) && path.is_dir() {
            request.name = Some(name_of(path));
            walk(path, "", &mut request.files, &mut paths)?;
        } else {
            request.strict = true;
            request.files.push(name_of(path));
            paths.push(path.to_owned());
        }
        if !is_stdin(path) {
            request.exclude = exclude.to_vec();
        }
        Ok(Input {
            request,
            paths,
            snapshots: Vec::new(),
        })
    }

    /// Feeds the files that the core asks for, and returns how many objects they held.
    fn load(&mut self, core: &mut Core) -> Result<u64, Failure> {
        core.call(self.request.clone())?;
        let mut objects = 0;
        while let Some(file) = core.call(NextFile {})? {
            let Some(path) = self.paths.get(file.index as usize) else {
                return Err(Failure::usage(
                    "the core asked for a file that is not there",
                ));
            };
            self.snapshots.push(Snapshot::of(path));
            objects += pour(core, path, file.stream)?.objects;
        }
        Ok(objects)
    }
}

/// Loads what `-f` names.
pub fn load(core: &mut Core, paths: &[PathBuf], exclude: &[String]) -> Result<(), Failure> {
    let mut objects = 0;
    for path in paths {
        let mut input = Input::find(path, exclude)?;
        objects += input.load(core)?;
        if let Some(loaded) = core.files() {
            loaded.push(input);
        }
    }
    if objects == 0 {
        tracing::warn!("{}", headcount_console::notes::NO_OBJECTS);
    }
    Ok(())
}

/// Logs what the input held that was not read.
pub fn warn_of_left_out(core: &mut Core) -> Result<(), Failure> {
    for line in core.call(LeftOut {})? {
        tracing::warn!("input left out: {line}");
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
    for mut input in core.files().cloned().unwrap_or_default() {
        let snapshots = std::mem::take(&mut input.snapshots);
        snapshots.iter().try_for_each(Snapshot::check_unchanged)?;
        input.load(core)?;
        // One may have been written to while it was read.
        snapshots.iter().try_for_each(Snapshot::check_unchanged)?;
    }
    Ok(())
}

/// Lists the files below a folder, by their names within it and by their paths. Links to folders
/// are passed over, and so are hidden folders, of which the core would want nothing.
fn walk(
    folder: &Path,
    within: &str,
    names: &mut Vec<String>,
    paths: &mut Vec<PathBuf>,
) -> Result<(), Failure> {
    let failed = |error| unreadable(folder, &error);
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let mut entries = entries.map_err(failed)?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let name = format!("{within}{}", entry.file_name().display());
        let path = entry.path();
        if !path.is_dir() {
            names.push(name);
            paths.push(path);
        } else if entry.file_type().map_err(failed)?.is_dir()
            && !name[within.len()..].starts_with('.')
        {
            walk(&path, &format!("{name}/"), names, paths)?;
        }
    }
    Ok(())
}

fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

fn name_of(path: &Path) -> String {
    if is_stdin(path) {
        "stdin".to_owned()
    } else {
        path.display().to_string()
    }
}

/// Feeds one file, or stdin for `-`.
pub fn feed(core: &mut Core, path: &Path, format: Format) -> Result<Loaded, Failure> {
    let name = Some(name_of(path));
    let stream = core.call(Open { name, format })?;
    pour(core, path, stream)
}

fn pour(core: &mut Core, path: &Path, stream: StreamId) -> Result<Loaded, Failure> {
    let mut reader: Box<dyn Read> = if is_stdin(path) {
        Box::new(io::stdin().lock())
    } else {
        Box::new(File::open(path).map_err(|error| unreadable(path, &error))?)
    };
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
