//! A file of objects, which are held back until all of it has been read.

use headcount_core::resource::Resource;
use headcount_core::{Engine, Place, Staged, Str};
use headcount_wire::{FileError, FileReader, may_hold_objects};

use super::{located, redaction};
use crate::folder::{Leniency, Overlay};
use crate::left_out::Reason;
use crate::ops::Loaded;
use crate::{Error, ErrorCode, Session};

/// The largest broken file that is searched for our kinds. A larger one is taken to hold them.
const SEARCH_LIMIT: usize = 64 << 20;

pub(super) struct Objects {
    reader: FileReader,
    stage: Stage,
    leniency: Leniency,
    /// The bytes so far, while the file may yet be left out.
    text: Option<Vec<u8>>,
}

struct Stage {
    file: Str,
    overlay: Overlay,
    staged: Staged,
    has_objects: bool,
    is_redacted: bool,
    /// The objects that are reported while the rest goes on, each with its line.
    malformed: Vec<(u32, String)>,
}

impl Stage {
    fn add(
        &mut self,
        engine: &mut Engine,
        mut resource: Resource<'_>,
        line: u32,
    ) -> Result<(), String> {
        self.has_objects = true;
        self.is_redacted |= redaction::replace(&mut resource);
        self.overlay.label(&mut resource);
        let file = self.file.clone();
        let is_essential = resource.kind.has_body();
        match engine.stage_resource(&mut self.staged, resource, Some(Place { file, line })) {
            Err(error) if is_essential => return Err(error.to_string()),
            Err(error) => self.malformed.push((line, error.to_string())),
            Ok(()) => {}
        }
        Ok(())
    }
}

impl Objects {
    pub fn new(file: Str, namespaces: &[Str], leniency: Leniency, overlay: Overlay) -> Self {
        let mut reader = match namespaces {
            [only] => FileReader::in_namespace(only.clone()),
            _ => FileReader::new(),
        };
        reader.set_path(&file);
        if !overlay.namespace.is_empty() {
            reader.move_to(overlay.namespace.clone());
        }
        Objects {
            reader,
            stage: Stage {
                file,
                overlay,
                staged: Staged::default(),
                has_objects: false,
                is_redacted: false,
                malformed: Vec::new(),
            },
            leniency,
            text: (leniency != Leniency::Never).then(Vec::new),
        }
    }

    pub fn feed(&mut self, engine: &mut Engine, bytes: &[u8]) -> Result<(), FileError> {
        let outcome = self.reader.feed_resources(bytes, &mut |resource, line| {
            self.stage.add(engine, resource, line)
        });
        let is_ours = self.stage.has_objects && self.leniency == Leniency::IfForeign;
        self.text
            .take_if(|text| is_ours || text.len() + bytes.len() > SEARCH_LIMIT);
        match &mut self.text {
            // The reader repeats an error at the end, when all the text is there to judge it by.
            Some(text) => text.extend_from_slice(bytes),
            None => outcome.map_err(|error| with_way_out(error, self.leniency))?,
        }
        Ok(())
    }

    pub fn discard(self, engine: &mut Engine) {
        engine.discard(self.stage.staged);
    }

    pub fn finish(mut self, session: &mut Session) -> Result<Loaded, Error> {
        let engine = &mut session.engine;
        let outcome = self
            .reader
            .finish_resources(&mut |resource, line| self.stage.add(engine, resource, line));
        let Stage { file, staged, .. } = self.stage;
        let report = match outcome {
            Ok(report) => report,
            Err(error) => {
                engine.discard(staged);
                let why = self.text.and_then(|text| excuse(self.leniency, &text));
                let Some(why) = why else {
                    return Err(located(&file, &with_way_out(error, self.leniency)));
                };
                // The advice on how to mend it is beside the point.
                let cause = error.message.split(';').next().unwrap_or_default();
                session.leave_out(format!("{file}: {why} (line {}: {cause})", error.line));
                return Ok(Loaded::default());
            }
        };
        let summary = report.summary;
        let is_foreign =
            summary.objects == 0 && summary.providers.is_empty() && report.left_out.is_empty();
        engine
            .commit(engine.now(), staged)
            .map_err(|error| Error::new(ErrorCode::BadInput, format!("{file}: {error}")))?;
        engine.add_providers(summary.providers);
        engine.add_templates(&file, report.templates);
        for (line, why) in report.left_out.into_iter().chain(self.stage.malformed) {
            session.leave_out(format!("{file}:{line}: {why}"));
        }
        if self.stage.is_redacted {
            session.leave_out_of(&file, Reason::Redacted);
        }
        if is_foreign && self.leniency != Leniency::Never {
            session.leave_out_of(&file, Reason::Foreign);
        }
        Ok(Loaded {
            objects: summary.objects,
            skipped: summary.skipped,
        })
    }
}

/// Nobody chose a folder's file, so it may be one that is never applied.
fn with_way_out(mut error: FileError, leniency: Leniency) -> FileError {
    if leniency != Leniency::Never {
        error
            .message
            .push_str(". To read the rest of the folder, exclude this file");
    }
    error
}

/// Why a file that cannot be read is no error, if it is none.
fn excuse(leniency: Leniency, text: &[u8]) -> Option<&'static str> {
    let is_template = || text.windows(2).any(|pair| pair == b"{{");
    match leniency {
        Leniency::Always => Some("unreadable, and not named as JSON or YAML is"),
        Leniency::IfForeignOrTemplate if is_template() => Some("a template in a Helm chart"),
        _ if may_hold_objects(text) => None,
        _ => Some("unreadable, and names no kind that Headcount reads"),
    }
}
