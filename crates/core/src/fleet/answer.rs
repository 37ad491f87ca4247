//! The fleet as `headcount fleet` and `/api/v1/fleet` give it.

use serde::{Deserialize, Serialize};

use super::weights::whole_if_possible;
use crate::model::{Millis, Str, is_false};

/// The owners and their Services.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct FleetSummary {
    /// By name.
    pub owners: Vec<FleetOwner>,
    /// By namespace and name.
    pub items: Vec<FleetService>,
    /// The keys whose values were skipped.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub unreadable: Vec<Unreadable>,
    /// Whether the store has been lost, so that the last weights stand.
    #[serde(default, skip_serializing_if = "is_false")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub stale: bool,
    /// For how long.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub stale_for_ms: Option<Millis>,
}

/// One cluster's daemon.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct FleetOwner {
    /// Its `--owner`.
    pub owner: Str,
    /// How it stands.
    pub state: OwnerState,
}

/// How far an owner's counts can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum OwnerState {
    /// Its daemon runs, and sees its cluster.
    Live,
    /// Its daemon runs, and its view is stale. It keeps its weight.
    Stale,
    /// Its heartbeat has run out. It loses its weight after the grace.
    Silent,
}

impl OwnerState {
    /// The name in JSON and in tables.
    pub fn name(self) -> &'static str {
        match self {
            OwnerState::Live => "live",
            OwnerState::Stale => "stale",
            OwnerState::Silent => "silent",
        }
    }
}

/// One Service across the clusters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct FleetService {
    /// Its namespace.
    pub namespace: Str,
    /// Its name.
    pub name: Str,
    /// The sum of the published counts, less those of owners that lost their weight by silence.
    pub total: u64,
    /// By owner.
    pub clusters: Vec<FleetCluster>,
}

/// One cluster's part of a Service.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct FleetCluster {
    /// The cluster's `--owner`.
    pub owner: Str,
    /// How that stands.
    pub state: OwnerState,
    /// The count in its record.
    pub published: u32,
    /// That count times its annotation, or zero once it has been silent for too long.
    #[serde(serialize_with = "whole_if_possible")]
    pub weight: f64,
    /// Its part of the traffic, from 0 to 1.
    pub share: f64,
    /// Its IP addresses, and then its host names.
    pub addresses: Vec<Str>,
}

/// A value that could not be used.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Unreadable {
    /// Its key, without the fleet's prefix.
    pub key: Str,
    /// What is wrong with it.
    pub reason: Str,
}
