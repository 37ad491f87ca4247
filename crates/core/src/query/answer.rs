//! What queries answer. As JSON, these are the CLI's output and the HTTP bodies.

mod dependent;
mod finding;
mod graph;
mod impact;
mod map;
mod overview;
mod trace;

use std::net::IpAddr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::dependent::{Dependent, ObjectRef};
pub use self::finding::{Code, Finding, Label, Severity};
pub use self::graph::{Graph, GraphEdge, GraphNode, Relation};
pub use self::impact::{Impact, PortImpact, ServiceImpact};
pub use self::map::{Grouping, MapFinding, MapGroup, Member, MemberState, ServiceMap, StateCount};
pub use self::overview::{Health, HealthTally, Overview, RatedService, SearchKind};
pub use self::trace::{Hop, Trace};
pub use crate::model::AddressRole;
use crate::model::object::{Phase, Protocol};
use crate::model::{Kind, Labels, Str, is_false};
pub use crate::publish::registration::{Registration, RegistrationState};
pub use crate::tracker::{Delta, Hold, PortCount, Sample, ServiceItem};

/// What a load balancer needs to know of a Service.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Offer {
    /// The steadied count, if it is published.
    pub published: Option<u32>,
    /// Whether its weight is 0.
    pub drained: bool,
}

/// A Service with its backends.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ServiceDetail {
    /// The Service.
    #[serde(flatten)]
    pub service: Arc<ServiceItem>,
    /// Its backends, by name and then address.
    pub backends: Vec<BackendItem>,
    /// The host names in its FQDN slices, which are never counted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fqdns: Vec<Str>,
    /// The target of an ExternalName Service.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub external_name: Option<Str>,
    /// Its annotation `headcount.dev/weight`, as written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub weight: Option<Str>,
    /// What depends on it, by kind and name.
    #[serde(default)]
    pub dependents: Vec<Dependent>,
    /// How it stands in each registry.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub registries: Vec<Registration>,
}

/// One backend, merged from all its listings.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct BackendItem {
    /// What it is, unless it is a bare address.
    pub target_ref: Option<TargetRef>,
    /// Its addresses. Empty for a pod that is only assumed to run.
    pub addresses: Vec<IpAddr>,
    /// The ports under which it is listed.
    pub ports: Vec<BackendPort>,
    /// Whether it is ready.
    pub ready: bool,
    /// Whether it answers.
    pub serving: bool,
    /// Whether it is shutting down.
    pub terminating: bool,
    /// Its Node.
    pub node: Option<Str>,
    /// Its zone.
    pub zone: Option<Str>,
}

/// An endpoint's `targetRef`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct TargetRef {
    /// Usually `Pod`.
    pub kind: Str,
    /// The namespace.
    pub namespace: Str,
    /// The name.
    pub name: Str,
    /// The UID, if it has one.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub uid: String,
}

/// A port as a backend has it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct BackendPort {
    /// Empty for an unnamed port.
    pub name: Str,
    /// The protocol.
    pub protocol: Protocol,
    /// The number on the backend.
    pub port: u16,
}

/// A pod.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct PodItem {
    /// The namespace.
    pub namespace: Str,
    /// The name.
    pub name: Str,
    /// The phase.
    pub phase: Phase,
    /// Whether its `Ready` condition is true.
    pub ready: bool,
    /// Whether it is being deleted.
    pub terminating: bool,
    /// Its addresses.
    pub ips: Vec<IpAddr>,
    /// Its Node, once it is scheduled.
    pub node: Option<Str>,
    /// Its labels.
    pub labels: Labels,
    /// Whether it comes from a manifest and is only assumed to run.
    #[serde(default, skip_serializing_if = "is_false")]
    pub assumed: bool,
}

/// A pod and what it is related to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PodDetail {
    /// The pod.
    #[serde(flatten)]
    pub pod: PodItem,
    /// The Services that select or list it.
    pub services: Vec<Membership>,
    /// Everything whose selector matches it, Services first.
    pub selected_by: Vec<Reference>,
    /// Its owner, that owner's owner, and so on as far as they are known.
    pub owners: Vec<Reference>,
    /// Why Services do not count it, if that was asked: see [`View::why_pod`](crate::View::why_pod).
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub findings: Vec<Finding>,
}

/// How a pod stands to a Service.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Membership {
    /// The Service's name.
    pub name: Str,
    /// The Service's namespace, where a slice lists the pod from another than its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub namespace: Option<Str>,
    /// Whether the Service's selector matches the pod.
    pub selected: bool,
    /// Whether a slice of the Service lists the pod.
    pub listed: bool,
    /// Whether the pod counts toward the Service's `ready`.
    pub ready: bool,
}

/// An object in the same namespace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Reference {
    /// Its kind.
    pub kind: Str,
    /// Its name.
    pub name: Str,
}

/// An object that has, or had, an address.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct IpOwner {
    /// Pod, Service or EndpointSlice.
    pub kind: Kind,
    /// The namespace.
    pub namespace: Str,
    /// The name.
    pub name: Str,
    /// How it has the address.
    pub role: AddressRole,
    /// False for a finished pod, whose address may have been reused.
    pub live: bool,
}

/// What to know before trusting an answer. In JSON, only the fields that say something appear.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Caveats {
    /// The input has no EndpointSlice, so the slices were predicted from pods and workloads.
    #[serde(skip_serializing_if = "is_false")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub predicted: bool,
    /// A watch is lost or listing again.
    #[serde(skip_serializing_if = "is_false")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub stale: bool,
    /// How long the view has been stale, in milliseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub stale_for_ms: Option<u64>,
    /// Optional kinds that could not be read and are left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub omitted: Vec<Kind>,
    /// Those of them that the cluster does not have, so that nothing is missed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub unserved: Vec<Kind>,
    /// The chosen namespaces that could not be read yet and are left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub unread_namespaces: Vec<Str>,
}

impl Caveats {
    /// The omitted kinds of which the cluster may have objects.
    pub fn unread_kinds(&self) -> Vec<Kind> {
        let omitted = self.omitted.iter().copied();
        omitted.filter(|it| !self.unserved.contains(it)).collect()
    }
}
