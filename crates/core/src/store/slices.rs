//! EndpointSlices, indexed by Service and by address.

use std::net::IpAddr;
use std::sync::Arc;

use super::ids::Postings;
use super::ip_index::IpIndex;
use super::ports::Ports;
use super::table::{Mark, Put, Table};
use super::{PodRow, Pool, Uid, read_ip};
use crate::model::object::{
    AddressType, Endpoint, Meta, Port, SERVICE_NAME_LABEL, ServicePort, Slice, value_of,
};
use crate::model::{Arrange, Name, Str, Text};

const MANAGED_BY_LABEL: &str = "endpointslice.kubernetes.io/managed-by";

/// An endpoint's conditions, with the absent ones filled in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Conditions {
    pub ready: bool,
    pub serving: bool,
    pub terminating: bool,
}

impl Conditions {
    /// Among listings of one backend, the highest rank wins.
    pub fn rank(self) -> (bool, bool, bool) {
        (!self.terminating, self.ready, self.serving)
    }
}

/// The fields of an endpoint that are rare, or that the endpoints on one Node share.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct EndpointDetails<'a> {
    /// The target's kind.
    pub kind: Text<'a>,
    /// The target's namespace, unless it is the slice's.
    pub namespace: Option<Text<'a>>,
    pub hostname: Text<'a>,
    pub node: Text<'a>,
    pub zone: Text<'a>,
    /// The address, in an FQDN slice.
    pub fqdn: Text<'a>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct EndpointRow {
    /// `None` in an FQDN slice, and for a pod that is only assumed to run.
    pub ip: Option<IpAddr>,
    pub conditions: Conditions,
    /// The target's name.
    pub name: Str,
    /// The target's UID.
    pub uid: Uid,
    pub details: Arc<EndpointDetails<'static>>,
}

impl EndpointRow {
    fn new(
        endpoint: &Endpoint<'_>,
        meta: &Meta<'_>,
        is_fqdn: bool,
        pool: &mut Pool,
    ) -> Result<Self, String> {
        let target = endpoint.target.clone().unwrap_or_default();
        let ready = endpoint.ready.unwrap_or(true);
        Ok(EndpointRow {
            ip: if is_fqdn {
                None
            } else {
                Some(read_ip("endpoints[].addresses", &endpoint.address)?)
            },
            conditions: Conditions {
                ready,
                // The mirroring controller writes only `ready: false`, which must not read as
                // serving.
                serving: endpoint.serving.unwrap_or(ready),
                terminating: endpoint.terminating.unwrap_or(false),
            },
            name: pool.str(&target.name),
            uid: Uid::new(&target.uid, pool),
            details: pool.details(&EndpointDetails {
                kind: target.kind,
                namespace: Some(target.namespace).filter(|namespace| *namespace != meta.namespace),
                hostname: endpoint.hostname.clone(),
                node: endpoint.node.clone(),
                zone: endpoint.zone.clone(),
                fqdn: if is_fqdn {
                    endpoint.address.clone()
                } else {
                    Text::default()
                },
            }),
        })
    }

    pub fn has_target(&self) -> bool {
        !self.uid.is_none() || !self.name.is_empty()
    }

    /// The target's namespace, given the slice's.
    pub fn target_namespace<'a>(&'a self, slice_namespace: &'a str) -> &'a str {
        self.details
            .namespace
            .as_deref()
            .filter(|namespace| !namespace.is_empty())
            .unwrap_or(slice_namespace)
    }

    /// The target's name, or else the address.
    pub fn label(&self) -> String {
        match self.ip {
            Some(ip) if self.name.is_empty() => ip.to_string(),
            _ => self.name.to_string(),
        }
    }

    pub fn targets_a_pod(&self) -> bool {
        self.has_target() && (self.details.kind == "Pod" || self.details.kind.is_empty())
    }

