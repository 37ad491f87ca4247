//! The top level of a file: any number of JSON objects, lists and arrays, until something that only
//! YAML can be.

use headcount_core::Kind;
use headcount_core::object::{Body, Pod};
use headcount_core::resource::Details;

use super::output::{LIST_DEPTH_LIMIT, Output, lacks_kind, lists_too_deep};
use super::yaml::{self, YamlFile};
use super::{FileError, kinds, template};
use crate::carry::{OBJECT_LIMIT, Progress, too_large, within_limit};
use crate::json::{self, Broken, ListCursor, Read, Token};
use crate::schema::{Document, ListHead};
use crate::utf8::BOM;

/// A place in the file, counted from 0.
#[derive(Clone, Copy, Default)]
struct Position {
    line: u32,
    column: u32,
}

impl Position {
    fn after(self, bytes: &[u8]) -> Position {
        let clamp = |count: usize| u32::try_from(count).unwrap_or(u32::MAX);
        match memchr::memrchr(b'\n', bytes) {
            None => Position {
                line: self.line,
                column: self.column.saturating_add(clamp(bytes.len())),
            },
            Some(last) => Position {
                line: self
                    .line
                    .saturating_add(clamp(memchr::memchr_iter(b'\n', bytes).count())),
                column: clamp(bytes.len() - last - 1),
            },
        }
    }

    fn line(self) -> u32 {
        self.line.saturating_add(1)
    }

    fn error(self, message: String) -> FileError {
        FileError {
            line: self.line(),
            column: Some(self.column.saturating_add(1)),
            message,
        }
    }
}

struct OpenList {
    cursor: ListCursor,
    /// Items without a kind, while the list has not named one either.
    waiting: Vec<(Position, Vec<u8>)>,
}

/// How far a file has been read.
#[derive(Default)]
pub(super) struct JsonFile {
    position: Position,
    lists: Vec<OpenList>,
    in_comment: bool,
    /// Takes the rest of the file, once it is there.
    yaml: Option<YamlFile>,
}

impl JsonFile {
    /// The line that has been reached.
    pub fn line(&self) -> u32 {
        self.position.line()
    }

    /// Reads what is at the front of `bytes`.
    pub fn step(&mut self, bytes: &[u8], output: &mut Output<'_>) -> Result<Progress, FileError> {
        if let Some(yaml) = &mut self.yaml {
            yaml.feed(bytes, output)?;
            return Ok(Progress::Took(bytes.len()));
        }
        let bytes = within_limit(bytes);
        let taken = if self.lists.is_empty() {
            self.between(bytes, output)
        } else {
            self.in_list(bytes, output)
        };
        match taken {
            Ok(length) => {
                // An editor shows no column for a byte order mark.
                if &bytes[..length] != BOM {
                    self.position = self.position.after(&bytes[..length]);
                }
                Ok(Progress::Took(length))
            }
            Err(Stop::Json(Broken::Incomplete)) if bytes.len() < OBJECT_LIMIT => {
                Ok(Progress::more_than(bytes.len()))
            }
            Err(Stop::Json(Broken::Incomplete)) => Err(self.position.error(format!(
                "{}; look for a missing quote or bracket",
                too_large()
            ))),
            Err(Stop::Json(Broken::Syntax { offset, message })) => {
                Err(self.malformed(&bytes[..offset], &message))
            }
            Err(Stop::Refused(error)) => Err(error),
        }
    }

    /// Ends the file, of which `rest` was not taken.
    pub fn finish(mut self, rest: &[u8], output: &mut Output<'_>) -> Result<(), FileError> {
        if !self.lists.is_empty() || matches!(rest, [b'{' | b'[', ..]) {
            let message =
                "the file ends in the middle of its JSON, so it was cut short; save it again";
            return Err(self.position.after(rest).error(message.into()));
        }
        let mut yaml = self.yaml.take().unwrap_or_else(|| self.start_yaml());
        yaml.feed(rest, output)?;
        yaml.finish(output)
    }

    fn malformed(&self, before: &[u8], message: &str) -> FileError {
        let message = format!("this is not valid JSON: {message}");
        self.position.after(before).error(message)
    }

    fn start_yaml(&self) -> YamlFile {
        YamlFile::new(self.position.line, self.position.column)
    }

    /// Comments and `---` are allowed between JSON documents, so that these still stream.
    fn between(&mut self, bytes: &[u8], output: &mut Output<'_>) -> Result<usize, Stop> {
        if self.in_comment || bytes.starts_with(b"#") {
            let end = bytes.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            self.in_comment = end.is_none();
            return Ok(end.unwrap_or(bytes.len()));
        }
        if let length @ 1.. = json::blanks(bytes) {
            return Ok(length);
        }
        match bytes {
            [b'-', b'-', b'-', b'#' | b' ' | b'\t' | b'\r' | b'\n', ..] => return Ok(3),
            // The next bytes may make this a separator or a mark.
            [b'-'] | [b'-', b'-'] | [b'-', b'-', b'-'] | [0xef] | [0xef, 0xbb] => {
                return Err(Broken::Incomplete.into());
            }
            // Files that were joined keep their marks.
            _ if bytes.starts_with(BOM) => return Ok(BOM.len()),
            _ => {}
        }
        // YAML's flow style opens with the same brackets, but its first key has no quotes.
        let opening = bytes
            .iter()
            .take_while(|byte| **byte == b'[' || byte.is_ascii_whitespace())
            .count();
        let is_json = match &bytes[opening..] {
            [] => return Err(Broken::Incomplete.into()),
            [b'{', rest @ ..] => matches!(
                rest.get(json::blanks(rest)).ok_or(Broken::Incomplete)?,
                b'"' | b'}'
            ),
            _ => false,
        };
        let mut yaml = self.start_yaml();
        if is_json {
            match self.value(bytes, output) {
                // kubectl then tries YAML, which takes comments, bare keys and a last comma.
                Err(Stop::Json(Broken::Syntax { offset, message })) => {
                    yaml.instead_of_json(self.malformed(&bytes[..offset], &message));
                }
                outcome => return outcome,
            }
        }
        self.yaml = Some(yaml);
        Ok(0)
    }

