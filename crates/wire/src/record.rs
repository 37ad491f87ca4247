//! JSON that arrives whole: one object, a pod status write, or a line of a recording.

use headcount_core::object::{Object, Pairs, PodStatus};
use headcount_core::resource::Resource;
use headcount_core::{Kind, Name, Str, Text, Time};

use crate::carry::{OBJECT_LIMIT, too_large};
use crate::json::{self, Broken};
use crate::schema::{self, Document};
use crate::source::{OnValue, Problem, fields};
use crate::write::Map;

/// A line of a recording.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record<'a> {
    /// When it happened.
    pub at: Time,
    /// What happened.
    pub change: Change<'a>,
}

/// Something that happened to the view of a cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(
    clippy::large_enum_variant,
    reason = "changes pass through one at a time, and most hold an object"
)]
pub enum Change<'a> {
    /// An object was added or modified.
    Applied(Object<'a>),
    /// An object was deleted.
    Deleted(Kind, Name),
    /// The watch of a kind, in one namespace or all, was lost.
    Stale(Kind, Option<Str>),
    /// That watch is current again.
    Live(Kind, Option<Str>),
}

/// Reads input that must be exactly one JSON value.
fn read_whole<'a>(bytes: &'a [u8], take: OnValue<'_, 'a>) -> Result<Option<Problem>, String> {
    if bytes.len() > OBJECT_LIMIT {
        return Err(too_large());
    }
    match json::read(bytes, take) {
        Ok(read) if bytes[read.length..].trim_ascii().is_empty() => Ok(read.problem),
        Ok(read) => Err(format!(
            "there is more after the JSON value that ends at byte {}",
            read.length
        )),
        Err(Broken::Incomplete) => Err("the JSON is cut short".into()),
        Err(Broken::Syntax { offset, message }) => {
            Err(format!("not valid JSON at byte {}: {message}", offset + 1))
        }
    }
}

/// Checks that what was read is a single object of some kind.
fn single<T>(document: &Document<'_>, outcome: Result<T, String>) -> Result<T, String> {
    match outcome {
        _ if document.is_list => Err("this is a list, where one object is expected".into()),
        Ok(_) if document.kind_name.is_empty() => Err("the object has no kind; add one".into()),
        outcome => outcome,
    }
}

/// Decodes one JSON object, with the defaults that files get. An unknown kind gives `None`.
///
/// # Errors
/// When it is not JSON, has no kind or name, or has a field that Kubernetes would refuse.
pub fn read_object(json: &[u8]) -> Result<Option<Object<'_>>, String> {
    Ok(read_resource(json)?.and_then(Resource::into_object))
}

/// The same, with all that Headcount reads of the object.
///
/// # Errors
/// As for [`read_object`].
pub fn read_resource(json: &[u8]) -> Result<Option<Resource<'_>>, String> {
    let (document, outcome) = Document::decode(None, |document| {
        read_whole(json, &mut |value| document.read(value))
    });
    let problem = single(&document, outcome)?;
    document.finish(problem.as_ref())
}

/// Reads a pod-shaped body, which needs no kind or name: its labels (`None` without `metadata`),
/// annotations and status.
///
/// # Errors
/// When it is not JSON, or has a field that Kubernetes would refuse.
pub fn read_status_write(
    json: &[u8],
) -> Result<(Option<Pairs<'_>>, Pairs<'_>, PodStatus<'_>), String> {
    let mut meta = None;
    let mut status = PodStatus::default();
    let problem = read_whole(json, &mut |value| {
        fields!(value {
            "metadata" => meta = schema::meta(value),
            "status" => status = schema::pod_status(value),
        });
    })?;
    if let Some(problem) = problem {
        return Err(problem.to_string());
    }
    match meta {
        Some(meta) => Ok((Some(meta.labels), meta.annotations, status)),
        None => Ok((None, Pairs::default(), status)),
    }
}

/// Reads a line of a recording. A blank line, a bookmark or an unknown kind gives `None`.
///
/// # Errors
/// When the line is not `{"at", "type", "object"}` with a readable object, or one of the `STALE`
/// and `LIVE` lines.
pub fn read_record(line: &[u8]) -> Result<Option<Record<'_>>, String> {
    if line.trim_ascii().is_empty() {
        return Ok(None);
    }
    let mut at = None;
    let mut what = Text::default();
    let mut kind = Text::default();
    let mut namespace = Text::default();
    let (document, outcome) = Document::decode(None, |document| {
        read_whole(line, &mut |value| {
            fields!(value {
                "at" => at = value.number().map(Time),
                "type" => what = value.text(),
                "kind" => kind = value.text(),
                "namespace" => namespace = value.text(),
                "object" => document.read(value),
            });
        })
    });
    let problem = if document.is_list {
        single(&document, outcome)?
    } else {
        outcome?
    };
    let kind = Kind::from_name(&kind);
    let namespace = (!namespace.is_empty()).then(|| namespace.to_str());
    let change = match what.as_str() {
        "BOOKMARK" => return Ok(None),
        "STALE" => kind.map(|kind| Change::Stale(kind, namespace)),
        "LIVE" => kind.map(|kind| Change::Live(kind, namespace)),
        // The missing time is reported below, ahead of any fault in the object.
        "ADDED" | "MODIFIED" | "DELETED" if at.is_none() => None,
        "ADDED" | "MODIFIED" | "DELETED" => {
            match (single(&document, Ok(document.kind()))?, document.name()) {
                // A deletion needs only the name, whatever else is wrong with the object.
                (Some(kind), Some(name)) if what == "DELETED" => Some(Change::Deleted(kind, name)),
                _ => document
                    .finish(problem.as_ref())?
                    .and_then(Resource::into_object)
                    .map(Change::Applied),
            }
        }
        _ => {
            return Err(
                "a line needs a \"type\" of ADDED, MODIFIED or DELETED, as run --record writes it"
                    .into(),
            );
        }
    };
    let at = at.ok_or("a line needs an \"at\": its time in whole milliseconds")?;
    Ok(change.map(|change| Record { at, change }))
}

/// One line of a recording, without its line end. `added` tells `ADDED` from `MODIFIED`.
pub fn write_record(at: Time, change: &Change<'_>, added: bool) -> String {
    Map::build(|map| {
        map.bare("at", &at.0);
        match change {
            Change::Applied(object) => {
                map.text("type", if added { "ADDED" } else { "MODIFIED" });
                map.map("object", |map| map.object(object));
            }
            Change::Deleted(kind, name) => {
                map.text("type", "DELETED");
                map.map("object", |map| {
                    map.type_of(*kind);
                    map.map("metadata", |map| {
                        map.text("name", &name.name);
                        map.text("namespace", &name.namespace);
                    });
                });
            }
            Change::Stale(kind, namespace) | Change::Live(kind, namespace) => {
                let is_stale = matches!(change, Change::Stale(..));
                map.text("type", if is_stale { "STALE" } else { "LIVE" });
                map.text("kind", kind.name());
                map.text("namespace", namespace.as_deref().unwrap_or(""));
            }
        }
    })
}
