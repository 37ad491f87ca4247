//! What an object is called, and where it was read.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::resource::Field;
use super::{Arrange, Str};

/// A namespace and a name. Names sort by namespace first.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Name {
    /// Empty for a Node or a Namespace.
    pub namespace: Str,
    /// The name within the namespace.
    pub name: Str,
}

impl Name {
    /// The object `name` in `namespace`.
    pub fn new(namespace: impl Into<Str>, name: impl Into<Str>) -> Self {
        Name {
            namespace: namespace.into(),
            name: name.into(),
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.namespace.is_empty() {
            f.write_str(&self.name)
        } else {
            write!(f, "{}/{}", self.namespace, self.name)
        }
    }
}

/// A manifest of a kind that Headcount does not read, and that may give a Service backends: an
/// `Endpoints` object, a custom resource, or something with replicas. It keeps `check` from raising
/// a false alarm.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Provider {
    /// Its namespace and name.
    pub name: Name,
    /// Its kind.
    pub kind: Str,
    /// Its API group.
    pub group: Str,
    /// Whether its spec asks for pods.
    pub has_pods: bool,
    /// The labels of its pod template, if it has one.
    pub template: Vec<(Str, Str)>,
}

impl Provider {
    /// The kind that lists a Service's addresses by hand.
    pub const ENDPOINTS: &str = "Endpoints";
}

/// Where in a file an object starts.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Place {
    /// The file, as the user named it.
    pub file: Str,
    /// The line, from 1.
    pub line: u32,
}

/// Where a manifest and its fields are written.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Location {
    pub start: Place,
    pub lines: Lines,
}

/// The line of each field, in the order of the fields.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Lines(Box<[(Field, u32)]>);

impl From<Vec<(Field, u32)>> for Lines {
    fn from(mut lines: Vec<(Field, u32)>) -> Self {
        lines.arrange_by(|a, b| a.0.cmp(&b.0));
        Lines(lines.into())
    }
}

impl Location {
    fn line(&self, field: &Field) -> Option<u32> {
        let (_, line) = self.lines.0.run(&|(known, _)| known.cmp(field)).first()?;
        Some(*line)
    }

    pub fn has(&self, field: &Field) -> bool {
        self.line(field).is_some()
    }

    /// The place of a field, or of the object if the field is not written.
    pub fn of(&self, field: &Field) -> Place {
        Place {
            file: self.start.file.clone(),
            line: self.line(field).unwrap_or(self.start.line),
        }
    }

    pub fn file(&self) -> &str {
        &self.start.file
    }

    /// The file's path without its name.
    pub fn folder(&self) -> &str {
        let parts = self.file().rsplit_once(['/', '\\']);
        parts.map_or("", |(folder, _)| folder)
    }
}
