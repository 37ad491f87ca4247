//! Turns the encodings that editors and PowerShell write into plain UTF-8.
//!
//! encoding_rs transcodes. This file only picks the encoding, which may have no byte order mark.

use std::borrow::Cow;
use std::fmt;

use encoding_rs::{Decoder, DecoderResult, UTF_16BE, UTF_16LE};

pub(crate) const BOM: &[u8] = b"\xef\xbb\xbf";
pub(crate) const NOT_UTF8: &str = "the text is not UTF-8 or UTF-16; save it as UTF-8";
const BAD_UTF16: &str =
    "the UTF-16 text is damaged or cut short; save it again, as UTF-8 if you can";

#[derive(Default)]
enum Encoding {
    #[default]
    Undecided,
    Utf8,
    Utf16(Decoder),
}

impl Encoding {
    /// The encoding that these first bytes show, and the length of its byte order mark.
    fn detect(start: &[u8]) -> Result<(Encoding, usize), String> {
        let utf16 = |order: &'static encoding_rs::Encoding| {
            Encoding::Utf16(order.new_decoder_without_bom_handling())
        };
        Ok(match start {
            [] | [_] | [0xef, 0xbb] => (Encoding::Undecided, 0),
            [0x1f, 0x8b, ..] => return Err("this is compressed with gzip; unpack it first".into()),
            [0xef, 0xbb, 0xbf, ..] => (Encoding::Utf8, 3),
            [0xff, 0xfe, ..] => (utf16(UTF_16LE), 2),
            [0xfe, 0xff, ..] => (utf16(UTF_16BE), 2),
            // Without a mark, the zero byte of the first character, which is ASCII, gives UTF-16
            // away.
            [0, ..] => (utf16(UTF_16BE), 0),
            [_, 0, ..] => (utf16(UTF_16LE), 0),
            _ => (Encoding::Utf8, 0),
        })
    }
}

impl fmt::Debug for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Encoding::Undecided => "Undecided",
            Encoding::Utf8 => "Utf8",
            Encoding::Utf16(decoder) => decoder.encoding().name(),
        })
    }
}

/// Drops a byte order mark and transcodes UTF-16, with or without one. UTF-8 passes through
/// unchecked and uncopied.
#[derive(Debug, Default)]
pub struct Utf8Stream {
    encoding: Encoding,
    /// The first bytes of the input, while they are too few to show the encoding.
    held: Vec<u8>,
}

impl Utf8Stream {
    /// A stream that has seen nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// The UTF-8 for the next chunk of input.
    ///
    /// # Errors
    /// When the input is damaged UTF-16, or is UTF-32 or gzip.
    pub fn feed<'b>(&mut self, bytes: &'b [u8]) -> Result<Cow<'b, [u8]>, String> {
        match &mut self.encoding {
            Encoding::Utf8 => Ok(Cow::Borrowed(bytes)),
            Encoding::Utf16(decoder) => transcode(decoder, bytes, false).map(Cow::Owned),
            Encoding::Undecided if !self.held.is_empty() => {
                let mut start = std::mem::take(&mut self.held);
                start.extend_from_slice(bytes);
                Ok(Cow::Owned(self.feed(&start)?.into_owned()))
            }
            Encoding::Undecided => {
                let (encoding, mark) = Encoding::detect(bytes)?;
                if matches!(encoding, Encoding::Undecided) {
                    self.held.extend_from_slice(bytes);
                    return Ok(Cow::Borrowed(&[]));
                }
                self.encoding = encoding;
                self.feed(&bytes[mark..])
            }
        }
    }

    /// Ends the input, and returns the last bytes: those of an input too short to show its
    /// encoding.
    ///
    /// # Errors
    /// When the input ends within a UTF-16 character.
    pub fn finish(self) -> Result<Vec<u8>, String> {
        match self.encoding {
            Encoding::Utf16(mut decoder) => transcode(&mut decoder, &[], true),
            Encoding::Undecided | Encoding::Utf8 => Ok(self.held),
        }
    }
}

fn transcode(decoder: &mut Decoder, bytes: &[u8], is_last: bool) -> Result<Vec<u8>, String> {
    let room = decoder
        .max_utf8_buffer_length_without_replacement(bytes.len())
        .ok_or(BAD_UTF16)?;
    let mut text = String::with_capacity(room);
    let (result, _) = decoder.decode_to_string_without_replacement(bytes, &mut text, is_last);
    // UTF-32 and binary data read as UTF-16 with zeros. The text ends where any damage begins, so a
    // zero is the earlier fault.
    if text.contains('\0') {
        return Err(NOT_UTF8.into());
    }
    match result {
        DecoderResult::InputEmpty => Ok(text.into_bytes()),
        DecoderResult::Malformed(..) => Err(BAD_UTF16.into()),
        DecoderResult::OutputFull => unreachable!("the decoder said how much room it needs"),
    }
}
