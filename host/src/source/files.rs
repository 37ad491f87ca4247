//! Feeds files, folders and stdin to the core, a chunk at a time.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use headcount_api::ops::{Finish, Format, Loaded, Open, Status};
use headcount_core::{Kind, Time};

use crate::cli::Global;
use crate::failure::Failure;
use crate::sandbox::Core;

const CHUNK: usize = 256 * 1024;
const EXTENSIONS: [&str; 5] = ["json", "jsonl", "ndjson", "yaml", "yml"];

/// Loads what `-f` names.
pub fn load(core: &mut Core, global: &Global) -> Result<(), Failure> {
    let mut files = Vec::new();
    for path in &global.files {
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
    check_namespaces(core, global)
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

/// Without Namespace objects, a selector of them would hide everything.
pub fn check_namespaces(core: &mut Core, global: &Global) -> Result<(), Failure> {
    if global.namespace_selector.is_some() && count(core, Kind::Namespace)? == 0 {
        return Err(Failure::usage(
            "--namespace-selector needs the Namespaces' labels, and the input has no Namespace; add them, or use -n",
        ));
    }
    Ok(())
}

/// How a file stood when it was loaded.
#[derive(Clone, PartialEq)]
pub struct Snapshot {
    path: PathBuf,
    /// Its length and time. Stdin and pipes have none, since they cannot be read twice.
    stamp: Option<(u64, SystemTime)>,
}

impl Snapshot {
    pub fn of(path: &Path) -> Self {
        let file = fs::metadata(path)
            .ok()
            .filter(|file| file.is_file() && path != Path::new("-"));
        Snapshot {
            path: path.to_owned(),
            stamp: file.and_then(|file| Some((file.len(), file.modified().ok()?))),
        }
    }
}

/// Loads files into a fresh core. One that has changed is refused: it may be half written, and would be published.
pub fn load_again(core: &mut Core) -> Result<(), Failure> {
    let snapshots = core.files().cloned().unwrap_or_default();
    for snapshot @ Snapshot { path, stamp } in &snapshots {
        let check = || {
            let message = format!(
                "{} cannot be read again as it was; start headcount again",
                path.display()
            );
            if stamp.is_some() && Snapshot::of(path) == *snapshot {
                Ok(())
            } else {
                Err(Failure::usage(message))
            }
        };
        check()?;
        feed(core, path, Format::Objects)?;
        check()?;
    }
    Ok(())
}

/// A folder stands for the manifests below it, in name order. Hidden entries and links to folders are passed over.
fn collect(path: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    if path == Path::new("-") || !path.is_dir() {
        files.push(path.to_owned());
        return Ok(());
    }
    let mut entries = fs::read_dir(path)?.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries
        .iter()
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
    {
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
    let (name, mut reader): (_, Box<dyn Read>) = if path == Path::new("-") {
        ("stdin".to_owned(), Box::new(io::stdin().lock()))
    } else {
        (
            path.display().to_string(),
            Box::new(File::open(path).map_err(|error| unreadable(path, &error))?),
        )
    };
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
