//! What the tracker tells of a Service.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::Publication;
use crate::backends::Counts;
use crate::model::object::{Protocol, ServiceType};
use crate::model::{Labels, Str, Time};
use crate::store::{ServiceRow, Store};

/// A Service and its counts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ServiceItem {
    /// The namespace.
    pub namespace: Str,
    /// The name.
    pub name: Str,
    /// `spec.type`.
    #[serde(rename = "type")]
    pub service_type: ServiceType,
    /// The ready backends that can take traffic.
    pub ready: u32,
    /// The backends that answer, terminating or not.
    pub serving: u32,
    /// The backends that are shutting down.
    pub terminating: u32,
    /// All backends.
    pub total: u32,
    /// The Service's ports.
    pub ports: Vec<PortCount>,
    /// The steadied count. Absent without debounce, and for a Service that opts out of publishing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub published: Option<u32>,
    /// The change of `published` that is waiting, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub hold: Option<Hold>,
    /// Whether the cluster IP is `None`.
    pub headless: bool,
    /// The cluster IPs.
    #[serde(rename = "clusterIPs")]
    pub cluster_ips: Vec<IpAddr>,
    /// `spec.selector`.
    pub selector: Labels,
    #[serde(skip)]
    pub(crate) labels: UnseenLabels,
}

/// A Service's own labels, by which lists are filtered. No answer shows them, so two items that
/// differ only here are equal.
#[derive(Clone, Debug, Default, Eq)]
pub(crate) struct UnseenLabels(pub Labels);

impl PartialEq for UnseenLabels {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl ServiceItem {
    /// Counts a Service's backends.
    pub(super) fn new(
        store: &Store,
        service: &ServiceRow,
        publication: Option<&Publication>,
    ) -> Self {
        let counts = Counts::new(service, &store.slices.of(&service.name));
        let ports = service
            .ports
            .iter()
            .zip(counts.ports)
            .map(|(port, ready)| PortCount {
                name: port.name.to_str(),
                protocol: port.protocol,
                port: port.number,
                ready,
            });
        ServiceItem {
            namespace: service.name.namespace.clone(),
            name: service.name.name.clone(),
            service_type: service.service_type,
            ready: counts.ready,
            serving: counts.serving,
            terminating: counts.terminating,
            total: counts.total,
            ports: ports.collect(),
            published: publication.map(Publication::published),
            hold: publication.and_then(Publication::hold),
            headless: service.headless,
            cluster_ips: service.cluster_ips().collect(),
            selector: service.selector.clone(),
            labels: UnseenLabels(service.labels.clone()),
        }
    }
}

/// A port of a Service, and the ready backends listed under it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct PortCount {
    /// Empty for an unnamed port.
    pub name: Str,
    /// The protocol.
    pub protocol: Protocol,
    /// The Service's port number.
    pub port: u16,
    /// The ready backends listed under this name and protocol.
    pub ready: u32,
}

/// What `published` will become, and when, if the count stays as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Hold {
    /// When. A daemon's clock counts from 1970.
    pub until: Time,
    /// The next published value.
    pub next: u32,
}

/// A new published value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Change {
    /// When it changed.
    pub at: Time,
    /// The Service's namespace.
    pub namespace: Str,
    /// The Service's name.
    pub name: Str,
    /// `None` when the Service was deleted or withdrawn.
    pub published: Option<u32>,
}
