//! Strings as go-yaml v3 writes them, since the operator's values are compared and parsed by other
//! people's tools.
//!
//! No Rust emitter makes the same choices of quoting and order. There are two departures, which
//! read back the same. Multi-line text with unusual white space is double-quoted here. So is what
//! only other parsers take for another type, such as `=` and `2024-13-01`, for which PyYAML would
//! refuse the whole record.

use std::fmt::Write;

const INDENT: &str = "    ";
/// A longer key needs the explicit `? key` form.
const MAX_SIMPLE_KEY: usize = 128;

/// Appends `key: value` and a line break.
pub(super) fn pair(out: &mut String, depth: usize, key: &str, value: &str) {
    let indent = INDENT.repeat(depth);
    out.push_str(&indent);
    if key.len() > MAX_SIMPLE_KEY {
        out.push_str("? ");
        scalar(out, key);
        out.push('\n');
        out.push_str(&indent);
    } else {
        scalar(out, key);
    }
    out.push_str(": ");
    if suits_block(value) {
        out.push_str(if value.ends_with('\n') { "|" } else { "|-" });
        for line in value.lines() {
            out.push('\n');
            if !line.is_empty() {
                out.extend([&indent, INDENT, line]);
            }
        }
    } else {
        scalar(out, value);
    }
    out.push('\n');
}

/// Sorts keys as go-yaml does: runs of digits by value, and punctuation before digits before
/// letters, except that letters come first right after a digit.
pub(super) fn key_order(key: &str) -> Vec<(u8, u64, usize)> {
    // A token is its rank, its value, and for a number how many digits spell it.
    const LETTER_AFTER_NUMBER: u8 = 0;
    const PUNCTUATION: u8 = 1;
    const NUMBER: u8 = 2;
    const LETTER: u8 = 3;
    let mut tokens: Vec<(u8, u64, usize)> = Vec::new();
    for c in key.chars() {
        match (c.to_digit(10).map(u64::from), tokens.last_mut()) {
            (Some(digit), Some((NUMBER, value, digits))) => {
                *value = value.saturating_mul(10).saturating_add(digit);
                *digits += 1;
            }
            (Some(digit), _) => tokens.push((NUMBER, digit, 1)),
            (None, Some((NUMBER, ..))) if c.is_alphabetic() => {
                tokens.push((LETTER_AFTER_NUMBER, c.into(), 0))
            }
            (None, _) if c.is_alphabetic() => tokens.push((LETTER, c.into(), 0)),
            (None, _) => tokens.push((PUNCTUATION, c.into(), 0)),
        }
    }
    tokens
}

fn scalar(out: &mut String, text: &str) {
    if !text.chars().all(is_printable) || reads_as_another_type(text) {
        double_quoted(out, text);
    } else if has_syntax(text) {
        out.extend(["'", &text.replace('\'', "''"), "'"]);
    } else {
        out.push_str(text);
    }
}

fn double_quoted(out: &mut String, text: &str) {
    const SHORT: [(char, char); 14] = [
        ('\0', '0'),
        ('\x07', 'a'),
        ('\x08', 'b'),
        ('\t', 't'),
        ('\n', 'n'),
        ('\x0b', 'v'),
        ('\x0c', 'f'),
        ('\r', 'r'),
        ('\x1b', 'e'),
        ('"', '"'),
        ('\\', '\\'),
        ('\u{85}', 'N'),
        ('\u{2028}', 'L'),
        ('\u{2029}', 'P'),
    ];
    out.push('"');
    for c in text.chars() {
        if let Some((_, letter)) = SHORT.iter().find(|(special, _)| *special == c) {
            out.push('\\');
            out.push(*letter);
        } else if is_printable(c) {
            out.push(c);
        } else {
            // Writing to a string cannot fail.
            let _ = match u32::from(c) {
                code @ ..=0xff => write!(out, "\\x{code:02X}"),
                code @ ..=0xffff => write!(out, "\\u{code:04X}"),
                code => write!(out, "\\U{code:08X}"),
            };
        }
    }
    out.push('"');
}

fn is_printable(c: char) -> bool {
    matches!(c, ' '..='~' | '\u{a0}'..='\u{fffd}')
        && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}')
}

fn suits_block(text: &str) -> bool {
    text.contains('\n')
        && text.chars().all(|c| c == '\n' || is_printable(c))
        && !(text.starts_with([' ', '\n'])
            || text.ends_with(' ')
            || text.ends_with("\n\n")
            || text.contains(" \n"))
}

