//! Makes a [`Record`] of an [`Entry`], and of the facts in its metadata.

use super::{FleetPort, Record};
use crate::model::object::Protocol;
use crate::model::{Str, WEIGHT_ANNOTATION, parse_weight};
use crate::publish::Entry;
use crate::publish::facts::{HOSTNAMES, PORTS};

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
