//! A YAML tree as a [`Source`], with scalars typed as kubectl types them.
//!
//! granit parses the text. The typing is ours, since it must agree with kubectl's YAML 1.1.

use std::rc::Rc;

use headcount_core::Text;

use crate::source::{Found, Key, Notes, OnValue, Problem, Source, Want};

/// A value and the line where it, or its key, starts. An alias shares its anchor's parts.
#[derive(Clone)]
pub(crate) struct Node<'a> {
    pub line: u32,
    pub shape: Shape<'a>,
}

/// What a node holds.
#[derive(Clone)]
pub(crate) enum Shape<'a> {
    /// A scalar without quotes, whose type depends on its spelling.
    Plain(Text<'a>),
    Quoted(Text<'a>),
    List(Rc<Vec<Node<'a>>>),
    /// Sorted by key, with merge keys resolved.
    Map(Rc<Vec<(Text<'a>, Node<'a>)>>),
}

impl<'a> Node<'a> {
    /// The fields of a map. Anything else has none.
    pub fn fields(&self) -> &[(Text<'a>, Node<'a>)] {
        match &self.shape {
            Shape::Map(fields) => fields,
            _ => &[],
        }
    }

    /// The items of a list. Anything else has none.
    pub fn items(&self) -> &[Node<'a>] {
        match &self.shape {
            Shape::List(items) => items,
            _ => &[],
        }
    }

    /// A scalar as it is spelled. Null and anything else are empty.
    pub fn text(&self) -> &str {
        match &self.shape {
            Shape::Plain(text) if !matches!(resolve(text), Found::Null) => text,
            Shape::Quoted(text) => text,
            _ => "",
        }
    }

    pub fn get(&self, name: &str) -> Option<&Node<'a>> {
        let field = self.fields().iter().find(|(key, _)| key == name);
        field.map(|(_, node)| node)
    }

    pub fn text_of(&self, name: &str) -> &str {
        self.get(name).map_or("", Node::text)
    }

    pub fn items_of(&self, name: &str) -> &[Node<'a>] {
        self.get(name).map_or(&[], Node::items)
    }
}

/// Hands a node to `take`, and returns the first problem with it, whose place is a line.
pub(crate) fn read<'a>(node: &Node<'a>, take: OnValue<'_, 'a>) -> Option<Problem> {
    let mut notes = Notes::default();
    take(&mut Yaml {
        node,
        notes: &mut notes,
    });
    notes.problem
}

struct Yaml<'n, 'a> {
    node: &'n Node<'a>,
    notes: &'n mut Notes,
}

impl<'a> Source<'a> for Yaml<'_, 'a> {
    fn read(&mut self, want: Want<'_, 'a>) -> Found<'a> {
        match (&self.node.shape, want) {
            (Shape::Plain(text), _) => resolve(text),
            (Shape::Quoted(text), _) => Found::Text(text.clone()),
            (Shape::List(items), Want::Items(each)) => {
                for (index, node) in items.iter().enumerate() {
                    let was_clean = self.notes.problem.is_none();
                    each(&mut Yaml {
                        node,
                        notes: self.notes,
                    });
                    if was_clean && let Some(problem) = &mut self.notes.problem {
                        problem.within(&format!("[{index}]"), Some(node.line as usize));
                    }
                }
                Found::List
            }
            (Shape::Map(fields), Want::Fields(each)) => {
                for (name, node) in fields.iter() {
                    self.notes.place = node.line as usize;
                    let was_clean = self.notes.problem.is_none();
                    each(
                        &Key {
                            name: name.clone(),
                            number: 0,
                        },
                        &mut Yaml {
                            node,
                            notes: self.notes,
                        },
                    );
                    if was_clean && let Some(problem) = &mut self.notes.problem {
                        problem.within(name, Some(node.line as usize));
                    }
                }
                Found::Map
            }
            (Shape::List(_), _) => Found::List,
            (Shape::Map(_), _) => Found::Map,
        }
    }

    fn notes(&mut self) -> &mut Notes {
        self.notes
    }
}

/// Types a plain scalar by the rules of YAML 1.1, which Kubernetes' tools follow: `no` is a boolean
/// and `010` is 8.
pub(crate) fn resolve<'a>(text: &Text<'a>) -> Found<'a> {
    match text.as_str() {
        "" | "~" | "null" | "Null" | "NULL" => Found::Null,
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "y" | "Y" | "on" | "On" | "ON" => {
            Found::Flag(true)
        }
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "n" | "N" | "off" | "Off" | "OFF" => {
            Found::Flag(false)
        }
        word if word.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
            number(&word.replace('_', "")).unwrap_or_else(|| Found::Text(text.clone()))
        }
        _ => Found::Text(text.clone()),
    }
}

fn number(word: &str) -> Option<Found<'static>> {
    let unsigned = word.strip_prefix(['+', '-']).unwrap_or(word);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if !digits.starts_with(['+', '-'])
        && let Ok(number) = i64::from_str_radix(digits, radix)
    {
        return Some(Found::Integer(if word.starts_with('-') {
            -number
        } else {
            number
        }));
    }
    // The standard parser would accept `inf` and `nan`.
    let float = word.parse().ok().filter(|float: &f64| float.is_finite());
    float.map(Found::from_float)
}
