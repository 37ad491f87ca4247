//! The steps from the records held to the records wanted. All rules of ownership and order are
//! here.

use headcount_core::Name;

use super::ledger::{Held, Ledger, Seen};
use super::linger::Linger;
use super::record::{Location, Record, Wanted};

/// A turn has at least this many steps, and a plan at most this many turns, since each turn plans
/// the whole Service again.
const SHORTEST_TURN: usize = 512;
const MOST_TURNS: usize = 32;

/// One thing to do to one record, provided that it is still as it was seen.
#[derive(Debug)]
pub(crate) struct PlanStep {
    pub location: Location,
    /// `None` if there was no such record.
    pub seen: Option<Seen>,
    pub action: Action,
}

#[derive(Debug)]
pub(crate) enum Action {
    Put(Record),
    /// Also provided that nothing is under the record.
    Delete,
    /// Changes nothing. It keeps endpoints from being added to a service that has just changed
    /// hands, and shows whether the registry still has what it was given.
    Verify,
}

/// What to do next for one Service.
#[derive(Debug, Default)]
pub(crate) struct Plan {
    /// In the order in which they must take effect.
    pub steps: Vec<PlanStep>,
    /// A foreign record that is in the way.
    pub conflict: Option<Location>,
    /// Why the registry cannot hold all of the entry.
    pub rejection: Option<String>,
    /// Whether more is to be planned once these steps are done.
    pub partial: bool,
    /// Whether a removal leaves the service record for a later one.
    pub lingers: bool,
}

impl Plan {
    /// Parents are written before their children, and new endpoints before old ones go.
    pub fn write(ledger: &Ledger, service: &Name, wanted: Wanted) -> Plan {
        let nothing = Held::default();
        let held = ledger.service(service).unwrap_or(&nothing);
        let mut plan = Plan::default();
        let unwanted = |id| {
            wanted
                .endpoints
                .binary_search_by(|(other, _)| other.cmp(id))
                .is_err()
        };
        let surplus = held
            .endpoints
            .iter()
            .filter(|(id, seen)| !seen.is_foreign() && unwanted(id));
        let surplus: Vec<_> = surplus
            .map(|(id, seen)| {
                PlanStep::delete(Location::Endpoint(service.clone(), id.clone()), *seen)
            })
            .collect();

        // Nothing is put under a foreign service, but our surplus endpoints there still go.
        if held.service.is_some_and(Seen::is_foreign) {
            plan.conflict = Some(Location::Service(service.clone()));
        } else {
            let namespace = ledger.namespace(&service.namespace);
            // A namespace record is shared by all who publish into it, so a foreign one is no
            // conflict.
            if let Some(record) = wanted.namespace
                && !namespace.is_some_and(Seen::is_foreign)
            {
                plan.put(
                    Location::Namespace(service.namespace.clone()),
                    namespace,
                    record,
                );
            }
            // A put of the service record proves that it is still ours. Where none is needed, the
            // first new endpoint is preceded by a step that verifies it.
            let mut unverified = None;
            if let Some(record) = wanted.service {
                unverified = held.service.filter(|seen| seen.holds(&record));
                plan.put(Location::Service(service.clone()), held.service, record);
            }
            for (id, record) in wanted.endpoints {
                let seen = held.endpoint(&id);
                if seen.is_none() && unverified.is_some() {
                    let location = Location::Service(service.clone());
                    plan.steps.push(PlanStep {
                        location,
                        seen: unverified.take(),
                        action: Action::Verify,
                    });
                }
                plan.put(Location::Endpoint(service.clone(), id), seen, record);
            }
        }
        plan.steps.extend(surplus);
        plan
    }

    /// Our endpoints go first, and the service in a later plan. A service with someone else's
    /// endpoints stays, cut down to `bare` so that no stale count is left in it.
    pub fn removal(
        ledger: &Ledger,
        service: &Name,
        bare: &Record,
        linger: Option<&Linger>,
    ) -> Plan {
        let mut plan = Plan::default();
        let Some(held) = ledger.service(service) else {
            return plan;
        };
        // A takeover that was cut short leaves endpoints that nobody else will remove.
        let is_taken_over = held.service.map_or(held.has_ours(), Seen::is_ours);
        for (id, seen) in &held.endpoints {
            if seen.is_ours() || (is_taken_over && seen.is_adoptable()) {
                plan.steps.push(PlanStep::delete(
                    Location::Endpoint(service.clone(), id.clone()),
                    *seen,
                ));
            }
        }
        let Some(seen) = held.service.filter(|seen| seen.is_ours()) else {
            return plan;
        };
        let location = Location::Service(service.clone());
        let deletes_endpoints = !plan.steps.is_empty();
        if linger.is_some_and(|linger| deletes_endpoints || linger.keeps(service)) {
            plan.lingers = true;
            plan.put(location, Some(seen), ledger.emptied(held));
        } else if deletes_endpoints {
            // A parent can be deleted only once nothing is under it.
            plan.partial = true;
        } else if held.endpoints.is_empty() {
            plan.steps.push(PlanStep::delete(location, seen));
        } else {
            plan.put(location, Some(seen), bare.clone());
        }
        plan
    }

    /// How many steps make a turn. If there are more, the most urgent come first: new endpoints,
    /// then deletions, then the records that have waited longest, so that none starves while the
    /// count keeps changing.
    pub fn order_for_turn(&mut self, endpoints: usize) -> usize {
        let turn = SHORTEST_TURN.max(endpoints / MOST_TURNS);
        if self.steps.len() > turn {
            self.steps.sort_by_key(|step| {
                let seen = step.seen?;
                Some((step.record().is_some(), seen.version))
            });
        }
        turn
    }

    /// Adds a put, unless the record is foreign or as wanted already.
    fn put(&mut self, location: Location, seen: Option<Seen>, record: Record) {
        match seen {
            Some(seen) if seen.is_foreign() => self.conflict = Some(location),
            Some(seen) if seen.holds(&record) => {}
            _ => self.steps.push(PlanStep {
                location,
                seen,
                action: Action::Put(record),
            }),
        }
    }
}

impl PlanStep {
    pub fn delete(location: Location, seen: Seen) -> PlanStep {
        PlanStep {
            location,
            seen: Some(seen),
            action: Action::Delete,
        }
    }

    /// How much metadata it sends, which registries limit for one request.
    pub fn size(&self) -> usize {
        self.record().map_or(0, Record::size)
    }

    /// The record to put, if that is the action.
    pub fn record(&self) -> Option<&Record> {
        match &self.action {
            Action::Put(record) => Some(record),
            Action::Delete | Action::Verify => None,
        }
    }
}
