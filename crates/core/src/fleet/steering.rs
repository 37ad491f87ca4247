//! What a load balancer is told.
//!
//! A name that the fleet does not know gets no answer, and not a zero. It may be a slip, or the store
//! may have been emptied, and a balancer that hears nothing keeps what it had.

use std::net::SocketAddr;

use super::merge::Fleet;
use super::record::{FleetPort, Record};
use super::weights::fit;
use crate::model::{Name, Str, Time, distinct};

/// HAProxy takes any greater weight for this one.
const MOST_FOR_HAPROXY: u32 = 256;
const MOST_FOR_ENVOY: u32 = 1_000_000;

/// One cluster, as Envoy is told of it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Locality {
    /// The cluster's `--owner`.
    pub owner: Str,
    /// Above zero.
    pub weight: u32,
    /// Sorted, and at least one.
    pub endpoints: Vec<WeightedEndpoint>,
}

/// An address with its part of its cluster's weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WeightedEndpoint {
    /// Where to connect.
    pub address: SocketAddr,
    /// Above zero, and in proportion to those of all clusters, so that it serves a balancer that
    /// passes over localities.
    pub weight: u32,
}

/// One cluster's record, with the weight that holds.
pub(super) struct Part<'a> {
    pub owner: Str,
    pub record: &'a Record,
    pub weight: f64,
}

impl Fleet {
    /// `None` also before the first list, when some clusters may be missing.
    pub(super) fn parts(&self, now: Time, service: &Name) -> Option<Vec<Part<'_>>> {
        if !self.is_synced() {
            return None;
        }
        let clusters = self.service(now, service)?.clusters.into_iter();
        let parts = clusters.map(|cluster| {
            Some(Part {
                record: self.record(service, &cluster.owner)?,
                owner: cluster.owner,
                weight: cluster.weight,
            })
        });
        parts.collect()
    }

    /// The weight, from 0 to 256, that answers HAProxy's agent check `NAMESPACE/NAME OWNER`.
    ///
    /// `None` for any other line, and for a Service, an owner or a record that is not known. A known
    /// owner that lacks the Service has weight zero.
    pub fn agent_weight(&self, now: Time, line: &str) -> Option<u32> {
        let [service, owner] = line.trim().splitn(2, ' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let owner = owner.trim_start();
        let service = service_name(service)?;
        let parts = self.parts(now, &service)?;
        let weights = Vec::from_iter(parts.iter().map(|part| part.weight));
        match parts.iter().position(|part| part.owner == owner) {
            Some(at) => Some(fit(&weights, MOST_FOR_HAPROXY)[at]),
            None if self.is_unreadable(&service, owner) => None,
            None => self.knows_owner(owner).then_some(0),
        }
    }

    /// The clusters that take the traffic of Envoy's resource `NAMESPACE/NAME:PORT`, where `PORT` is
    /// the name or number of the Service's port. Those with no weight or no IP address are left out.
    ///
    /// `None` if no cluster has that Service with that port.
    pub fn localities(&self, now: Time, resource: &str) -> Option<Vec<Locality>> {
        let (service, port) = resource.rsplit_once(':')?;
        let parts = self.parts(now, &service_name(service)?)?;
        let is_meant = |it: &FleetPort| it.name == port || it.port.to_string() == port;
        let mut ports = parts.iter().flat_map(|part| &part.record.ports);
        if !ports.any(is_meant) {
            return None;
        }
        let parts = takers(parts, |record| sockets(record, is_meant));
        let shared = |(part, sockets): &(Part<'_>, Vec<_>)| part.weight / sockets.len() as f64;
        // Envoy refuses weights whose sum overflows.
        let count: usize = parts.iter().map(|(_, sockets)| sockets.len()).sum();
        let most = MOST_FOR_ENVOY.min((u32::MAX as usize / count.max(1)) as u32);
        let whole = fit(&Vec::from_iter(parts.iter().map(|it| it.0.weight)), most);
        let each = fit(&Vec::from_iter(parts.iter().map(shared)), most);
        let locality = |(at, (part, sockets)): (usize, (Part<'_>, Vec<SocketAddr>))| {
            let weight = each[at];
            let endpoint = |address| WeightedEndpoint { address, weight };
            Locality {
                owner: part.owner,
                weight: whole[at],
                endpoints: sockets.into_iter().map(endpoint).collect(),
            }
        };
        Some(parts.into_iter().enumerate().map(locality).collect())
    }
}

fn service_name(text: &str) -> Option<Name> {
    let (namespace, name) = text.split_once('/')?;
    Some(Name::new(namespace, name))
}

/// Where a cluster takes the traffic of the Service's ports that are meant.
pub(super) fn sockets(record: &Record, is_meant: impl Fn(&FleetPort) -> bool) -> Vec<SocketAddr> {
    let ports = record.ports.iter().filter(|port| is_meant(port));
    let names = distinct(ports.map(|port| port.name.as_str()));
    let is_wanted = |name: &str| names.binary_search(&name).is_ok();
    let endpoints = record.endpoints.iter();
    let endpoints = endpoints.filter(|it| it.port != 0 && is_wanted(&it.port_name));
    distinct(endpoints.map(|it| SocketAddr::new(it.address, it.port)))
}

/// The clusters that have weight and that a consumer can reach, each with its places.
///
/// If it can reach none that is heard, the silent ones get their weights back, since silence must not
/// send all traffic nowhere.
pub(super) fn takers<'a, T>(
    parts: Vec<Part<'a>>,
    places: impl Fn(&'a Record) -> Vec<T>,
) -> Vec<(Part<'a>, Vec<T>)> {
    let placed = parts.into_iter().map(|part| {
        let places = places(part.record);
        (part, places)
    });
    let mut parts = Vec::from_iter(placed.filter(|(_, places)| !places.is_empty()));
    if parts.iter().all(|(part, _)| part.weight == 0.0) {
        for (part, _) in &mut parts {
            part.weight = f64::from(part.record.count) * part.record.weight;
        }
    }
    parts.retain(|(part, _)| part.weight > 0.0);
    parts
}
