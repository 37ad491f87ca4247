//! From a Service's slices to its backends, and from those to its counts.
//!
//! A backend is one target, however many slices or IP families list it. Nothing here depends on the
//! order in which slices or endpoints arrived.

use std::collections::BTreeMap;
use std::net::IpAddr;

use foldhash::fast::FixedState;
use hashbrown::HashSet;

use crate::model::object::{AddressType, ServicePort};
use crate::store::{Conditions, EndpointRow, ServiceRow, SliceRow, Uid};

/// What makes two listings one backend.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Identity<'a> {
    Uid(&'a Uid),
    /// A reference without a UID: its namespace, name and kind.
    Named(&'a str, &'a str, &'a str),
    Address(Option<IpAddr>),
}

/// One endpoint in one slice.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Listing<'a> {
    identity: Identity<'a>,
    pub slice: &'a SliceRow,
    pub endpoint: &'a EndpointRow,
}

impl<'a> Listing<'a> {
    pub fn new(slice: &'a SliceRow, endpoint: &'a EndpointRow) -> Self {
        let identity = if !endpoint.uid.is_none() {
            Identity::Uid(&endpoint.uid)
        } else if endpoint.has_target() {
            Identity::Named(
                endpoint.target_namespace(&slice.name.namespace),
                &endpoint.name,
                &endpoint.details.kind,
            )
        } else {
            Identity::Address(endpoint.ip)
        };
        Listing {
            identity,
            slice,
            endpoint,
        }
    }

    /// Whether the two share a backend, an address or a hostname.
    fn is_near(&self, other: &Listing<'_>) -> bool {
        let hostname = &self.endpoint.details.hostname;
        self.identity == other.identity
            || self.endpoint.ip == other.endpoint.ip
            || !hostname.is_empty() && *hostname == other.endpoint.details.hostname
    }
}

/// The listings of one backend. There is at least one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Backend<'a, 's>(pub &'s [Listing<'a>]);

impl<'a> Backend<'a, '_> {
    /// Where listings disagree, non-terminating wins, then ready, then serving.
    pub fn conditions(self) -> Conditions {
        let all = self.0.iter().map(|listing| listing.endpoint.conditions);
        all.max_by_key(|conditions| conditions.rank())
            .unwrap_or(self.0[0].endpoint.conditions)
    }

    /// The listings that agree with its conditions, and so say where it takes traffic. A pod that
    /// got a new address is still listed at the old one for a moment.
    pub fn current(self) -> impl Iterator<Item = Listing<'a>> {
        let Conditions {
            ready, terminating, ..
        } = self.conditions();
        let agrees = move |its: Conditions| its.ready == ready && its.terminating == terminating;
        self.0
            .iter()
            .copied()
            .filter(move |listing| agrees(listing.endpoint.conditions))
    }

    /// The listing that describes the backend: one with a reference, if there is any.
    pub fn main(self) -> Listing<'a> {
        self.0
            .iter()
            .copied()
            .find(|listing| listing.endpoint.has_target())
            .unwrap_or(self.0[0])
    }

    /// Whether it is an address without a reference.
    pub fn is_bare(self) -> bool {
        matches!(self.0[0].identity, Identity::Address(_))
    }

    /// Names the backend in text that sorts as backends do.
    pub fn key(self) -> String {
        match self.0[0].identity {
            Identity::Uid(uid @ Uid::Uuid(..)) => format!("0{uid}"),
            Identity::Uid(uid) => format!("1{uid}"),
            Identity::Named(namespace, name, kind) => format!("2{namespace}\0{name}\0{kind}"),
            Identity::Address(None) => "3".to_owned(),
            Identity::Address(Some(IpAddr::V4(ip))) => format!("4{:08x}", ip.to_bits()),
            Identity::Address(Some(IpAddr::V6(ip))) => format!("6{:032x}", ip.to_bits()),
        }
    }

    pub fn is_listed_under(self, port: &ServicePort<'_>) -> bool {
        self.0
            .iter()
            .any(|listing| listing.slice.port_for(port).is_some())
    }

    /// Tells apart the backends that may differ in their ports.
    fn slices(self) -> impl Iterator<Item = *const SliceRow> {
        self.0.iter().map(|it| std::ptr::from_ref(it.slice))
    }

    /// Whether the backend counts toward the Service's `ready`.
    pub fn takes_traffic(self, service: &ServiceRow) -> bool {
        self.conditions().ready
            && (service.needs_no_port()
                || service.ports.iter().any(|port| self.is_listed_under(port)))
    }
}

