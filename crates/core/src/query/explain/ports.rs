//! Service ports that lead to no port of a selected pod.

use std::cell::OnceCell;

use super::label_diff::{is_one_edit, is_placeholder};
use super::words::{HAS, list, subject};
use super::{Case, Words};
use crate::backends::predict::{by_spec, resolve_port};
use crate::model::object::{Port, Protocol, Role, ServicePort, TargetPort};
use crate::model::resource::Field;
use crate::model::{distinct, grouped};
use crate::query::answer::{Code, Finding, Severity};
use crate::store::{PodRow, PortIndex, Spec, is_opt_in};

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

/// Whether the controller would list such a pod under the port.
pub(super) fn resolves(spec: &Spec, wanted: &ServicePort<'_>) -> bool {
    resolve_port(spec, wanted).is_some()
}

/// Whether the port leads to one that such a pod declares.
pub(super) fn declares(spec: &Spec, wanted: &ServicePort<'_>) -> bool {
    resolve_port(spec, wanted).is_some_and(|number| spec.declares(number, wanted.protocol))
}

pub(super) fn port_labels<'p>(ports: impl Iterator<Item = &'p Port<'static>>) -> String {
    let ports = distinct(ports.map(|it| (it.number, it.protocol, &it.name)));
    list(
        ports
            .into_iter()
            .map(|(number, protocol, name)| port_label(name, number, protocol)),
    )
}

fn declared_labels(pods: &[&PodRow]) -> String {
    port_labels(by_spec(pods).flat_map(|replicas| replicas[0].spec.declared()))
}

/// The ports that some pods declare, in words. The findings about one port after another name the
/// same pods, so the last answer is kept.
#[derive(Default)]
struct Declared<'a> {
    pods: Vec<&'a PodRow>,
    labels: String,
}

impl<'a> Declared<'a> {
    fn by(&mut self, pods: &[&'a PodRow]) -> &str {
        let is_same = |(a, b): (&&PodRow, &&PodRow)| std::ptr::eq(*a, *b);
        if self.pods.len() != pods.len() || !self.pods.iter().zip(pods).all(is_same) {
            self.pods = pods.to_vec();
            self.labels = declared_labels(pods);
        }
        &self.labels
    }
}

/// Where these ports lead on such a pod, in order.
pub(super) fn targets(
    spec: &Spec,
    ports: &mut dyn Iterator<Item = &ServicePort<'static>>,
) -> Vec<(Protocol, u16)> {
    distinct(ports.filter_map(|port| Some((port.protocol, resolve_port(spec, port)?))))
}

/// The declared ports to which none of some Service ports leads.
struct Unreached<'a> {
    ports: Vec<&'a Port<'static>>,
    index: PortIndex,
}

impl<'a> Unreached<'a> {
    fn new(spec: &'a Spec, by: &mut dyn Iterator<Item = &ServicePort<'static>>) -> Self {
        let targets = targets(spec, by);
        let mut ports = Vec::from_iter(spec.declared());
        ports.retain(|it| targets.binary_search(&(it.protocol, it.number)).is_err());
        let index = PortIndex::new(ports.len(), &|at| (&ports[at].name, ports[at].number));
        Unreached { ports, index }
    }

    /// The first that has this name or number.
    fn like(&self, name: &str, number: u16) -> Option<&'a Port<'static>> {
        let port_at = |at: usize| (self.ports[at].name.as_str(), self.ports[at].number);
        Some(self.ports[self.index.first_like(&port_at, name, &[number])?])
    }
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
    fn of(spec: &Spec, name: &str) -> Lack {
        if let Some(port) = spec.port_named(name, &|_| true) {
            Lack::OtherProtocol(port.protocol)
        } else if spec
            .containers
            .iter()
            .filter(|container| container.role == Role::Init)
            .flat_map(|container| &container.ports)
            .any(|port| port.name == name)
        {
            Lack::OnInitContainer
        } else if spec.declared().next().is_none() {
            Lack::NoPorts
        } else {
            Lack::OtherNames
        }
    }

