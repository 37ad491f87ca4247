//! Breaks a line of prose between words, and never within a command.

/// What a command in a sentence starts with. It runs to the sentence's end.
const PROGRAMS: [&str; 2] = [": kubectl ", ": headcount "];
/// How far a command is indented that does not fit beside the others.
const LEAST_INDENT: usize = 2;

/// `line` within `width` columns, with each line after the first indented by `hang`. A word or a
/// command that is too long stays whole. Without a width, `line` as it is.
pub fn wrap(line: &str, hang: usize, width: Option<usize>) -> String {
    let Some(width) = width.filter(|width| columns(line) > *width) else {
        return line.to_owned();
    };
    let command = PROGRAMS.iter().filter_map(|it| line.find(it)).min();
    let (prose, command) = line.split_at(command.map_or(line.len(), |colon| colon + 1));
    let mut text = String::new();
    let mut column = 0;
    for spaced in words(prose).into_iter().chain([command]) {
        let word = spaced.trim_start_matches(' ');
        let length = columns(word);
        let after = column + columns(spaced);
        if after <= width || column <= hang || word.is_empty() {
            text += spaced;
            column = after;
            continue;
        }
        let fits = hang + length <= width;
        let indent = if fits { hang } else { hang.min(LEAST_INDENT) };
        text += &format!("\n{:indent$}{word}", "");
        column = indent + length;
    }
    text
}

/// Each word with the spaces before it. What stands between backticks is one word.
fn words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let (mut start, mut is_quoted) = (0, false);
    for (at, c) in text.char_indices() {
        if c == '`' {
            is_quoted = !is_quoted && text[at + 1..].contains('`');
        } else if c == ' ' && !is_quoted && !text[..at].ends_with(' ') {
            words.push(&text[start..at]);
            start = at;
        }
    }
    words.push(&text[start..]);
    words
}

/// Colours take no room.
fn columns(text: &str) -> usize {
    let parts = text.split('\x1b').enumerate();
    let seen = parts.map(|(index, part)| match part.split_once('m') {
        Some((_, rest)) if index > 0 => rest,
        _ => part,
    });
    seen.map(|part| part.chars().count()).sum()
}

#[cfg(test)]
mod tests {
    use super::wrap;

    #[test]
    fn prose_breaks_at_words_and_commands_stay_whole() {
        for (line, expected) in [
            (
                "one two three four five six",
                "one two three four\n    five six",
            ),
            (
                "\x1b[1mone\x1b[0m two three four",
                "\x1b[1mone\x1b[0m two three four",
            ),
            (
                "check that `a b c d e` runs",
                "check that\n    `a b c d e` runs",
            ),
            (
                "a lone ` quotes no other word",
                "a lone ` quotes no\n    other word",
            ),
            (
                "Look at it: kubectl get pods",
                "Look at it:\n    kubectl get pods",
            ),
            (
                "Look: kubectl get pods -n shop -o wide",
                "Look:\n  kubectl get pods -n shop -o wide",
            ),
        ] {
            assert_eq!(wrap(line, 4, Some(20)), expected);
            assert_eq!(wrap(line, 4, None), line);
        }
    }
}
