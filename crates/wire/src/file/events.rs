//! The events of a YAML text, counted so that a place in it can be found again.

use granit_parser::{Event, Options, Parser, ScanError, StrInput};

/// An event and its line.
pub(super) type Located<'a> = (Event<'a>, u32);

pub(super) fn parser(text: &str) -> Parser<'_, StrInput<'_>> {
    let mut options = Options::default();
    // As in libyaml, from which kubectl's parser descends.
    options.bom_inside_document_as_content = true;
    options.set_emit_comments(false);
    Parser::new_from_str_with_options(text, options)
}

pub(super) struct Events<'a> {
    parser: Parser<'a, StrInput<'a>>,
    /// How many events have been given.
    pub taken: usize,
}

impl<'a> Events<'a> {
    pub fn new(text: &'a str) -> Self {
        Events {
            parser: parser(text),
            taken: 0,
        }
    }

    pub fn next(&mut self) -> Result<Located<'a>, ScanError> {
        self.taken += 1;
        Ok(match self.parser.next_event().transpose()? {
            Some((event, span)) => (event, span.start.line() as u32),
            None => (Event::StreamEnd, 0),
        })
    }
}
