//! A Service's backends as discovery hands them out: each once, at one address and under one name.

use std::cmp::{Ordering, Reverse};
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::{Backend, Backends, Listing};
use crate::model::dns::{address_label, is_label, labelled_address, port_label, protocol_label};
use crate::model::object::{AddressType, Port, ServicePort};
use crate::model::{Str, family};
use crate::store::{EndpointRow, ServiceRow, Store};

/// A ready backend's address under one of its DNS names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Host {
    /// The labels before the Service's name: `HOST`, or `HOST._PORT._PROTOCOL`.
    pub name: Str,
    /// The address.
    pub address: IpAddr,
    /// The backend's own port, or zero under a name without one.
    pub port: u16,
}

/// Some or all of one Service's backends.
pub(crate) struct Roster<'a> {
    pub(crate) service: &'a ServiceRow,
    pub(crate) backends: Backends<'a>,
    /// Those of the ready backends, sorted.
    hostnames: Vec<&'a str>,
}

/// Where one backend takes the traffic of one port.
#[derive(Clone, Copy)]
pub(crate) struct PortEndpoint<'a, 'r> {
    pub backend: Backend<'a, 'r>,
    pub listing: Listing<'a>,
    pub address: IpAddr,
    pub port: &'a Port<'static>,
}

/// Which backends are given out for one port, and at which address.
pub(crate) struct PortChoice<'a> {
    port: &'a ServicePort<'static>,
    preferred: AddressType,
    only: Option<AddressType>,
    include_not_ready: bool,
    /// Addresses without a reference cannot be paired across families, so only this family's are
    /// given out.
    bare: Option<AddressType>,
}

impl<'a> Roster<'a> {
    pub fn new(store: &'a Store, service: &'a ServiceRow) -> Self {
        Self::of(service, Backends::new(&store.slices.of(&service.name)))
    }

    /// At least the backends that answer to a label.
    pub(crate) fn around(store: &'a Store, service: &'a ServiceRow, label: &str) -> Self {
        let address = labelled_address(label);
        let is_named =
            |endpoint: &EndpointRow| endpoint.details.hostname == label || endpoint.ip == address;
        Self::of(
            service,
            Backends::around(&store.slices.of(&service.name), is_named),
        )
    }

    fn of(service: &'a ServiceRow, backends: Backends<'a>) -> Self {
        let mut roster = Roster {
            service,
            backends,
            hostnames: Vec::new(),
        };
        let mut hostnames: Vec<_> = roster.ready().filter_map(hostname).collect();
        hostnames.sort();
        roster.hostnames = hostnames;
        roster
    }

    /// The backends that count toward the Service's `ready` and have an address, which a predicted
    /// one lacks.
    pub(crate) fn ready(&self) -> impl Iterator<Item = Backend<'a, '_>> {
        let has_address = |backend: &Backend<'_, '_>| {
            backend
                .0
                .iter()
                .any(|listing| listing.endpoint.ip.is_some())
        };
        self.backends
            .iter()
            .filter(|backend| backend.takes_traffic(self.service))
            .filter(has_address)
    }

    fn first_family(&self) -> AddressType {
        self.service.families.first().copied().unwrap_or_default()
    }

    /// A backend's label: its hostname if no other has that, and else its address in the Service's
    /// first family.
    pub(crate) fn label(&self, backend: Backend<'_, '_>) -> String {
        if let Some(hostname) = hostname(backend) {
            let first = self.hostnames.partition_point(|other| *other < hostname);
            if self.hostnames.get(first + 1) != Some(&hostname) {
                return hostname.to_owned();
            }
        }
        match best(backend.current(), self.first_family(), |_, _| true) {
            Some((_, address)) => address_label(address),
            None => String::new(),
        }
    }

    /// The ready backends that have this hostname, or the address that the label spells.
    pub(crate) fn named(&self, label: &str) -> Vec<Backend<'a, '_>> {
        let address = labelled_address(label);
        let has_address = |backend| addresses(backend).any(|ip| Some(ip) == address);
        self.ready()
            .filter(|backend| hostname(*backend) == Some(label) || has_address(*backend))
            .collect()
    }

