//! IP addresses as Kubernetes reads them.

use std::net::{IpAddr, Ipv4Addr};

use serde::{Deserialize, Serialize};

use crate::model::object::AddressType;

/// The way in which an object has an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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

/// Reads an address in canonical form. As in Kubernetes, leading zeros are decimal and an IPv4-mapped address is IPv4.
pub fn parse_ip(text: &str) -> Option<IpAddr> {
    let with_leading_zeros = || {
        let mut parts = text
            .split('.')
            .map(|part| part.parse::<u8>().ok().filter(|_| !part.starts_with('+')));
        let octets = [
            parts.next()??,
            parts.next()??,
            parts.next()??,
            parts.next()??,
        ];
        parts
            .next()
            .is_none()
            .then(|| Ipv4Addr::from(octets).into())
    };
    text.parse::<IpAddr>()
        .ok()
        .map(|ip| ip.to_canonical())
        .or_else(with_leading_zeros)
}

pub(crate) fn family(ip: IpAddr) -> AddressType {
    if ip.is_ipv4() {
        AddressType::IPv4
    } else {
        AddressType::IPv6
    }
}
