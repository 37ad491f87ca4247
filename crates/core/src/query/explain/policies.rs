//! NetworkPolicies that isolate a Service's pods and admit nobody to a target port.

use std::collections::BTreeMap;

use super::candidates::Candidates;
use super::openings::{Openings, Spares, ports_of};
use super::ports::service_port_label;
use super::words::list;
use super::{Case, Words, kubectl};
use crate::backends::predict::resolve_port;
use crate::model::object::ServicePort;
use crate::model::resource::Field;
use crate::model::traffic::AdmittedPort;
use crate::model::{Arrange, Kind, Labels, Selector, Str};
use crate::query::View;
use crate::query::answer::{Code, Finding, Severity};
use crate::store::{PodRow, Spec, WorkloadRow, Workloads};

/// Meshes carry the traffic for every port of a pod through one of these.
const TUNNEL_PORTS: [u16; 2] = [4143, 15008];

impl View<'_> {
    /// Whether the NetworkPolicies of a namespace, or of all that are shown, were examined. Files
    /// without any say nothing of them, and a recording does not keep their rules.
    pub fn knows_policies(self, namespace: Option<&str>) -> bool {
        const KIND: Kind = Kind::NetworkPolicy;
        let cluster = self.cluster;
        let policies = cluster.store.workloads.get(&KIND);
        let are_listed = match namespace {
            _ if cluster.scopes.is_empty() => policies.is_some(),
            Some(namespace) => cluster.knows(KIND, namespace),
            None => cluster.scopes.has_listed(KIND) && !cluster.scopes.omitted().contains(&KIND),
        };
        let mut rows = policies.into_iter().flat_map(|it| it.table.rows());
        let is_elsewhere = |it: &WorkloadRow| namespace.is_some_and(|own| it.name.namespace != own);
        are_listed && rows.all(|it| it.admission.is_some() || is_elsewhere(it))
    }
}

fn selects_all(policy: &WorkloadRow) -> bool {
    policy.selector.as_ref().is_some_and(Selector::is_empty)
}

/// `http/TCP`, `80/TCP` or `8000-8100/TCP`.
fn rule_label(rule: &AdmittedPort) -> String {
    let AdmittedPort {
        protocol,
        name,
        number,
        end,
    } = rule;
    match (number, end) {
        (0, _) if name.is_empty() => protocol.to_string(),
        (0, _) => format!("{name}/{protocol}"),
        (_, 0) => format!("{number}/{protocol}"),
        _ => format!("{number}-{end}/{protocol}"),
    }
}

/// `NetworkPolicy web admits only 80/TCP`.
fn admitted_by(policies: &[&WorkloadRow]) -> String {
    let names = list(policies.iter().map(|it| &it.name.name));
    let (noun, verb) = match policies.len() {
        1 => ("NetworkPolicy", "admits"),
        _ => ("NetworkPolicies", "admit"),
    };
    let mut admitted = Vec::new();
    for label in policies.iter().flat_map(|it| ports_of(it)).map(rule_label) {
        // The list shows few, and a policy may have thousands.
        if !admitted.iter().take(16).any(|it| *it == label) {
            admitted.push(label);
        }
    }
    if admitted.is_empty() {
        format!("{noun} {names} {verb} nothing")
    } else {
        format!("{noun} {names} {verb} only {}", list(admitted))
    }
}

/// Pods with one spec, and the policies that isolate them.
struct Isolated<'a> {
    spec: &'a Spec,
    /// In name order.
    policies: Vec<&'a WorkloadRow>,
    pods: Vec<&'a PodRow>,
}

impl<'a> Isolated<'a> {
    fn is_like(&self, other: &Isolated<'_>) -> bool {
        let names = self.policies.iter().map(|it| &it.name);
        std::ptr::eq(self.spec, other.spec) && names.eq(other.policies.iter().map(|it| &it.name))
    }

    /// Those of these ports that are closed, each with its target.
    fn closed(&self, ports: &'a [ServicePort<'static>]) -> Vec<(&'a ServicePort<'static>, u16)> {
        // A policy whose rules are not known may admit anything.
        let is_open = |it: &&WorkloadRow| it.admission.as_ref().is_none_or(|it| it.admits_all);
        // Most network plugins apply no policy to a pod on its Node's network.
        if self.policies.is_empty() || self.spec.host_network || self.policies.iter().any(is_open) {
            return Vec::new();
        }
        let openings = Openings::new(&self.policies, self.spec);
        let targets = ports
            .iter()
            .filter_map(|port| Some((port, resolve_port(self.spec, port)?)));
        targets
            .filter(|(port, target)| !openings.has(*target, port.protocol))
            .collect()
    }
}

/// What the findings about each closed port of the same pods have in common.
struct Suspects<'a> {
    spares: Spares<'a>,
    /// Policies that select nothing, and what they would open.
    idle: Vec<(&'a WorkloadRow, Openings)>,
    /// A policy that was written for these pods, unlike a namespace's default.
    own: Option<&'a WorkloadRow>,
    /// Whether the input shows another way in: a mesh's tunnel, or a network plugin's own policies.
    may_pass_otherwise: bool,
}

