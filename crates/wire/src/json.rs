//! JSON as a [`Source`]. serde_json parses, and one visitor serves the whole schema.

mod list;

use std::fmt;

use headcount_core::Text;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

pub(crate) use self::list::{ListCursor, Token};
use crate::source::{Found, Key, Notes, OnValue, Problem, Source, Want};

/// One value that was read.
pub(crate) struct Read {
    /// How many bytes it took.
    pub length: usize,
    /// Its place is an offset into the input.
    pub problem: Option<Problem>,
}

/// Why there is no value.
pub(crate) enum Broken {
    /// The input ends too soon.
    Incomplete,
    /// It is not JSON.
    Syntax { offset: usize, message: String },
}

/// Hands the first value in `bytes` to `take`.
pub(crate) fn read<'a>(bytes: &'a [u8], take: OnValue<'_, 'a>) -> Result<Read, Broken> {
    let mut parser = serde_json::Deserializer::from_slice(bytes);
    let mut notes = Notes::default();
    Seed {
        take,
        notes: &mut notes,
    }
    .deserialize(&mut parser)
    .map_err(|error| explain(&error, bytes))?;
    if let Some(problem) = &mut notes.problem {
        // serde gives no positions, so the address of a borrowed key stood in for one.
        problem.place = problem.place.map(|address| address - bytes.as_ptr().addr());
    }
    Ok(Read {
        length: parser.into_iter::<IgnoredAny>().byte_offset(),
        problem: notes.problem,
    })
}

/// Like [`read`], for a value with more input to come: a number at the very end may have more
/// digits.
pub(crate) fn read_part<'a>(bytes: &'a [u8], take: OnValue<'_, 'a>) -> Result<Read, Broken> {
    let read = read(bytes, take)?;
    if read.length == bytes.len() && bytes.last().is_some_and(u8::is_ascii_digit) {
        return Err(Broken::Incomplete);
    }
    Ok(read)
}

/// The length of the white space that `bytes` begins with.
pub(crate) fn blanks(bytes: &[u8]) -> usize {
    bytes
        .iter()
        .take_while(|byte| matches!(byte, b' ' | b'\n' | b'\r' | b'\t'))
        .count()
}

/// Whether a chunk may well end a document, so that parsing should not wait for more.
pub(crate) fn may_end_document(chunk: &[u8]) -> bool {
    chunk.trim_ascii_end().ends_with(b"}")
}

#[cold]
fn explain(error: &serde_json::Error, bytes: &[u8]) -> Broken {
    if !error.is_syntax() {
        return Broken::Incomplete;
    }
    // serde_json counts lines and columns from 1, and callers want an offset.
    let line_start = error
        .line()
        .checked_sub(2)
        .and_then(|skip| memchr::memchr_iter(b'\n', bytes).nth(skip));
    let end = line_start.map_or(0, |newline| newline + 1) + error.column();
    let text = error.to_string();
    let message = match text
        .rsplit_once(" at line ")
        .map_or(&*text, |(message, _)| message)
    {
        // A number that the chunk cuts after its sign, point or `e` may yet be valid.
        "invalid number" if end >= bytes.len() => return Broken::Incomplete,
        "invalid unicode code point" => crate::utf8::NOT_UTF8,
        message => message,
    };
    Broken::Syntax {
        offset: end.saturating_sub(1),
        message: message.to_owned(),
    }
}

/// Lends serde's next value to the schema.
struct Seed<'f, 'a> {
    take: OnValue<'f, 'a>,
    notes: &'f mut Notes,
}

impl<'a> DeserializeSeed<'a> for Seed<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, unread: D) -> Result<(), D::Error> {
        let mut value = Json {
            unread: Some(unread),
            error: None,
            notes: self.notes,
        };
        (self.take)(&mut value);
        match (value.error, value.unread) {
            (Some(error), _) => Err(error),
            (None, Some(unread)) => {
                // The schema had no use for the value, and the parser must still pass it.
                unread.deserialize_ignored_any(IgnoredAny)?;
                Ok(())
            }
            (None, None) => Ok(()),
        }
    }
}

struct Json<'f, 'a, D: Deserializer<'a>> {
    unread: Option<D>,
    error: Option<D::Error>,
    notes: &'f mut Notes,
}

impl<'a, D: Deserializer<'a>> Source<'a> for Json<'_, 'a, D> {
    fn read(&mut self, want: Want<'_, 'a>) -> Found<'a> {
        let Some(unread) = self.unread.take() else {
            return Found::Null;
        };
        let visitor = Visit {
            want,
            notes: self.notes,
        };
        match unread.deserialize_any(visitor) {
            Ok(found) => found,
            Err(error) => {
                // The schema has no way to fail, so `Seed` hands the error back to serde.
                self.error = Some(error);
                Found::Null
            }
        }
    }

    fn notes(&mut self) -> &mut Notes {
        self.notes
    }

    fn halt(&mut self) {
        self.error = Some(D::Error::custom("halted"));
    }
}

struct Visit<'f, 'p, 'a> {
    want: Want<'f, 'a>,
    notes: &'p mut Notes,
}

impl<'a> Visitor<'a> for Visit<'_, '_, 'a> {
    type Value = Found<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<Found<'a>, E> {
        Ok(Found::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Found<'a>, E> {
        Ok(Found::Flag(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Found<'a>, E> {
        Ok(Found::Integer(number))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Found<'a>, E> {
        Ok(number.try_into().map_or(Found::OtherNumber, Found::Integer))
    }

    fn visit_f64<E>(self, float: f64) -> Result<Found<'a>, E> {
        Ok(Found::from_float(float))
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<Found<'a>, E> {
        Ok(Found::Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Found<'a>, E> {
        Ok(Found::Text(Text::Shared(text.into())))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut list: A) -> Result<Found<'a>, A::Error> {
        let take: OnValue<'_, 'a> = if let Want::Items(each) = self.want {
            each
        } else {
            &mut |_| {}
        };
        for index in 0_usize.. {
            let was_clean = self.notes.problem.is_none();
            let seed = Seed {
                take,
                notes: self.notes,
            };
            if list.next_element_seed(seed)?.is_none() {
                break;
            }
            if was_clean && let Some(problem) = &mut self.notes.problem {
                problem.within(&format!("[{index}]"), None);
            }
        }
        Ok(Found::List)
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Found<'a>, A::Error> {
        while let Some(name) = map.next_key::<Text<'a>>()? {
            if let Text::Borrowed(name) = name {
                self.notes.place = name.as_ptr().addr();
            }
            let key = Key { name, number: 0 };
            let was_clean = self.notes.problem.is_none();
            let take: OnValue<'_, 'a> = &mut |value| {
                if let Want::Fields(each) = &mut self.want {
                    each(&key, value);
                }
            };
            map.next_value_seed(Seed {
                take,
                notes: self.notes,
            })?;
            if was_clean && let Some(problem) = &mut self.notes.problem {
                let address = if let Text::Borrowed(name) = key.name {
                    Some(name.as_ptr().addr())
                } else {
                    None
                };
                problem.within(&key.name, address);
            }
        }
        Ok(Found::Map)
    }
}
