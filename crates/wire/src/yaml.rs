//! A YAML tree as a [`Source`], with scalars typed as kubectl types them.
//!
//! saphyr parses the text. The typing is ours, since it must agree with kubectl's YAML 1.1.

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
    is_finite_float(unsigned).then_some(Found::OtherNumber)
}

fn is_finite_float(unsigned: &str) -> bool {
    // The standard parser would accept a second sign.
    !unsigned.starts_with(['+', '-']) && unsigned.parse::<f64>().is_ok_and(f64::is_finite)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_word_is_a_float_when_the_standard_parser_finds_it_finite() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let word: String = (0..random.usize(..7))
                .filter_map(|_| random.choice(b"00139..eE+- x"))
                .map(|c| *c as char)
                .collect();
            let expected =
                !word.starts_with(['+', '-']) && word.parse::<f64>().is_ok_and(f64::is_finite);
            assert_eq!(super::is_finite_float(&word), expected, "{word:?}");
        }
    }
}
