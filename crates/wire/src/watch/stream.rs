//! Cuts a watch's body into events.

use headcount_core::{Kind, Text};

use super::body::{Failure, Format, decode_protobuf, existing, payload, unfinished};
use super::{Event, Update, Updates};
use crate::carry::{Carry, Progress, within_limit};
use crate::schema::{Document, Status};
use crate::source::{Problem, fields};
use crate::{json, protobuf};

const NOT_AN_EVENT: &str = "the answer is not a stream of watch events";

/// The body of a watch response.
pub(super) struct EventStream {
    kind: Kind,
    format: Format,
    carry: Carry,
}

impl EventStream {
    pub fn new(kind: Kind, format: Format) -> Self {
        EventStream {
            kind,
            format,
            carry: Carry::default(),
        }
    }

    pub fn is_within_event(&self) -> bool {
        !self.carry.held().is_empty()
    }

    /// Reads a chunk, and moves `version` past each event in it.
    pub fn feed(
        &mut self,
        chunk: &[u8],
        version: &mut String,
        sink: Updates<'_>,
    ) -> Result<(), Failure> {
        let mut reader = Reader {
            kind: self.kind,
            version,
            sink,
        };
        match self.format {
            Format::Json => {
                // The next chunk may be minutes away, so an event that may be whole is parsed now.
                let flush = chunk.is_empty()
                    || json::may_end_document(chunk)
                    || memchr::memchr(b'\n', chunk).is_some();
                self.carry
                    .feed(chunk, flush, &mut |bytes| reader.json(within_limit(bytes)))
            }
            Format::Protobuf => self
                .carry
                .feed(chunk, false, &mut |bytes| reader.protobuf(bytes)),
        }
    }
}

struct Reader<'r> {
    kind: Kind,
    version: &'r mut String,
    sink: Updates<'r>,
}

impl Reader<'_> {
    fn json(&mut self, bytes: &[u8]) -> Result<Progress, Failure> {
        if let length @ 1.. = json::blanks(bytes) {
            return Ok(Progress::Took(length));
        }
        let mut what = Text::default();
        let (document, read) = Document::decode(Some(self.kind), |document| {
            json::read(bytes, &mut |value| {
                fields!(value {
                    "type" => what = value.text(),
                    "object" => document.read(value),
                });
            })
        });
        let read = match read {
            Ok(read) => read,
            Err(_) if document.is_list => return Err(NOT_AN_EVENT.into()),
            Err(broken) => return unfinished(broken, bytes.len()),
        };
        // The object was read as our kind, and is a `Status`.
        if what == "ERROR" {
            let mut status = Status::default();
            let _ = json::read(bytes, &mut |value| {
                fields!(value {
                    "object" => status.read(value),
                });
            });
            return Err(Failure::Refused(status));
        }
        self.event(what.as_bytes(), document, read.problem)?;
        Ok(Progress::Took(read.length))
    }

    /// A frame is a length and then `{1 type, 2 {1 envelope}}`.
    fn protobuf(&mut self, bytes: &[u8]) -> Result<Progress, Failure> {
        const PREFIX: usize = 4;
        let Some(prefix) = bytes.first_chunk::<PREFIX>() else {
            return Ok(Progress::Wants(PREFIX));
        };
        let length = u32::from_be_bytes(*prefix) as usize;
        let Some(frame) = payload(bytes, PREFIX, length)? else {
            return Ok(Progress::Wants(PREFIX + length));
        };
        let what = protobuf::bytes_of(frame, 1).ok_or(NOT_AN_EVENT)?;
        let envelope =
            protobuf::bytes_of(frame, 2).and_then(|object| protobuf::bytes_of(object, 1));
        let message = envelope.and_then(protobuf::unwrap).ok_or(NOT_AN_EVENT)?;
        if what == b"ERROR" {
            let mut status = Status::default();
            protobuf::read(message, &mut |value| status.read(value));
            return Err(Failure::Refused(status));
        }
        let needed = match what {
            b"DELETED" => protobuf::only_metadata(message),
            _ => message,
        };
        let (document, problem) = decode_protobuf(needed, self.kind);
        self.event(what, document, problem)?;
        Ok(Progress::Took(PREFIX + length))
    }

    fn event(
        &mut self,
        what: &[u8],
        document: Document<'_>,
        problem: Option<Problem>,
    ) -> Result<(), Failure> {
        let version = document.meta.resource_version.clone();
        match what {
            b"ADDED" | b"MODIFIED" => (self.sink)(existing(document, problem, self.kind)?),
            b"DELETED" => {
                let name = document.name().unwrap_or_default();
                // Only for its checks: an object of another kind, or without a name, deletes
                // nothing.
                existing(document, problem, self.kind)?;
                (self.sink)(Update::Event(Event::Deleted(name)));
            }
            b"BOOKMARK" => {}
            _ => return Err(NOT_AN_EVENT.into()),
        }
        // The version moves last, so that a watch never resumes past an event that was not applied.
        if !version.is_empty() {
            version.as_str().clone_into(self.version);
        }
        Ok(())
    }
}
