//! Reads the files that people save: dumps and manifests, in JSON or YAML.

mod events;
mod json;
mod kinds;
mod kustomization;
mod output;
mod sniff;
mod spacing;
mod template;
mod tree;
mod yaml;

use std::borrow::Cow;
use std::fmt;

use headcount_core::object::Object;
use headcount_core::resource::{ForeignTemplate, Resource};
use headcount_core::{Provider, Str};

use self::json::JsonFile;
pub use self::kustomization::Kustomization;
use self::output::{Context, Output, Receiver};
pub use self::sniff::may_hold_objects;
use crate::Utf8Stream;
use crate::carry::Carry;

/// Takes an object and the line where it starts.
type Sink<'s> = &'s mut dyn FnMut(Object<'_>, u32) -> Result<(), String>;
/// The same, with all that was read of it.
type ResourceSink<'s> = &'s mut dyn FnMut(Resource<'_>, u32) -> Result<(), String>;

/// Why a file cannot be read. The caller adds the file's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct FileError {
    /// The line, counted from 1.
    pub line: u32,
    /// The column, counted from 1, where it is known.
    pub column: Option<u32>,
    /// The cause and the next step.
    pub message: String,
}

impl FileError {
    fn at(line: u32, message: impl Into<String>) -> Self {
        FileError {
            line,
            column: None,
            message: message.into(),
        }
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.column {
            Some(column) => write!(f, "line {}, column {column}: {}", self.line, self.message),
            None => write!(f, "line {}: {}", self.line, self.message),
        }
    }
}

/// What a file held.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileSummary {
    /// Objects that went to the sink.
    pub objects: u64,
    /// Objects of other kinds, and documents that are not Kubernetes objects.
    pub skipped: u64,
    /// Those of the skipped that may give a Service backends.
    pub providers: Vec<Provider>,
}

/// What a file held, and what of it a person should hear about.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileReport {
    /// The counts.
    pub summary: FileSummary,
    /// What may have been meant for Headcount and was not read: its line, and why.
    pub left_out: Vec<(u32, String)>,
    /// The pod templates of the kinds that Headcount does not read.
    pub templates: Vec<ForeignTemplate>,
}

/// Reads one file, in chunks of any size.
///
/// JSON is decoded as it arrives. YAML is decoded a document at a time, so objects may come as late
/// as [`FileReader::finish`]. After an error, every call returns that error.
#[derive(Default)]
pub struct FileReader {
    encoding: Utf8Stream,
    /// Whether the last chunk ended in a carriage return.
    after_return: bool,
    carry: Carry,
    json: JsonFile,
    report: FileReport,
    context: Context,
    failure: Option<FileError>,
}

impl FileReader {
    /// A reader at the start of a file.
    pub fn new() -> Self {
        Self::default()
    }

    /// A reader that puts an object without a namespace in this one, as `kubectl -n` does, and not
    /// in `default`.
    pub fn in_namespace(namespace: Str) -> Self {
        let mut reader = Self::default();
        reader.context.namespace = namespace;
        reader
    }

    /// Puts every object in this namespace, whichever it names, as a kustomization does.
    pub fn move_to(&mut self, namespace: Str) {
        self.context.namespace = namespace;
        self.context.overrides_namespace = true;
    }

    /// Gives the file's path. Where a list names no kind, one such as `pods/shop.json` may.
    pub fn set_path(&mut self, path: &str) {
        self.context.kind_by_path = kinds::by_path(path);
    }

    /// Reads the next chunk, and gives `sink` each finished object with the line where it starts.
    ///
    /// # Errors
    /// When the input is malformed or past a limit, or `sink` refuses an object.
    pub fn feed(&mut self, bytes: &[u8], sink: Sink<'_>) -> Result<(), FileError> {
        self.feed_to(bytes, Receiver::Objects(sink))
    }

    /// The same, and gives all that is read of each object.
    ///
    /// # Errors
    /// As for [`FileReader::feed`].
    pub fn feed_resources(
        &mut self,
        bytes: &[u8],
        sink: ResourceSink<'_>,
    ) -> Result<(), FileError> {
        self.feed_to(bytes, Receiver::Resources(sink))
    }

    fn feed_to(&mut self, bytes: &[u8], mut sink: Receiver<'_>) -> Result<(), FileError> {
        if self.failure.is_none() {
            self.failure = match self.encoding.feed(bytes) {
                Ok(text) => self.parse(&text, false, &mut sink).err(),
                Err(message) => Some(FileError::at(self.json.line(), message)),
            };
        }
        match &self.failure {
            Some(failure) => Err(failure.clone()),
            None => Ok(()),
        }
    }

    /// Ends the file.
    ///
    /// # Errors
    /// As for [`FileReader::feed`], and when the file is cut short.
    pub fn finish(self, sink: Sink<'_>) -> Result<FileSummary, FileError> {
        Ok(self.finish_to(Receiver::Objects(sink))?.summary)
    }

    /// The same, and gives all that is read of each object.
    ///
    /// # Errors
    /// As for [`FileReader::finish`].
    pub fn finish_resources(self, sink: ResourceSink<'_>) -> Result<FileReport, FileError> {
        self.finish_to(Receiver::Resources(sink))
    }

    fn finish_to(mut self, mut sink: Receiver<'_>) -> Result<FileReport, FileError> {
        if let Some(failure) = self.failure {
            return Err(failure);
        }
        let rest = std::mem::take(&mut self.encoding).finish();
        let rest = rest.map_err(|message| FileError::at(self.json.line(), message))?;
        self.parse(&rest, true, &mut sink)?;
        self.json.finish(
            self.carry.held(),
            &mut Output {
                sink: sink.reborrow(),
                report: &mut self.report,
                context: &self.context,
            },
        )?;
        Ok(self.report)
    }

    fn parse(
        &mut self,
        text: &[u8],
        is_last: bool,
        sink: &mut Receiver<'_>,
    ) -> Result<(), FileError> {
        let text = &*with_line_feeds(text, &mut self.after_return);
        let mut output = Output {
            sink: sink.reborrow(),
            report: &mut self.report,
            context: &self.context,
        };
        let flush = is_last || crate::json::may_end_document(text);
        self.carry
            .feed(text, flush, &mut |bytes| self.json.step(bytes, &mut output))
    }
}

/// Turns CRLF and a lone CR into LF, so that lines are counted in one way.
fn with_line_feeds<'t>(text: &'t [u8], after_return: &mut bool) -> Cow<'t, [u8]> {
    if !*after_return && memchr::memchr(b'\r', text).is_none() {
        return text.into();
    }
    let mut converted = Vec::with_capacity(text.len());
    for &byte in text {
        match byte {
            b'\n' if *after_return => {}
            b'\r' => converted.push(b'\n'),
            _ => converted.push(byte),
        }
        *after_return = byte == b'\r';
    }
    converted.into()
}
