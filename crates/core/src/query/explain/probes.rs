//! Readiness probes that ask a port which their container does not declare.

use super::ports::port_labels;
use super::templates::maker;
use super::{Case, Words};
use crate::model::grouped;
use crate::model::object::{Container, Protocol, TargetPort};
use crate::model::resource::{Field, Probe};
use crate::query::answer::{Code, Finding, Severity};
use crate::store::{PodRow, Spec};

fn container<'a>(spec: &'a Spec, probe: &Probe<'_>) -> Option<&'a Container<'static>> {
    spec.containers.iter().find(|it| it.name == probe.container)
}

/// The kubelet looks for a name in the probe's own container. A number reaches any container.
fn is_declared(spec: &Spec, probe: &Probe<'_>) -> bool {
    match &probe.port {
        TargetPort::Name(name) => container(spec, probe)
            .is_some_and(|container| container.ports.iter().any(|port| port.name == *name)),
        TargetPort::Number(number) => spec.declares(*number, Protocol::Tcp),
    }
}

/// `asks port 9080, and the container declares only http (8000/TCP)`.
fn mismatch(spec: &Spec, probe: &Probe<'_>) -> String {
    let asks = match &probe.port {
        TargetPort::Name(name) => format!("the port named {name}"),
        TargetPort::Number(number) => format!("port {number}"),
    };
    if is_declared(spec, probe) {
        return format!("asks {asks}");
    }
    match container(spec, probe) {
        Some(container) if !container.ports.is_empty() => format!(
            "asks {asks}, and the container declares only {}",
            port_labels(container.ports.iter())
        ),
        _ => format!("asks {asks}, and the container declares no port"),
    }
}

fn probe_of<'a>(pod: &'a PodRow, container: &str) -> Option<&'a Probe<'static>> {
    pod.spec.probes.iter().find(|it| it.container == container)
}

/// What the failing probe of this container asks, if it is a port.
pub(super) fn evidence(pod: &PodRow, container: &str) -> Option<String> {
    Some(mismatch(&pod.spec, probe_of(pod, container)?))
}

/// Whether that port is itself a likely cause.
pub(super) fn is_suspect(pod: &PodRow, container: &str) -> bool {
    probe_of(pod, container).is_some_and(|probe| !is_declared(&pod.spec, probe))
}

impl Case<'_, '_> {
    /// Only for manifests: a pod that runs shows whether its probe passes.
    pub(super) fn probe_findings(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        let mut by_maker = None;
        for template in self.own_manifests() {
            let Some(spec) = template.spec else {
                continue;
            };
            for probe in spec.probes.iter().filter(|it| !is_declared(spec, it)) {
                let name = &probe.container;
                let severity = self.weigh_probe(spec, probe);
                let fix = match &probe.port {
                    TargetPort::Name(port) if port.bytes().all(|byte| byte.is_ascii_digit()) => {
                        "Remove the quotes around the probe's port, which make it a name.".into()
                    }
                    TargetPort::Name(port) => format!(
                        "The pod cannot become ready. Correct the probe's port, or name a port of {name} {port}."
                    ),
                    TargetPort::Number(port) => format!(
                        "If nothing listens on {port}, correct the probe's port. Otherwise declare it."
                    ),
                };
                let words = Words {
                    summary: "probe asks an undeclared port".into(),
                    message: format!(
                        "the readiness probe of container {name} in {} {}",
                        template.title(),
                        mismatch(spec, probe)
                    ),
                    fix,
                };
                let by_maker = by_maker
                    .get_or_insert_with(|| grouped(self.live_pods().map(|pod| (maker(pod), pod))));
                let wanted = (template.kind, template.name);
                let found = by_maker.binary_search_by(|(maker, _)| maker.cmp(&wanted));
                let pods = found.map_or(&[][..], |at| &by_maker[at].1).iter().copied();
                findings.push(Finding {
                    fix_at: self.place_in(template.location, &Field::Probe(name.to_str())),
                    ..self.finding(Code::ProbePortMissing, severity, pods, words)
                });
            }
        }
        findings
    }

    /// A container may listen on a number that it does not declare. It is likely to if something
    /// else asks there too, if it declares nothing, or if it has many listeners.
    fn weigh_probe(&self, spec: &Spec, probe: &Probe<'_>) -> Severity {
        let Some(container) = container(spec, probe) else {
            return Severity::Info;
        };
        let is_targeted = self.service.ports.iter().any(|it| it.target == probe.port);
        match &probe.port {
            // The injector supplies this container's image and ports.
            _ if container.image == "auto" => Severity::Info,
            TargetPort::Name(name) => self.weigh_missing(name),
            _ if probe.is_seconded || is_targeted => Severity::Info,
            _ if !(1..=2).contains(&container.ports.len()) => Severity::Info,
            TargetPort::Number(_) => Severity::Warning,
        }
    }
}
