//! Topology-aware routing that a Service asks for and does not get. Traffic then goes to every
//! zone and none is lost, so it is only a note.

use super::local_traffic::in_effect;
use super::words::{HAS, count, subject};
use super::{Case, Words, kubectl};
use crate::model::distinct;
use crate::model::traffic::Topology;
use crate::query::answer::{Code, Finding, Severity};
use crate::store::SliceRow;

const PREFER: &str = "Set trafficDistribution: PreferClose in place of the annotation";

impl Case<'_, '_> {
    pub(super) fn withheld_hints(&self) -> Option<Finding> {
        let traffic = in_effect(self.service);
        let topology = traffic.topology?;
        let (cause, fix) = if topology == Topology::Unknown {
            (
                "Kubernetes does not know the value of its topology annotation".into(),
                "Set service.kubernetes.io/topology-mode to Auto, or use trafficDistribution."
                    .into(),
            )
        } else if traffic.is_internal_local {
            (
                "internalTrafficPolicy: Local overrides it within the cluster".into(),
                "Keep only one of the two, unless the hints are for traffic from outside.".into(),
            )
        } else {
            self.lack_of_hints(topology)?
        };
        let words = Words {
            summary: "topology routing is not in effect".into(),
            message: format!("topology-aware routing is asked for and not in effect: {cause}"),
            fix,
        };
        Some(self.finding(Code::HintsWithheld, Severity::Info, [], words))
    }

    /// The likeliest reason why a ready endpoint has no hint, and the fix.
    fn lack_of_hints(&self, topology: Topology) -> Option<(String, String)> {
        let slice = self.slices.iter().find(|it| it.lacks_hints)?;
        let ready = self.backends.iter().filter(|it| it.conditions().ready);
        let mut zones = Vec::from_iter(ready.map(|it| it.main().endpoint.details.zone.as_str()));
        let backends = zones.len();
        let unzoned = zones.iter().filter(|zone| zone.is_empty()).count();
        let store = &self.view.cluster.store;
        let workers = store
            .nodes
            .entries()
            .filter(|(node, _)| !store.control_nodes.contains(*node));
        zones.extend(workers.map(|(_, zone)| zone.as_str()));
        zones = distinct(zones);
        let name = &self.service.name;
        let events = kubectl::on("describe", "service", &name.namespace, &name.name);
        let label = "Give every Node the label topology.kubernetes.io/zone.".into();
        Some(match zones[..] {
            _ if backends == 0 => return None,
            _ if self.service.selector.is_empty() && slice.managed_by != SliceRow::CONTROLLER => (
                format!("EndpointSlice {} has no hints, and the controller adds them only for a selector", slice.name.name),
                "Write hints into every ready endpoint, or give the Service a selector.".into(),
            ),
            _ if unzoned > 0 => (format!("{} no zone", subject(unzoned, "ready backend", HAS)), label),
            _ if topology == Topology::Field => (
                "a ready endpoint has no hint".into(),
                "Check that this version of Kubernetes supports that value of trafficDistribution.".into(),
            ),
            ["", ..] => ("a Node has no zone".into(), label),
            [zone] => (
                format!("the only zone seen is {zone}"),
                "Nothing is lost in a cluster of one zone. In any other, spread the pods over the zones.".into(),
            ),
            _ if backends < zones.len() => (
                format!("it has {} for {}", count(backends, "ready backend"), count(zones.len(), "zone")),
                format!("{PREFER}, or run about three pods for each zone."),
            ),
            _ => (
                format!(
                    "the controller gave no hints, most likely since {} do not divide among {} in proportion to their CPUs",
                    count(backends, "ready backend"),
                    count(zones.len(), "zone")
                ),
                format!("{PREFER}, or run more pods. The Service's events give the controller's reason: {events}"),
            ),
        })
    }
}
