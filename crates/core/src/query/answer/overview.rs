//! Every Service at a glance, broken ones first.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{IpOwner, PodItem, ServiceItem};
use crate::model::{Str, Time};

/// How a Service stands, by its count and its gravest finding. The worst is the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Health {
    /// It has no ready backend, and that is an error.
    Down,
    /// It has a ready backend, and a warning or an error.
    Degraded,
    /// It has no ready backend, and may well be meant to have none.
    Idle,
    /// It has a ready backend, and nothing to fix.
    Ok,
}

/// A Service with its health.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct RatedService {
    /// The Service.
    #[serde(flatten)]
    pub service: Arc<ServiceItem>,
    /// How it stands.
    pub health: Health,
    /// Its gravest finding in a few words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub reason: Option<Str>,
}

/// What a search was taken to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SearchKind {
    /// Parts of a name.
    Name,
    /// A label selector.
    Selector,
    /// An IP address.
    Ip,
    /// A Node, a zone, a workload or a policy.
    Object,
}

/// How many Services are in each state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct HealthTally {
    /// See [`Health::Down`].
    pub down: u32,
    /// See [`Health::Degraded`].
    pub degraded: u32,
    /// See [`Health::Idle`].
    pub idle: u32,
    /// See [`Health::Ok`].
    pub ok: u32,
    /// Those of any health whose published value waits to change.
    pub held: u32,
}

/// A part of the list of Services, and the first of the pods that a search found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Overview {
    /// The time, on the clock of `hold`.
    pub now: Time,
    /// What the search was taken to be, if there was one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub searched_by: Option<SearchKind>,
    /// Of all the Services that the search found.
    pub tally: HealthTally,
    /// How many of them are in the list.
    pub matched: u32,
    /// How many come before `items`.
    pub offset: u32,
    /// By health, and then by namespace and name.
    pub items: Vec<RatedService>,
    /// How many pods the search found.
    pub pods_matched: u32,
    /// The first of them.
    pub pods: Vec<PodItem>,
    /// For an address, the objects that have or had it, live ones first. Of pods, only those in
    /// `pods`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub owners: Vec<IpOwner>,
}
