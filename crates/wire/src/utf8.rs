//! Turns the encodings that editors and PowerShell write into plain UTF-8.
//!
//! The standard library transcodes. This file only picks the encoding, which may have no byte order
//! mark, and cuts the input between characters. encoding_rs would do the cutting, and add the tables
//! of every legacy encoding to the npm module.

use std::borrow::Cow;

pub(crate) const BOM: &[u8] = b"\xef\xbb\xbf";
pub(crate) const NOT_UTF8: &str = "the text is not UTF-8 or UTF-16; save it as UTF-8";
const BAD_UTF16: &str =
    "the UTF-16 text is damaged or cut short; save it again, as UTF-8 if you can";

#[derive(Debug, Default)]
enum Encoding {
    #[default]
    Undecided,
    Utf8,
    Utf16(fn([u8; 2]) -> u16),
}

impl Encoding {
    /// The encoding that these first bytes show, and the length of its byte order mark.
    fn detect(start: &[u8]) -> Result<(Encoding, usize), String> {
        Ok(match start {
            [] | [_] | [0xef, 0xbb] => (Encoding::Undecided, 0),
            [0x1f, 0x8b, ..] => return Err("this is compressed with gzip; unpack it first".into()),
            [0xef, 0xbb, 0xbf, ..] => (Encoding::Utf8, 3),
            [0xff, 0xfe, ..] => (Encoding::Utf16(u16::from_le_bytes), 2),
            [0xfe, 0xff, ..] => (Encoding::Utf16(u16::from_be_bytes), 2),
            // Without a mark, the zero byte of the first character, which is ASCII, gives UTF-16
            // away.
            [0, ..] => (Encoding::Utf16(u16::from_be_bytes), 0),
            [_, 0, ..] => (Encoding::Utf16(u16::from_le_bytes), 0),
            _ => (Encoding::Utf8, 0),
        })
    }
}

/// Drops a byte order mark and transcodes UTF-16, with or without one. UTF-8 passes through
/// unchecked and uncopied.
#[derive(Debug, Default)]
pub struct Utf8Stream {
    encoding: Encoding,
    /// The first bytes of the input while they are too few to show the encoding, or a part of a
    /// UTF-16 character.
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
        match self.encoding {
            Encoding::Utf8 => Ok(Cow::Borrowed(bytes)),
            Encoding::Utf16(unit) => self.transcode(bytes, unit).map(Cow::Owned),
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
            Encoding::Utf16(_) if !self.held.is_empty() => Err(BAD_UTF16.into()),
            _ => Ok(self.held),
        }
    }

    fn transcode(&mut self, bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<Vec<u8>, String> {
        self.held.extend_from_slice(bytes);
        let (pairs, _) = self.held.as_chunks();
        let mut units: Vec<_> = pairs.iter().copied().map(unit).collect();
        // The first half of a surrogate pair waits for the second.
        units.pop_if(|last| (0xd800..0xdc00).contains(last));
        self.held.drain(..2 * units.len());
        // UTF-32 and binary data read as UTF-16 with zeros. The earlier fault is the one to name.
        let zero = units.iter().position(|unit| *unit == 0);
        let text = String::from_utf16(&units[..zero.unwrap_or(units.len())]).or(Err(BAD_UTF16))?;
        match zero {
            Some(_) => Err(NOT_UTF8.into()),
            None => Ok(text.into_bytes()),
        }
    }
}
