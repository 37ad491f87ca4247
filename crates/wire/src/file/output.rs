//! Decides what a document in a file amounts to: an object, something to skip, or a mistake.

use headcount_core::{Kind, Str};

use super::{FileError, FileReport, ResourceSink, Sink, kinds};
use crate::schema::{Document, ListHead};
use crate::source::{Problem, excerpt};

/// How deep lists may lie within lists.
pub(super) const LIST_DEPTH_LIMIT: usize = 16;

/// The most omissions that are named for one file.
const NAMED_LIMIT: usize = 100;

/// What is known of a file from outside it.
#[derive(Default)]
pub(super) struct Context {
    /// For an object that names none. Empty means `default`.
    pub namespace: Str,
    /// Whether it is also for an object that names one.
    pub overrides_namespace: bool,
    pub kind_by_path: Option<Kind>,
}

/// The caller's sink, in either form.
pub(super) enum Receiver<'r> {
    Objects(Sink<'r>),
    Resources(ResourceSink<'r>),
}

impl Receiver<'_> {
    pub fn reborrow(&mut self) -> Receiver<'_> {
        match self {
            Receiver::Objects(sink) => Receiver::Objects(*sink),
            Receiver::Resources(sink) => Receiver::Resources(*sink),
        }
    }
}

/// Where documents go.
pub(super) struct Output<'o> {
    pub sink: Receiver<'o>,
    pub report: &'o mut FileReport,
    pub context: &'o Context,
}

/// Whether this looks like an item of a typed list, whose kind only the list can tell.
pub(super) fn lacks_kind(document: &Document<'_>) -> bool {
    document.kind_name.is_empty() && document.kind().is_none() && !document.meta.name.is_empty()
}

impl Output<'_> {
    /// Notes that something at `line` was not read.
    pub fn leave_out(&mut self, line: u32, why: &str) {
        let named = &mut self.report.left_out;
        if named.len() < NAMED_LIMIT {
            named.push((line, excerpt(why)));
        } else if named.len() == NAMED_LIMIT {
            named.push((line, "more from here on, too much to name".into()));
        }
    }

    /// Takes a document that starts at `line`, with its first problem and the line of that. `list`
    /// is what it lies in. Its marks must be lines.
    pub fn take(
        &mut self,
        mut document: Document<'_>,
        line: u32,
        problem: Option<(Problem, u32)>,
        list: Option<&ListHead>,
    ) -> Result<(), FileError> {
        // A server took what has a UID, so it is no mistake, and nobody can add its kind.
        if list.is_some_and(ListHead::is_untyped)
            && lacks_kind(&document)
            && !document.meta.uid.is_empty()
        {
            const WHY: &str =
                "the items of a list without kinds, which look like none that Headcount reads";
            if self
                .report
                .left_out
                .last()
                .is_none_or(|(_, last)| last != WHY)
            {
                self.leave_out(line, WHY);
            }
            self.report.summary.skipped += 1;
            return Ok(());
        }
        if let Some(message) = mistake(&document, list) {
            return Err(FileError::at(line, message));
        }
        let misspelling = kinds::misspelled(&document);
        if let Some(why) = &misspelling {
            self.leave_out(line, why);
        }
        if document.meta.namespace.is_empty() || self.context.overrides_namespace {
            document.meta.namespace = self.context.namespace.clone().into();
        }
        let marks = std::mem::take(&mut document.marks).into_iter();
        let lines: Vec<_> = marks.map(|(field, line)| (field, line as u32)).collect();
        if misspelling.is_none()
            && let Some(provider) = document.provider()
        {
            if let Some(mut template) = document.foreign_template(&provider) {
                template.line = line;
                template.lines.clone_from(&lines);
                self.report.templates.push(template);
            }
            self.report.summary.providers.push(provider);
        }
        let (problem, problem_line) = problem.unzip();
        let resource = document
            .finish(problem.as_ref())
            .map_err(|message| FileError::at(problem_line.unwrap_or(line), message))?;
        let taken = match (&mut self.sink, resource) {
            (Receiver::Resources(sink), Some(mut resource)) => {
                resource.lines = lines;
                Some(sink(resource, line))
            }
            (Receiver::Objects(sink), Some(resource)) => {
                resource.into_object().map(|object| sink(object, line))
            }
            (_, None) => None,
        };
        let Some(taken) = taken else {
            self.report.summary.skipped += 1;
            return Ok(());
        };
        self.report.summary.objects += 1;
        taken.map_err(|message| FileError::at(line, message))
    }
}

/// Recognises what was meant to be cluster data and is not. Skipping it would pass for an empty
/// cluster.
fn mistake(document: &Document<'_>, list: Option<&ListHead>) -> Option<String> {
    let api_version = document.api_version.as_str();
    let needs_kind = match list {
        Some(head) => head.is_untyped(),
        None => !api_version.is_empty(),
    };
    Some(match document.kind_name.as_str() {
        "Status" if matches!(api_version, "" | "v1") => format!(
            "this is a status from the API server, not objects: \"{}\"; put that right and save the file again",
            excerpt(&document.message)
        ),
        "Table" | "PartialObjectMetadata" if api_version.starts_with("meta.k8s.io/") => {
            "this is a summary, not whole objects; save them with kubectl get -o json".into()
        }
        "" if document.has_type && document.has_object => {
            "this is a watch event, not an object; play a recording with headcount replay, or save the objects with \
             kubectl get -o json"
                .into()
        }
        "" if needs_kind && lacks_kind(document) => {
            format!("{} has no kind; add one, or save the whole list that it came from", excerpt(&document.meta.name))
        }
        name if document.kind().is_none() => {
            let meant = Kind::ALL.iter().find(|kind| kind.has_body() && kind.name().eq_ignore_ascii_case(name))?;
            // In any other group it may be a namesake, such as Knative's Service.
            if !Kind::ALL.iter().any(|kind| kind.has_body() && kind.api_version() == api_version) {
                return None;
            }
            if meant.api_version() == api_version {
                format!("Kubernetes has no kind {name}; write {meant}")
            } else {
                format!("Kubernetes has no {name} in {api_version}; write apiVersion: {}", meant.api_version())
            }
        }
        _ => return None,
    })
}

pub(super) fn lists_too_deep(line: u32) -> FileError {
    FileError::at(
        line,
        format!("lists lie more than {LIST_DEPTH_LIMIT} deep within each other; flatten them"),
    )
}
