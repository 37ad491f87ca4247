//! What depends on a Service.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::{Kind, Name, Str};

/// An object of any kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct ObjectRef {
    /// Its kind.
    pub kind: Str,
    /// Its namespace. Empty for a kind that has none.
    pub namespace: Str,
    /// Its name.
    pub name: Str,
}

impl ObjectRef {
    pub(crate) fn new(kind: Kind, name: &Name) -> Self {
        ObjectRef {
            kind: kind.name().into(),
            namespace: name.namespace.clone(),
            name: name.name.clone(),
        }
    }

    /// Its namespace and name.
    pub fn full_name(&self) -> Name {
        Name::new(self.namespace.clone(), self.name.clone())
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.full_name())
    }
}

/// An object that depends on a port of a Service.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Dependent {
    /// The object.
    #[serde(flatten)]
    pub object: ObjectRef,
    /// The Service's port. `None` for a StatefulSet, and for a name that the Service does not have.
    pub port: Option<u16>,
}
