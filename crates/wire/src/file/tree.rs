//! Builds YAML nodes from the parser's events, with aliases and merge keys resolved and within
//! limits.
//!
//! A ready-made tree would set no limit on what aliases expand to, and would hold a list whole.

use std::rc::Rc;

use granit_parser::{Event, ScalarStyle};
use headcount_core::Text;

use super::FileError;
use super::events::{Events, Located};
use crate::source::{Found, sort};
use crate::yaml::{Node, Shape, resolve};

/// The deepest nesting. The schemas in large CustomResourceDefinitions reach about 40.
const DEPTH_LIMIT: usize = 128;
/// The most values in one object, and the most that the aliases of one document may stand for.
const VALUE_LIMIT: usize = 1_000_000;
/// A long string counts as several values, since each use of it may be copied.
const BYTES_PER_VALUE: usize = 32;

/// A node with an anchor, and what it adds wherever it is used.
#[derive(Clone)]
struct Anchored<'a> {
    node: Node<'a>,
    values: usize,
    depth: usize,
}

/// Takes an item, and the place of the next.
type OnItem<'t, 'a> = &'t mut dyn FnMut(Node<'a>, usize) -> Result<(), FileError>;

/// A parser and the anchors that it has met.
pub(super) struct Tree<'a> {
    events: Events<'a>,
    /// The same again, for what is read twice. It only moves on, so nothing is read three times.
    trailing: Events<'a>,
    lines_before: u32,
    anchors: Vec<Option<Anchored<'a>>>,
    /// Values in the current object, with aliases expanded.
    values: usize,
    /// Values that the current document's aliases stand for.
    aliased: usize,
    /// The greatest depth reached within the node being built.
    deepest: usize,
}

impl<'a> Tree<'a> {
    pub fn new(text: &'a str, lines_before: u32) -> Self {
        Tree {
            events: Events::new(text),
            trailing: Events::new(text),
            lines_before,
            anchors: Vec::new(),
            values: 0,
            aliased: 0,
            deepest: 0,
        }
    }

