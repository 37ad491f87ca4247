//! The YAML in a file. The parser cannot be paused, so text is held until its document ends.

use std::borrow::Cow;

use granit_parser::Event;
use headcount_core::Kind;

use super::output::{LIST_DEPTH_LIMIT, Output, lacks_kind, lists_too_deep};
use super::spacing::respaced;
use super::tree::{Fields, Tree};
use super::{FileError, kinds, template};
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
    /// Why the first document, which began as JSON does, is not JSON.
    not_json: Option<FileError>,
}

impl YamlFile {
    /// Starts at this place, counted from 0.
    pub fn new(line: u32, column: u32) -> Self {
        YamlFile {
            text: vec![b' '; column.min(1024) as usize],
            lines_before: line,
            not_json: None,
        }
    }

    /// Sets the error to give if the first document is not YAML either.
    pub fn instead_of_json(&mut self, error: FileError) {
        self.not_json = Some(error);
    }

    pub fn feed(&mut self, bytes: &[u8], output: &mut Output<'_>) -> Result<(), FileError> {
        // A separator may straddle two chunks.
        let searched = self.text.len().saturating_sub(SEPARATOR.len());
        self.text.extend_from_slice(bytes);
        let mut start = 0;
        for newline in memchr::memchr_iter(b'\n', &self.text[searched..]).map(|at| searched + at) {
            if let Some([after, ..]) = self.text[newline..].strip_prefix(SEPARATOR)
                && (after.is_ascii_whitespace() || *after == b'#')
                && !ends_with_directive(&self.text[start..newline])
            {
                let document = &self.text[start..=newline];
                refuse_broken_json(document, self.not_json.take())?;
                self.lines_before = parse(document, self.lines_before, output)?;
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
        refuse_broken_json(&self.text, self.not_json)?;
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

fn refuse_broken_json(bytes: &[u8], not_json: Option<FileError>) -> Result<(), FileError> {
    let is_yaml = || {
        Tree::new(&respaced(&String::from_utf8_lossy(bytes)), 0)
            .root()
            .is_ok()
    };
    not_json.filter(|_| !is_yaml()).map_or(Ok(()), Err)
}

/// Reads whole documents, and returns the number of lines up to their end.
pub(super) fn parse(
    bytes: &[u8],
    lines_before: u32,
    output: &mut Output<'_>,
) -> Result<u32, FileError> {
    let lines_to =
        |end| lines_before.saturating_add(memchr::memchr_iter(b'\n', &bytes[..end]).count() as u32);
    let not_text = |at| FileError::at(lines_to(at).saturating_add(1), NOT_UTF8);
    let text = str::from_utf8(bytes).map_err(|error| not_text(error.valid_up_to()))?;
    // The parser would take a zero byte for the end of the input.
    if let Some(at) = memchr::memchr(0, bytes) {
        return Err(not_text(at));
    }
    // Files that were joined keep their byte order marks.
    let text = &*replaced(text, "\n\u{feff}", "\n");
    // A support bundle puts this mark in without quotes, and YAML would take it for an alias.
    let text = &*replaced(text, "***HIDDEN***", "<HIDDEN>");
    if let Some(what) = kubectl_prose(text) {
        let message = format!(
            "this is {what}, not objects; save the output of a kubectl get -o json that succeeds"
        );
        return Err(FileError::at(lines_before.saturating_add(1), message));
    }
    // kubectl needs no space between a separator and a comment.
    let spaced = text.strip_prefix("---#").map(|rest| format!("--- #{rest}"));
    let text = &*respaced(spaced.as_deref().unwrap_or(text));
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

/// Copies the text only if it has to.
fn replaced<'t>(text: &'t str, old: &str, new: &str) -> Cow<'t, str> {
    if text.contains(old) {
        text.replace(old, new).into()
    } else {
        text.into()
    }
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
    let mut waiting = None;
    let root = match event {
        Event::StreamEnd => return Ok(false),
        Event::StreamStart | Event::DocumentStart(..) | Event::DocumentEnd => return Ok(true),
        Event::MappingStart(..) => Node {
            line,
            shape: root_map(tree, &mut waiting, output)?,
        },
        Event::SequenceStart(_, 0, _) => {
            let head = ListHead::default();
            tree.items(&mut |item, _| emit(&item, Some(&head), 1, output))?;
            return Ok(true);
        }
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
    if let Some(place) = waiting
        && let (head, _) = head_and_items(&root)
        && holds_items(&head)
    {
        tree.items_again(place, &mut |item, _| {
            if needs_kind(&item) {
                emit(&item, Some(&head), 1, output)?;
            }
            Ok(())
        })?;
    }
    if root.get("kind").is_none() {
        return Ok(true);
    }
    // kubectl reads one object of a document, and does not look at what follows.
    match tree.next().and_then(|_end| tree.next()) {
        Ok((event, _)) => Ok(!matches!(event, Event::StreamEnd)),
        Err(error) => {
            output.leave_out(error.line, "the rest of this document, which kubectl ignores too; look at its indentation, or put a line with --- between objects");
            Ok(false)
        }
    }
}

/// Recognises what kubectl prints for people. Some of it happens to be valid YAML, and would be
/// skipped.
pub(super) fn kubectl_prose(text: &str) -> Option<&'static str> {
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
/// tree takes many times the memory of its text. Of those that need a kind which the list has yet to
/// name, the first stays. The rest are to be read again from the place in `waiting`.
fn root_map<'a>(
    tree: &mut Tree<'a>,
    waiting: &mut Option<usize>,
    output: &mut Output<'_>,
) -> Result<Shape<'a>, FileError> {
    let mut fields = Fields::default();
    let mut head = ListHead::default();
    let (mut kinds_seen, mut metadata_line) = (0, None);
    while let Some(key) = tree.next_key(0)? {
        let name = if let Shape::Plain(name) | Shape::Quoted(name) = &key.shape {
            name.as_str()
        } else {
            ""
        };
        if name == "metadata"
            && let Some(first) = metadata_line.replace(key.line)
            && kinds_seen > 1
        {
            output.leave_out(first, "an object that the next one overwrites, as it does in kubectl; put a line with --- between them");
        }
        kinds_seen += usize::from(name == "kind");
        let may_be_list = head.kind_name.is_empty() || head.kind_name.ends_with("List");
        if name == "items" {
            *waiting = None;
        }
        let value = match tree.next()? {
            // A sequence with an anchor may be used again, so only one without is streamed.
            (Event::SequenceStart(_, 0, _), line) if name == "items" && may_be_list => {
                let mut kept = Vec::new();
                tree.items(&mut |item, next| {
                    if !head.kind_name.is_empty() || !needs_kind(&item) {
                        emit(&item, Some(&head), 1, output)?;
                    } else if kept.is_empty() {
                        kept.push(item);
                        *waiting = Some(next);
                    }
                    Ok(())
                })?;
                Node {
                    line,
                    shape: Shape::List(kept.into()),
                }
            }
            start => tree.node(start, 1)?,
        };
        yaml::read(&value, &mut |value| head.field(name, value));
        fields.add(key, value)?;
    }
    Ok(fields.finish())
}

fn decode<'a>(node: &Node<'a>, assumed: Option<Kind>) -> (Document<'a>, Option<Problem>) {
    Document::decode(assumed, |document| {
        yaml::read(node, &mut |value| document.read_with_marks(value))
    })
}

fn needs_kind(item: &Node<'_>) -> bool {
    // Most name theirs, and are spared the decoding.
    let kind = item.get("kind").map(|kind| &kind.shape);
    let names_kind =
        matches!(kind, Some(Shape::Plain(text)) if matches!(yaml::resolve(text), Found::Text(_)));
    !names_kind && lacks_kind(&decode(item, None).0)
}

/// What a node says of itself as a list, and its `items` or else the node itself.
fn head_and_items<'n, 'a>(node: &'n Node<'a>) -> (ListHead, &'n Node<'a>) {
    let mut head = ListHead::default();
    for (name, value) in node.fields() {
        yaml::read(value, &mut |value| head.field(name, value));
    }
    (head, node.get("items").unwrap_or(node))
}

/// kubectl takes anything with items for a list, such as `kind: list`.
fn holds_items(head: &ListHead) -> bool {
    let is_unknown = !head.api_version.contains('/')
        && Kind::from_name(&head.kind_name).is_none()
        && !template::is_template(&head.api_version, &head.kind_name);
    head.kind_name.is_empty() || head.kind_name.ends_with("List") || is_unknown
}

/// Hands over an object, or everything in a list.
fn emit(
    node: &Node<'_>,
    list: Option<&ListHead>,
    depth: usize,
    output: &mut Output<'_>,
) -> Result<(), FileError> {
    let (head, items) = head_and_items(node);
    if template::is_template(&head.api_version, &head.kind_name) {
        return emit_template(node, depth, output);
    }
    let is_list = head.kind_name.ends_with("List");
    match &items.shape {
        Shape::List(_) if depth == LIST_DEPTH_LIMIT => Err(lists_too_deep(node.line)),
        // kubectl writes a List's kind after its items, which all have theirs.
        Shape::List(items)
            if head.kind_name.is_empty()
                && head.api_version == "v1"
                && items.iter().all(|item| item.get("kind").is_some()) =>
        {
            Err(FileError::at(
                node.line,
                "this list has no kind, so the file was probably cut short; save it again",
            ))
        }
        Shape::List(items) if holds_items(&head) => {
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
            let (mut document, mut problem) = decode(node, list.and_then(ListHead::item_kind));
            if list.is_some_and(ListHead::is_untyped) && lacks_kind(&document) {
                let mut kind = None;
                yaml::read(node, &mut |value| kind = kinds::by_shape(value));
                (document, problem) = decode(node, kind.or(output.context.kind_by_path));
            }
            let problem = problem.map(|problem| {
                let line = problem.place.map_or(node.line, |line| line as u32);
                (problem, line)
            });
            output.take(document, node.line, problem, list)
        }
    }
}

fn emit_template(node: &Node<'_>, depth: usize, output: &mut Output<'_>) -> Result<(), FileError> {
    if depth == LIST_DEPTH_LIMIT {
        return Err(lists_too_deep(node.line));
    }
    for template::Filled { node, needs } in template::objects(node)? {
        let (document, _) = decode(&node, None);
        if let (Some(parameter), Some(kind)) = (needs, document.kind()) {
            let why = format!(
                "{kind} {}, which needs a value for the parameter {parameter}; give one with oc process",
                document.meta.name
            );
            output.leave_out(node.line, &why);
            output.report.summary.skipped += 1;
        } else {
            emit(&node, None, depth + 1, output)?;
        }
    }
    Ok(())
}
