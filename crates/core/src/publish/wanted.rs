//! What a registry should hold for one Service, made from the view at the moment it is sent.

use std::collections::BTreeMap;

use super::facts::note_facts;
use super::{Addresses, Entry, Policy, Socket};
use crate::backends::Backends;
use crate::backends::roster::Roster;
use crate::model::object::{Protocol, ServiceType};
use crate::model::{AddressRole, Name, Str};
use crate::store::{Cluster, ServiceRow, Store};
use crate::tracker::Tracker;

/// What the view says about one Service.
pub(super) enum Wanted {
    Entry(Entry),
    Absent,
    /// Its records stay as they are until it is wanted again.
    Undecided,
    /// Its part of the view is stale, so its records stay as they are until that is over.
    Later,
}

pub(super) fn wanted(cluster: &Cluster, tracker: &Tracker, name: &Name, policy: &Policy) -> Wanted {
    if cluster.is_frozen(name) {
        return Wanted::Later;
    }
    // A pending Service is queued again when it settles, and an unreadable one when it is read or
    // deleted.
    if tracker.is_pending(name) {
        return Wanted::Undecided;
    }
    if let Some(publication) = tracker.publication(name)
        && let Some(service) = cluster.store.services.get(name)
    {
        return Wanted::Entry(entry(cluster, service, publication.published(), policy));
    }
    if cluster.is_in_doubt(name) || !cluster.config.covers(&name.namespace) {
        return Wanted::Undecided;
    }
    Wanted::Absent
}

fn entry(cluster: &Cluster, service: &ServiceRow, published: u32, policy: &Policy) -> Entry {
    let config = &cluster.config;
    let mut metadata = BTreeMap::new();
    for (key, value) in service.annotations.iter() {
        if config.service_annotations.allows(key) {
            metadata.insert(key.clone(), value.clone());
        }
    }
    metadata.extend(policy.metadata.clone());
    if policy.weighted {
        note_facts(service, policy.addresses, &mut metadata);
    }
    let has_count = policy.weighted
        || config
            .cnwan
            .is_none_or(|cnwan| cnwan.counts(&service.labels));
    let mut entry = Entry {
        uid: service.uid.to_string().into(),
        count: has_count.then_some(published),
        metadata,
        ..Entry::default()
    };
    match policy.addresses {
        Addresses::External => entry.endpoints = external_sockets(service),
        Addresses::Pods => entry.endpoints = backend_sockets(&cluster.store, service),
        Addresses::Dns if service.service_type == ServiceType::ExternalName => {
            entry.alias = service.alias()
        }
        Addresses::Dns => entry.hosts = Roster::new(&cluster.store, service).hosts(),
        Addresses::None => {}
    }
    entry.endpoints.sort();
    entry.endpoints.dedup();
    entry
}

fn backend_sockets(store: &Store, service: &ServiceRow) -> Vec<Socket> {
    let backends = Backends::new(&store.slices.of(&service.name));
    let mut sockets = Vec::new();
    for backend in backends
        .iter()
        .filter(|backend| backend.takes_traffic(service))
    {
        for listing in backend.current() {
            let Some(address) = listing.endpoint.ip else {
                continue;
            };
            if service.ports.is_empty() {
                sockets.push(Socket {
                    address,
                    port: 0,
                    protocol: Protocol::Tcp,
                    port_name: Str::default(),
                });
            }
            for port in service
                .ports
                .iter()
                .filter_map(|port| listing.slice.port_for(port))
            {
                sockets.push(Socket {
                    address,
                    port: port.number,
                    protocol: port.protocol,
                    port_name: port.name.to_str(),
                });
            }
        }
    }
    sockets
}

fn external_sockets(service: &ServiceRow) -> Vec<Socket> {
    let mut sockets = Vec::new();
    for &(role, address) in &service.addresses {
        if role == AddressRole::Cluster {
            continue;
        }
        for port in &service.ports {
            sockets.push(Socket {
                address,
                port: port.number,
                protocol: port.protocol,
                port_name: port.name.to_str(),
            });
        }
    }
    sockets
}
