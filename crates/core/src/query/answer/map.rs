//! One Service in a picture, whose size does not grow with the number of its pods.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::{Dependent, Finding, RatedService, Registration, Sample};
use crate::model::{Labels, Millis, Name, Str, Time};

/// The way from a Service through its ports to its pods, with its findings and its recent counts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ServiceMap {
    /// The time, on the clock of `history` and `hold`.
    pub now: Time,
    /// The Service.
    pub service: RatedService,
    /// The first of the objects that depend on it, each once for each port.
    #[serde(default)]
    pub dependents: Vec<Dependent>,
    /// How many more there are.
    #[serde(default)]
    pub more_dependents: u32,
    /// Its load-balancer addresses and `externalIPs`.
    pub external_addresses: Vec<IpAddr>,
    /// The `targetPort` of each of its ports.
    pub target_ports: Vec<String>,
    /// The target of an ExternalName Service, and the first host names in its FQDN slices.
    pub hosts: Vec<Str>,
    /// Its backends, and the pods that it selects and does not list.
    pub groups: Vec<MapGroup>,
    /// The gravest first.
    pub findings: Vec<MapFinding>,
    /// Its counts since they last changed, and some from the hour before. Empty if it is not
    /// published.
    pub history: Vec<Sample>,
    /// Its debounce window, if it is published.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub window_ms: Option<Millis>,
    /// How it stands in each registry.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub registries: Vec<Registration>,
}

/// What the pods on a map are grouped by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Grouping {
    /// What deployed them.
    #[default]
    Workload,
    /// Where they run.
    Zone,
}

/// The members that have one workload or one zone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct MapGroup {
    /// `Zone` or a workload's kind. It is empty for no workload, and `Other` for the rest of too
    /// many groups.
    pub kind: Str,
    /// Empty where it is not known.
    pub name: Str,
    /// How many members there are.
    pub total: u32,
    /// How many are in each state that occurs.
    pub states: Vec<StateCount>,
    /// How many are ready under each of the Service's ports.
    pub ports: Vec<u32>,
    /// The first of them, those in trouble first.
    pub members: Vec<Member>,
}

/// How many members of a group are in one state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct StateCount {
    /// The state.
    pub state: MemberState,
    /// How many.
    pub count: u32,
}

/// A backend, or a selected pod that is none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Member {
    /// The pod, if it is a known one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub pod: Option<Name>,
    /// One of its addresses.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub address: Option<IpAddr>,
    /// How it stands to the Service.
    pub state: MemberState,
}

/// How a member stands to a Service.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum MemberState {
    /// It is listed and not ready.
    NotReady,
    /// It is ready, and listed under none of the Service's ports.
    NoPort,
    /// It is selected, and in no slice.
    Unlisted,
    /// It is shutting down.
    Terminating,
    /// It counts toward the Service's `ready`.
    Ready,
}

/// A finding that names only the first of its pods.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct MapFinding {
    /// The finding.
    pub finding: Finding,
    /// How many pods it concerns.
    pub pod_count: u32,
    /// Where its pods were probably meant to be selected and are not, the labels of the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub near_miss: Option<Labels>,
}
