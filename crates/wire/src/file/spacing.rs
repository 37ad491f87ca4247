//! Two liberties that kubectl allows and the parser does not: a comment with no space before it,
//! and a line within brackets that is indented with tabs. The parser says where they are.

use std::borrow::Cow;

use granit_parser::{ErrorKind, Event, ScanError, StructureStyle};

use super::events::parser;

/// A longer document was written by a program, and is not worth a second pass.
const LENGTH_LIMIT: usize = 1 << 20;
/// The most bytes that are parsed for one document, which is parsed again after each change.
const WORK_LIMIT: usize = 16 << 20;

/// The document with spaces in those places. Lines keep their numbers.
pub(super) fn respaced(text: &str) -> Cow<'_, str> {
    if text.len() > LENGTH_LIMIT || !has_candidates(text) {
        return text.into();
    }
    let mut lines: Vec<Cow<'_, str>> = text.split_inclusive('\n').map(Cow::from).collect();
    let mut untabbed = Vec::new();
    for _ in 0..WORK_LIMIT / text.len() {
        let changed = lines.concat();
        let error = scan(&changed, &mut untabbed);
        let place = error.as_ref().map(|error| (error.kind(), error.marker()));
        let line = place.and_then(|(_, at)| lines.get_mut(at.line().checked_sub(1)?));
        match (place, line) {
            (Some((ErrorKind::CommentNotSeparated, at)), Some(line)) => {
                let Some((offset, '#')) = line.char_indices().nth(at.col()) else {
                    break;
                };
                line.to_mut().insert(offset, ' ');
            }
            (Some((ErrorKind::TabInBlockIndentation, at)), Some(line)) if is_tabbed(line) => {
                *line = line
                    .replacen('\t', " ", indentation(line).matches('\t').count())
                    .into();
                untabbed.push(at.line());
            }
            // Outside brackets a tab is an error to kubectl too, and its width is anyone's guess.
            _ if untabbed.is_empty() => return changed.into(),
            _ => break,
        }
    }
    text.into()
}

fn has_candidates(text: &str) -> bool {
    let is_unspaced = |(at, _)| text[..at].ends_with(|c| "\"'[]{},|>+-".contains(c));
    text.match_indices('#').any(is_unspaced) || text.contains('\t') && text.lines().any(is_tabbed)
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn is_tabbed(line: &str) -> bool {
    indentation(line).contains('\t')
}

/// Finds the first error, and drops from `lines` those that prove to lie within brackets.
fn scan(text: &str, lines: &mut Vec<usize>) -> Option<ScanError> {
    // The first line of each open collection that has brackets.
    let mut open = Vec::new();
    for event in parser(text) {
        match event {
            Ok((Event::SequenceStart(style, ..) | Event::MappingStart(style, ..), span)) => {
                open.push((style == StructureStyle::Flow).then(|| span.start.line()));
            }
            Ok((Event::SequenceEnd | Event::MappingEnd, span)) => {
                if let Some(Some(first)) = open.pop() {
                    lines.retain(|line| !(first + 1..=span.start.line()).contains(line));
                }
            }
            Ok(_) => {}
            Err(error) => return Some(error),
        }
    }
    None
}
