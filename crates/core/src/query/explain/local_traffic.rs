//! `Local` traffic policies, under which a Node without a backend drops what it is sent.

use super::words::{count, list};
use super::{Case, Words};
use crate::model::object::ServiceType;
use crate::model::traffic::Traffic;
use crate::model::{AddressRole, Arrange, Name, Str};
use crate::query::View;
use crate::query::answer::{Code, Finding, Severity};
use crate::store::ServiceRow;

impl View<'_> {
    /// The traffic policies of a Service that can keep traffic from a backend.
    pub fn traffic(self, service: &Name) -> Traffic {
        self.cluster
            .shown_service(service)
            .map(in_effect)
            .unwrap_or_default()
    }

    /// The [`traffic`](Self::traffic) of each Service that has any policy, in no useful order.
    pub fn traffic_of_all(self) -> impl Iterator<Item = Traffic> {
        let services = self.cluster.store.services.table.rows();
        services
            .filter(move |it| it.traffic != Traffic::default() && self.cluster.shows_service(it))
            .map(in_effect)
    }

    /// Whether the cluster's Nodes are known.
    pub fn knows_nodes(self) -> bool {
        self.cluster.knows_nodes()
    }
}

pub(super) fn in_effect(service: &ServiceRow) -> Traffic {
    let is_sent_blindly = match service.service_type {
        // kube-proxy has no part in these.
        _ if service.headless => return Traffic::default(),
        ServiceType::ExternalName => return Traffic::default(),
        // Its health check finds the Nodes that have a backend.
        ServiceType::LoadBalancer => false,
        ServiceType::NodePort => true,
        ServiceType::ClusterIP => service
            .addresses
            .iter()
            .any(|(role, _)| *role == AddressRole::External),
    };
    Traffic {
        is_external_local: service.traffic.is_external_local && is_sent_blindly,
        ..service.traffic
    }
}

/// Whether a workload of this kind puts a pod on each Node that it is meant for. A static pod's
/// owner is its Node.
fn is_per_node(kind: &str) -> bool {
    kind.contains("DaemonSet") || kind == "Node"
}

impl Case<'_, '_> {
    pub(super) fn local_traffic_findings(&self) -> Vec<Finding> {
        let traffic = in_effect(self.service);
        let mut findings = Vec::new();
        // Without any backend, the policy is not what drops traffic.
        if self.is_down() {
            return findings;
        }
        for (is_local, is_internal) in [
            (traffic.is_internal_local, true),
            (traffic.is_external_local, false),
        ] {
            if is_local {
                findings.extend(self.dropped(is_internal));
            }
        }
        findings
    }

    fn dropped(&self, is_internal: bool) -> Option<Finding> {
        let (field, lost, other_way) = if is_internal {
            (
                "internalTrafficPolicy",
                "traffic from their own pods",
                "keep its clients on Nodes with a backend",
            )
        } else {
            (
                "externalTrafficPolicy",
                "traffic from outside",
                "send traffic only to Nodes with a backend",
            )
        };
        let mut kinds = Vec::from_iter(
            self.live_pods()
                .map(|pod| pod.workload().map_or("Pod", |it| it.0)),
        );
        kinds.extend(self.matching.iter().map(|it| it.kind));
        let is_daemon = kinds.iter().any(|kind| is_per_node(kind));
        // What runs the backends is not known where the input has slices alone.
        let is_scattered = !is_daemon && !kinds.is_empty();
        let (is_suspect, message) = match self.bare_nodes() {
            Some(bare) if bare.is_empty() => return None,
            Some(bare) => {
                let store = &self.view.cluster.store;
                let runs_clients = |node: &&Str| !store.control_nodes.contains(*node);
                let has_failed =
                    |node: &&Str| self.live_pods().any(|pod| pod.placement.node == **node);
                let is_suspect = if is_daemon {
                    bare.iter().any(has_failed)
                } else {
                    (is_scattered || self.service.selector.is_empty())
                        && bare.iter().any(runs_clients)
                };
                let message = format!(
                    "{field} is Local, and Nodes without a ready backend drop {lost}: {} ({} of {})",
                    list(&bare),
                    bare.len(),
                    count(store.nodes.rows().count(), "Node"),
                );
                (is_suspect, message)
            }
            None if is_scattered => {
                let message = format!(
                    "{field} is Local and no DaemonSet runs its {}, so any Nodes without one drop {lost}",
                    count(self.counts.ready as usize, "backend"),
                );
                // Whoever sends from outside may know where the pods are.
                (is_internal, message)
            }
            None => return None,
        };
        let words = Words {
            summary: "Nodes without a backend drop traffic".into(),
            message,
            fix: if is_daemon {
                format!("Get a pod of the DaemonSet ready on those Nodes, or {other_way}.")
            } else {
                format!("Set {field} to Cluster, run the pods as a DaemonSet, or {other_way}.")
            },
        };
        let severity = if is_suspect {
            Severity::Warning
        } else {
            Severity::Info
        };
        Some(self.finding(Code::LocalTrafficDropped, severity, [], words))
    }

    /// The Nodes without a backend, unless the Nodes or the places of the pods are not known.
    fn bare_nodes(&self) -> Option<Vec<&Str>> {
        let is_unplaced = self
            .live_pods()
            .any(|pod| pod.basis.is_assumed() && pod.placement.node.is_empty());
        if is_unplaced || !self.view.knows_nodes() {
            return None;
        }
        let endpoints = self.slices.iter().flat_map(|slice| slice.endpoints.iter());
        // A Node falls back on its terminating backends while they serve.
        let mut served: Vec<&str> = endpoints
            .filter(|it| {
                it.conditions.ready || (it.conditions.serving && it.conditions.terminating)
            })
            .map(|it| it.details.node.as_str())
            .collect();
        served.arrange();
        let nodes = self
            .view
            .cluster
            .store
            .nodes
            .entries()
            .map(|(name, _)| name);
        Some(
            nodes
                .filter(|node| served.binary_search(&node.as_str()).is_err())
                .collect(),
        )
    }
}
