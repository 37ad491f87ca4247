//! IP addresses as Kubernetes reads them.
//!
//! The standard library does the parsing, but for IPv4 with leading zeros: it refuses those, and
//! Kubernetes has long accepted them.

use std::net::{IpAddr, Ipv4Addr};

use serde::{Deserialize, Serialize};

use super::object::AddressType;

/// The way in which an object has an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum AddressRole {
    /// A pod's own address.
    Pod,
    /// A Node's address, used by a pod with `hostNetwork`.
    HostNetwork,
    /// A Service's cluster IP.
    Cluster,
    /// One of a Service's `externalIPs`.
    External,
    /// An ingress address of a Service's load balancer.
    LoadBalancer,
    /// An endpoint that is no known pod.
    Endpoint,
}

/// Reads an address in canonical form. As in Kubernetes, leading zeros are decimal and an
/// IPv4-mapped address is IPv4.
pub fn parse_ip(text: &str) -> Option<IpAddr> {
    match text.parse::<IpAddr>() {
        Ok(ip) => Some(ip.to_canonical()),
        Err(_) => parse_with_leading_zeros(text).map(IpAddr::V4),
    }
}

fn parse_with_leading_zeros(text: &str) -> Option<Ipv4Addr> {
    let mut parts = text.split('.');
    let mut octets = [0; 4];
    for octet in &mut octets {
        let part = parts.next()?;
        // Parsing a number would take the sign.
        if part.starts_with('+') {
            return None;
        }
        *octet = part.parse().ok()?;
    }
    if parts.next().is_some() {
        return None;
    }
    Some(Ipv4Addr::from(octets))
}

pub(crate) fn family(ip: IpAddr) -> AddressType {
    if ip.is_ipv4() {
        AddressType::IPv4
    } else {
        AddressType::IPv6
    }
}