/// The backends of one Service. FQDN slices have none.
#[derive(Debug)]
pub(crate) struct Backends<'a>(Vec<Listing<'a>>);

impl<'a> Backends<'a> {
    pub fn new(slices: &[&'a SliceRow]) -> Self {
        Self::group(listings(slices))
    }

    /// At least the backends with a `wanted` listing, and those that share an address or a hostname
    /// with them. It spares a question about one backend of a large Service the sorting of all.
    pub fn around(slices: &[&'a SliceRow], wanted: impl Fn(&EndpointRow) -> bool) -> Self {
        /// Each listing that is kept costs a pass over the rest, so beyond these sorting is
        /// cheaper.
        const MOST_KEPT: usize = 8;
        let mut rest = listings(slices);
        let mut kept: Vec<_> = rest
            .extract_if(.., |listing| wanted(listing.endpoint))
            .collect();
        // `kept` is its own work list: each listing in it draws in its neighbours, and they theirs.
        let mut next = 0;
        while let Some(&listing) = kept.get(next) {
            if kept.len() > MOST_KEPT {
                kept.append(&mut rest);
                break;
            }
            kept.extend(rest.extract_if(.., |other| listing.is_near(other)));
            next += 1;
        }
        Self::group(kept)
    }

    fn group(mut listings: Vec<Listing<'a>>) -> Self {
        if listings
            .iter()
            .any(|listing| !listing.endpoint.has_target())
        {
            adopt_bare_addresses(&mut listings);
        }
        listings.sort_by(|a, b| a.identity.cmp(&b.identity));
        Backends(listings)
    }

    pub fn iter(&self) -> impl Iterator<Item = Backend<'a, '_>> {
        self.after(None)
    }

    /// The backends whose [key](Backend::key) follows this one.
    pub fn after(&self, key: Option<&str>) -> impl Iterator<Item = Backend<'a, '_>> + use<'a, '_> {
        let done = key.map_or(0, |key| {
            self.0
                .partition_point(|listing| *Backend(&[*listing]).key() <= *key)
        });
        self.0[done..]
            .chunk_by(|a, b| a.identity == b.identity)
            .map(Backend)
    }

    pub fn count(&self, service: &ServiceRow) -> Counts {
        self.count_of(service, &|_| true)
    }

    /// The counts if the Service had only these backends.
    pub fn count_of(
        &self,
        service: &ServiceRow,
        is_kept: &dyn Fn(Backend<'a, '_>) -> bool,
    ) -> Counts {
        let mut counter = Counter::new(service);
        let mut ready = Cohorts::default();
        for backend in self.iter().filter(|backend| is_kept(*backend)) {
            counter.add(backend);
            if backend.conditions().ready {
                ready.add(backend);
            }
        }
        for (sample, tally) in ready.0 {
            counter.add_ready(sample, tally);
        }
        counter.finish()
    }
}

/// Backends by the slices that list them. These have the same ports, so one answers for the rest.
#[derive(Default)]
pub(crate) struct Cohorts<'a, 's>(Vec<(Backend<'a, 's>, Tally)>);

impl<'a, 's> Cohorts<'a, 's> {
    pub fn add(&mut self, backend: Backend<'a, 's>) {
        let found = self
            .0
            .binary_search_by(|(sample, _)| sample.slices().cmp(backend.slices()));
        let (Ok(at) | Err(at)) = found;
        if found.is_err() {
            self.0.insert(at, (backend, Tally::default()));
        }
        self.0[at].1.add(backend);
    }

    /// How many are listed under a port, in all families together.
    pub fn listed_under(&self, port: &ServicePort<'_>) -> u32 {
        let listed = self.0.iter().filter(|it| it.0.is_listed_under(port));
        listed.map(|(_, it)| it.referenced + it.v4 + it.v6).sum()
    }
}

/// Whether each endpoint is a backend of its own, as far as their UIDs prove it.
fn are_distinct(slices: &[&SliceRow]) -> bool {
    let length = slices.iter().map(|slice| slice.endpoints.len()).sum();
    let mut seen = HashSet::with_capacity_and_hasher(length, FixedState::default());
    for slice in slices {
        if slice.address_type == AddressType::FQDN {
            return false;
        }
        for endpoint in slice.endpoints.iter() {
            // Two UIDs that fold alike only cost the slow way, which compares them whole.
            match endpoint.uid {
                Uid::Uuid(high, low) if seen.insert(high.get() ^ low) => {}
                _ => return false,
            }
        }
    }
    true
}

fn listings<'a>(slices: &[&'a SliceRow]) -> Vec<Listing<'a>> {
    let mut listings = Vec::with_capacity(slices.iter().map(|slice| slice.endpoints.len()).sum());
    for &slice in slices {
        if slice.address_type != AddressType::FQDN {
            let endpoints = slice.endpoints.iter();
            listings.extend(endpoints.map(|endpoint| Listing::new(slice, endpoint)));
        }
    }
    listings
}

