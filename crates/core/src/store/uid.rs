//! An object's UID, in 16 bytes where it is the usual UUID.
//!
//! It is read by hand because a UID must print as it came. A UUID library also takes upper case and
//! other spellings, which would make different UIDs equal.

use std::fmt;
use std::num::NonZeroU64;

use super::Pool;
use crate::model::Str;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Uid {
    /// Its two halves. The first holds a version, which is not zero, so the variants need no tag.
    Uuid(NonZeroU64, u64),
    /// Any other text, or none.
    Other(Option<Str>),
}

/// Where each byte's two digits start in a UUID.
const DIGITS: [usize; 16] = [0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34];
const DASHES: [usize; 4] = [8, 13, 18, 23];

/// Each lower-case hex digit's value, and 0xff for any other byte. Random digits would defeat a
/// branch.
const VALUES: [u8; 256] = {
    let mut values = [0xff; 256];
    let mut digit = 0;
    while digit < 16 {
        values[b"0123456789abcdef"[digit] as usize] = digit as u8;
        digit += 1;
    }
    values
};

fn read_uuid(text: &str) -> Option<Uid> {
    let text: &[u8; 36] = text.as_bytes().try_into().ok()?;
    let mut seen = 0;
    let bytes = DIGITS.map(|at| {
        let high = VALUES[usize::from(text[at])];
        let low = VALUES[usize::from(text[at + 1])];
        seen |= high | low;
        high << 4 | low
    });
    // One byte that is no digit sets the high bits of `seen`.
    if seen >= 16 || DASHES.iter().any(|at| text[*at] != b'-') {
        return None;
    }
    let number = u128::from_be_bytes(bytes);
    let high = NonZeroU64::new((number >> 64) as u64)?;
    Some(Uid::Uuid(high, number as u64))
}

impl Uid {
    pub const NONE: Uid = Uid::Other(None);

    pub fn new(text: &str, pool: &mut Pool) -> Uid {
        if text.is_empty() {
            return Uid::NONE;
        }
        read_uuid(text).unwrap_or_else(|| Uid::Other(Some(pool.str(text))))
    }

    pub fn is_none(&self) -> bool {
        *self == Uid::NONE
    }

    /// Whether both are known and differ: one name, two objects.
    pub fn differs_from(&self, other: &Uid) -> bool {
        !self.is_none() && !other.is_none() && self != other
    }
}

impl fmt::Display for Uid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Uid::Other(text) => f.write_str(text.as_deref().unwrap_or("")),
            Uid::Uuid(high, low) => {
                let first = high.get() >> 32;
                let second = high.get() >> 16 & 0xffff;
                let third = high.get() & 0xffff;
                write!(
                    f,
                    "{first:08x}-{second:04x}-{third:04x}-{:04x}-{:012x}",
                    low >> 48,
                    low & 0xffff_ffff_ffff
                )
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_uid_prints_as_it_was_read() {
        let usual = "d1e4c704-74f8-40f8-b8f7-b38d4ccbb17d";
        assert!(matches!(Uid::new(usual, &mut Pool::new(0)), Uid::Uuid(..)));
        assert_eq!(size_of::<Uid>(), 16);
        for text in [
            usual,
            &usual.to_uppercase(),
            &usual.replace('-', "0"),
            "00000000-0000-0000-0000-000000000001",
            "uid-p",
            "",
        ] {
            assert_eq!(Uid::new(text, &mut Pool::new(0)).to_string(), text);
        }
    }
}
