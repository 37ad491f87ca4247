//! A short cut through the YAML that programs write: maps and lists in block style, a line at a time.
//!
//! It gives the events that the parser would, several times as fast, and stops at the first line of
//! which it is not sure. A scalar that is more than printable ASCII on one line is the parser's.

use std::collections::VecDeque;

use granit_parser::{Event, ScalarStyle, StructureStyle};

use super::events::{Located, parser};

/// Deeper nesting is left to the parser, which has the limit.
const DEEPEST: usize = 64;

/// A map or a list that has not ended.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Block {
    column: usize,
    is_list: bool,
}

pub(super) struct Blocks<'a> {
    /// The lines that have yet to be read.
    rest: &'a str,
    /// The number of the last line that has been.
    line: u32,
    open: Vec<Block>,
    /// Whether the next line must open a block, as the first does and one after a bare key.
    awaits_block: bool,
    queue: VecDeque<Located<'a>>,
}

impl<'a> Blocks<'a> {
    /// `None` for text whose lines may end otherwise than in a line feed.
    pub fn new(text: &'a str) -> Option<Self> {
        if memchr::memchr(b'\r', text.as_bytes()).is_some() {
            return None;
        }
        let after_separator = text.strip_prefix("---\n");
        Some(Blocks {
            rest: after_separator.unwrap_or(text),
            line: u32::from(after_separator.is_some()),
            open: Vec::new(),
            awaits_block: true,
            queue: [(Event::StreamStart, 1)].into(),
        })
    }

    /// The next event, with its line in the text. After `None` the parser must take over.
    pub fn next(&mut self) -> Option<Located<'a>> {
        while self.queue.is_empty() {
            if self.rest.is_empty() {
                self.finish()?;
            } else {
                self.read_line()?;
            }
        }
        self.queue.pop_front()
    }

    fn push(&mut self, event: Event<'a>) {
        self.queue.push_back((event, self.line));
    }

    fn finish(&mut self) -> Option<()> {
        if self.awaits_block {
            return None;
        }
        if self.open.is_empty() {
            self.push(Event::StreamEnd);
            return Some(());
        }
        while !self.open.is_empty() {
            self.close();
        }
        self.push(Event::DocumentEnd);
        Some(())
    }

    fn read_line(&mut self) -> Option<()> {
        let from_here = self.rest;
        let line = self.take_line();
        let mut column = indentation(line);
        let mut text = &line[column..];
        if text.is_empty() || text.starts_with('#') {
            return text.bytes().all(is_printable).then_some(());
        }
        if line.starts_with("---") || line.starts_with("...") {
            return None;
        }
        let is_list = text.starts_with("- ");
        let mut opens = self.enter(Block { column, is_list })?;
        // What the parser, given this line first, says ahead of its value.
        let mut events = 0;
        while let Some(item) = text.strip_prefix("- ") {
            if opens {
                self.open(column, true)?;
            }
            opens = true;
            column += 2;
            text = item;
            events += 1;
        }
        if let Some((key, value)) = split_key(text) {
            if opens {
                self.open(column, false)?;
            }
            self.push(key);
            if value.is_empty() {
                self.awaits_block = true;
                return Some(());
            }
            text = value;
            events += 2;
        } else if !is_list {
            return None;
        }
        self.read_value(text, from_here, events)
    }

    fn take_line(&mut self) -> &'a str {
        let end = memchr::memchr(b'\n', self.rest.as_bytes()).unwrap_or(self.rest.len());
        let line = &self.rest[..end];
        self.rest = self.rest.get(end + 1..).unwrap_or_default();
        self.line = self.line.saturating_add(1);
        line
    }

    /// Ends the blocks that a line is not in. Tells whether its own block has yet to be opened.
    fn enter(&mut self, block: Block) -> Option<bool> {
        // A list needs no indentation under its key.
        let is_within = |inner: Block, outer: Block| {
            (inner.column, inner.is_list) > (outer.column, outer.is_list)
        };
        if std::mem::take(&mut self.awaits_block) {
            let fits = self.open.last().is_none_or(|it| is_within(block, *it));
            return fits.then_some(true);
        }
        while is_within(*self.open.last()?, block) {
            self.close();
        }
        (self.open.last() == Some(&block)).then_some(false)
    }

    fn open(&mut self, column: usize, is_list: bool) -> Option<()> {
        if self.open.is_empty() {
            self.push(Event::DocumentStart(false, None));
        }
        self.open.push(Block { column, is_list });
        self.push(if is_list {
            Event::SequenceStart(StructureStyle::Block, 0, None)
        } else {
            Event::MappingStart(StructureStyle::Block, 0, None)
        });
        (self.open.len() <= DEEPEST).then_some(())
    }

    fn close(&mut self) {
        let is_list = self.open.pop().is_some_and(|it| it.is_list);
        self.push(if is_list {
            Event::SequenceEnd
        } else {
            Event::MappingEnd
        });
    }

    /// `from_here` starts with the value's line, in which it follows so many `events`.
    fn read_value(&mut self, value: &'a str, from_here: &'a str, events: usize) -> Option<()> {
        let first_line = self.line;
        let column = self.open.last()?.column;
        while may_continue(self.rest, column) {
            self.take_line();
        }
        let is_one_line = self.line == first_line;
        if is_one_line && let Some(scalar) = simple_scalar(value) {
            self.push(scalar);
        } else if is_one_line && value == "{}" {
            self.push(Event::MappingStart(StructureStyle::Flow, 0, None));
            self.push(Event::MappingEnd);
        } else if is_one_line && value == "[]" {
            self.push(Event::SequenceStart(StructureStyle::Flow, 0, None));
            self.push(Event::SequenceEnd);
        } else if starts_plain(value) || value.starts_with(['"', '\'', '|', '>']) {
            let lines = &from_here[..from_here.len() - self.rest.len()];
            let (scalar, line) = parse_scalar(lines, events)?;
            self.queue.push_back((scalar, first_line + line - 1));
        } else {
            return None;
        }
        Some(())
    }
}

