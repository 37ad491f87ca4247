//! What each registry should hold, and when to tell it.

pub(crate) mod election;
mod entry;
pub(crate) mod facts;
mod guard;
mod outbox;
mod publisher;
mod queue;
mod receipts;
pub(crate) mod registration;
mod wanted;

use std::collections::BTreeMap;

pub use crate::backends::Host;
pub use entry::{Entry, Found, Outcome, Remarks, Socket, UNCONFIRMED_KEY, Write};
pub(crate) use publisher::Publisher;
pub use receipts::Receipt;
use registration::Registration;
use serde::{Deserialize, Serialize};

use crate::model::{Millis, Str};

/// Which addresses are registered as a Service's endpoints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Addresses {
    /// Load-balancer ingress addresses and `externalIPs`, crossed with the Service's ports.
    #[default]
    External,
    /// The ready backends, each with its own ports.
    Pods,
    /// None: only the count.
    None,
    /// The names that the Service has in DNS, as an entry's `hosts` and `alias`.
    Dns,
}

/// How one registry is kept.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Policy {
    /// The registry's name in notices and statistics.
    pub name: String,
    /// Which endpoints to register.
    pub addresses: Addresses,
    /// Metadata for every Service.
    pub metadata: BTreeMap<Str, Str>,
    /// Whether a list may delete most of the owner's Services.
    pub allow_mass_delete: bool,
    /// Whether the host only pretends to write, so that nothing may be reported as written.
    #[serde(skip_serializing_if = "crate::model::is_false")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub dry_run: bool,
    /// Whether clusters share traffic through it. Each entry's metadata then also holds the
    /// Service's `headcount.dev/weight`, `headcount.dev/hostnames` and `headcount.dev/ports`.
    #[serde(skip_serializing_if = "crate::model::is_false")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub weighted: bool,
    /// The time between two reconciles.
    pub reconcile_interval_ms: Millis,
}

impl Default for Policy {
    fn default() -> Self {
        Policy {
            name: String::new(),
            addresses: Addresses::default(),
            metadata: BTreeMap::new(),
            allow_mass_delete: false,
            dry_run: false,
            weighted: false,
            reconcile_interval_ms: 60_000,
        }
    }
}

/// Work for a registry. Each has one job at a time, and gets the next after it has answered. If it
/// gets one sooner, the last has timed out and should be dropped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(tag = "type", content = "writes", rename_all = "lowercase")]
pub enum Job {
    /// Read everything afresh.
    Read,
    /// Make these Services' records equal their entries, sending only differences.
    Write(Vec<Write>),
}

/// A registry's answer to its [`Job`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Reply {
    /// What a read found of this owner's.
    Found(Vec<Found>),
    /// One outcome per write, in order.
    Outcomes(Vec<Outcome>),
    /// The whole job failed.
    Failed(String),
}

/// How one registry stands.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RegistryStatus {
    /// The registry.
    pub name: String,
    /// Whether it has been reconciled, and nothing has failed since.
    pub healthy: bool,
    /// The latest failure, until a reconcile goes through.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub error: Option<String>,
    /// Whether it has not been read since it began to fail, or its last read failed too.
    #[serde(default, skip_serializing_if = "crate::model::is_false")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub unreadable: bool,
    /// Only for a weighted registry: whether a whole reconcile has been written since this process
    /// began to lead, and since the registry last failed or lost records.
    #[serde(default, skip_serializing_if = "crate::model::is_false")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub caught_up: bool,
    /// How many times a Service's records were changed.
    pub writes: u64,
    /// How many jobs failed.
    pub errors: u64,
    /// The Services whose name someone else holds.
    pub conflicts: u64,
    /// The Services that the registry cannot hold.
    pub rejected: u64,
    /// The Services that the guard against mass deletion has left in the registry.
    pub spared: u64,
    /// The Services that wait to be compared or written.
    pub pending: u64,
}
