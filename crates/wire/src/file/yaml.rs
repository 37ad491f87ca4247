//! The YAML in a file. The parser cannot be paused, so text is held until its document ends.

use saphyr_parser::Event;

use super::FileError;
use super::output::{LIST_DEPTH_LIMIT, Output, lacks_kind, lists_too_deep};
use super::tree::{Fields, Tree};
use crate::schema::{Document, ListHead};
use crate::source::{Found, Problem, excerpt};
use crate::utf8::NOT_UTF8;
use crate::yaml::{self, Node, Shape};

/// The most text in one document.
const DOCUMENT_LIMIT: usize = 512 << 20;
const SEPARATOR: &[u8] = b"\n---";

/// The document that has not ended yet.
pub(super) struct YamlFile {
    text: Vec<u8>,
    lines_before: u32,
}

impl YamlFile {
    /// Starts at this place, counted from 0.
    pub fn new(line: u32, column: u32) -> Self {
        YamlFile {
            text: vec![b' '; column.min(1024) as usize],
            lines_before: line,
        }
    }

    pub fn feed(&mut self, bytes: &[u8], output: &mut Output<'_>) -> Result<(), FileError> {
        // A separator may straddle two chunks.
        let searched = self.text.len().saturating_sub(SEPARATOR.len());
        self.text.extend_from_slice(bytes);
        let mut start = 0;
        for newline in memchr::memchr_iter(b'\n', &self.text[searched..]).map(|at| searched + at) {
            if let Some([after, ..]) = self.text[newline..].strip_prefix(SEPARATOR)
                && after.is_ascii_whitespace()
                && !ends_with_directive(&self.text[start..newline])
            {
                self.lines_before = parse(&self.text[start..=newline], self.lines_before, output)?;
                start = newline + 1;
            }
        }
        self.text.drain(..start);
        if self.text.len() > DOCUMENT_LIMIT {
            let message = format!(
                "this YAML document is over {} MiB; save it as JSON instead",
                DOCUMENT_LIMIT >> 20
            );
            return Err(FileError::at(self.lines_before.saturating_add(1), message));
        }
        Ok(())
    }

    pub fn finish(self, output: &mut Output<'_>) -> Result<(), FileError> {
        parse(&self.text, self.lines_before, output)?;
        Ok(())
    }
}

/// A directive such as `%YAML 1.1` belongs to the document after it.
fn ends_with_directive(text: &[u8]) -> bool {
    text.trim_ascii_end()
        .rsplit(|byte| *byte == b'\n')
        .next()
        .is_some_and(|line| line.starts_with(b"%"))
}

/// Reads whole documents, and returns the number of lines up to their end.
fn parse(bytes: &[u8], lines_before: u32, output: &mut Output<'_>) -> Result<u32, FileError> {
    let lines_to =
        |end| lines_before.saturating_add(memchr::memchr_iter(b'\n', &bytes[..end]).count() as u32);
    let not_text = |at| FileError::at(lines_to(at).saturating_add(1), NOT_UTF8);
    let text = str::from_utf8(bytes).map_err(|error| not_text(error.valid_up_to()))?;
    // The parser would take a zero byte for the end of the input.
    if let Some(at) = memchr::memchr(0, bytes) {
        return Err(not_text(at));
    }
    // Files that were joined keep their byte order marks.
    let unmarked = text
        .contains("\n\u{feff}")
        .then(|| text.replace("\n\u{feff}", "\n"));
    let text = unmarked.as_deref().unwrap_or(text);
    if let Some(what) = kubectl_prose(text) {
        let message = format!(
            "this is {what}, not objects; save the output of a kubectl get -o json that succeeds"
        );
        return Err(FileError::at(lines_before.saturating_add(1), message));
    }
    let opened = open_flow(text);
    let text = opened.as_deref().unwrap_or(text);
    let mut tree = Tree::new(text, lines_before);
    loop {
        match tree
            .next()
            .and_then(|start| document(&mut tree, start, output))
        {
            Ok(true) => {}
            Ok(false) => return Ok(lines_to(bytes.len())),
            Err(error) => return Err(with_advice(error, text, lines_before)),
        }
    }
}

/// Moves the `---` of a document that is one `{...}` or `[...]`, as KYAML is, onto the line of its
/// bracket. There it cannot be a key, so the parser need not hold all of it to find out.
fn open_flow(text: &str) -> Option<String> {
    let is_lead =
        |line: &&str| matches!(line.trim(), "" | "---") || line.trim_start().starts_with('#');
    let lead_lines = text.split_inclusive('\n').take_while(is_lead);
    let (lead, rest) = text.split_at(lead_lines.map(str::len).sum());
    let is_long_flow = rest.len() > 1 << 16 && rest.trim_start().starts_with(['{', '[']);
    if !is_long_flow {
        return None;
    }
    // Blank lines stand in for the lead, so that line numbers stay right.
    Some(format!("{}--- {rest}", "\n".repeat(lead.lines().count())))
}

/// Names the likely cause where the parser can only name the symptom.
fn with_advice(mut error: FileError, text: &str, lines_before: u32) -> FileError {
    let line = text
        .lines()
        .nth(error.line.saturating_sub(lines_before).saturating_sub(1) as usize)
        .unwrap_or("");
    if line.contains("{{") {
        error
            .message
            .push_str("; if this is a template, render it first, for instance with helm template");
    } else if line.trim_start_matches(' ').starts_with('\t') {
        error.message.push_str("; indent with spaces, not tabs");
    } else if line.contains('\u{a0}') {
        error.message.push_str(
            "; the line has a no-break space, as text from a web page may; replace it with a space",
        );
    } else if line.starts_with("```") {
        error
            .message
            .push_str("; remove the Markdown fence around the manifest");
    }
    error
}