fn indentation(line: &str) -> usize {
    line.bytes().take_while(|byte| *byte == b' ').count()
}

fn is_printable(byte: u8) -> bool {
    (b' '..=b'~').contains(&byte)
}

/// Whether the first of these lines may belong to a value in a block at this column.
fn may_continue(lines: &str, column: usize) -> bool {
    let spaces = indentation(lines);
    spaces > column || matches!(lines.as_bytes().get(spaces), Some(b'\n' | b'\t'))
}

/// A simple key, and what follows its colon.
fn split_key(text: &str) -> Option<(Event<'_>, &str)> {
    /// A key may be only so far from its colon.
    const LONGEST: usize = 1000;
    let bytes = text.as_bytes();
    let is_end = |at: &usize| bytes[*at] == b':' && bytes.get(at + 1).is_none_or(|it| *it == b' ');
    let end = (0..bytes.len().min(LONGEST)).find(is_end)?;
    let value = text.get(end + 2..).unwrap_or_default();
    Some((simple_scalar(&text[..end])?, value))
}

fn starts_plain(text: &str) -> bool {
    match text.as_bytes() {
        [] | [b'-'] | [b'-', b' ' | b'\t', ..] => false,
        [first, ..] => first.is_ascii_alphanumeric() || !b" \t?:,[]{}#&*!|>'\"%@`".contains(first),
    }
}

/// A scalar that is all of `text`, and means what it spells.
fn simple_scalar(text: &str) -> Option<Event<'_>> {
    let (text, style) = match text.as_bytes() {
        [quote @ (b'"' | b'\''), inner @ .., last] if last == quote => {
            let is_literal = |byte: &u8| is_printable(*byte) && byte != quote && *byte != b'\\';
            if !inner.iter().all(is_literal) {
                return None;
            }
            let style = match quote {
                b'"' => ScalarStyle::DoubleQuoted,
                _ => ScalarStyle::SingleQuoted,
            };
            (&text[1..text.len() - 1], style)
        }
        _ if starts_plain(text) && is_all_plain(text) => (text, ScalarStyle::Plain),
        _ => return None,
    };
    Some(Event::Scalar(text.into(), style, 0, None))
}

/// Whether no colon, comment or trailing space ends a plain scalar early.
fn is_all_plain(text: &str) -> bool {
    let mut last = 0;
    for byte in text.bytes() {
        if !is_printable(byte) || matches!([last, byte], [b':', b' '] | [b' ', b'#']) {
            return false;
        }
        last = byte;
    }
    last != b':' && last != b' '
}

/// Has the parser read lines that should hold one scalar after so many `events`, and nothing else.
fn parse_scalar(lines: &str, events: usize) -> Option<Located<'_>> {
    let mut scalar = None;
    // The stream and the document start first.
    for (index, next) in parser(lines).enumerate() {
        let (event, span) = next.ok()?;
        match &event {
            _ if index < 2 + events => {}
            // What an empty block scalar holds depends on whether the text ends there.
            Event::Scalar(text, ..) if index == 2 + events && !text.trim().is_empty() => {
                scalar = Some((event, span.start.line() as u32));
            }
            Event::SequenceEnd | Event::MappingEnd | Event::DocumentEnd | Event::StreamEnd => {}
            _ => return None,
        }
    }
    scalar
}
