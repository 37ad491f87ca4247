//! Reverse names, from an address to the backends that have it.
//!
//! The private ranges are served as whole zones, as RFC 6303 has local servers do. Any other address is ours only while
//! a ready backend has it.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::zone::{Lookup, Node, has_name};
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

pub(super) fn read(name: &str) -> Option<Reverse> {
    let (v4, relative) = within(name, "in-addr.arpa")
        .map(|r| (true, r))
        .or(within(name, "ip6.arpa").map(|r| (false, r)))?;
    let digit = |label: &str| match v4 {
        true => label
            .parse::<u8>()
            .ok()
            .filter(|octet| octet.to_string() == label),
        false => u8::from_str_radix(label, 16)
            .ok()
            .filter(|_| label.len() == 1),
    };
    let (labels, digits) = (
        relative.split('.').count(),
        Vec::from_iter(relative.rsplit('.').map_while(digit)),
    );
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
    (depth.is_some() || address.is_some()).then_some(Reverse {
        depth,
        is_prefix,
        address,
    })
}

impl Lookup<'_> {
    pub(super) fn reverse(&self, name: &str) -> Option<Node> {
        let Reverse {
            depth,
            is_prefix,
            address,
        } = read(name)?;
        let owners = address
            .map(|address| self.owners(address))
            .unwrap_or_default();
        let depth = depth.or((!owners.is_empty()).then_some(0))?;
        let exists = if address.is_some() {
            !owners.is_empty()
        } else {
            is_prefix
        };
        let mut data = self.only(RecordType::Ptr, &|| owners.clone());
        if depth == 0 {
            data.extend(self.apex());
        }
        let apex = name.splitn(depth + 1, '.').last()?.to_owned();
        Some(Node {
            apex,
            data: exists.then_some(data),
        })
    }

    /// The address's name under each Service that it backs.
    fn owners(&self, address: IpAddr) -> Vec<Data> {
        let (cluster, label) = (self.view.cluster, address_label(address));
        let services = cluster
            .store
            .slices
            .with_ip(address)
            .filter_map(|s| cluster.shown_service(&s.service_name()?));
        let mut owners = Vec::new();
        for service in
            services.filter(|s| has_name(s) && s.service_type != ServiceType::ExternalName)
        {
            let roster = Roster::around(&cluster.store, service, &label);
            let having = roster
                .ready()
                .filter(|backend| addresses(*backend).any(|ip| ip == address));
            owners.extend(having.map(|backend| Data::Ptr(self.backend_name(&roster, backend))));
        }
        owners
    }
}
