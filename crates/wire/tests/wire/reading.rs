//! Reads a file in chunks of several sizes, for the tests of the file formats.

use headcount_core::object::Object;
use headcount_wire::{FileError, FileReader, FileSummary, to_json};

/// Every field of the model, in manifests that a real API server accepts.
pub const EVERYTHING: &str = include_str!("../data/everything.yaml");

pub struct Read {
    /// Each object as JSON, and its line.
    pub objects: Vec<(String, u32)>,
    pub outcome: Result<FileSummary, FileError>,
}

pub fn read_in_chunks(bytes: &[u8], size: usize) -> Read {
    let mut reader = FileReader::new();
    let mut objects = Vec::new();
    let mut sink = |object: Object<'_>, line| {
        objects.push((to_json(&object), line));
        Ok(())
    };
    let outcome = bytes
        .chunks(size)
        .try_for_each(|chunk| reader.feed(chunk, &mut sink));
    let outcome = outcome.and_then(|()| reader.finish(&mut sink));
    Read { objects, outcome }
}

/// Reads a file, and checks that the size of its chunks makes no difference.
pub fn read(bytes: impl AsRef<[u8]>) -> Read {
    let whole = read_in_chunks(bytes.as_ref(), usize::MAX);
    for size in [1, 2, 3, 7, 64, 1000] {
        let chunked = read_in_chunks(bytes.as_ref(), size);
        assert_eq!(chunked.outcome, whole.outcome, "in chunks of {size}");
        assert_eq!(chunked.objects, whole.objects, "in chunks of {size}");
    }
    whole
}

/// The objects of a good file, as JSON.
pub fn objects(bytes: impl AsRef<[u8]>) -> Vec<String> {
    let read = read(bytes);
    read.outcome.unwrap();
    read.objects.into_iter().map(|(json, _)| json).collect()
}

/// The only object of a good file.
pub fn object(text: &str) -> serde_json::Value {
    let objects = objects(text);
    assert_eq!(objects.len(), 1);
    serde_json::from_str(&objects[0]).unwrap()
}

/// The error of a bad file.
pub fn error(bytes: impl AsRef<[u8]>) -> String {
    read(bytes).outcome.unwrap_err().to_string()
}
