//! What an outbox tells of its registry.

use super::Outbox;
use crate::model::Name;
use crate::publish::registration::{Registration, RegistrationState};
use crate::publish::{Outcome, Receipt, RegistryStatus};

impl Outbox {
    pub fn take_receipts(&mut self) -> impl Iterator<Item = Receipt> + use<> {
        self.receipts.take_unreported()
    }

    /// How a Service with this published value stands in the registry, if it should be there or is
    /// kept there.
    pub fn registration(
        &self,
        service: &Name,
        published: Option<u32>,
        is_standby: bool,
    ) -> Option<Registration> {
        use RegistrationState::{Conflict, Failing, Pending, Rejected, Spared, Written};
        let (state, message) = match (published, &self.outage, self.receipts.refusal(service)) {
            (None, ..) if self.guard.keeps(service) => (
                Spared,
                "the guard against mass deletion keeps its entry; see --allow-mass-delete",
            ),
            (None, ..) => return None,
            _ if is_standby => (
                Pending,
                "this daemon is a standby, and only the leader knows",
            ),
            (_, Some(outage), _) => (Failing, outage.last_error.as_str()),
            (_, _, Some(Outcome::Conflict(why))) => (Conflict, why.as_str()),
            (_, _, Some(Outcome::Rejected(why))) => (Rejected, why.as_str()),
            _ if self.policy.dry_run => (Pending, "a dry run writes nothing"),
            (Some(count), ..) if self.receipts.holds(service, count) => (Written, ""),
            _ if self.postponed.contains(service) => {
                (Pending, "nothing is written while the view is stale")
            }
            _ => (Pending, "it waits for its turn"),
        };
        Some(Registration {
            name: self.policy.name.clone(),
            state,
            message: message.to_owned(),
        })
    }

    pub fn status(&self) -> RegistryStatus {
        let refusals = self.receipts.refusals().count();
        let conflicts = self
            .receipts
            .refusals()
            .filter(|(_, outcome)| matches!(outcome, Outcome::Conflict(_)))
            .count();
        RegistryStatus {
            name: self.policy.name.clone(),
            healthy: self.reconciled && self.outage.is_none(),
            error: self.outage.as_ref().map(|outage| outage.last_error.clone()),
            unreadable: self
                .outage
                .as_ref()
                .is_some_and(|outage| !outage.is_readable),
            caught_up: self.policy.weighted && self.is_caught_up,
            writes: self.writes,
            errors: self.errors,
            conflicts: conflicts as u64,
            rejected: (refusals - conflicts) as u64,
            spared: self.guard.kept() as u64,
            pending: (self.changed.len()
                + self.unchecked.len()
                + self.postponed.len()
                + self.lingering.len()) as u64,
        }
    }
}
