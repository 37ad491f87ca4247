//! Keeps a wrong context, a mistyped selector or a rebuilt cluster from wiping a registry.
//!
//! No Service is removed unless it was cleared: by a watch that reported it gone, or by a review
//! that found few others missing. A review weighs all namespaces together, since each has a list of
//! its own that may delete only a few.
//!
//! A daemon on the wrong cluster still registers that cluster's Services. Left unmarked, they would
//! outnumber the spared ones at the next start, which would then delete those. So they are marked,
//! and a review also judges without them.

use std::collections::{BTreeMap, BTreeSet};

use super::{Entry, Found, UNCONFIRMED_KEY};
use crate::model::{Millis, Name, Str, Time, distinct};
use crate::store::Standing;

/// A list may always delete this many Services.
const FEW: usize = 10;
/// How long a standby remembers a deletion, which the leader may not have written yet.
const STANDBY_MEMORY: Millis = 600_000;

/// What a review knows of the cluster.
pub(super) struct Evidence<'a> {
    pub standing: &'a dyn Fn(&str) -> Standing,
    pub is_published: &'a dyn Fn(&Name) -> bool,
}

#[derive(Debug, Default)]
pub(super) struct Guard {
    /// May be removed, and since when.
    cleared: BTreeMap<Name, Time>,
    /// Found and not deleted. They stay spared until the cluster has them.
    spared: BTreeSet<Name>,
    /// Missing, and perhaps the first of many: the namespaces that are still listing will tell.
    held: BTreeSet<Name>,
    /// The namespaces that the last review could not judge, as they then stood.
    awaited: BTreeMap<Str, Standing>,
    /// While any are spared or held, the Services that the registry holds without the mark.
    confirmed: BTreeSet<Name>,
}

/// How the registry's Services divide.
#[derive(Clone, Copy, Default)]
struct Tally {
    missing: usize,
    unknown: usize,
    total: usize,
}

impl Tally {
    fn add(&mut self, standing: Standing, is_missing: bool) {
        match standing {
            // Its entries can be neither deleted nor vouched for.
            Standing::Forbidden => return,
            Standing::Stale => self.unknown += 1,
            Standing::Current if is_missing => self.missing += 1,
            Standing::Current => {}
        }
        self.total += 1;
    }

    fn is_mass(self) -> bool {
        self.missing > FEW && self.missing * 2 > self.total
    }

    fn may_be_mass(self) -> bool {
        Tally {
            missing: self.missing + self.unknown,
            ..self
        }
        .is_mass()
    }
}

impl Guard {
    /// Notes a deletion that a watch reported.
    pub fn clear(&mut self, now: Time, service: &Name) {
        self.cleared.insert(service.clone(), now);
    }

    /// Notes that the cluster has this Service again.
    pub fn revoke(&mut self, service: &Name) {
        self.cleared.remove(service);
    }

    /// Bounds the memory of a standby, which makes no reviews.
    pub fn forget_old_deletions(&mut self, now: Time) {
        if self.cleared.len().is_power_of_two() {
            self.cleared
                .retain(|_, since| now.since(*since) < STANDBY_MEMORY);
        }
    }

    /// Takes what a read found, and clears, holds or spares what the cluster lacks. Returns the
    /// newly spared.
    pub fn review(
        &mut self,
        now: Time,
        found: &[Found],
        cluster: &Evidence<'_>,
        may_trip: bool,
    ) -> Vec<Name> {
        let names = distinct(found.iter().map(|found| &found.service));
        let is_found = |name: &Name| names.binary_search(&name).is_ok();
        self.cleared.retain(|name, _| is_found(name));
        self.spared
            .retain(|name| is_found(name) && !(cluster.is_published)(name));
        self.held.clear();
        self.awaited.clear();

        let mut missing = Vec::new();
        let mut listing = BTreeSet::new();
        let mut all = Tally::default();
        let mut unmarked = Tally::default();
        for Found {
            service,
            unconfirmed,
            ..
        } in found
        {
            let standing = (cluster.standing)(&service.namespace);
            let is_missing =
                !(cluster.is_published)(service) && !self.cleared.contains_key(service);
            if is_missing && standing == Standing::Current {
                missing.push(service.clone());
            } else if is_missing {
                self.awaited.insert(service.namespace.clone(), standing);
            }
            if standing == Standing::Stale {
                listing.insert(&service.namespace);
            }
            all.add(standing, is_missing);
            if !unconfirmed {
                unmarked.add(standing, is_missing);
            }
        }

        // The spared count toward the sum, and stay whatever it comes to.
        missing.retain(|name| !self.spared.contains(name));
        let mut newly_spared = Vec::new();
        if may_trip && (all.is_mass() || unmarked.is_mass()) {
            self.spared.extend(missing.iter().cloned());
            newly_spared = missing;
        } else if may_trip && !missing.is_empty() && (all.may_be_mass() || unmarked.may_be_mass()) {
            self.held.extend(missing);
            self.awaited.extend(
                listing
                    .into_iter()
                    .map(|namespace| (namespace.clone(), Standing::Stale)),
            );
        } else {
            self.cleared
                .extend(missing.into_iter().map(|name| (name, now)));
        }

        self.confirmed.clear();
        if self.kept() > 0 {
            self.confirmed.extend(
                found
                    .iter()
                    .filter(|found| !found.unconfirmed)
                    .map(|found| found.service.clone()),
            );
        }
        newly_spared
    }

    /// Whether a namespace that the last review could not judge has had its answer.
    pub fn has_news(&self, standing: &dyn Fn(&str) -> Standing) -> bool {
        self.awaited
            .iter()
            .any(|(namespace, then)| ![*then, Standing::Stale].contains(&standing(namespace)))
    }

    /// Notes that the cluster has this Service, and marks its entry if it is new beside spared
    /// ones.
    pub fn admit(&mut self, service: &Name, entry: &mut Entry) {
        self.spared.remove(service);
        self.held.remove(service);
        if self.kept() > 0 && !self.confirmed.contains(service) {
            entry.metadata.insert(UNCONFIRMED_KEY.into(), "true".into());
        }
    }

    pub fn may_remove(&self, service: &Name) -> bool {
        self.cleared.contains_key(service)
    }

    pub fn keeps(&self, service: &Name) -> bool {
        self.spared.contains(service) || self.held.contains(service)
    }

    /// How many Services it leaves in the registry.
    pub fn kept(&self) -> usize {
        self.spared.len() + self.held.len()
    }
}
