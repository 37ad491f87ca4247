//! Walks the punctuation around a JSON list's items, so that each item can be parsed by itself as
//! it arrives.
//!
//! serde_json cannot pause within a value, so with it alone the whole list would be held.

use super::{Broken, blanks, read, read_part};
use crate::schema::ListHead;

/// What lies at the front of the input.
pub(crate) enum Token {
    /// This many bytes that are dealt with.
    Passed(usize),
    /// An item. The caller reads it and then calls [`ListCursor::pass_item`].
    Item,
    /// The list's last byte.
    End,
}

#[derive(Clone, Copy)]
enum Expect {
    FirstField,
    Field,
    AfterField,
    FirstItem,
    Item,
    AfterItem,
}

/// A place within `{..., "items": [...], ...}` or a bare `[...]`.
pub(crate) struct ListCursor {
    expect: Expect,
    is_bare: bool,
    /// The list's own fields, as far as they have been seen.
    pub head: ListHead,
    /// Whether there is an `items` field.
    pub has_items: bool,
    /// Whether any of them, or `items`, has the wrong type.
    pub is_malformed: bool,
}

impl ListCursor {
    /// The place just after `opener`, which is `{` or `[`.
    pub fn after(opener: u8) -> Self {
        let is_bare = opener == b'[';
        let expect = if is_bare {
            Expect::FirstItem
        } else {
            Expect::FirstField
        };
        ListCursor {
            expect,
            is_bare,
            head: ListHead::default(),
            has_items: false,
            is_malformed: false,
        }
    }

    /// Looks at the front of `bytes`.
    pub fn next(&mut self, bytes: &[u8]) -> Result<Token, Broken> {
        if let length @ 1.. = blanks(bytes) {
            return Ok(Token::Passed(length));
        }
        self.expect = match (self.expect, bytes.first().ok_or(Broken::Incomplete)?) {
            (Expect::FirstField | Expect::AfterField, b'}') => return Ok(Token::End),
            (Expect::FirstField | Expect::Field, b'"') => {
                return self.field(bytes).map(Token::Passed);
            }
            (Expect::FirstField | Expect::Field, _) => {
                return Err(expected(0, "a key in double quotes"));
            }
            (Expect::AfterField, b',') => Expect::Field,
            (Expect::AfterField, _) => return Err(expected(0, "`,` or `}`")),
            (Expect::FirstItem | Expect::AfterItem, b']') if self.is_bare => return Ok(Token::End),
            (Expect::FirstItem | Expect::AfterItem, b']') => Expect::AfterField,
            (Expect::FirstItem | Expect::Item, _) => return Ok(Token::Item),
            (Expect::AfterItem, b',') => Expect::Item,
            (Expect::AfterItem, _) => return Err(expected(0, "`,` or `]`")),
        };
        Ok(Token::Passed(1))
    }

    /// Moves past the item that [`ListCursor::next`] found.
    pub fn pass_item(&mut self) {
        self.expect = Expect::AfterItem;
    }

    fn field(&mut self, bytes: &[u8]) -> Result<usize, Broken> {
        let mut name = Default::default();
        let mut at = read(bytes, &mut |value| name = value.text())?.length;
        at += blanks(&bytes[at..]);
        if *bytes.get(at).ok_or(Broken::Incomplete)? != b':' {
            return Err(expected(at, "`:`"));
        }
        at += 1 + blanks(&bytes[at + 1..]);
        self.has_items |= name == "items";
        if name == "items" && bytes.get(at) == Some(&b'[') {
            self.expect = Expect::FirstItem;
            return Ok(at + 1);
        }
        let read = read_part(&bytes[at..], &mut |value| match name.as_str() {
            "items" => value.items(&mut |_| {}),
            name => self.head.field(name, value),
        });
        let read = read.map_err(|broken| match broken {
            Broken::Syntax { offset, message } => Broken::Syntax {
                offset: at + offset,
                message,
            },
            Broken::Incomplete => Broken::Incomplete,
        })?;
        self.is_malformed |= read.problem.is_some();
        self.expect = Expect::AfterField;
        Ok(at + read.length)
    }
}

fn expected(offset: usize, what: &str) -> Broken {
    Broken::Syntax {
        offset,
        message: format!("expected {what}"),
    }
}
