//! Service ports that lead to no port of a selected pod.

use std::collections::BTreeSet;

use super::words::{HAS, list, subject};
use super::{Case, Words};
use crate::backends::predict::resolve_port;
use crate::model::grouped;
use crate::model::object::{Port, Protocol, Role, ServicePort, TargetPort};
use crate::query::answer::{Code, Finding, Severity};
use crate::store::PodRow;

/// `http (80/TCP)`, or `80/TCP` without a name.
pub(super) fn port_label(name: &str, number: u16, protocol: Protocol) -> String {
    if name.is_empty() {
        format!("{number}/{protocol}")
    } else {
        format!("{name} ({number}/{protocol})")
    }
}

pub(super) fn service_port_label(port: &ServicePort<'_>) -> String {
    port_label(&port.name, port.number, port.protocol)
}

/// The ports of the containers that keep running.
fn declared(pod: &PodRow) -> impl Iterator<Item = &Port<'static>> {
    pod.spec
        .containers
        .iter()
        .filter(|container| container.role != Role::Init)
        .flat_map(|container| &container.ports)
}

fn declares(pod: &PodRow, wanted: &ServicePort<'_>) -> bool {
    let number = resolve_port(&pod.spec, wanted);
    declared(pod).any(|port| Some(port.number) == number && port.protocol == wanted.protocol)
}

fn declared_labels(pods: &[&PodRow]) -> String {
    let ports = BTreeSet::from_iter(
        pods.iter()
            .flat_map(|pod| declared(pod))
            .map(|p| (p.number, p.protocol, &p.name)),
    );
    list(
        ports
            .into_iter()
            .map(|(number, protocol, name)| port_label(name, number, protocol)),
    )
}

/// The way in which a pod lacks a named port.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Lack {
    OtherProtocol(Protocol),
    OnInitContainer,
    NoPorts,
    OtherNames,
}

impl Lack {
    fn of(pod: &PodRow, name: &str) -> Lack {
        if let Some(port) = declared(pod).find(|port| port.name == name) {
            Lack::OtherProtocol(port.protocol)
        } else if pod
            .spec
            .containers
            .iter()
            .flat_map(|container| &container.ports)
            .any(|port| port.name == name)
        {
            Lack::OnInitContainer
        } else if declared(pod).next().is_none() {
            Lack::NoPorts
        } else {
            Lack::OtherNames
        }
    }

    fn tell(self, port: &ServicePort<'_>, name: &str, pods: &[&PodRow]) -> Words {
        let (instead, fix) = match self {
            Lack::OtherProtocol(protocol) => (
                format!("that port for {protocol}"),
                "Give the Service's port and the container's the same protocol.".into(),
            ),
            Lack::OnInitContainer => (
                "that port only on an init container".into(),
                "Declare the port on a container that keeps running.".into(),
            ),
            Lack::NoPorts => (
                "no declared ports".into(),
                format!("Declare a container port named {name}, or set targetPort to a number."),
            ),
            Lack::OtherNames => (
                format!("only {}", declared_labels(pods)),
                format!(
                    "Set targetPort to one of the pod's ports, or name a container port {name}."
                ),
            ),
        };
        let is_number = name.bytes().all(|byte| byte.is_ascii_digit());
        let fix = if is_number {
            "Remove the quotes around targetPort, which make it a name.".into()
        } else {
            fix
        };
        let label = service_port_label(port);
        let protocol = port.protocol;
        let have = subject(pods.len(), "pod", HAS);
        Words {
            summary: format!("no {protocol} port named {name}"),
            message: format!(
                "port {label} targets the {protocol} port named {name}; {have} {instead}"
            ),
            fix,
        }
    }
}

impl Case<'_> {
    pub(super) fn named_port_findings(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (port, ready) in self.service.ports.iter().zip(&self.counts.ports) {
            let TargetPort::Name(name) = &port.target else {
                continue;
            };
            let lacking = self
                .live_pods()
                .filter(|pod| resolve_port(&pod.spec, port).is_none());
            let lacking = grouped(lacking.map(|pod| (Lack::of(pod, name), pod)));
            // Clients of a headless Service reach the pods whatever its ports say.
            let severity = if *ready == 0 && !self.service.headless {
                Severity::Error
            } else {
                Severity::Warning
            };
            for (lack, pods) in lacking {
                let words = lack.tell(port, name, &pods);
                findings.push(self.finding(Code::NamedPortMissing, severity, pods, words));
            }
        }
        findings
    }

    /// A container may listen on a port that it does not declare, so this is a suspicion and never
    /// an error.
    pub(super) fn undeclared_port_findings(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for port in &self.service.ports {
            let TargetPort::Number(number) = port.target else {
                continue;
            };
            let lacks = |pod: &&PodRow| declared(pod).next().is_some() && !declares(pod, port);
            let pods: Vec<_> = self.live_pods().filter(lacks).collect();
            if pods.is_empty() {
                continue;
            }
            let misses_all =
                |pod: &&PodRow| !self.service.ports.iter().any(|port| declares(pod, port));
            let is_suspect = !self.service.headless && pods.iter().any(misses_all);
            let words = Words {
                summary: format!("targetPort {number} not declared"),
                message: format!(
                    "port {} targets {number}/{}; {} only {}",
                    service_port_label(port),
                    port.protocol,
                    subject(pods.len(), "pod", ["declares", "declare"]),
                    declared_labels(&pods)
                ),
                fix: format!(
                    "If nothing listens on {number}, correct targetPort. Otherwise \
                     declare the port."
                ),
            };
            let severity = if is_suspect {
                Severity::Warning
            } else {
                Severity::Info
            };
            findings.push(self.finding(Code::TargetPortUndeclared, severity, pods, words));
        }
        findings
    }
}
