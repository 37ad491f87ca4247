//! Service ports that lead to no port of a selected pod.

use std::collections::BTreeSet;

use super::words::{HAS, list, subject};
use super::{Case, Words};
use crate::answer::{Code, Finding, Severity};
use crate::object::{Port, Protocol, Role, ServicePort, TargetPort};
use crate::predict::resolve_port;
use crate::store::PodRow;

/// `http (80/TCP)`, or `80/TCP` without a name.
pub(super) fn port_label(name: &str, number: u16, protocol: Protocol) -> String {
    if name.is_empty() { format!("{number}/{protocol}") } else { format!("{name} ({number}/{protocol})") }
}

pub(super) fn service_port_label(port: &ServicePort<'_>) -> String {
    port_label(&port.name, port.number, port.protocol)
}

/// The ports of the containers that keep running.
fn declared(pod: &PodRow) -> impl Iterator<Item = &Port<'static>> {
    pod.spec.containers.iter().filter(|container| container.role != Role::Init).flat_map(|container| &container.ports)
}

fn declares(pod: &PodRow, wanted: &ServicePort<'_>) -> bool {
    let number = resolve_port(&pod.spec, wanted);
    declared(pod).any(|port| Some(port.number) == number && port.protocol == wanted.protocol)
}

fn declared_labels(pods: &[&PodRow]) -> String {
    let ports: BTreeSet<_> =
        pods.iter().flat_map(|pod| declared(pod)).map(|p| (p.number, p.protocol, &p.name)).collect();
    list(ports.into_iter().map(|(number, protocol, name)| port_label(name, number, protocol)))
}

impl Case<'_> {
    pub(super) fn named_port_findings(&self) -> Vec<Finding> {
        let finding = |(port, ready): (&ServicePort<'_>, &u32)| {
            let TargetPort::Name(name) = &port.target else { return None };
            let pods: Vec<_> = self.live_pods().filter(|pod| resolve_port(&pod.spec, port).is_none()).collect();
            let (pod, protocol, have) = (*pods.first()?, port.protocol, subject(pods.len(), "pod", HAS));
            let (evidence, fix) = if let Some(other) = declared(pod).find(|declared| declared.name == *name) {
                let fix = "Give the Service's port and the container's the same protocol.".to_owned();
                (format!("{have} that port for {}", other.protocol), fix)
            } else if pod.spec.containers.iter().flat_map(|c| &c.ports).any(|declared| declared.name == *name) {
                let fix = "Declare the port on a container that keeps running.".to_owned();
                (format!("{have} that port only on an init container"), fix)
            } else if declared(pod).next().is_none() {
                let fix = format!("Declare a container port named {name}, or set targetPort to a number.");
                (format!("{have} no declared ports"), fix)
            } else {
                let fix = format!("Set targetPort to one of the pod's ports, or name a container port {name}.");
                (format!("{have} only {}", declared_labels(&pods)), fix)
            };
            let words = Words {
                summary: format!("no {protocol} port named {name}"),
                message: format!(
                    "port {} targets the {protocol} port named {name}; {evidence}",
                    service_port_label(port)
                ),
                fix,
            };
            // Clients of a headless Service reach the pods whatever its ports say.
            let is_dead = *ready == 0 && !self.service.headless;
            let severity = if is_dead { Severity::Error } else { Severity::Warning };
            Some(self.finding(Code::NamedPortMissing, severity, pods, words))
        };
        self.service.ports.iter().zip(&self.counts.ports).filter_map(finding).collect()
    }

    /// A container may listen on a port that it does not declare, so this is a suspicion and never an error.
    pub(super) fn undeclared_port_findings(&self) -> Vec<Finding> {
        let finding = |port: &ServicePort<'_>| {
            let TargetPort::Number(number) = port.target else { return None };
            let lacks = |pod: &&PodRow| declared(pod).next().is_some() && !declares(pod, port);
            let pods: Vec<_> = self.live_pods().filter(lacks).collect();
            let misses_all = |pod: &&PodRow| !self.service.ports.iter().any(|port| declares(pod, port));
            let is_suspect = !self.service.headless && pods.iter().any(misses_all);
            pods.first()?;
            let words = Words {
                summary: format!("targetPort {number} not declared"),
                message: format!(
                    "port {} targets {number}/{}; {} only {}",
                    service_port_label(port),
                    port.protocol,
                    subject(pods.len(), "pod", ["declares", "declare"]),
                    declared_labels(&pods)
                ),
                fix: format!("If nothing listens on {number}, correct targetPort. Otherwise declare the port."),
            };
            let severity = if is_suspect { Severity::Warning } else { Severity::Info };
            Some(self.finding(Code::TargetPortUndeclared, severity, pods, words))
        };
        self.service.ports.iter().filter_map(finding).collect()
    }
}
