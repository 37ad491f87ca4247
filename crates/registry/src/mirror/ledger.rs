//! What a registry is known to hold, at 32 bytes a record.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use headcount_core::publish::{Found, UNCONFIRMED_KEY};
use headcount_core::{Name, Str};

use super::record::{Id, Location, Metadata, OWNER_KEY, Record};
use crate::Options;

/// The registry's own number for a record's last change, or zero where it has none.
pub(crate) type Version = i64;

/// A record as last seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Seen {
    pub version: Version,
    /// A hash of our own record's contents, or one of the constants below.
    state: u64,
}

impl Seen {
    const FOREIGN: u64 = 0;
    const ADOPTABLE: u64 = 1;
    /// Ours, but in a form that we would never write.
    const IRREGULAR: u64 = 2;

    fn digest(record: &Record) -> u64 {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(record);
        // The lowest values are the constants above.
        hash.max(Self::IRREGULAR + 1)
    }

    pub fn is_foreign(self) -> bool {
        self.state == Self::FOREIGN
    }

    pub fn is_adoptable(self) -> bool {
        self.state == Self::ADOPTABLE
    }

    pub fn is_ours(self) -> bool {
        self.state > Self::ADOPTABLE
    }

    pub fn holds(self, record: &Record) -> bool {
        self.state == Self::digest(record)
    }
}

/// A record that has just been read.
#[derive(Debug, Default)]
pub(crate) struct Reading {
    /// Empty if it cannot be parsed, which makes it foreign.
    pub record: Record,
    pub version: Version,
    /// Whether it differs from what we would write in some way that `record` does not show.
    pub irregular: bool,
}

/// The records under one Service's name, whoever owns them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Held {
    pub service: Option<Seen>,
    /// Sorted by ID.
    pub endpoints: Vec<(Id, Seen)>,
    count: Option<u32>,
    unconfirmed: bool,
    /// Our service record's metadata, where it may have to linger and holds more than the owner and
    /// the count.
    metadata: Option<Arc<Metadata>>,
}

impl Held {
    pub fn endpoint(&self, id: &Id) -> Option<Seen> {
        self.position(id).ok().map(|at| self.endpoints[at].1)
    }

    fn position(&self, id: &Id) -> Result<usize, usize> {
        self.endpoints.binary_search_by(|(other, _)| other.cmp(id))
    }

    pub fn has_ours(&self) -> bool {
        self.service.is_some_and(Seen::is_ours)
            || self.endpoints.iter().any(|(_, seen)| seen.is_ours())
    }

    /// Whether the record with the count belongs to the owner whose entries are taken over.
    pub fn is_adoptable(&self) -> bool {
        match self.service {
            Some(seen) => seen.is_adoptable(),
            None => self.endpoints.iter().any(|(_, seen)| seen.is_adoptable()),
        }
    }
}

/// Every record that was read or written, reduced to its owner, its version and a hash.
#[derive(Debug)]
pub(crate) struct Ledger {
    owner: Str,
    adopt_owner: Option<Str>,
    count_key: Str,
    keeps_metadata: bool,
    namespaces: BTreeMap<Str, Seen>,
    services: BTreeMap<Name, Held>,
}

impl Ledger {
    /// `keeps_metadata` makes [`Ledger::emptied`] possible.
    pub fn new(options: &Options, keeps_metadata: bool) -> Self {
        Ledger {
            owner: options.owner.as_str().into(),
            adopt_owner: options.adopt_owner.as_deref().map(Str::from),
            count_key: options.count_key.as_str().into(),
            keeps_metadata,
            namespaces: BTreeMap::new(),
            services: BTreeMap::new(),
        }
    }

    /// A ledger for the same owner that knows nothing.
    pub fn blank(&self) -> Self {
        Ledger {
            owner: self.owner.clone(),
            adopt_owner: self.adopt_owner.clone(),
            count_key: self.count_key.clone(),
            keeps_metadata: self.keeps_metadata,
            namespaces: BTreeMap::new(),
            services: BTreeMap::new(),
        }
    }

    pub fn namespace(&self, namespace: &str) -> Option<Seen> {
        self.namespaces.get(namespace).copied()
    }

    pub fn service(&self, service: &Name) -> Option<&Held> {
        self.services.get(service)
    }

