//! What findings rest on, so that having none claims no more than was examined.

use std::collections::BTreeMap;

use headcount_core::answer::ServiceItem;
use headcount_core::object::ServiceType;
use headcount_core::{Name, Str, View};
use serde::{Deserialize, Serialize};

/// Something that can keep traffic from a Service's backends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Aspect {
    /// Which pods a selector picks, and how they stand.
    Selectors,
    /// Whether the pods have the ports that a Service sends to.
    TargetPorts,
    /// The EndpointSlices that a cluster made.
    Endpoints,
    /// The Ingresses and routes that lead to a Service.
    Routes,
    /// The NetworkPolicies around the backends.
    NetworkPolicies,
    /// Whether names resolve and backends answer.
    Traffic,
    /// Which Nodes have a backend, under a `Local` traffic policy.
    LocalTraffic,
    /// Whether the topology hints that a Service asks for are given.
    TopologyHints,
}

/// What was checked, and what was not.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Coverage {
    /// What was examined.
    pub examined: Vec<Aspect>,
    /// What was not, and may still be at fault.
    pub unexamined: Vec<Aspect>,
    /// The namespaces to which a check was narrowed. Empty means that it was not.
    pub namespaces: Vec<Str>,
    /// How many Services of the files were not checked, by namespace.
    pub services_left_out: BTreeMap<Str, u32>,
    /// The files and objects that were not read, each as a line for people.
    pub input_left_out: Vec<String>,
    /// How many findings were silenced.
    pub ignored: u32,
    /// Each `NAMESPACE/NAME:CODE` whose namespace was checked and that silenced nothing.
    pub unused_ignores: Vec<String>,
}

impl Coverage {
    /// The aspects of one Service, or of all.
    pub(super) fn of(view: View<'_>, service: Option<&ServiceItem>) -> Self {
        let has_backends = service.is_none_or(|it| it.service_type != ServiceType::ExternalName);
        let selects = has_backends && service.is_none_or(|it| !it.selector.is_empty());
        let namespace = service.map(|it| it.namespace.as_str());
        let sees_policies = selects && view.knows_pods() && view.knows_policies(namespace);
        let policies = match service {
            Some(it) => vec![view.traffic(&Name::new(it.namespace.clone(), it.name.clone()))],
            None => view.traffic_of_all().collect(),
        };
        let is_local = policies.iter().any(|it| it.is_local());
        let wants_hints = policies.iter().any(|it| it.topology.is_some());
        let mut coverage = Coverage::default();
        for (aspect, applies, is_examined) in [
            (Aspect::Selectors, selects, view.knows_pods()),
            (Aspect::TargetPorts, selects, view.knows_pods()),
            (Aspect::Endpoints, has_backends, !view.caveats().predicted),
            (
                Aspect::Routes,
                true,
                view.knows_routes(service.map(|it| &*it.namespace)),
            ),
            (Aspect::NetworkPolicies, has_backends, sees_policies),
            (Aspect::LocalTraffic, is_local, view.knows_nodes()),
            (
                Aspect::TopologyHints,
                wants_hints,
                !view.caveats().predicted,
            ),
            (Aspect::Traffic, true, false),
        ] {
            match (applies, is_examined) {
                (true, true) => coverage.examined.push(aspect),
                (true, false) => coverage.unexamined.push(aspect),
                (false, _) => {}
            }
        }
        coverage
    }

    /// Counts an aspect as examined after all.
    pub(super) fn examine(&mut self, aspect: Aspect) {
        self.unexamined.retain(|it| *it != aspect);
        if !self.examined.contains(&aspect) {
            self.examined.push(aspect);
        }
    }
}
