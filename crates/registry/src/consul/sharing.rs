//! `--share-names`: several owners form one service, each instance weighted by its cluster's count.

use std::collections::BTreeSet;

use headcount_core::publish::Entry;
use headcount_core::{Name, fleet};

use super::Consul;
use super::node::Listed;
use crate::mirror::{Metadata, Record};

/// On each instance whose owner shares its name.
pub(super) const TAG: &str = "shared";
/// The metadata key of such an instance's weight, which unlike Consul's own can be zero.
pub(super) const WEIGHT_KEY: &str = "headcount-weight";
/// The weight of one backend. Owners do not know each other's counts, so they need one fixed scale,
/// and this one leaves room for fractions.
const SCALE: f64 = 100.0;

/// `record`, with each instance's weight in place of the facts that came with the entry.
pub(super) fn weighed(record: &Record, entry: &Entry) -> Record {
    let part = fleet::Record::from_entry(entry);
    let addresses = BTreeSet::from_iter(part.endpoints.iter().map(|socket| socket.address));
    let share = f64::from(part.count) * part.weight * SCALE / addresses.len().max(1) as f64;
    let least = u16::from(share > 0.0);
    // The cast saturates, at the most that an SRV record holds.
    let weight = (share.round() as u16).max(least);
    let mut metadata = Metadata::clone(&record.metadata);
    metadata.retain(|key, _| part.metadata.contains_key(key) || !entry.metadata.contains_key(key));
    metadata.insert(WEIGHT_KEY.into(), weight.to_string().into());
    Record::new(metadata, None)
}

impl Consul {
    /// Whether an instance stands for the same Service, and both we and its owner share the name.
    pub(super) fn is_partner(&self, listed: &Listed, service: &Name) -> bool {
        let instance = &listed.service;
        self.shares_names
            && instance.has_tag(TAG)
            && instance.owner().is_some()
            && instance
                .location()
                .is_some_and(|(name, _)| name == *service)
    }

    /// Whether a name with these instances is open to `service`.
    pub(super) fn may_join(&self, found: &[Listed], service: &Name) -> bool {
        found.iter().all(|listed| self.is_partner(listed, service))
    }
}
