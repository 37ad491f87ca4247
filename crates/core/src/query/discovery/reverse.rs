//! Reverse names, from an address to the backends that have it.
//!
//! The private ranges are served as whole zones, as RFC 6303 has local servers do. Any other
//! address is ours only while a ready backend has it.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::zone::{Lookup, ZoneName, has_name};
use super::{Data, RecordType};
use crate::backends::roster::{Roster, addresses};
use crate::model::dns::{address_label, within};
use crate::model::object::ServiceType;

/// A name under `in-addr.arpa` or `ip6.arpa`.
pub(super) struct Reverse {
    /// How many labels it has below the private zone that it is in, if it is in one.
    depth: Option<usize>,
    /// Whether it spells the start of an address, or all of one.
    is_prefix: bool,
    address: Option<IpAddr>,
}

/// Only its one spelling, with no sign or leading zero.
fn octet(label: &str) -> Option<u8> {
    label
        .parse::<u8>()
        .ok()
        .filter(|octet| octet.to_string() == label)
}

fn nibble(label: &str) -> Option<u8> {
    if label.len() != 1 {
        return None;
    }
    u8::from_str_radix(label, 16).ok()
}

/// `None` for a name that is neither in a private zone nor a whole address.
pub(super) fn read(name: &str) -> Option<Reverse> {
    let (v4, relative) = match within(name, "in-addr.arpa") {
        Some(relative) => (true, relative),
        None => (false, within(name, "ip6.arpa")?),
    };
    let digit = if v4 { octet } else { nibble };
    let labels = relative.split('.').count();
    let digits = Vec::from_iter(relative.rsplit('.').map_while(digit));
    let zone_labels = match (v4, &digits[..]) {
        (true, [10, ..]) => Some(1),
        (true, [172, 16..=31, ..] | [192, 168, ..] | [100, 64..=127, ..])
        | (false, [0xf, 0xd, ..]) => Some(2),
        _ => None,
    };
    let (length, bits) = if v4 { (4, 8) } else { (32, 4) };
    let is_prefix = digits.len() == labels && labels <= length;
    let address = (is_prefix && labels == length).then(|| {
        let number = digits
            .iter()
            .fold(0, |number, digit| number << bits | u128::from(*digit));
        if v4 {
            Ipv4Addr::from_bits(number as u32).into()
        } else {
            Ipv6Addr::from_bits(number).into()
        }
    });
    let depth = zone_labels.map(|zone| labels - zone);
    if depth.is_none() && address.is_none() {
        return None;
    }
    Some(Reverse {
        depth,
        is_prefix,
        address,
    })
}

impl Lookup<'_> {
    pub(super) fn reverse(&self, name: &str) -> Option<ZoneName> {
        let Reverse {
            depth,
            is_prefix,
            address,
        } = read(name)?;
        let owners = address
            .map(|address| self.owners(address))
            .unwrap_or_default();
        let depth = match depth {
            Some(depth) => depth,
            None if owners.is_empty() => return None,
            // Outside the private ranges, a backend's address is a zone of its own.
            None => 0,
        };
        let exists = if address.is_some() {
            !owners.is_empty()
        } else {
            is_prefix
        };
        let mut data = self.only(RecordType::Ptr, || owners);
        if depth == 0 {
            data.extend(self.apex());
        }
        let apex = name.splitn(depth + 1, '.').last()?.to_owned();
        Some(ZoneName {
            apex,
            data: exists.then_some(data),
        })
    }

    /// The address's name under each Service that it backs.
    fn owners(&self, address: IpAddr) -> Vec<Data> {
        let cluster = self.view.cluster;
        let label = address_label(address);
        let services = cluster
            .store
            .slices
            .with_ip(address)
            .filter_map(|s| cluster.shown_service(&s.service_name()?));
        let mut owners = Vec::new();
        for service in services {
            if !has_name(service) || service.service_type == ServiceType::ExternalName {
                continue;
            }
            let roster = Roster::around(&cluster.store, service, &label);
            let having = roster
                .ready()
                .filter(|backend| addresses(*backend).any(|ip| ip == address));
            owners.extend(having.map(|backend| Data::Ptr(self.backend_name(&roster, backend))));
        }
        owners
    }
}
