//! The way from a URL or an object to Services.

use serde::{Deserialize, Serialize};

use super::ObjectRef;
use crate::model::Name;

/// One object on the way. A list of hops is a tree: each follows from the last one before it whose
/// `depth` is less.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[non_exhaustive]
pub struct Hop {
    /// The object.
    #[serde(flatten)]
    pub object: ObjectRef,
    /// How many hops lie before it.
    pub depth: u32,
    /// The listener or rule that takes the request, or how the backend stands.
    pub detail: String,
    /// A listener's port, or a Service's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub port: Option<u16>,
    /// A backend's share of its rule's requests, in whole percent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub percent: Option<u32>,
    /// The ready backends on a Service's port, if they are known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ready: Option<u32>,
}

/// Where a URL or an object leads.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Trace {
    /// Empty if nothing takes the request.
    pub path: Vec<Hop>,
    /// What could change the answer.
    pub notes: Vec<String>,
    /// Where nothing takes the request, what nearly does.
    pub near_misses: Vec<String>,
    /// The Services on the path, in order. Some may not exist.
    pub services: Vec<Name>,
    /// The routes that would take the request if they were attached.
    pub(crate) detached: Vec<ObjectRef>,
}
