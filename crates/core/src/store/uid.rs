//! An object's UID, in 16 bytes where it is the usual UUID.

use std::fmt;

use super::Pool;
use crate::Str;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Uid {
    #[default]
    None,
    Uuid([u8; 16]),
    Other(Str),
}

/// Where each byte's two digits start in a UUID.
const DIGITS: [usize; 16] = [0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34];
const DASHES: [usize; 4] = [8, 13, 18, 23];

/// Each lower-case hex digit's value, and 0xff for any other byte. Random digits would defeat a branch.
const VALUES: [u8; 256] = {
    let (mut values, mut digit) = ([0xff; 256], 0);
    while digit < 16 {
        values[b"0123456789abcdef"[digit] as usize] = digit as u8;
        digit += 1;
    }
    values
};

fn read_uuid(text: &str) -> Option<[u8; 16]> {
    let text: &[u8; 36] = text.as_bytes().try_into().ok()?;
    let mut seen = 0;
    let bytes = DIGITS.map(|at| {
        let (high, low) = (VALUES[usize::from(text[at])], VALUES[usize::from(text[at + 1])]);
        seen |= high | low;
        high << 4 | low
    });
    (seen < 16 && DASHES.iter().all(|at| text[*at] == b'-')).then_some(bytes)
}

impl Uid {
    pub fn new(text: &str, pool: &mut Pool) -> Uid {
        if text.is_empty() { Uid::None } else { read_uuid(text).map_or_else(|| Uid::Other(pool.str(text)), Uid::Uuid) }
    }

    pub fn is_none(&self) -> bool {
        *self == Uid::None
    }

    /// Whether both are known and differ: one name, two objects.
    pub fn differs_from(&self, other: &Uid) -> bool {
        !self.is_none() && !other.is_none() && self != other
    }
}

impl fmt::Display for Uid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Uid::None => Ok(()),
            Uid::Other(text) => f.write_str(text),
            Uid::Uuid(bytes) => (bytes.iter().zip(DIGITS)).try_for_each(|(byte, at)| {
                write!(f, "{}{byte:02x}", if DASHES.contains(&at.wrapping_sub(1)) { "-" } else { "" })
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_uid_prints_as_it_was_read() {
        let usual = "d1e4c704-74f8-40f8-b8f7-b38d4ccbb17d";
        assert!(matches!(Uid::new(usual, &mut Pool::new(0)), Uid::Uuid(_)));
        for text in [usual, &usual.to_uppercase(), &usual.replace('-', "0"), "uid-p", ""] {
            assert_eq!(Uid::new(text, &mut Pool::new(0)).to_string(), text);
        }
    }
}
