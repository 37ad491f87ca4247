//! Time as an argument. The core has no clock.
//!
//! Durations are read by hand because they follow Go's form, as kubectl's do. humantime reads
//! another language, in which `1d` and `2 weeks` are valid.

use std::ops::Add;

use serde::{Deserialize, Serialize};

/// A length of time in milliseconds.
pub type Millis = u64;

/// A moment, in milliseconds on a clock of the caller's choosing.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(transparent)]
pub struct Time(pub u64);

impl Time {
    /// The time that has passed since `earlier`, or zero if that is later.
    pub fn since(self, earlier: Time) -> Millis {
        self.0.saturating_sub(earlier.0)
    }
}

impl Add<Millis> for Time {
    type Output = Time;

    fn add(self, length: Millis) -> Time {
        Time(self.0.saturating_add(length))
    }
}

/// Text that is not a duration.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0:?} is not a duration of up to a year; write a number and a unit, such as 500ms, 60s, 2m or 1h30m"
)]
pub struct InvalidDuration(String);

/// Reads a duration as Kubernetes tools write it: `500ms`, `60s`, `1.5m`, `1h30m` or `0`.
///
/// # Errors
/// When a unit is missing or unknown, or the whole is longer than a year.
pub fn parse_duration(text: &str) -> Result<Millis, InvalidDuration> {
    read_duration(text.trim()).ok_or_else(|| InvalidDuration(text.to_owned()))
}

fn read_duration(mut rest: &str) -> Option<Millis> {
    const YEAR: Millis = 366 * 24 * 3_600_000;
    if rest == "0" {
        return Some(0);
    }
    let in_number = |c: char| c.is_ascii_digit() || c == '.';
    let mut total = 0;
    loop {
        let (number, tail) = rest.split_at(rest.find(|c| !in_number(c))?);
        let (unit, tail) = tail.split_at(tail.find(in_number).unwrap_or(tail.len()));
        let scale = match unit {
            "ms" => 1,
            "s" => 1_000,
            "m" => 60_000,
            "h" => 3_600_000,
            _ => return None,
        };
        total = scaled(number, scale)?.checked_add(total)?;
        if total > YEAR {
            return None;
        }
        if tail.is_empty() {
            return Some(total);
        }
        rest = tail;
    }
}

/// A decimal number times `scale`, rounded. Unlike a float, it is exact for any number of digits.
fn scaled(number: &str, scale: Millis) -> Option<Millis> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    // Long multiplication from the last digit, in half milliseconds so that the result can be
    // rounded.
    let mut halves = 0;
    for digit in fraction.chars().rev() {
        let digit = Millis::from(digit.to_digit(10)?);
        halves = (digit * 2 * scale + halves) / 10;
    }
    let whole: Millis = if whole.is_empty() {
        0
    } else {
        whole.parse().ok()?
    };
    whole.checked_mul(scale)?.checked_add(halves.div_ceil(2))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_need_a_unit() {
        for (text, millis) in [
            ("0", 0),
            ("500ms", 500),
            ("60s", 60_000),
            ("1.5m", 90_000),
            ("1h30m", 5_400_000),
        ] {
            assert_eq!(parse_duration(text), Ok(millis), "{text}");
        }
        for (text, millis) in [
            (".5s", 500),
            ("2.s", 2_000),
            ("0.49ms", 0),
            ("0.5ms", 1),
            ("0.0001h", 360),
        ] {
            assert_eq!(parse_duration(text), Ok(millis), "{text}");
        }
        for text in [
            "",
            "60",
            "s",
            ".s",
            "-1s",
            "1d",
            "1..2s",
            "1s1",
            "9999999999999999999999h",
            "é",
        ] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }
}
