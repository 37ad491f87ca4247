//! What a fleet's record holds beyond an entry's fields. It travels in the entry's metadata, and so
//! passes unchanged between a module and its host.

use std::collections::BTreeMap;

use super::Addresses;
use crate::model::{Str, WEIGHT_ANNOTATION};
use crate::store::ServiceRow;

/// Each host name, followed by a space.
pub(crate) const HOSTNAMES: &str = "headcount.dev/hostnames";
/// Each port as `80/TCP/http`, followed by a space.
pub(crate) const PORTS: &str = "headcount.dev/ports";

/// Replaces any copied annotation with one of these keys.
pub(super) fn note_facts(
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
