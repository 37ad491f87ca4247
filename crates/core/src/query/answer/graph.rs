//! Services, their backends and the backends' workloads, as a graph.

use serde::{Deserialize, Serialize};

use crate::model::Str;

/// Who sends traffic to whom, and who owns whom.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Graph {
    /// The nodes, by id.
    pub nodes: Vec<GraphNode>,
    /// The edges, by their ends.
    pub edges: Vec<GraphEdge>,
}

/// A Service, a pod, a workload or an address.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct GraphNode {
    /// `KIND/NAMESPACE/NAME`.
    pub id: Str,
    /// A Kubernetes kind, or `Address` for an IP address or a host name that refers to no object.
    pub kind: Str,
    /// The namespace.
    pub namespace: Str,
    /// The name, or the address.
    pub name: Str,
    /// Whether a pod is ready, or a Service has a ready backend. Other nodes and ExternalName
    /// Services have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub ready: Option<bool>,
}

/// How two nodes are related.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct GraphEdge {
    /// The id of a Service, a workload or a dependent.
    pub from: Str,
    /// The id of a backend, or of a dependent's Service.
    pub to: Str,
    /// What the first is to the second.
    pub relation: Relation,
}

/// What an edge says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Relation {
    /// The Service sends traffic to the backend.
    Ready,
    /// A slice of the Service lists the backend, which takes no traffic.
    Listed,
    /// The Service's selector matches the pod, and no slice lists it.
    Selected,
    /// The ExternalName Service is another name for the host.
    Alias,
    /// The workload owns the pod.
    Owns,
    /// The object depends on the Service.
    Depends,
}
