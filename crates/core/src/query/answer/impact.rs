//! What the loss of Nodes, zones or pods does to Services.

use serde::{Deserialize, Serialize};

use super::Dependent;
use crate::model::Str;
use crate::model::object::Protocol;

/// The Services that lose a backend, and how far the answer reaches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Impact {
    /// The emptied ones first, and then by name.
    pub items: Vec<ServiceImpact>,
    /// How many Services were examined.
    pub checked: u32,
    /// The namespaces that were examined. Empty for all.
    pub namespaces: Vec<Str>,
    /// Whether a selector of namespaces or of Services leaves some out.
    pub narrowed: bool,
    /// Each `NAMESPACE/NAME` that is spared only by backends whose Node or zone is not known.
    pub unplaced: Vec<String>,
}

/// One Service, before and after.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ServiceImpact {
    /// The namespace.
    pub namespace: Str,
    /// The name.
    pub name: Str,
    /// Its ready backends now.
    pub ready: u32,
    /// Those that remain. Where several single losses are tried, the fewest.
    pub remaining: u32,
    /// Whether it, or any of its ports, loses its last ready backend.
    pub emptied: bool,
    /// Its ports.
    pub ports: Vec<PortImpact>,
    /// The dependents whose own port is emptied.
    pub dependents: Vec<Dependent>,
    /// For a question without targets, each `node/NAME` or `zone/NAME` that empties it alone.
    pub emptied_by: Vec<String>,
}

/// One port of a Service, before and after.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PortImpact {
    /// Empty for an unnamed port.
    pub name: Str,
    /// The protocol.
    pub protocol: Protocol,
    /// The Service's port number.
    pub port: u16,
    /// Its ready backends now.
    pub ready: u32,
    /// Those that remain.
    pub remaining: u32,
    /// Whether it loses its last one.
    pub emptied: bool,
}
