//! Cuts one page of a list into items as it streams in, and proves that it was whole.

use headcount_core::Kind;

use super::Updates;
use super::body::{Failure, Format, decode_protobuf, existing, payload, unfinished};
use crate::carry::{Carry, Progress, within_limit};
use crate::json::{self, ListCursor, Token};
use crate::protobuf::{self, MAGIC, Payload};
use crate::schema::{Document, ListHead};
use crate::source::excerpt;

const NOT_A_LIST: &str = "the answer is not a Kubernetes list";
const MALFORMED: &str = "the answer is not valid protobuf";

/// How far the body has been read.
enum ListState {
    Start(Format),
    InJson(ListCursor),
    AfterJson(ListHead),
    /// Within the envelope, and within the list itself for as long as bytes of it are `left`.
    InProtobuf {
        head: ListHead,
        left: Option<usize>,
    },
}

/// The body of a list response.
pub(super) struct ListBody {
    kind: Kind,
    carry: Carry,
    state: ListState,
}

impl ListBody {
    pub fn new(kind: Kind, format: Format) -> Self {
        ListBody {
            kind,
            carry: Carry::default(),
            state: ListState::Start(format),
        }
    }

    pub fn feed(&mut self, chunk: &[u8], sink: Updates<'_>) -> Result<(), Failure> {
        self.carry
            .feed(chunk, json::may_end_document(chunk), &mut |bytes| {
                self.state.step(bytes, self.kind, sink)
            })
    }

    /// Whether the last item has arrived.
    pub fn is_whole(&self) -> bool {
        matches!(
            self.state,
            ListState::AfterJson(_) | ListState::InProtobuf { left: Some(0), .. }
        )
    }

    /// Reads what is still held, at the end of the body.
    pub fn flush(&mut self, sink: Updates<'_>) -> Result<(), Failure> {
        self.carry.feed(&[], true, &mut |bytes| {
            self.state.step(bytes, self.kind, sink)
        })
    }

    /// After [`flush`](Self::flush), the list's own fields, or `None` if it was cut short.
    pub fn head(&self) -> Result<Option<&ListHead>, Failure> {
        match &self.state {
            ListState::AfterJson(head)
            | ListState::InProtobuf {
                head,
                left: Some(0),
            } if self.carry.held().is_empty() => {
                if head.item_kind() != Some(self.kind) {
                    let found = excerpt(&head.kind_name);
                    return Err(Failure::Garbled(format!(
                        "the answer's kind is \"{found}\", not {}List",
                        self.kind
                    )));
                }
                Ok(Some(head))
            }
            _ => Ok(None),
        }
    }
}

impl ListState {
    fn step(&mut self, bytes: &[u8], kind: Kind, sink: Updates<'_>) -> Result<Progress, Failure> {
        match self {
            ListState::Start(Format::Json) | ListState::AfterJson(_) if json::blanks(bytes) > 0 => {
                Ok(Progress::Took(json::blanks(bytes)))
            }
            ListState::Start(Format::Json) if bytes.starts_with(b"{") => {
                *self = ListState::InJson(ListCursor::after(b'{'));
                Ok(Progress::Took(1))
            }
            ListState::Start(Format::Protobuf) if bytes.len() < MAGIC.len() => {
                Ok(Progress::Wants(MAGIC.len()))
            }
            ListState::Start(Format::Protobuf) if bytes.starts_with(MAGIC) => {
                *self = ListState::InProtobuf {
                    head: ListHead::default(),
                    left: None,
                };
                Ok(Progress::Took(MAGIC.len()))
            }
            ListState::Start(_) | ListState::AfterJson(_) => Err(NOT_A_LIST.into()),
            ListState::InJson(cursor) => {
                let bytes = within_limit(bytes);
                match cursor.next(bytes) {
                    Ok(Token::Passed(length)) => Ok(Progress::Took(length)),
                    Ok(Token::Item) => json_item(cursor, bytes, kind, sink),
                    Ok(Token::End) if cursor.is_malformed || !cursor.has_items => {
                        Err(NOT_A_LIST.into())
                    }
                    Ok(Token::End) => {
                        *self = ListState::AfterJson(std::mem::take(&mut cursor.head));
                        Ok(Progress::Took(1))
                    }
                    Err(broken) => unfinished(broken, bytes.len()),
                }
            }
            ListState::InProtobuf { head, left } => protobuf_field(head, left, bytes, kind, sink),
        }
    }
}

fn json_item(
    cursor: &mut ListCursor,
    bytes: &[u8],
    kind: Kind,
    sink: Updates<'_>,
) -> Result<Progress, Failure> {
    if !cursor.head.kind_name.is_empty() && cursor.head.item_kind() != Some(kind) {
        return Err(NOT_A_LIST.into());
    }
    match Document::decode(Some(kind), |document| {
        json::read_part(bytes, &mut |value| document.read(value))
    }) {
        (document, Ok(read)) => {
            sink(existing(document, read.problem, kind)?);
            cursor.pass_item();
            Ok(Progress::Took(read.length))
        }
        (document, Err(_)) if document.is_list => Err(NOT_A_LIST.into()),
        (_, Err(broken)) => unfinished(broken, bytes.len()),
    }
}

/// Reads a field of the envelope `{1 type, 2 list}` or of the list `{1 metadata, 2 item...}`.
fn protobuf_field(
    head: &mut ListHead,
    left: &mut Option<usize>,
    bytes: &[u8],
    kind: Kind,
    sink: Updates<'_>,
) -> Result<Progress, Failure> {
    let Some(header) = protobuf::header(bytes).or(Err(MALFORMED))? else {
        return Ok(Progress::Wants(bytes.len() + 1));
    };
    let Payload::Bytes(length) = header.payload else {
        return Err(MALFORMED.into());
    };
    // Step into the list without waiting for its end, so that its items stream.
    if header.number == 2 && left.is_none() {
        *left = Some(length);
        return Ok(Progress::Took(header.length));
    }
    let Some(message) = payload(bytes, header.length, length)? else {
        return Ok(Progress::Wants(header.length + length));
    };
    // Fields of the envelope come before and after the list, and share its field numbers.
    let mut is_in_list = false;
    if let Some(left) = left
        && *left > 0
    {
        is_in_list = true;
        *left = left.checked_sub(header.length + length).ok_or(MALFORMED)?;
    }
    let problem = match (is_in_list, header.number) {
        (false, 1) => protobuf::read(message, &mut |value| head.type_meta(value)),
        (false, 2) => return Err(MALFORMED.into()),
        (true, 1) => protobuf::read(message, &mut |value| head.field("metadata", value)),
        (true, 2) if head.item_kind() != Some(kind) => return Err(NOT_A_LIST.into()),
        (true, 2) => {
            let (document, problem) = decode_protobuf(message, kind);
            sink(existing(document, problem, kind)?);
            None
        }
        _ => None,
    };
    if problem.is_some() {
        Err(MALFORMED.into())
    } else {
        Ok(Progress::Took(header.length + length))
    }
}
