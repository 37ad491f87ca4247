//! Words for people, safe to show on a terminal.

use std::borrow::Cow;

/// Whether a character could steer a terminal or forge a line.
pub fn steers(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{206f}')
}

/// Text from a cluster, with such characters written out as escapes.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(steers) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if steers(c) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped.into()
}

/// `1 backend` or `2 backends`.
pub fn counted(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `a`, `a and b`, or `a, b and c`.
pub(super) fn series<T: AsRef<str>>(items: impl IntoIterator<Item = T>, word: &str) -> String {
    let mut items = items.into_iter().peekable();
    let mut text = String::new();
    while let Some(item) = items.next() {
        match (text.is_empty(), items.peek()) {
            (true, _) => {}
            (false, Some(_)) => text += ", ",
            (false, None) => text += &format!(" {word} "),
        }
        text += item.as_ref();
    }
    text
}