    /// Remembers a record. Returns whether it is someone else's.
    pub fn note(&mut self, location: Location, reading: &Reading) -> bool {
        let state = match reading.record.get(OWNER_KEY) {
            Some(owner) if self.owner == owner && reading.irregular => Seen::IRREGULAR,
            Some(owner) if self.owner == owner => Seen::digest(&reading.record),
            Some(owner) if self.adopt_owner.as_deref() == Some(owner) => Seen::ADOPTABLE,
            _ => Seen::FOREIGN,
        };
        let seen = Seen {
            version: reading.version,
            state,
        };
        let count = if seen.is_foreign() {
            None
        } else {
            reading.record.count(&self.count_key)
        };
        let unconfirmed = reading.record.get(UNCONFIRMED_KEY).is_some();
        match location {
            Location::Namespace(namespace) => {
                self.namespaces.insert(namespace, seen);
            }
            Location::Service(service) => {
                let held = self.services.entry(service).or_default();
                held.service = Some(seen);
                held.count = count;
                held.unconfirmed = unconfirmed;
                let metadata = &reading.record.metadata;
                let has_more = metadata.len() > 1 + usize::from(count.is_some());
                held.metadata =
                    (self.keeps_metadata && seen.is_ours() && has_more).then(|| metadata.clone());
            }
            Location::Endpoint(service, id) => {
                let held = self.services.entry(service).or_default();
                // Without a service record, as in Consul, the endpoints carry the count.
                if held.service.is_none() {
                    held.count = held.count.max(count);
                    held.unconfirmed |= unconfirmed;
                }
                match held.position(&id) {
                    Ok(at) => held.endpoints[at].1 = seen,
                    // Nothing is added to a foreign service, so another cluster's endpoints need no
                    // room.
                    Err(_) if !seen.is_ours() && held.service.is_some_and(Seen::is_foreign) => {}
                    Err(at) => {
                        // Growing by a quarter wastes less than doubling, over ten thousand short
                        // lists.
                        if held.endpoints.len() == held.endpoints.capacity() {
                            held.endpoints.reserve_exact(held.endpoints.len() / 4 + 1);
                        }
                        held.endpoints.insert(at, (id, seen));
                    }
                }
            }
        }
        seen.is_foreign()
    }

    /// Remembers that a record is gone.
    pub fn forget(&mut self, location: &Location) {
        let Some(service) = location.service() else {
            self.namespaces.remove(location.namespace());
            return;
        };
        let Some(held) = self.services.get_mut(service) else {
            return;
        };
        match location {
            Location::Endpoint(_, id) => {
                if let Ok(at) = held.position(id) {
                    held.endpoints.remove(at);
                }
            }
            _ => held.service = None,
        }
        if held.service.is_none() && held.endpoints.is_empty() {
            self.services.remove(service);
        }
    }

    /// Reports no count with what was found, so that none is held after a start.
    pub fn forget_counts(&mut self) {
        for held in self.services.values_mut() {
            held.count = None;
        }
    }

    /// Takes what `other` knows about a Service and its namespace record.
    pub fn copy_from(&mut self, other: &Ledger, service: &Name) {
        match other.service(service) {
            Some(held) => self.services.insert(service.clone(), held.clone()),
            None => self.services.remove(service),
        };
        match other.namespace(&service.namespace) {
            Some(seen) => self.namespaces.insert(service.namespace.clone(), seen),
            None => self.namespaces.remove(&service.namespace),
        };
    }

    /// Whether `fresh` lacks a record that is remembered for a Service or its namespace, or has an
    /// older version of one. Foreign records do not count.
    pub fn has_lost(&self, fresh: &Ledger, service: &Name) -> bool {
        let is_lost = |before: Option<Seen>, now: Option<Seen>| {
            before.is_some_and(|before| {
                !before.is_foreign() && now.is_none_or(|now| now.version < before.version)
            })
        };
        let nothing = Held::default();
        let before = self.service(service).unwrap_or(&nothing);
        let now = fresh.service(service).unwrap_or(&nothing);
        let namespace = &service.namespace;
        is_lost(self.namespace(namespace), fresh.namespace(namespace))
            || is_lost(before.service, now.service)
            || before
                .endpoints
                .iter()
                .any(|(id, seen)| is_lost(Some(*seen), now.endpoint(id)))
    }

    /// Some record of ours, of a Service that is not `excluded`.
    pub fn witness(&self, excluded: impl Fn(&Name) -> bool) -> Option<(Location, Seen)> {
        let (service, held) = self
            .services
            .iter()
            .find(|(service, held)| held.has_ours() && !excluded(service))?;
        if let Some(seen) = held.service.filter(|seen| seen.is_ours()) {
            return Some((Location::Service(service.clone()), seen));
        }
        let (id, seen) = held.endpoints.iter().find(|(_, seen)| seen.is_ours())?;
        Some((Location::Endpoint(service.clone(), id.clone()), *seen))
    }

    /// Our service record as it stands, but with zero for any count.
    pub fn emptied(&self, held: &Held) -> Record {
        let mut metadata = held.metadata.as_deref().cloned().unwrap_or_default();
        metadata.insert(OWNER_KEY.into(), self.owner.clone());
        if held.count.is_some() {
            metadata.insert(self.count_key.clone(), "0".into());
        }
        Record::new(metadata, None)
    }

    /// The Services whose records pass a test.
    pub fn found(&self, test: fn(&Held) -> bool) -> Vec<Found> {
        let passing = self.services.iter().filter(|(_, held)| test(held));
        passing
            .map(|(service, held)| Found {
                service: service.clone(),
                count: held.count,
                unconfirmed: held.unconfirmed,
            })
            .collect()
    }

    /// Our namespace records with nothing under them.
    pub fn empty_namespaces(&self) -> Vec<(Str, Seen)> {
        let is_empty = |namespace: &Str| {
            // The empty name sorts before every Service of the namespace.
            let first = self
                .services
                .range(Name::new(namespace.clone(), "")..)
                .next();
            first.is_none_or(|(service, _)| service.namespace != *namespace)
        };
        let empty = self
            .namespaces
            .iter()
            .filter(|(namespace, seen)| seen.is_ours() && is_empty(namespace));
        empty
            .map(|(namespace, seen)| (namespace.clone(), *seen))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endpoint_is_remembered_in_32_bytes() {
        assert!(size_of::<(Id, Seen)>() <= 32);
    }
}
