//! Keeps a wrong context or a mistyped selector from wiping a registry.
//!
//! A daemon on the wrong cluster still registers that cluster's Services. Left unmarked, they would outnumber the spared
//! ones at the next start, which would then delete those. So they are marked, and a start also judges without them.

use std::collections::BTreeSet;

use super::{Entry, Found, UNCONFIRMED_KEY};
use crate::Name;

/// A first reconcile may always delete this many Services.
const FEW: usize = 10;

#[derive(Debug, Default)]
pub(super) struct Guard {
    /// Found and not deleted. They stay spared until the cluster has them.
    spared: BTreeSet<Name>,
    /// While any are spared, the Services that the registry holds without the mark.
    confirmed: BTreeSet<Name>,
}

impl Guard {
    /// Takes what a read found. If it `may_trip` and most of that would be deleted, spares it all and returns true.
    pub fn review(&mut self, found: &[Found], is_stray: impl Fn(&Name) -> bool, may_trip: bool) -> bool {
        let names = |marked_too: bool| found.iter().filter(move |f| marked_too || !f.unconfirmed).map(|f| &f.service);
        let is_mass = |marked_too: bool| {
            let strays = names(marked_too).filter(|name| is_stray(name)).count();
            strays > FEW && strays * 2 > names(marked_too).count()
        };
        let trips = may_trip && (is_mass(true) || is_mass(false));
        let spared = names(true).filter(|name| (trips || self.spared.contains(name)) && is_stray(name));
        self.spared = spared.cloned().collect();
        self.confirmed = names(false).filter(|_| !self.spared.is_empty()).cloned().collect();
        trips
    }

    /// Notes that the cluster has this Service, and marks its entry if it is new beside spared ones.
    pub fn admit(&mut self, service: &Name, entry: &mut Entry) {
        self.spared.remove(service);
        if !self.spared.is_empty() && !self.confirmed.contains(service) {
            entry.metadata.insert(UNCONFIRMED_KEY.into(), "true".into());
        }
    }

    pub fn spared(&self) -> &BTreeSet<Name> {
        &self.spared
    }
}
