//! What a [`Record`] holds beyond an [`Entry`]'s fields. It travels in the entry's metadata, and so
//! passes unchanged between a module and its host.

use std::collections::BTreeMap;

use super::{FleetPort, Record, WEIGHT_ANNOTATION, parse_weight};
use crate::model::Str;
use crate::model::object::Protocol;
use crate::publish::{Addresses, Entry};
use crate::store::ServiceRow;

/// Each host name, followed by a space.
const HOSTNAMES: &str = "headcount.dev/hostnames";
/// Each port as `80/TCP/http`, followed by a space.
const PORTS: &str = "headcount.dev/ports";

/// Replaces any copied annotation with one of these keys.
pub(crate) fn note_facts(
    service: &ServiceRow,
    addresses: Addresses,
    metadata: &mut BTreeMap<Str, Str>,
) {
    let mut hostnames = String::new();
    if addresses == Addresses::External {
        for hostname in &service.ingress_hostnames {
            hostnames += hostname;
            hostnames += " ";
        }
    }
    let mut ports = String::new();
    for port in &service.ports {
        ports += &format!("{}/{}/{} ", port.number, port.protocol, &*port.name);
    }
    let weight = service.annotations.get(WEIGHT_ANNOTATION).unwrap_or("1");
    for (key, value) in [
        (WEIGHT_ANNOTATION, weight),
        (HOSTNAMES, &hostnames),
        (PORTS, &ports),
    ] {
        metadata.insert(key.into(), value.into());
    }
}

impl Record {
    /// The record for an entry of a [weighted](crate::publish::Policy::weighted) registry. A missing
    /// or invalid weight is 1.
    pub fn from_entry(entry: &Entry) -> Self {
        let mut metadata = entry.metadata.clone();
        let [weight, hostnames, ports] = [WEIGHT_ANNOTATION, HOSTNAMES, PORTS]
            .map(|key| metadata.remove(key).unwrap_or_default());
        let mut hostnames = Vec::from_iter(hostnames.split_whitespace().map(Str::from));
        hostnames.sort_unstable();
        hostnames.dedup();
        Record {
            weight: parse_weight(&weight).unwrap_or(1.0),
            endpoints: entry.endpoints[..].into(),
            hostnames: hostnames.into(),
            ports: ports.split_whitespace().filter_map(port).collect(),
            metadata,
            ..Record::new(entry.count.unwrap_or(0))
        }
    }
}

fn port(text: &str) -> Option<FleetPort> {
    let (number, rest) = text.split_once('/')?;
    let (protocol, name) = rest.split_once('/')?;
    let protocol = Protocol::from_name(protocol)?;
    Some(FleetPort::new(name.into(), number.parse().ok()?, protocol))
}