    /// Whether this endpoint is that pod: by reference where it has one, and else by address.
    pub fn is_pod(&self, slice_namespace: &str, pod: &PodRow) -> bool {
        if !self.has_target() {
            let owns_address = !pod.phase.is_finished() && !pod.spec.host_network;
            return owns_address && self.ip.is_some_and(|ip| pod.ips.contains(&ip));
        }
        if self.uid.is_none() || pod.uid.is_none() {
            return self.name == pod.name
                && self.target_namespace(slice_namespace) == pod.namespace()
                && self.targets_a_pod();
        }
        self.uid == pod.uid
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SliceRow {
    pub name: Name,
    /// The Service that its label names, or nothing.
    pub service: Str,
    /// The UID of the Service that owns it.
    pub owner: Uid,
    pub managed_by: Str,
    /// Whether it is a manifest, and so says nothing of the slices that a cluster would add.
    pub is_hand_written: bool,
    /// Whether a ready endpoint is known to have no topology hint.
    pub lacks_hints: bool,
    pub address_type: AddressType,
    pub ports: Ports,
    /// Predicted slices share these where they can.
    pub endpoints: Arc<[EndpointRow]>,
}

impl SliceRow {
    /// The `managed_by` of a slice that was made from a Service's selector.
    pub const CONTROLLER: &str = "endpointslice-controller.k8s.io";
    /// The `managed_by` of a slice that was copied from an Endpoints object.
    pub const MIRROR: &str = "endpointslicemirroring-controller.k8s.io";

    pub fn new(meta: &Meta<'_>, slice: &Slice<'_>, pool: &mut Pool) -> Result<Self, String> {
        let mut endpoints = Vec::with_capacity(slice.endpoints.len());
        let is_fqdn = slice.address_type == AddressType::FQDN;
        for endpoint in &slice.endpoints {
            // Like kube-proxy, skip an endpoint that has no address.
            if !endpoint.address.is_empty() {
                endpoints.push(EndpointRow::new(endpoint, meta, is_fqdn, pool)?);
            }
        }
        let owner = meta.owner.as_ref().filter(|owner| owner.kind == "Service");
        let managed_by = value_of(&meta.labels, MANAGED_BY_LABEL).unwrap_or("");
        Ok(SliceRow {
            is_hand_written: meta.uid.is_empty()
                && owner.is_none()
                && ![Self::CONTROLLER, Self::MIRROR].contains(&managed_by),
            name: Name::new(pool.str(&meta.namespace), pool.str(&meta.name)),
            service: pool.str(value_of(&meta.labels, SERVICE_NAME_LABEL).unwrap_or("")),
            owner: Uid::new(owner.map_or("", |owner| &owner.uid), pool),
            managed_by: pool.str(managed_by),
            lacks_hints: false,
            address_type: slice.address_type,
            ports: slice.ports.iter().map(|port| pool.port(port)).collect(),
            endpoints: endpoints.into(),
        })
    }

    /// The Service that the slice belongs to.
    pub fn service_name(&self) -> Option<Name> {
        if self.service.is_empty() {
            return None;
        }
        Some(Name::new(self.name.namespace.clone(), self.service.clone()))
    }

    /// The port behind a Service's port: joined by name and protocol, never by number. Without a
    /// number it takes no traffic.
    pub fn port_for(&self, wanted: &ServicePort<'_>) -> Option<&Port<'static>> {
        let fits = |port: &Port<'_>| port.protocol == wanted.protocol && port.number != 0;
        self.ports.named(&wanted.name, &fits)
    }

    /// The host names that it lists, if it is an FQDN slice.
    pub fn host_names(&self) -> impl Iterator<Item = &Text<'static>> {
        let endpoints = match self.address_type {
            AddressType::FQDN => &self.endpoints[..],
            _ => &[],
        };
        endpoints.iter().map(|endpoint| &endpoint.details.fqdn)
    }

    fn ips(&self) -> impl Iterator<Item = IpAddr> + Clone {
        self.endpoints.iter().filter_map(|endpoint| endpoint.ip)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Slices {
    pub table: Table<SliceRow>,
    /// By namespace and Service name.
    by_service: Postings,
    ips: IpIndex,
}

impl Slices {
    /// Stores a slice. If that changed anything, returns what it replaced.
    pub fn put(&mut self, slice: SliceRow, mark: Mark) -> Option<Option<SliceRow>> {
        let Put::Changed(id, old) = self.table.put(slice.name.clone(), slice, mark) else {
            return None;
        };
        let new = &self.table[id];
        self.ips
            .update(id, old.as_ref().map(SliceRow::ips), Some(new.ips()));
        if old.as_ref().is_none_or(|old| old.service != new.service) {
            if let Some(old) = &old {
                self.by_service
                    .remove(&old.name.namespace, &old.service, id);
            }
            self.by_service
                .insert(&new.name.namespace, &new.service, id);
        }
        Some(old)
    }

    pub fn remove(&mut self, name: &Name) -> Option<SliceRow> {
        let (id, old) = self.table.remove(name)?;
        self.ips.update(id, Some(old.ips()), None);
        self.by_service.remove(&name.namespace, &old.service, id);
        Some(old)
    }

    /// A Service's slices, in name order.
    pub fn of(&self, service: &Name) -> Vec<&SliceRow> {
        let ids = self.by_service.get(&service.namespace, &service.name);
        let mut slices: Vec<_> = ids.iter().map(|id| &self.table[id]).collect();
        slices.arrange_by_key(|slice| &slice.name.name);
        slices
    }

    pub fn with_ip(&self, ip: IpAddr) -> impl Iterator<Item = &SliceRow> {
        self.ips.get(ip).map(|id| &self.table[id])
    }
}