    /// `have` is the subject and verb for those that have the `declared` ports.
    fn tell(self, port: &ServicePort<'_>, name: &str, have: &str, declared: &str) -> Words {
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
                format!("only {declared}"),
                format!(
                    "Set targetPort to one of the pod's ports, or name a container port {name}."
                ),
            ),
        };
        let is_number = name.bytes().all(|byte| byte.is_ascii_digit());
        let fix = if is_number {
            "Remove the quotes around targetPort, which make it a name.".into()
        } else if is_placeholder(name) {
            format!("Fill in {name} before the check, as is done before it is applied.")
        } else {
            fix
        };
        let label = service_port_label(port);
        let protocol = port.protocol;
        Words {
            summary: format!("no {protocol} port named {name}"),
            message: format!(
                "port {label} targets the {protocol} port named {name}; {have} {instead}"
            ),
            fix,
        }
    }
}

impl Case<'_, '_> {
    pub(super) fn named_port_findings(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        let live = Vec::from_iter(self.live_pods());
        let runs = Vec::from_iter(by_spec(&live));
        let mut in_words = Declared::default();
        for (index, port) in self.service.ports.iter().enumerate() {
            let TargetPort::Name(name) = &port.target else {
                continue;
            };
            let mut lacking = Vec::new();
            for run in runs.iter().filter(|run| !resolves(&run[0].spec, port)) {
                let lack = Lack::of(&run[0].spec, name);
                lacking.extend(run.iter().map(|pod| (lack, *pod)));
            }
            for (lack, pods) in grouped(lacking) {
                let have = subject(pods.len(), "pod", HAS);
                let words = lack.tell(port, name, &have, in_words.by(&pods));
                let severity = self.weigh_lacking_pods(index, name, &pods);
                findings.push(Finding {
                    fix_at: self.place_of(&Field::Port(index)),
                    ..self.finding(Code::NamedPortMissing, severity, pods, words)
                });
            }
            findings.extend(self.lacking_template(index, name));
        }
        findings
    }

    fn weigh_lacking_pods(&self, index: usize, name: &str, pods: &[&PodRow]) -> Severity {
        let is_alternative = |pod: &&PodRow| self.is_alternative(pod.origin.location.as_deref());
        let may_come = |pod: &&PodRow| pod.basis.is_assumed() && self.may_inject(&pod.spec, name);
        if pods.iter().all(is_alternative) {
            Severity::Info
        } else if self.counts.ports[index] > 0
            // Clients of a headless Service reach the pods whatever its ports say.
            || self.service.headless
            || pods.iter().all(may_come)
            || self.has_template_for(&self.service.ports[index])
        {
            Severity::Warning
        } else {
            self.weigh_missing(name)
        }
    }

    fn has_template_for(&self, port: &ServicePort<'_>) -> bool {
        let mut specs = self.own_manifests().map(|template| template.spec);
        specs.any(|spec| spec.is_none_or(|spec| resolves(spec, port)))
    }

    /// The same for manifests whose pods are not predicted.
    fn lacking_template(&self, index: usize, name: &str) -> Option<Finding> {
        let port = &self.service.ports[index];
        let is_own = |pod: &PodRow| !self.is_alternative(pod.origin.location.as_deref());
        if !self.is_manifest || self.live_pods().any(is_own) || self.has_template_for(port) {
            return None;
        }
        let template = self.own_manifests().next()?;
        let spec = template.spec?;
        let have = format!("the pod template of {} has", template.title());
        let words = Lack::of(spec, name).tell(port, name, &have, &port_labels(spec.declared()));
        // An operator may take a template without ports as a patch of its own.
        let is_partial = template.is_foreign() && spec.declared().next().is_none();
        let severity = if self.service.headless || is_partial || self.may_inject(spec, name) {
            Severity::Warning
        } else {
            self.weigh_missing(name)
        };
        Some(Finding {
            fix_at: self.place_of(&Field::Port(index)),
            ..self.finding(Code::NamedPortMissing, severity, [], words)
        })
    }