/// Whether a parser would see structure in the bare text.
fn has_syntax(text: &str) -> bool {
    text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c))
        || text.ends_with([' ', ':'])
        || matches!(text, "-" | "?")
        || ["- ", "? ", "---", "..."]
            .iter()
            .any(|start| text.starts_with(start))
        || text.contains(": ")
        || text.contains(" #")
}

fn reads_as_another_type(text: &str) -> bool {
    const WORDS: &str = "~ << = null Null NULL true True TRUE false False FALSE y Y yes Yes YES on On ON n N no No NO \
        off Off OFF .nan .NaN .NAN .inf .Inf .INF +.inf +.Inf +.INF -.inf -.Inf -.INF";
    let numeric = text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c));
    text.is_empty()
        || text.len() <= 5 && WORDS.split(' ').any(|word| word == text)
        || numeric && (is_number(text) || is_date(text))
}

fn is_number(spelled: &str) -> bool {
    let text = spelled.replace('_', "").to_ascii_lowercase();
    let text = unsigned(&text);
    // To YAML 1.1 an underscore is as good as a digit.
    let is_blank = spelled.contains('_') && matches!(text, "" | "." | "0x" | "0o" | "0b");
    // go-yaml takes a sign after the prefix too.
    let in_radix = |prefix, radix| {
        text.strip_prefix(prefix)
            .is_some_and(|digits| all_digits(unsigned(digits), radix))
    };
    // One that is too large for a float is a number all the same.
    let decimal =
        text.starts_with(|c: char| c.is_ascii_digit() || c == '.') && text.parse::<f64>().is_ok();
    // YAML 1.1 reads `1:30` as ninety.
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let base_60 = whole.split_once(':').is_some_and(|(first, rest)| {
        let is_sixtieth = |part: &str| {
            all_digits(part, 10) && (part.len() == 1 || part.len() == 2 && part < "60")
        };
        all_digits(first, 10)
            && rest.split(':').all(is_sixtieth)
            && fraction.bytes().all(|b| b.is_ascii_digit())
    });
    is_blank || decimal || base_60 || in_radix("0x", 16) || in_radix("0o", 8) || in_radix("0b", 2)
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

/// `2006-1-2`, alone or before a time of day, whether or not there is such a day.
fn is_date(text: &str) -> bool {
    let (date, time) = text.split_once(['T', 't', ' ']).unwrap_or((text, "0:0:0"));
    let is_short = |part: &str| part.len() <= 2 && all_digits(part, 10);
    matches!(*date.split('-').collect::<Vec<_>>(), [year, month, day]
        if year.len() == 4 && all_digits(year, 10) && is_short(month) && is_short(day))
        && time.matches(':').count() >= 2
}

fn all_digits(text: &str, radix: u32) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_digit(radix))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(value: &str) -> String {
        let mut out = String::new();
        pair(&mut out, 0, "k", value);
        out["k: ".len()..out.len() - 1].to_owned()
    }

    #[test]
    fn only_text_that_would_be_misread_is_quoted() {
        for text in [
            "video",
            "203.0.113.7",
            "2001:db8::1",
            "::1",
            "1.2.3",
            "-inf",
            "a:b",
            "it's",
            "1:60",
            "0x",
            "é",
        ] {
            assert_eq!(written(text), text);
        }
        for text in [
            "",
            "3",
            "-1",
            "1e3",
            ".5",
            "0x1F",
            "1_000",
            "1:30",
            "true",
            "no",
            "null",
            "~",
            "2024-01-02",
        ] {
            assert_eq!(written(text), format!("\"{text}\""));
        }
        for text in [
            "=",
            "<<",
            "1e999",
            "2024-13-45",
            "0x_",
            "._",
            "-_",
            "0b-1",
            "0o+7",
        ] {
            assert_eq!(written(text), format!("\"{text}\""));
        }
        for text in ["fd00::", "a: b", "a #b", " a", "*", "{\"a\":1}", "- a"] {
            assert_eq!(written(text), format!("'{text}'"));
        }
        assert_eq!(written("a\n\nb\n"), "|\n    a\n\n    b");
        assert_eq!(written("a\tb"), r#""a\tb""#);
    }

    #[test]
    fn keys_sort_with_numbers_by_value() {
        let mut keys = ["a10", "b", "a2", "aa", "a-z", "B", "a"];
        keys.sort_by_key(|key| key_order(key));
        assert_eq!(keys, ["B", "a", "a-z", "a2", "a10", "aa", "b"]);
    }
}
