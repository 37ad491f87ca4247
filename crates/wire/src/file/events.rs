//! The events of a YAML text: by the short cut as far as that goes, and from there by the parser.

use granit_parser::{Event, Options, Parser, ScanError, StrInput};

use super::blocks::Blocks;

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
    text: &'a str,
    blocks: Option<Blocks<'a>>,
    parser: Option<Parser<'a, StrInput<'a>>>,
    /// How many events have been given.
    pub taken: usize,
}

impl<'a> Events<'a> {
    pub fn new(text: &'a str) -> Self {
        Events {
            text,
            blocks: None,
            parser: None,
            taken: 0,
        }
    }

    pub fn next(&mut self) -> Result<Located<'a>, ScanError> {
        let before = self.taken;
        self.taken += 1;
        // The npm module has no room for a second way to read.
        if cfg!(not(target_family = "wasm")) {
            if before == 0 {
                self.blocks = Blocks::new(self.text);
            }
            if let Some(next) = self.blocks.as_mut().and_then(Blocks::next) {
                return Ok(next);
            }
            self.blocks = None;
        }
        let repeated = if self.parser.is_none() { before } else { 0 };
        let parser = self.parser.get_or_insert_with(|| parser(self.text));
        for _ in 0..repeated {
            parser.next_event().transpose()?;
        }
        Ok(match parser.next_event().transpose()? {
            Some((event, span)) => (event, span.start.line() as u32),
            None => (Event::StreamEnd, 0),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As kubectl writes, with each kind of scalar.
    const DUMP: &str = r#"---
# A comment
items:
- metadata:
    annotations:
      applied: |
        {"a": "b"}

      folded: a long line
      kept: |+
        é

      "y": 'it''s
        long'
    managedFields:
    - fieldsV1:
        .: {}
        k:{"uid":"1"}: {}
  args:
  - --flag=a:b
  - "a\tb"
  - - 1
    - []
  message: one
    two # three
kind: List
"#;

    /// The events up to the end or an error. Only those that start a value have a line that counts.
    fn list<'a>(mut next: impl FnMut() -> Result<Located<'a>, ScanError>) -> Vec<String> {
        let mut events = Vec::new();
        loop {
            events.push(match next() {
                // The two may notice an error at different events, and then nothing is applied.
                Err(error) => return vec![error.to_string()],
                Ok((Event::StreamEnd, _)) => return events,
                Ok((Event::DocumentStart(..), _)) => "document".into(),
                Ok((it @ (Event::StreamStart | Event::DocumentEnd), _)) => format!("{it:?}"),
                Ok((it @ (Event::MappingEnd | Event::SequenceEnd), _)) => format!("{it:?}"),
                Ok(located) => format!("{located:?}"),
            });
        }
    }

    /// Returns whether the short cut went all the way.
    fn compare(text: &str) -> bool {
        let mut events = Events::new(text);
        let mut parser = parser(text).map(|it| it.map(|(it, at)| (it, at.start.line() as u32)));
        let expected = list(|| parser.next().unwrap());
        assert_eq!(list(|| events.next()), expected, "{text}");
        events.parser.is_none()
    }

    #[test]
    fn the_short_cut_gives_the_parsers_events_whatever_is_changed() {
        assert!(compare(DUMP));
        let pieces = Vec::from_iter(
            " ,  ,\n,\n\n,\t,\r,- ,-,: ,:,#, #,\",',\\,|,>,{,},[,],&a ,*a,!,? ,%,é,\u{85},\u{feff},\u{1},\n---\n,\n...\n,a,"
                .split(','),
        );
        let mut random = fastrand::Rng::with_seed(1);
        let mut whole = 0;
        for _ in 0..10_000 {
            let mut text = DUMP.to_owned();
            for _ in 0..random.usize(1..4) {
                let start = random.usize(..=text.len());
                let length = [0, 0, 1, 2, 9, 1000][random.usize(..6)];
                let range = start..text.len().min(start + length);
                if text.get(range.clone()).is_some() {
                    text.replace_range(range, pieces[random.usize(..pieces.len())]);
                }
            }
            whole += usize::from(compare(&text));
        }
        assert!(whole > 500, "{whole}");
    }
}