/// An address that is also listed with a reference is that backend. Of several, it is the best
/// listed.
fn adopt_bare_addresses(listings: &mut [Listing<'_>]) {
    let mut owners = BTreeMap::new();
    for listing in listings
        .iter()
        .filter(|listing| listing.endpoint.has_target())
    {
        let claim = (listing.endpoint.conditions.rank(), listing.identity);
        let best = owners.entry(listing.endpoint.ip).or_insert(claim);
        *best = claim.max(*best);
    }
    for listing in listings
        .iter_mut()
        .filter(|listing| !listing.endpoint.has_target())
    {
        if let Some((_, identity)) = owners.get(&listing.endpoint.ip) {
            listing.identity = *identity;
        }
    }
}

#[derive(Debug)]
pub(crate) struct Counts {
    pub ready: u32,
    pub serving: u32,
    pub terminating: u32,
    pub total: u32,
    /// The ready backends of each of the Service's ports.
    pub ports: Vec<u32>,
}

impl Counts {
    /// Most Services list no backend twice, and are counted without sorting their endpoints.
    pub fn new(service: &ServiceRow, slices: &[&SliceRow]) -> Self {
        if !are_distinct(slices) {
            return Backends::new(slices).count(service);
        }
        let mut counter = Counter::new(service);
        for slice in slices {
            let mut ready = Tally::default();
            let mut sample = None;
            for endpoint in slice.endpoints.iter() {
                let listing = Listing::new(slice, endpoint);
                counter.add(Backend(&[listing]));
                if endpoint.conditions.ready {
                    ready.add(Backend(&[listing]));
                    sample.get_or_insert(listing);
                }
            }
            if let Some(listing) = sample {
                counter.add_ready(Backend(&[listing]), ready);
            }
        }
        counter.finish()
    }
}

/// [`Counts`] in the making.
struct Counter<'a> {
    service: &'a ServiceRow,
    ready: Tally,
    serving: Tally,
    terminating: Tally,
    total: Tally,
    ports: Vec<Tally>,
}

impl<'a> Counter<'a> {
    fn new(service: &'a ServiceRow) -> Self {
        Counter {
            service,
            ready: Tally::default(),
            serving: Tally::default(),
            terminating: Tally::default(),
            total: Tally::default(),
            ports: vec![Tally::default(); service.ports.len()],
        }
    }

    fn add(&mut self, backend: Backend<'_, '_>) {
        let conditions = backend.conditions();
        self.total.add(backend);
        if conditions.serving {
            self.serving.add(backend);
        }
        if conditions.terminating {
            self.terminating.add(backend);
        }
    }

    /// Counts ready backends that are in the same slices as `sample`, and so have its ports.
    fn add_ready(&mut self, sample: Backend<'_, '_>, ready: Tally) {
        if sample.takes_traffic(self.service) {
            self.ready.add_all(ready);
        }
        for (tally, port) in self.ports.iter_mut().zip(&self.service.ports) {
            if sample.is_listed_under(port) {
                tally.add_all(ready);
            }
        }
    }

    fn finish(self) -> Counts {
        Counts {
            ready: self.ready.sum(),
            serving: self.serving.sum(),
            terminating: self.terminating.sum(),
            total: self.total.sum(),
            ports: self.ports.into_iter().map(Tally::sum).collect(),
        }
    }
}

/// One count. Addresses without a reference cannot be paired across families, so the larger family
/// counts.
#[derive(Clone, Copy, Default)]
struct Tally {
    referenced: u32,
    v4: u32,
    v6: u32,
}

impl Tally {
    fn add(&mut self, backend: Backend<'_, '_>) {
        match backend.0[0].identity {
            Identity::Address(Some(IpAddr::V6(_))) => self.v6 += 1,
            Identity::Address(_) => self.v4 += 1,
            Identity::Uid(_) | Identity::Named(..) => self.referenced += 1,
        }
    }

    fn add_all(&mut self, other: Tally) {
        self.referenced += other.referenced;
        self.v4 += other.v4;
        self.v6 += other.v6;
    }

    fn sum(self) -> u32 {
        self.referenced + self.v4.max(self.v6)
    }
}
