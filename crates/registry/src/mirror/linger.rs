//! Which Services lost an endpoint a moment ago.
//!
//! cnwan-reader learns of a deleted endpoint from a watch, and then asks for its service record. It
//! drops the event if that record has gone, or lacks the key that it watches.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use headcount_core::Name;

use super::plan::{Action, PlanStep};
use super::record::Location;

/// How long a service record outlives its last endpoint.
const PERIOD: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Linger {
    /// Those with a deletion under way, or with one whose call was dropped before the answer came.
    unsettled: BTreeSet<Name>,
    until: BTreeMap<Name, Instant>,
}

impl Linger {
    /// Notes steps that are about to be sent. One that fails may still take effect.
    pub fn expect(&mut self, steps: &[PlanStep]) {
        for step in steps {
            if let Location::Endpoint(service, _) = &step.location
                && matches!(step.action, Action::Delete)
            {
                self.unsettled.insert(service.clone());
            }
        }
    }

    /// Starts the period of every deletion that was expected, and forgets those whose period is
    /// over.
    pub fn settle(&mut self, now: Instant) {
        self.until.retain(|_, until| now < *until);
        while let Some(service) = self.unsettled.pop_first() {
            self.until.insert(service, now + PERIOD);
        }
    }

    pub fn keeps(&self, service: &Name) -> bool {
        self.until.contains_key(service)
    }
}
