//! NetworkPolicies that isolate a Service's pods and admit nobody to a target port.

use super::ports::service_port_label;
use super::words::list;
use super::{Case, Words, kubectl};
use crate::backends::predict::resolve_port;
use crate::model::object::{Port, Protocol, ServicePort};
use crate::model::resource::Field;
use crate::model::traffic::AdmittedPort;
use crate::model::{Arrange, Kind, Labels, Selector};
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

fn ports_of(policy: &WorkloadRow) -> &[AdmittedPort] {
    policy.admission.as_ref().map_or(&[], |it| &it.ports)
}

/// Whether a rule's port covers this number of such a pod, in the rule's own protocol.
fn covers(rule: &AdmittedPort, spec: &Spec, number: u16) -> bool {
    if rule.name.is_empty() {
        return rule.number == 0 || (rule.number..=rule.end.max(rule.number)).contains(&number);
    }
    let fits = |it: &Port<'_>| it.number == number && it.protocol == rule.protocol;
    spec.port_named(&rule.name, &fits).is_some()
}

/// A policy whose rules are not known may admit anything.
fn admits(policy: &WorkloadRow, spec: &Spec, number: u16, protocol: Protocol) -> bool {
    let fits = |rule: &AdmittedPort| rule.protocol == protocol && covers(rule, spec, number);
    policy
        .admission
        .as_ref()
        .is_none_or(|it| it.admits_all || it.ports.iter().any(fits))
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

/// A port of the Service that the policies around some of its pods leave closed.
struct Blocked<'a> {
    port: &'a ServicePort<'static>,
    target: u16,
    spec: &'a Spec,
    /// In name order. There is at least one.
    policies: &'a [&'a WorkloadRow],
}

impl<'a> Blocked<'a> {
    /// A rule that was probably meant for the port: its policy, its index, and what is wrong.
    fn slip(&self, ports: &[ServicePort<'_>]) -> Option<(&'a WorkloadRow, usize, &'static str)> {
        let Blocked {
            port, target, spec, ..
        } = *self;
        // A rule that another port of the Service needs is no slip.
        let is_needed = |rule: &AdmittedPort| {
            ports.iter().any(|other| {
                other.protocol == rule.protocol
                    && resolve_port(spec, other).is_some_and(|it| covers(rule, spec, it))
            })
        };
        for policy in self.policies {
            for (index, rule) in ports_of(policy).iter().enumerate() {
                let has_its_name = !rule.name.is_empty() && *rule.name == *port.name;
                let fault = if rule.number == target {
                    "A rule has that number with another protocol, and TCP is the default. "
                } else if rule.number == port.number || has_its_name {
                    "A policy's ports are the pod's, not the Service's. "
                } else {
                    continue;
                };
                if !is_needed(rule) {
                    return Some((policy, index, fault));
                }
            }
        }
        None
    }

    fn message(&self) -> String {
        let names = list(self.policies.iter().map(|it| &it.name.name));
        let (noun, verb) = match self.policies.len() {
            1 => ("NetworkPolicy", "admits"),
            _ => ("NetworkPolicies", "admit"),
        };
        let mut admitted = Vec::new();
        for label in self
            .policies
            .iter()
            .flat_map(|it| ports_of(it))
            .map(rule_label)
        {
            // The list shows few, and a policy may have thousands.
            if !admitted.iter().take(16).any(|it| *it == label) {
                admitted.push(label);
            }
        }
        let what = if admitted.is_empty() {
            "nothing".into()
        } else {
            format!("only {}", list(admitted))
        };
        format!(
            "port {} leads to the pods' port {}/{}, and {noun} {names} {verb} {what}",
            service_port_label(self.port),
            self.target,
            self.port.protocol
        )
    }
}

impl Case<'_, '_> {
    pub(super) fn policy_findings(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        let Some(all) = self.view.cluster.store.workloads.get(&Kind::NetworkPolicy) else {
            return findings;
        };
        let pods = Vec::from_iter(self.live_pods());
        for alike in pods.chunk_by(|a, b| a.labels == b.labels && a.spec == b.spec) {
            self.add_blocked(all, &alike[0].labels, &alike[0].spec, alike, &mut findings);
        }
        // No pods are predicted from a template of another kind.
        for template in self
            .matching
            .iter()
            .filter(|it| it.is_foreign() && !it.is_batch())
        {
            if let Some(spec) = template.spec {
                self.add_blocked(all, &template.labels, spec, &[], &mut findings);
            }
        }
        findings
    }