    /// Whether a webhook may add a container with a port of this name to such a manifest. A name
    /// close to a declared one is a slip all the same.
    fn may_inject(&self, spec: &Spec, name: &str) -> bool {
        let namespaces = &self.view.cluster.store.namespaces;
        let labels = namespaces.get("", &self.service.name.namespace);
        let mut labels = labels.into_iter().flat_map(|labels| labels.iter());
        let is_injected = spec.is_injected
            || is_bare_proxy(spec)
            || labels.any(|(key, value)| is_opt_in(key, value));
        is_injected && !spec.declared().any(|port| is_one_edit(&port.name, name))
    }

    /// A container may listen on a port that it does not declare, so this is a suspicion and never
    /// an error.
    pub(super) fn undeclared_port_findings(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        let live = Vec::from_iter(self.live_pods());
        let runs = Vec::from_iter(by_spec(&live));
        let mut in_words = Declared::default();
        let unreached = Vec::from_iter(runs.iter().map(|_| OnceCell::new()));
        let mut last_judged: Option<(&PodRow, bool)> = None;
        for (index, port) in self.service.ports.iter().enumerate() {
            let TargetPort::Number(number) = port.target else {
                continue;
            };
            let mut pods = Vec::new();
            // Where other pods declare it, the fault is that these are selected at all.
            let mut is_served = false;
            let mut first_run = None;
            for (at, run) in runs.iter().enumerate() {
                if shows_port(&run[0].spec, port) {
                    is_served = true;
                } else if run[0].spec.declared().next().is_some() {
                    first_run.get_or_insert(at);
                    pods.extend_from_slice(run);
                }
            }
            let Some(at) = first_run else {
                continue;
            };
            let first = runs[at][0];
            let meant = unreached[at]
                .get_or_init(|| Unreached::new(&first.spec, &mut self.service.ports.iter()))
                .like(&port.name, number);
            let fix = match meant {
                Some(meant) if meant.number == number => format!(
                    "If the pods serve {0} there, set the Service port's protocol to {0}.",
                    meant.protocol
                ),
                Some(meant) if number == port.number => format!(
                    "Without a targetPort, traffic goes to the Service's own port. Set targetPort to {}.",
                    meant.number
                ),
                _ => format!(
                    "If nothing listens on {number}, correct targetPort. Otherwise declare the port."
                ),
            };
            let words = Words {
                summary: format!("targetPort {number} not declared"),
                message: format!(
                    "port {} targets {number}/{}; {} only {}",
                    service_port_label(port),
                    port.protocol,
                    subject(pods.len(), "pod", ["declares", "declare"]),
                    in_words.by(&pods)
                ),
                fix,
            };
            let is_excused = self.service.headless
                || is_served
                || (first.basis.is_assumed() && is_bare_proxy(&first.spec))
                || self.is_alternative(first.origin.location.as_deref());
            let mut misses_all = || match last_judged {
                Some((pod, verdict)) if std::ptr::eq(pod, first) => verdict,
                _ => last_judged.insert((first, self.misses_all_ports(first))).1,
            };
            let severity = if !is_excused && (meant.is_some() || misses_all()) {
                Severity::Warning
            } else {
                Severity::Info
            };
            findings.push(Finding {
                fix_at: self.place_of(&Field::Port(index)),
                ..self.finding(Code::TargetPortUndeclared, severity, pods, words)
            });
        }
        findings
    }

    /// Whether no port of the Service leads to a declared one, while the pod declares a port that
    /// no Service reaches.
    fn misses_all_ports(&self, pod: &PodRow) -> bool {
        let spec = &pod.spec;
        let services = self.view.cluster.store.services.selecting(pod);
        let mut all_ports = services.flat_map(|service| &service.ports);
        !self.service.ports.iter().any(|port| shows_port(spec, port))
            && !Unreached::new(spec, &mut all_ports).ports.is_empty()
    }
}

/// Whether such a pod declares the port's target, or is probed there.
pub(super) fn shows_port(spec: &Spec, port: &ServicePort<'_>) -> bool {
    let is_probed = spec.probes.iter().any(|probe| probe.port == port.target);
    declares(spec, port) || (is_probed && port.protocol == Protocol::Tcp)
}

/// A gateway's manifest, whose container the injector fills in.
fn is_bare_proxy(spec: &Spec) -> bool {
    spec.containers.iter().any(|it| it.image == "auto")
}