    /// The next event.
    pub fn next(&mut self) -> Result<Located<'a>, FileError> {
        match self.events.next() {
            Ok((event, line)) => {
                if matches!(event, Event::DocumentStart(..)) {
                    self.values = 0;
                    self.aliased = 0;
                }
                Ok((event, self.lines_before.saturating_add(line)))
            }
            Err(error) => Err(FileError {
                line: self
                    .lines_before
                    .saturating_add(error.marker().line() as u32),
                column: Some(error.marker().col() as u32 + 1),
                message: format!("this is not valid YAML: {}", error.info()),
            }),
        }
    }

    fn place(&self) -> usize {
        self.events.taken
    }

    /// Hands over the remaining items of a sequence, one by one.
    pub fn items(&mut self, take: OnItem<'_, 'a>) -> Result<(), FileError> {
        while let Some(start) = self.next_item()? {
            // Each has a budget of its own.
            let outer = std::mem::take(&mut self.values);
            let item = self.node(start, 1)?;
            self.values = outer;
            take(item, self.place())?;
        }
        Ok(())
    }

    /// The same once more, from a place in the current document.
    pub fn items_again(&mut self, place: usize, take: OnItem<'_, 'a>) -> Result<(), FileError> {
        std::mem::swap(&mut self.events, &mut self.trailing);
        while self.place() < place {
            self.next()?;
        }
        self.aliased = 0;
        self.items(take)?;
        std::mem::swap(&mut self.events, &mut self.trailing);
        Ok(())
    }

    /// Builds the first document whole.
    pub fn root(&mut self) -> Result<Option<Node<'a>>, FileError> {
        loop {
            match self.next()? {
                (Event::StreamStart | Event::DocumentStart(..), _) => {}
                (Event::StreamEnd, _) => return Ok(None),
                start => return self.node(start, 0).map(Some),
            }
        }
    }

    /// Builds the node that begins with this event.
    pub fn node(
        &mut self,
        (event, line): Located<'a>,
        depth: usize,
    ) -> Result<Node<'a>, FileError> {
        // An anchor is charged at each use, so measure this node's own size and depth.
        let values_before = self.values;
        let outer_deepest = std::mem::take(&mut self.deepest);
        self.spend(1, depth, line)?;
        let (shape, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                self.spend(text.len() / BYTES_PER_VALUE, depth, line)?;
                let is_string = match tag {
                    Some(tag) => {
                        !matches!(tag.core_suffix(), Some("int" | "float" | "bool" | "null"))
                    }
                    None => style != ScalarStyle::Plain,
                };
                let shape = if is_string {
                    Shape::Quoted(text.into())
                } else {
                    Shape::Plain(text.into())
                };
                (shape, anchor)
            }
            Event::SequenceStart(_, anchor, _) => {
                let mut items = Vec::new();
                while let Some(start) = self.next_item()? {
                    items.push(self.node(start, depth + 1)?);
                }
                (Shape::List(Rc::new(items)), anchor)
            }
            Event::MappingStart(_, anchor, _) => {
                let mut fields = Fields::default();
                while let Some(key) = self.next_key(depth)? {
                    let start = self.next()?;
                    fields.add(key, self.node(start, depth + 1)?)?;
                }
                (fields.finish(), anchor)
            }
            Event::Alias(anchor) => {
                let known = self.anchors.get(anchor).cloned().flatten();
                let known = known
                    .ok_or_else(|| FileError::at(line, "this alias lies within its own anchor"))?;
                self.aliased += known.values;
                self.spend(known.values, depth + known.depth, line)?;
                (known.node.shape, 0)
            }
            _ => {
                return Err(FileError::at(
                    line,
                    "this is not valid YAML: a value is missing",
                ));
            }
        };
        let node = Node { line, shape };
        // The parser numbers anchors from 1.
        if anchor != 0 {
            self.anchors
                .resize(self.anchors.len().max(anchor + 1), None);
            self.anchors[anchor] = Some(Anchored {
                node: node.clone(),
                values: self.values - values_before,
                depth: self.deepest - depth,
            });
        }
        self.deepest = self.deepest.max(outer_deepest);
        Ok(node)
    }

    /// The start of a sequence's next item.
    fn next_item(&mut self) -> Result<Option<Located<'a>>, FileError> {
        match self.next()? {
            (Event::SequenceEnd, _) => Ok(None),
            start => Ok(Some(start)),
        }
    }

    /// A mapping's next key.
    pub fn next_key(&mut self, depth: usize) -> Result<Option<Node<'a>>, FileError> {
        match self.next()? {
            (Event::MappingEnd, _) => Ok(None),
            start => self.node(start, depth + 1).map(Some),
        }
    }

    fn spend(&mut self, values: usize, depth: usize, line: u32) -> Result<(), FileError> {
        self.values += values;
        self.deepest = self.deepest.max(depth);
        let message = if depth > DEPTH_LIMIT {
            format!("values are nested more than {DEPTH_LIMIT} deep, which no Kubernetes object is")
        } else if self.values.max(self.aliased) > VALUE_LIMIT {
            let expanded = if self.aliased > 0 {
                "with its aliases expanded "
            } else {
                ""
            };
            format!(
                "{expanded}this holds more than {VALUE_LIMIT} values, which no Kubernetes object does"
            )
        } else {
            return Ok(());
        };
        Err(FileError::at(line, message))
    }
}

/// A mapping that is being built. As in kubectl, the last of a repeated key stays, whether it is
/// written out or merged in.
#[derive(Default)]
pub(super) struct Fields<'a>(Vec<(Text<'a>, Node<'a>)>);

impl<'a> Fields<'a> {
    pub fn add(&mut self, key: Node<'a>, value: Node<'a>) -> Result<(), FileError> {
        let name = match key.shape {
            Shape::Plain(name) if name == "<<" => return self.merge(&value, key.line),
            // kubectl types a key as it types a value, and then spells it for JSON.
            Shape::Plain(name) => match resolve(&name) {
                Found::Flag(flag) => flag.to_string().into(),
                Found::Integer(number) => number.to_string().into(),
                _ => name,
            },
            Shape::Quoted(name) => name,
            Shape::List(_) | Shape::Map(_) => {
                return Err(FileError::at(key.line, "a key must be a string"));
            }
        };
        let line = key.line;
        self.0.push((name, Node { line, ..value }));
        Ok(())
    }

    fn merge(&mut self, value: &Node<'a>, line: u32) -> Result<(), FileError> {
        let maps = if let Shape::List(maps) = &value.shape {
            maps
        } else {
            std::slice::from_ref(value)
        };
        // The first map of a list must win.
        for map in maps.iter().rev() {
            let Shape::Map(fields) = &map.shape else {
                let message = "<< must be followed by a map or a list of maps";
                return Err(FileError::at(line, message));
            };
            self.0.extend_from_slice(fields);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Shape<'a> {
        sort(&mut self.0);
        Shape::Map(Rc::new(self.0))
    }
}