impl<'a> Case<'_, 'a> {
    pub(super) fn policy_findings(&self, candidates: &mut Candidates<'a>) -> Vec<Finding> {
        let mut findings = Vec::<Finding>::new();
        let Some(all) = self.view.cluster.store.workloads.get(&Kind::NetworkPolicy) else {
            return findings;
        };
        // Pods that are blocked alike share a finding. This has its position under its message.
        let mut positions = BTreeMap::<Str, u32>::new();
        for isolated in self.isolated(all) {
            let closed = isolated.closed(&self.service.ports);
            if closed.is_empty() {
                continue;
            }
            let admitted = admitted_by(&isolated.policies);
            let suspects = self.suspects(&isolated, candidates);
            for (port, target) in closed {
                let message = format!(
                    "port {} leads to the pods' port {target}/{}, and {admitted}",
                    service_port_label(port),
                    port.protocol
                );
                let next = findings.len() as u32;
                let at = *positions.entry(message.as_str().into()).or_insert(next);
                match findings.get_mut(at as usize) {
                    Some(same) => same
                        .pods
                        .extend(isolated.pods.iter().map(|it| it.name.clone())),
                    None => {
                        findings.push(self.blocked(&isolated, &suspects, (port, target), message))
                    }
                }
            }
        }
        findings
    }

    /// The live pods in runs that fare alike, and then the templates without pods.
    fn isolated(&self, all: &'a Workloads) -> Vec<Isolated<'a>> {
        let isolate = |labels: &Labels, spec: &'a Spec, pods: &[&'a PodRow]| {
            let mut policies: Vec<_> = all
                .selecting_labels(&self.service.name.namespace, labels)
                .filter(|it| it.admission.as_ref().is_none_or(|it| !it.is_egress_only))
                .collect();
            policies.arrange_by_key(|it| &it.name);
            let pods = pods.to_vec();
            Isolated {
                spec,
                policies,
                pods,
            }
        };
        let mut runs = Vec::<Isolated<'a>>::new();
        let pods = Vec::from_iter(self.live_pods());
        for alike in pods.chunk_by(|a, b| a.labels == b.labels && a.spec == b.spec) {
            let next = isolate(&alike[0].labels, &alike[0].spec, alike);
            match runs.last_mut() {
                Some(last) if last.is_like(&next) => last.pods.extend(alike),
                _ => runs.push(next),
            }
        }
        // No pods are predicted from a template of another kind.
        for template in self
            .matching
            .iter()
            .filter(|it| it.is_foreign() && !it.is_batch())
        {
            runs.extend(
                template
                    .spec
                    .map(|spec| isolate(&template.labels, spec, &[])),
            );
        }
        runs
    }

    fn suspects(&self, isolated: &Isolated<'a>, candidates: &mut Candidates<'a>) -> Suspects<'a> {
        let Isolated { spec, policies, .. } = isolated;
        let mut idle = Vec::new();
        // Only manifests show all that a policy could select.
        if self.is_manifest {
            for &policy in candidates.idle_policies(&self.service.name.namespace, self.templates) {
                let mut asked = policy.selector.iter().flat_map(Selector::requirements);
                if asked.any(|it| self.service.selector.get(&it.key).is_some()) {
                    idle.push((policy, Openings::new(&[policy], spec)));
                }
            }
        }
        let is_own = |it: &&WorkloadRow| !selects_all(it) && !ports_of(it).is_empty();
        let mut rules = policies.iter().flat_map(|it| ports_of(it));
        Suspects {
            spares: Spares::new(policies, spec, &self.service.ports),
            idle,
            own: policies.iter().copied().find(is_own),
            may_pass_otherwise: rules.any(|rule| TUNNEL_PORTS.contains(&rule.number))
                || candidates
                    .lookups
                    .has_foreign_policies(&self.view.cluster.store),
        }
    }

    fn blocked(
        &self,
        isolated: &Isolated<'_>,
        suspects: &Suspects<'_>,
        (port, target): (&ServicePort<'_>, u16),
        message: String,
    ) -> Finding {
        let protocol = port.protocol;
        let slip = suspects.spares.slip(port, target);
        let idle = suspects
            .idle
            .iter()
            .find(|(_, it)| it.has(target, protocol));
        let (policy, index, cause) = match (slip, idle) {
            (Some(((policy, index), fault)), _) => (policy, index, fault.to_owned()),
            (None, Some((idle, _))) => (
                *idle,
                0,
                format!(
                    "{} would admit it, and its podSelector matches no pod. ",
                    idle.title()
                ),
            ),
            (None, None) => (
                suspects.own.unwrap_or(isolated.policies[0]),
                0,
                String::new(),
            ),
        };
        let is_suspect = !cause.is_empty() || suspects.own.is_some() || !self.is_manifest;
        let severity = if is_suspect && !suspects.may_pass_otherwise {
            Severity::Warning
        } else {
            Severity::Info
        };
        let mut fix = format!(
            "{cause}Admit {target}/{protocol} from the clients that need it, unless a policy that is not seen here does"
        );
        if self.is_manifest {
            fix.push('.');
        } else {
            let name = &policy.name;
            fix += ": ";
            fix += &kubectl::on("describe", "networkpolicy", &name.namespace, &name.name);
        }
        let words = Words {
            summary: format!("no NetworkPolicy admits port {target}"),
            message,
            fix,
        };
        let pods = isolated.pods.iter().copied();
        Finding {
            fix_at: self.place_in(policy.location.as_deref(), &Field::Port(index)),
            ..self.finding(Code::PolicyBlocksPort, severity, pods, words)
        }
    }
}