    fn in_list(&mut self, bytes: &[u8], output: &mut Output<'_>) -> Result<usize, Stop> {
        let depth = self.lists.len() - 1;
        match self.lists[depth].cursor.next(bytes)? {
            Token::Passed(length) => Ok(length),
            Token::Item => {
                let length = self.value(bytes, output)?;
                self.lists[depth].cursor.pass_item();
                Ok(length)
            }
            Token::End => {
                let OpenList { cursor, waiting } = self.lists.remove(depth);
                if cursor.is_malformed && cursor.head.kind_name.ends_with("List") {
                    let message = "the list that ends here has malformed items or metadata; items must be an array";
                    return Err(self.position.error(message.into()).into());
                }
                // Only now is the list's kind certain, since it may come after the items.
                for (position, item) in waiting {
                    let mut kind = cursor.head.item_kind();
                    if cursor.head.is_untyped() {
                        json::read_part(&item, &mut |value| kind = kinds::by_shape(value))?;
                        kind = kind.or(output.context.kind_by_path);
                    }
                    let (document, read) = decode(&item, kind);
                    emit(document, read?, &item, position, Some(&cursor.head), output)?;
                }
                Ok(1)
            }
        }
    }

    /// Reads a document or an item. If it is a list, only its first byte is taken.
    fn value(&mut self, bytes: &[u8], output: &mut Output<'_>) -> Result<usize, Stop> {
        if bytes.starts_with(b"[") {
            return self.open_list(b'[');
        }
        let assumed = self
            .lists
            .last()
            .and_then(|list| list.cursor.head.item_kind());
        let (document, read) = decode(bytes, assumed);
        if document.is_list {
            return self.open_list(b'{');
        }
        let read = read?;
        let item = &bytes[..read.length];
        match self.lists.last_mut() {
            Some(list) if list.cursor.head.is_untyped() && lacks_kind(&document) => {
                list.waiting.push((self.position, shrink(item)));
            }
            list => emit(
                document,
                read,
                item,
                self.position,
                list.map(|list| &list.cursor.head),
                output,
            )?,
        }
        Ok(item.len())
    }

    fn open_list(&mut self, opener: u8) -> Result<usize, Stop> {
        if self.lists.len() == LIST_DEPTH_LIMIT {
            return Err(lists_too_deep(self.line()).into());
        }
        self.lists.push(OpenList {
            cursor: ListCursor::after(opener),
            waiting: Vec::new(),
        });
        Ok(1)
    }
}

enum Stop {
    Json(Broken),
    Refused(FileError),
}

impl From<Broken> for Stop {
    fn from(broken: Broken) -> Self {
        Stop::Json(broken)
    }
}

impl From<FileError> for Stop {
    fn from(error: FileError) -> Self {
        Stop::Refused(error)
    }
}

fn decode(bytes: &[u8], assumed: Option<Kind>) -> (Document<'_>, Result<Read, Broken>) {
    Document::decode(assumed, |document| {
        json::read_part(bytes, &mut |value| document.read_with_marks(value))
    })
}

fn emit(
    mut document: Document<'_>,
    read: Read,
    bytes: &[u8],
    position: Position,
    list: Option<&ListHead>,
    output: &mut Output<'_>,
) -> Result<(), FileError> {
    // Filling in parameters needs a tree, and JSON is YAML too.
    if template::is_template(&document.api_version, &document.kind_name) {
        return yaml::parse(bytes, position.line, output).map(drop);
    }
    let problem = read.problem.map(|problem| {
        let line = position.after(&bytes[..problem.place.unwrap_or(0)]).line();
        (problem, line)
    });
    // A mark is the address of its key. In order, their lines are counted in one pass.
    document.marks.sort_by_key(|(_, address)| *address);
    let mut reached = position;
    let mut offset = 0;
    for (_, place) in &mut document.marks {
        let next = place.saturating_sub(bytes.as_ptr().addr()).min(bytes.len());
        reached = reached.after(&bytes[offset..next]);
        offset = next;
        *place = reached.line() as usize;
    }
    output.take(document, position.line(), problem, list)
}

/// Makes an item that has to wait smaller. Of our kinds only a Pod has `spec.containers`, and pods
/// are the bulk. Their probes are lost, which matter only while a pod is not ready.
fn shrink(item: &[u8]) -> Vec<u8> {
    let is_ready = |pod: &Pod<'_>| {
        let mut conditions = pod.status.conditions.iter();
        conditions.any(|condition| condition.name == "Ready" && condition.status == Some(true))
    };
    if let (document, Ok(Read { problem: None, .. })) = decode(item, Some(Kind::Pod))
        && let Ok(Some(resource)) = document.finish(None)
        && let has_probes = resource.details != Details::Pod(Vec::new())
        && let Some(object) = resource.into_object()
        && let Body::Pod(pod) = &object.body
        && !pod.spec.containers.is_empty()
        && (is_ready(pod) || !has_probes)
    {
        return crate::write::without_type(&object).into_bytes();
    }
    item.to_vec()
}