    pub(crate) fn choice(
        &self,
        port: &'a ServicePort<'static>,
        only: Option<AddressType>,
        include_not_ready: bool,
    ) -> PortChoice<'a> {
        let preferred = self.first_family();
        let choice = PortChoice {
            port,
            preferred,
            only,
            include_not_ready,
            bare: None,
        };
        let mut v4 = 0;
        let mut v6 = 0;
        for backend in self.backends.iter().filter(|backend| backend.is_bare()) {
            match choice.endpoint(backend).map(|endpoint| endpoint.address) {
                Some(IpAddr::V4(_)) => v4 += 1,
                Some(IpAddr::V6(_)) => v6 += 1,
                None => {}
            }
        }
        let larger = match v4.cmp(&v6) {
            Ordering::Greater => AddressType::IPv4,
            Ordering::Less => AddressType::IPv6,
            Ordering::Equal => preferred,
        };
        PortChoice {
            bare: Some(larger),
            ..choice
        }
    }

    /// The ready backends of a port.
    pub(crate) fn endpoints(&self, port: &'a ServicePort<'static>) -> Vec<PortEndpoint<'a, '_>> {
        let choice = self.choice(port, None, false);
        self.backends
            .iter()
            .filter_map(|backend| choice.endpoint(backend))
            .collect()
    }

    /// The names under the Service's own that have addresses, for a registry that another DNS
    /// server reads.
    pub fn hosts(&self) -> Vec<Host> {
        let mut hosts = Vec::new();
        for backend in self.ready() {
            let name = self.label(backend);
            hosts.extend(addresses(backend).map(|address| Host {
                name: name.as_str().into(),
                address,
                port: 0,
            }));
        }
        for port in &self.service.ports {
            let label = port_label(port);
            let protocol = protocol_label(port);
            hosts.extend(self.endpoints(port).into_iter().map(|endpoint| Host {
                name: format!("{}.{label}.{protocol}", self.label(endpoint.backend)).into(),
                address: endpoint.address,
                port: endpoint.port.number,
            }));
        }
        hosts
    }
}

impl<'a> PortChoice<'a> {
    pub fn endpoint<'r>(&self, backend: Backend<'a, 'r>) -> Option<PortEndpoint<'a, 'r>> {
        if !self.include_not_ready && !backend.conditions().ready {
            return None;
        }
        let bare = if backend.is_bare() { self.bare } else { None };
        let admits = |listing: &Listing<'_>, its: AddressType| {
            [self.only, bare]
                .iter()
                .flatten()
                .all(|wanted| *wanted == its)
                && listing.slice.port_for(self.port).is_some()
        };
        let (listing, address) = if self.include_not_ready {
            best(backend.0.iter().copied(), self.preferred, admits)?
        } else {
            best(backend.current(), self.preferred, admits)?
        };
        Some(PortEndpoint {
            backend,
            listing,
            address,
            port: listing.slice.port_for(self.port)?,
        })
    }
}

/// A backend's address in each family in which it has one.
pub(crate) fn addresses(backend: Backend<'_, '_>) -> impl Iterator<Item = IpAddr> {
    let in_family =
        move |wanted| best(backend.current(), wanted, |_, its| its == wanted).map(|(_, ip)| ip);
    [AddressType::IPv4, AddressType::IPv6]
        .into_iter()
        .filter_map(in_family)
}

/// The one of a backend's listings to give out.
fn best<'a>(
    listings: impl Iterator<Item = Listing<'a>>,
    preferred: AddressType,
    admits: impl Fn(&Listing<'_>, AddressType) -> bool,
) -> Option<(Listing<'a>, IpAddr)> {
    let addressed = listings.filter_map(|listing| Some((listing, listing.endpoint.ip?)));
    addressed
        .filter(|(listing, ip)| admits(listing, family(*ip)))
        .min_by_key(|(listing, ip)| {
            (
                family(*ip) != preferred,
                Reverse(listing.endpoint.conditions.rank()),
                *ip,
            )
        })
}

fn hostname<'a>(backend: Backend<'a, '_>) -> Option<&'a str> {
    let hostnames = backend
        .0
        .iter()
        .map(|listing| listing.endpoint.details.hostname.as_str());
    hostnames
        .filter(|name| is_label(name) && !name.starts_with('_'))
        .min()
}
