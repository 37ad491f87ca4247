//! What passes between an outbox and a registry.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::Host;
use crate::model::dns::Domain;
use crate::model::object::Protocol;
use crate::model::{Name, Str};

/// The metadata key that marks an entry made while the guard against mass deletion was sparing
/// others.
pub const UNCONFIRMED_KEY: &str = "unconfirmed";

/// What a registry should hold for one Service.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    /// The Service's UID. Empty for a Service from a manifest.
    pub uid: Str,
    /// The published count, unless this Service is registered without one.
    pub count: Option<u32>,
    /// Metadata to store beside the count and the owner.
    pub metadata: BTreeMap<Str, Str>,
    /// The endpoints to register: sorted, with none twice.
    pub endpoints: Vec<Socket>,
    /// For a DNS registry, the names under the Service's own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<Host>,
    /// For a DNS registry, what an ExternalName Service stands for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub alias: Option<Domain>,
}

/// An address and port to register.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Socket {
    /// The address.
    pub address: IpAddr,
    /// The port, or zero for a Service without ports.
    pub port: u16,
    /// The protocol.
    pub protocol: Protocol,
    /// The name of the Service's port.
    pub port_name: Str,
}

/// Asks a registry to make one Service's records equal `entry`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Write {
    /// The Service.
    pub service: Name,
    /// `None` removes what this owner has there.
    pub entry: Option<Entry>,
}

/// A Service for which a registry holds records of this owner.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Found {
    /// The Service.
    pub service: Name,
    /// The count stored there, if there is one and it reads as a number.
    pub count: Option<u32>,
    /// Whether its metadata has [`UNCONFIRMED_KEY`].
    #[serde(default)]
    pub unconfirmed: bool,
}

/// What became of one [`Write`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    /// The registry was changed.
    Written,
    /// The registry already agreed, so nothing was sent.
    Unchanged,
    /// Someone else's record has this name and was left alone. It is tried again at the next
    /// reconcile.
    Conflict(String),
    /// The registry cannot hold this name or value. It is tried again at the next reconcile.
    Rejected(String),
    /// A passing fault. It is tried again after a pause.
    Failed(String),
}

/// What a registry learned during a job, beside its [`Reply`](super::Reply).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Remarks {
    /// A write found that records of this owner had vanished, so others may have too.
    pub lost_records: bool,
    /// The Services whose removal has left a record for readers to resolve its endpoints by. Each
    /// is removed again a moment later.
    pub lingering: Vec<Name>,
    /// What a read found of the owner whose entries are taken over.
    pub adoptable: Vec<Found>,
    /// The Services of which only a part was written, so that others need not wait for the rest.
    /// Each is sent again after those.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub unfinished: Vec<Name>,
}
