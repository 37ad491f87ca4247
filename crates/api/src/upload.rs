//! A file or a recording whose bytes are arriving.

use headcount_core::resource::Resource;
use headcount_core::{Engine, Level, Place, Staged, Str, Time};
use headcount_wire::{FileError, FileReader, Utf8Stream, read_record};
use serde::de::IgnoredAny;

use crate::ops::{Format, Loaded};
use crate::recording::{apply_change, run_until};
use crate::{Error, ErrorCode, Session};

/// The longest line of a recording, in bytes.
const LONGEST_LINE: usize = 64 << 20;

pub(crate) struct Upload {
    name: Str,
    reader: Reader,
}

enum Reader {
    Objects(Box<FileReader>, Staged),
    Recording(Utf8Stream, Lines),
}

#[derive(Default)]
struct Lines {
    partial: Vec<u8>,
    read: Loaded,
    ran_backwards: bool,
}

impl Upload {
    pub fn new(name: Option<String>, format: Format, namespaces: &[Str]) -> Self {
        let home = if let [only] = namespaces {
            only.clone()
        } else {
            Str::default()
        };
        let reader = match format {
            Format::Objects => {
                Reader::Objects(FileReader::in_namespace(home).into(), Staged::default())
            }
            Format::Recording => Reader::Recording(Utf8Stream::new(), Lines::default()),
        };
        Upload {
            name: name.as_deref().unwrap_or("input").into(),
            reader,
        }
    }

    pub fn feed(&mut self, session: &mut Session, bytes: &[u8]) -> Result<(), FileError> {
        match &mut self.reader {
            Reader::Objects(reader, staged) => {
                reader.feed_resources(bytes, &mut stager(&mut session.engine, staged, &self.name))
            }
            Reader::Recording(utf8, lines) => {
                let text = utf8.feed(bytes).map_err(|message| lines.error(message))?;
                lines.feed(session, &text)
            }
        }
    }

    /// Drops what was read.
    pub fn discard(self, session: &mut Session) {
        if let Reader::Objects(_, staged) = self.reader {
            session.engine.discard(staged);
        }
    }

    /// Drops what was read, and says where the fault is.
    pub fn abandon(self, session: &mut Session, error: FileError) -> Error {
        let error = located(&self.name, &error);
        self.discard(session);
        error
    }

    pub fn finish(self, session: &mut Session) -> Result<Loaded, Error> {
        let name = &self.name;
        match self.reader {
            Reader::Objects(reader, mut staged) => {
                let engine = &mut session.engine;
                let finished = reader.finish_resources(&mut stager(engine, &mut staged, name));
                let summary = match finished {
                    Ok(summary) => summary,
                    Err(error) => {
                        engine.discard(staged);
                        return Err(located(name, &error));
                    }
                };
                engine
                    .commit(engine.now(), staged)
                    .map_err(|error| Error::new(ErrorCode::BadInput, format!("{name}: {error}")))?;
                engine.add_providers(summary.providers);
                Ok(Loaded {
                    objects: summary.objects,
                    skipped: summary.skipped,
                })
            }
            Reader::Recording(utf8, mut lines) => {
                let in_file = |error| located(name, &error);
                let rest = utf8
                    .finish()
                    .map_err(|message| in_file(lines.error(message)))?;
                lines.feed(session, &rest).map_err(in_file)?;
                lines.finish(session).map_err(in_file)?;
                run_until(session, Time(u64::MAX));
                Ok(lines.read)
            }
        }
    }
}

/// A sink that holds a file's objects back until all of it has been read.
fn stager<'a>(
    engine: &'a mut Engine,
    staged: &'a mut Staged,
    file: &'a Str,
) -> impl FnMut(Resource<'_>, u32) -> Result<(), String> + 'a {
    |resource, line| {
        let place = Place {
            file: file.clone(),
            line,
        };
        engine
            .stage_resource(staged, resource, Some(place))
            .map_err(|error| error.to_string())
    }
}

fn located(file: &str, error: &FileError) -> Error {
    let FileError {
        line,
        column,
        message,
    } = error;
    let column = column
        .map(|column| format!(":{column}"))
        .unwrap_or_default();
    Error::new(
        ErrorCode::BadInput,
        format!("{file}:{line}{column}: {message}"),
    )
}

impl Lines {
    /// The number of the line that is being read.
    fn line(&self) -> u32 {
        u32::try_from(self.read.objects + self.read.skipped + 1).unwrap_or(u32::MAX)
    }

    fn error(&self, message: String) -> FileError {
        FileError {
            line: self.line(),
            column: None,
            message,
        }
    }

    fn feed(&mut self, session: &mut Session, text: &[u8]) -> Result<(), FileError> {
        for part in text.split_inclusive(|byte| *byte == b'\n') {
            if self.partial.len() + part.len() > LONGEST_LINE {
                return Err(self.error(format!(
                    "a line may be {} MiB long at most; is this a recording?",
                    LONGEST_LINE >> 20
                )));
            }
            self.partial.extend_from_slice(part);
            if part.ends_with(b"\n") {
                self.end_line(session)?;
            }
        }
        Ok(())
    }

    /// A full disk or a crash leaves the last line without its end. With no line before it, this is
    /// no recording.
    fn finish(&mut self, session: &mut Session) -> Result<(), FileError> {
        let is_cut = !self.partial.trim_ascii().is_empty()
            && serde_json::from_slice::<IgnoredAny>(&self.partial).is_err();
        if !is_cut || self.read.objects == 0 {
            return self.end_line(session);
        }
        let message = format!(
            "the recording is cut short in line {}; only the lines before it are played",
            self.line()
        );
        session.engine.notice(Level::Warning, message);
        self.read.skipped += 1;
        Ok(())
    }

    fn end_line(&mut self, session: &mut Session) -> Result<(), FileError> {
        match read_record(&self.partial).map_err(|message| self.error(message))? {
            Some(record) => {
                if record.at < session.engine.now() && !self.ran_backwards {
                    self.ran_backwards = true;
                    let line = self.line();
                    let message = format!(
                        "time runs backwards at line {line}; such lines count at the latest time before them"
                    );
                    session.engine.notice(Level::Warning, message);
                }
                run_until(session, record.at);
                apply_change(&mut session.engine, record.at, record.change)
                    .map_err(|error| self.error(error.to_string()))?;
                self.read.objects += 1;
            }
            None => self.read.skipped += 1,
        }
        self.partial.clear();
        Ok(())
    }
}
