//! What the bodies of lists, watches and errors have in common.

use headcount_core::Kind;

use super::{Event, Update};
use crate::carry::{OBJECT_LIMIT, Progress, too_large};
use crate::json::{self, Broken};
use crate::protobuf;
use crate::schema::{Document, Status};
use crate::source::{Problem, excerpt};

/// The encoding of a response.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Json,
    Protobuf,
}

/// Why a body cannot be read further.
pub(super) enum Failure {
    Garbled(String),
    Refused(Status),
}

impl From<&str> for Failure {
    fn from(why: &str) -> Self {
        Failure::Garbled(why.into())
    }
}

/// The step to take when `seen` bytes of JSON gave no value.
pub(super) fn unfinished(broken: Broken, seen: usize) -> Result<Progress, Failure> {
    match broken {
        Broken::Incomplete if seen < OBJECT_LIMIT => Ok(Progress::more_than(seen)),
        Broken::Incomplete => Err(Failure::Garbled(too_large())),
        Broken::Syntax { message, .. } => Err(Failure::Garbled(format!(
            "the answer is not valid JSON: {message}"
        ))),
    }
}

/// The `length` bytes that follow a header, once they are all there.
pub(super) fn payload(
    bytes: &[u8],
    header: usize,
    length: usize,
) -> Result<Option<&[u8]>, Failure> {
    if length > OBJECT_LIMIT {
        return Err(Failure::Garbled(too_large()));
    }
    Ok(bytes.get(header..header + length))
}

/// Decodes a protobuf message of a known kind.
pub(super) fn decode_protobuf(message: &[u8], kind: Kind) -> (Document<'_>, Option<Problem>) {
    Document::decode(Some(kind), |document| {
        protobuf::read(message, &mut |value| document.read(value))
    })
}

/// The event for an object that exists. One that cannot even be named fails the body, or it would
/// be taken for deleted.
pub(super) fn existing<'a>(
    document: Document<'a>,
    problem: Option<Problem>,
    kind: Kind,
) -> Result<Update<'a>, Failure> {
    const NAMELESS: &str = "the answer holds an object without a readable name";
    if document.kind() != Some(kind) {
        return Err("the answer holds an object of another kind".into());
    }
    if let Some(problem) = problem {
        // A namespace that could not be read must not pass for the default one.
        let is_placed = !kind.is_namespaced() || !document.meta.namespace.is_empty();
        if !is_placed {
            return Err(NAMELESS.into());
        }
        let name = document.name().ok_or(NAMELESS)?;
        return Ok(Update::Event(Event::Unreadable {
            name,
            reason: problem.to_string(),
        }));
    }
    Ok(Update::Resource(
        document.finish(None).ok().flatten().ok_or(NAMELESS)?,
    ))
}

/// Makes what it can of an error's body: a `Status` in either format, or a proxy's plain text.
pub(super) fn read_status(code: u16, body: &[u8]) -> Status {
    let mut status = Status::default();
    if let Some(message) = protobuf::unwrap(body) {
        protobuf::read(message, &mut |value| status.read(value));
    } else if json::read(body, &mut |value| status.read(value)).is_err()
        && let Ok(text) = str::from_utf8(body)
        && !text.trim_start().starts_with(['<', '{'])
    {
        status.message = excerpt(text);
    }
    Status { code, ..status }
}