/// Reads the document that begins with this event, if one does. Returns whether more may follow.
fn document<'a>(
    tree: &mut Tree<'a>,
    start: (Event<'a>, u32),
    output: &mut Output<'_>,
) -> Result<bool, FileError> {
    let (event, line) = start;
    let root = match event {
        Event::StreamEnd => return Ok(false),
        Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd => return Ok(true),
        Event::MappingStart(..) => Node {
            line,
            shape: root_map(tree, output)?,
        },
        _ => tree.node((event, line), 0)?,
    };
    match &root.shape {
        Shape::Plain(text) if matches!(yaml::resolve(text), Found::Null) => {}
        Shape::Plain(_) | Shape::Quoted(_) => {
            return Err(FileError::at(
                line,
                "this is text, not Kubernetes objects; save them with kubectl get -o json",
            ));
        }
        _ => emit(&root, None, 0, output)?,
    }
    Ok(true)
}

/// Recognises what kubectl prints for people. Some of it happens to be valid YAML, and would be
/// skipped.
fn kubectl_prose(text: &str) -> Option<&'static str> {
    let begins = |starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
    if begins(&["NAME ", "NAMESPACE "]) {
        Some("a table")
    } else if begins(&["Name:  "]) && text.contains("\nLabels:  ") {
        Some("the output of kubectl describe")
    } else if begins(&["Error from server", "Unable to connect to the server"])
        || (begins(&["error: "]) && text.trim_end().lines().count() == 1)
    {
        Some("an error from kubectl")
    } else {
        None
    }
}

/// Builds a document's top map. The items of a list are handed over and dropped one by one, since a
/// tree takes many times the memory of its text. Those that need the list's kind stay.
fn root_map<'a>(tree: &mut Tree<'a>, output: &mut Output<'_>) -> Result<Shape<'a>, FileError> {
    let mut fields = Fields::default();
    let mut head = ListHead::default();
    while let Some(key) = tree.next_key(0)? {
        let name = if let Shape::Plain(name) | Shape::Quoted(name) = &key.shape {
            name.as_str()
        } else {
            ""
        };
        if name == "kind" && !head.kind_name.is_empty() {
            return Err(FileError::at(
                key.line,
                "this document has a second kind; put a line with --- between objects",
            ));
        }
        let may_be_list = head.kind_name.is_empty() || head.kind_name.ends_with("List");
        let value = match tree.next()? {
            // A sequence with an anchor may be used again, so only one without is streamed.
            (Event::SequenceStart(0, _), line) if name == "items" && may_be_list => {
                let mut waiting = Vec::new();
                while let Some(start) = tree.next_item()? {
                    let item = tree.item(start)?;
                    if head.kind_name.is_empty() && lacks_kind(&decode(&item, None).0) {
                        waiting.push(item);
                    } else {
                        emit(&item, Some(&head), 1, output)?;
                    }
                }
                Node {
                    line,
                    shape: Shape::List(waiting.into()),
                }
            }
            start => tree.node(start, 1)?,
        };
        yaml::read(&value, &mut |value| head.field(name, value));
        fields.add(key, value)?;
    }
    Ok(fields.finish())
}

fn decode<'a>(node: &Node<'a>, list: Option<&ListHead>) -> (Document<'a>, Option<Problem>) {
    let assumed = list.and_then(ListHead::item_kind);
    Document::decode(assumed, |document| {
        yaml::read(node, &mut |value| document.read_with_marks(value))
    })
}

/// Hands over an object, or everything in a list.
fn emit(
    node: &Node<'_>,
    list: Option<&ListHead>,
    depth: usize,
    output: &mut Output<'_>,
) -> Result<(), FileError> {
    let mut head = ListHead::default();
    let mut items = node;
    if let Shape::Map(fields) = &node.shape {
        for (name, value) in fields.iter() {
            yaml::read(value, &mut |value| head.field(name, value));
            if name == "items" {
                items = value;
            }
        }
    }
    let is_list = head.kind_name.ends_with("List");
    match &items.shape {
        Shape::List(_) if depth == LIST_DEPTH_LIMIT => Err(lists_too_deep(node.line)),
        // kubectl writes a List's kind after its items.
        Shape::List(_) if head.kind_name.is_empty() && head.api_version == "v1" => {
            Err(FileError::at(
                node.line,
                "this list has no kind, so the file was probably cut short; save it again",
            ))
        }
        Shape::List(items) if is_list || head.kind_name.is_empty() => {
            for item in items.iter() {
                emit(item, Some(&head), depth + 1, output)?;
            }
            Ok(())
        }
        // There is an `items` field, and it is no list. Only null may stand for one.
        _ if is_list && !std::ptr::eq(items, node) => {
            match yaml::read(items, &mut |value| value.items(&mut |_| {})) {
                Some(_) => Err(FileError::at(
                    items.line,
                    format!("the items of a {} must be a list", excerpt(&head.kind_name)),
                )),
                None => Ok(()),
            }
        }
        _ => {
            let (document, problem) = decode(node, list);
            let problem = problem.map(|problem| {
                let line = problem.place.map_or(node.line, |line| line as u32);
                (problem, line)
            });
            output.take(document, node.line, problem, list)
        }
    }
}