    /// Adds the ports that are closed on such pods. Pods that are blocked alike share a finding.
    fn add_blocked(
        &self,
        all: &Workloads,
        labels: &Labels,
        spec: &Spec,
        pods: &[&PodRow],
        findings: &mut Vec<Finding>,
    ) {
        let mut policies: Vec<_> = all
            .selecting_labels(&self.service.name.namespace, labels)
            .filter(|it| it.admission.as_ref().is_none_or(|it| !it.is_egress_only))
            .collect();
        // Most network plugins apply no policy to a pod on its Node's network.
        if policies.is_empty() || spec.host_network {
            return;
        }
        policies.arrange_by_key(|it| &it.name);
        for port in &self.service.ports {
            let Some(target) = resolve_port(spec, port) else {
                continue;
            };
            if policies
                .iter()
                .any(|it| admits(it, spec, target, port.protocol))
            {
                continue;
            }
            let blocked = Blocked {
                port,
                target,
                spec,
                policies: &policies,
            };
            let message = blocked.message();
            match findings.iter_mut().find(|it| it.message == message) {
                Some(same) => same.pods.extend(pods.iter().map(|pod| pod.name.clone())),
                None => findings.push(self.blocked_finding(all, &blocked, message, pods)),
            }
        }
    }

    fn blocked_finding(
        &self,
        all: &Workloads,
        blocked: &Blocked<'_>,
        message: String,
        pods: &[&PodRow],
    ) -> Finding {
        let Blocked {
            target, policies, ..
        } = *blocked;
        let protocol = blocked.port.protocol;
        let slip = blocked.slip(&self.service.ports);
        // One that was written for these pods, unlike a namespace's default.
        let own = policies
            .iter()
            .copied()
            .find(|it| !selects_all(it) && !ports_of(it).is_empty());
        let idle = self.idle_policy(all, blocked);
        let (policy, index, cause) = match (slip, idle) {
            (Some((policy, index, fault)), _) => (policy, index, fault.to_owned()),
            (None, Some(idle)) => (
                idle,
                0,
                format!(
                    "{} would admit it, and its podSelector matches no pod. ",
                    idle.title()
                ),
            ),
            (None, None) => (own.unwrap_or(policies[0]), 0, String::new()),
        };
        let is_suspect = slip.is_some() || idle.is_some() || own.is_some() || !self.is_manifest;
        let severity = if is_suspect && !self.may_pass_otherwise(blocked) {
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
        Finding {
            fix_at: self.place_in(policy.location.as_deref(), &Field::Port(index)),
            ..self.finding(
                Code::PolicyBlocksPort,
                severity,
                pods.iter().copied(),
                words,
            )
        }
    }

    /// A policy that names the port and selects nothing, though it asks for a label of the Service's
    /// selector. Only manifests show all that it could select.
    fn idle_policy<'w>(
        &'w self,
        all: &'w Workloads,
        blocked: &Blocked<'_>,
    ) -> Option<&'w WorkloadRow> {
        if !self.is_manifest {
            return None;
        }
        let names_port = |rule: &AdmittedPort| {
            rule.protocol == blocked.port.protocol && covers(rule, blocked.spec, blocked.target)
        };
        let is_idle = |selector: &Selector| {
            let mut asked = selector.requirements().iter();
            asked.any(|it| self.service.selector.get(&it.key).is_some())
                && self.templates.matching(selector).is_empty()
        };
        let mut policies = all.table.in_namespace(&self.service.name.namespace, None);
        policies.find(|it| {
            ports_of(it).iter().any(names_port) && it.selector.as_ref().is_some_and(is_idle)
        })
    }

    /// Whether the input shows another way in: a mesh's tunnel, or a network plugin's own policies.
    fn may_pass_otherwise(&self, blocked: &Blocked<'_>) -> bool {
        let mut rules = blocked.policies.iter().flat_map(|it| ports_of(it));
        let mut others = self.view.cluster.store.providers.iter();
        rules.any(|rule| TUNNEL_PORTS.contains(&rule.number))
            || others.any(|it| it.kind.ends_with("NetworkPolicy"))
    }
}
