//! Numbers and lists in sentences.

use std::fmt::Display;

/// `1 pod`, `2 pods`.
pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `1 pod is`, `2 pods are`.
pub(super) fn subject(number: usize, noun: &str, [one, many]: Verb) -> String {
    format!(
        "{} {}",
        count(number, noun),
        if number == 1 { one } else { many }
    )
}

/// A verb in the singular and the plural.
pub(super) type Verb = [&'static str; 2];

pub(super) const IS: Verb = ["is", "are"];
pub(super) const HAS: Verb = ["has", "have"];

/// `a`, `a and b`, `a, b, c and 7 more`.
pub(super) fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    const MOST: usize = 3;
    let mut items = items.into_iter();
    let shown = items
        .by_ref()
        .take(MOST)
        .map(|item| item.to_string())
        .collect();
    // Counting would put each of the rest into words.
    let rest = match items.size_hint() {
        (least, Some(most)) if least == most => most,
        _ => items.count(),
    };
    joined(shown, rest)
}

fn joined(mut shown: Vec<String>, rest: usize) -> String {
    let last = match rest {
        0 => shown.pop().unwrap_or_default(),
        more => format!("{more} more"),
    };
    if shown.is_empty() {
        last
    } else {
        format!("{} and {last}", shown.join(", "))
    }
}

/// A reason in brackets, after a space. Nothing, if there is none.
pub(super) fn because(reason: &str) -> String {
    if reason.is_empty() {
        String::new()
    } else {
        format!(" ({reason})")
    }
}

/// Text from the cluster on one line and of a bounded length, after a colon. Nothing, if there is
/// none.
pub(super) fn quoted(text: &str) -> String {
    const LONGEST: usize = 300;
    let mut line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if let Some((end, _)) = line.char_indices().nth(LONGEST) {
        line.replace_range(end.., "...");
    }
    if line.is_empty() {
        line
    } else {
        format!(
            ": {}",
            line.trim_end_matches(|c| c == '.' && !line.ends_with("..."))
        )
    }
}
