//! What an object is called, and where it was read.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Str;

/// A namespace and a name. Names sort by namespace first.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Name {
    /// Empty for a Node or a Namespace.
    pub namespace: Str,
    /// The name within the namespace.
    pub name: Str,
}

impl Name {
    /// The object `name` in `namespace`.
    pub fn new(namespace: impl Into<Str>, name: impl Into<Str>) -> Self {
        Name { namespace: namespace.into(), name: name.into() }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.namespace.is_empty() { f.write_str(&self.name) } else { write!(f, "{}/{}", self.namespace, self.name) }
    }
}

/// Where in a file an object starts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// The file, as the user named it.
    pub file: Str,
    /// The line, from 1.
    pub line: u32,
}
