//! The `/metrics` of `steer`.

use std::fmt;

use axum::extract::State;
use axum::response::Response;
use headcount_core::fleet::{FleetService, FleetSummary, OwnerState};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;

use super::fleet::synced;
use super::metrics::{metric, render};
use super::refusal::Refusal;
use crate::runtime::fleet::SharedFleet;

/// `None` before the first list, when a zero would be a wrong count.
#[derive(Debug)]
struct Snapshot(Option<FleetSummary>);

pub async fn page(State(fleet): State<SharedFleet>) -> Result<Response, Refusal> {
    render(Snapshot(
        synced(&fleet, |fleet, now| fleet.summary(now, &|_| true)).ok(),
    ))
}

fn labels(service: &FleetService) -> [(&str, &str); 2] {
    [
        ("namespace", &service.namespace),
        ("service", &service.name),
    ]
}

impl Collector for Snapshot {
    fn encode(&self, mut out: DescriptorEncoder<'_>) -> fmt::Result {
        let out = &mut out;
        let is_synced = f64::from(self.0.is_some());
        metric(
            out,
            "fleet_synced",
            "Whether the first list is complete",
            [([], is_synced)],
        )?;
        let Some(fleet) = &self.0 else { return Ok(()) };
        let lost = fleet.stale_for_ms.unwrap_or(0) as f64 / 1000.0;
        metric(
            out,
            "fleet_stale_seconds",
            "For how long the store has been lost",
            [([], lost)],
        )?;
        let unreadable = fleet.unreadable.len() as f64;
        metric(
            out,
            "fleet_unreadable_keys",
            "Keys whose values were skipped",
            [([], unreadable)],
        )?;
        let states = fleet.owners.iter().flat_map(|it| {
            [OwnerState::Live, OwnerState::Stale, OwnerState::Silent].map(|state| {
                let labels = [("owner", it.owner.as_str()), ("state", state.name())];
                (labels, f64::from(it.state == state))
            })
        });
        metric(
            out,
            "fleet_owner_state",
            "1 for the state that an owner is in",
            states,
        )?;
        let totals = fleet.items.iter().map(|it| (labels(it), it.total as f64));
        metric(
            out,
            "fleet_service_backends",
            "A Service's published counts, added up",
            totals,
        )?;
        let weights = fleet.items.iter().flat_map(|service| {
            let [namespace, name] = labels(service);
            let clusters = service.clusters.iter();
            clusters.map(move |it| ([namespace, name, ("owner", it.owner.as_str())], it.weight))
        });
        metric(
            out,
            "fleet_cluster_weight",
            "A cluster's weight in a Service",
            weights,
        )
    }
}
