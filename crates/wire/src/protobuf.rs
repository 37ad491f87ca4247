//! Kubernetes' protobuf as a [`Source`]. It borrows from the input and skips an unused field by its
//! length.
//!
//! Generated code would allocate every field of every object, and could not stream a list's items.

use headcount_core::Text;

use crate::source::{Found, Key, Notes, OnValue, Problem, Source, Want};

/// What every object and list begins with.
pub(crate) const MAGIC: &[u8] = b"k8s\0";

/// The start of a field.
pub(crate) struct Header {
    pub number: u32,
    /// The length of the header, which includes a varint's value.
    pub length: usize,
    pub payload: Payload,
}

/// What a field holds.
#[derive(Clone, Copy)]
pub(crate) enum Payload {
    Varint(u64),
    /// This many bytes follow the header.
    Bytes(usize),
}

/// Bytes that no encoder writes.
pub(crate) struct Malformed;

#[inline(always)]
fn varint(bytes: &[u8], at: &mut usize) -> Result<Option<u64>, Malformed> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let Some(byte) = bytes.get(*at) else {
            return Ok(None);
        };
        *at += 1;
        number |= u64::from(byte & 0x7f) << shift;
        if *byte < 0x80 {
            return Ok(Some(number));
        }
    }
    Err(Malformed)
}

/// The header at the front of `bytes`, or `None` if it is not all there.
#[inline(always)]
pub(crate) fn header(bytes: &[u8]) -> Result<Option<Header>, Malformed> {
    let mut length = 0;
    let Some(tag) = varint(bytes, &mut length)? else {
        return Ok(None);
    };
    let number = u32::try_from(tag >> 3)
        .ok()
        .filter(|number| *number != 0)
        .ok_or(Malformed)?;
    // The wire types: varint, 64 bits, length-delimited and 32 bits. Kubernetes has no groups.
    let payload = match tag & 7 {
        0 => varint(bytes, &mut length)?.map(Payload::Varint),
        1 => Some(Payload::Bytes(8)),
        2 => match varint(bytes, &mut length)? {
            Some(size) => Some(Payload::Bytes(usize::try_from(size).or(Err(Malformed))?)),
            None => None,
        },
        5 => Some(Payload::Bytes(4)),
        _ => return Err(Malformed),
    };
    Ok(payload.map(|payload| Header {
        number,
        length,
        payload,
    }))
}

#[derive(Clone, Copy)]
enum Field<'a> {
    Varint(u64),
    Bytes(&'a [u8]),
}

#[inline(always)]
fn split_field<'a>(message: &mut &'a [u8]) -> Option<(u32, Field<'a>)> {
    // Most fields have a number below 16 and fewer than 128 bytes, so their header is two bytes.
    if let [tag @ 8..0x80, length @ ..0x80, rest @ ..] = *message
        && tag & 7 == 2
    {
        let (bytes, rest) = rest.split_at_checked(usize::from(*length))?;
        *message = rest;
        return Some((u32::from(tag >> 3), Field::Bytes(bytes)));
    }
    let header = header(message).ok()??;
    let rest = &message[header.length..];
    let (field, rest) = match header.payload {
        Payload::Varint(number) => (Field::Varint(number), rest),
        Payload::Bytes(length) => rest
            .split_at_checked(length)
            .map(|(bytes, rest)| (Field::Bytes(bytes), rest))?,
    };
    *message = rest;
    Some((header.number, field))
}

/// The bytes of the first field with this number.
pub(crate) fn bytes_of(mut message: &[u8], wanted: u32) -> Option<&[u8]> {
    loop {
        if let (number, Field::Bytes(bytes)) = split_field(&mut message)?
            && number == wanted
        {
            return Some(bytes);
        }
    }
}

/// An object up to the end of its metadata, where that comes first, as the API server has it.
pub(crate) fn only_metadata(object: &[u8]) -> &[u8] {
    let mut rest = object;
    match split_field(&mut rest) {
        Some((1, _)) => &object[..object.len() - rest.len()],
        _ => object,
    }
}

/// The message inside the magic and the `Unknown` envelope.
pub(crate) fn unwrap(envelope: &[u8]) -> Option<&[u8]> {
    bytes_of(envelope.strip_prefix(MAGIC)?, 2)
}

/// Hands a message to `take`, and returns the first problem with it.
pub(crate) fn read<'a>(message: &'a [u8], take: OnValue<'_, 'a>) -> Option<Problem> {
    let mut notes = Notes::default();
    take(&mut Protobuf {
        field: Field::Bytes(message),
        notes: &mut notes,
    });
    notes.problem
}

struct Protobuf<'p, 'a> {
    field: Field<'a>,
    notes: &'p mut Notes,
}

impl<'a> Source<'a> for Protobuf<'_, 'a> {
    fn read(&mut self, want: Want<'_, 'a>) -> Found<'a> {
        match (want, self.field) {
            // A repeated field comes once for each item, so this value is a list of one.
            (Want::Items(each), _) => {
                each(self);
                Found::List
            }
            (_, Field::Varint(number)) => Found::Integer(number.cast_signed()),
            // Go's strings need not be UTF-8. Its JSON encoder replaces what is not, and so do we.
            (Want::Scalar, Field::Bytes(bytes)) => {
                Found::Text(String::from_utf8_lossy(bytes).into())
            }
            (Want::Fields(each), Field::Bytes(mut rest)) => {
                let mut key = Key {
                    name: Text::default(),
                    number: 0,
                };
                while !rest.is_empty() {
                    let Some((number, field)) = split_field(&mut rest) else {
                        self.notes
                            .problem
                            .get_or_insert_with(|| Problem::new("is not valid protobuf"));
                        break;
                    };
                    let was_clean = self.notes.problem.is_none();
                    key.number = number;
                    self.field = field;
                    each(&key, self);
                    if was_clean && let Some(problem) = &mut self.notes.problem {
                        problem.within(&format!("#{number}"), None);
                    }
                }
                Found::Map
            }
        }
    }

    fn plain_text(&self) -> Option<&'a str> {
        match self.field {
            Field::Bytes(bytes) => str::from_utf8(bytes).ok(),
            Field::Varint(_) => None,
        }
    }

    fn notes(&mut self) -> &mut Notes {
        self.notes
    }

    fn is_protobuf(&self) -> bool {
        true
    }
}
