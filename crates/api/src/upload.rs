//! A file or a recording whose bytes are arriving.

mod objects;
mod redaction;

use headcount_core::{Level, Str, Time};
use headcount_wire::{FileError, Kustomization, Utf8Stream, read_record};
use serde::de::IgnoredAny;

use self::objects::Objects;
use crate::folder::{Leniency, Member, Overlay, Role};
use crate::ops::{Format, Loaded};
use crate::recording::{apply_change, run_until};
use crate::{Error, ErrorCode, Session};

/// The longest line of a recording, in bytes.
const LONGEST_LINE: usize = 64 << 20;
/// The largest kustomization, in bytes.
const LARGEST_KUSTOMIZATION: usize = 16 << 20;

pub(crate) struct Upload {
    name: Str,
    reader: Reader,
}

enum Reader {
    Objects(Box<Objects>),
    /// Its path in the folder, and its bytes so far.
    Kustomization(String, Vec<u8>),
    /// Its first bytes.
    Patch(Vec<u8>),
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
        let name = Str::from(name.as_deref().unwrap_or("input"));
        let reader = match format {
            Format::Objects => {
                let objects = Objects::new(
                    name.clone(),
                    namespaces,
                    Leniency::Never,
                    Overlay::default(),
                );
                Reader::Objects(objects.into())
            }
            Format::Recording => Reader::Recording(Utf8Stream::new(), Lines::default()),
        };
        Upload { name, reader }
    }

    pub fn in_folder(member: Member, namespaces: &[Str]) -> Self {
        let name = Str::from(member.name);
        let reader = match member.role {
            Role::Kustomization(path) => Reader::Kustomization(path, Vec::new()),
            Role::Patch => Reader::Patch(Vec::new()),
            Role::Objects(leniency, overlay) => {
                Reader::Objects(Objects::new(name.clone(), namespaces, leniency, overlay).into())
            }
        };
        Upload { name, reader }
    }

    pub fn feed(&mut self, session: &mut Session, bytes: &[u8]) -> Result<(), FileError> {
        match &mut self.reader {
            Reader::Objects(objects) => objects.feed(&mut session.engine, bytes),
            Reader::Kustomization(_, text) if text.len() + bytes.len() > LARGEST_KUSTOMIZATION => {
                Err(FileError {
                    line: 1,
                    column: None,
                    message: format!(
                        "a kustomization may have {} MiB at most; exclude this one",
                        LARGEST_KUSTOMIZATION >> 20
                    ),
                })
            }
            Reader::Patch(text) if text.len() > LARGEST_KUSTOMIZATION => Ok(()),
            Reader::Kustomization(_, text) | Reader::Patch(text) => {
                text.extend_from_slice(bytes);
                Ok(())
            }
            Reader::Recording(utf8, lines) => {
                let text = utf8.feed(bytes).map_err(|message| lines.error(message))?;
                lines.feed(session, &text)
            }
        }
    }

    /// Drops what was read.
    pub fn discard(self, session: &mut Session) {
        if let Reader::Objects(objects) = self.reader {
            objects.discard(&mut session.engine);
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
            Reader::Objects(objects) => objects.finish(session),
            Reader::Patch(text) => {
                session.engine.add_patch(&String::from_utf8_lossy(&text));
                Ok(Loaded::default())
            }
            Reader::Kustomization(path, text) => {
                session.engine.add_patch(&String::from_utf8_lossy(&text));
                match (Kustomization::read(&text), &mut session.folder) {
                    (Ok(kustomization), Some(folder)) => {
                        folder.add_kustomization(&path, kustomization)
                    }
                    (Ok(_), None) => {}
                    (Err(error), _) => {
                        session.leave_out(format!("{name}: an unreadable kustomization ({error})"));
                    }
                }
                Ok(Loaded::default())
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
