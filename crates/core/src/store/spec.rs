//! A pod's spec as it is stored, once for all replicas.

use std::hash::{Hash, Hasher};
use std::ops::Deref;

use super::ports::{FEW_PORTS, Ports};
use crate::model::distinct;
use crate::model::object::{Pairs, PodSpec, Port, Protocol, Role};
use crate::model::resource::Probe;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Spec {
    pub fields: PodSpec<'static>,
    pub probes: Box<[Probe<'static>]>,
    /// Whether it is a manifest's, and asks a webhook to add a container.
    pub is_injected: bool,
    many_ports: Option<Box<ManyPorts>>,
}

/// The declared ports once more, to be searched.
#[derive(Debug, PartialEq, Eq)]
struct ManyPorts {
    ports: Ports,
    /// Sorted.
    numbers: Vec<(u16, Protocol)>,
}

impl Spec {
    pub fn new(fields: PodSpec<'static>, probes: Box<[Probe<'static>]>, is_injected: bool) -> Self {
        let mut spec = Spec {
            fields,
            probes,
            is_injected,
            many_ports: None,
        };
        if spec.declared().count() > FEW_PORTS {
            spec.many_ports = Some(Box::new(ManyPorts {
                ports: spec.declared().cloned().collect(),
                numbers: distinct(spec.declared().map(|it| (it.number, it.protocol))),
            }));
        }
        spec
    }

    /// The ports of the containers that keep running.
    pub fn declared(&self) -> impl Iterator<Item = &Port<'static>> {
        let containers = self.fields.containers.iter();
        let running = containers.filter(|container| container.role != Role::Init);
        running.flat_map(|container| &container.ports)
    }

    /// The first declared port of this name that fits.
    pub fn port_named(
        &self,
        name: &str,
        fits: &dyn Fn(&Port<'_>) -> bool,
    ) -> Option<&Port<'static>> {
        match &self.many_ports {
            Some(many) => many.ports.named(name, fits),
            None => self.declared().find(|it| it.name == name && fits(it)),
        }
    }

    pub fn declares(&self, number: u16, protocol: Protocol) -> bool {
        match &self.many_ports {
            Some(many) => many.numbers.binary_search(&(number, protocol)).is_ok(),
            None => self
                .declared()
                .any(|it| it.number == number && it.protocol == protocol),
        }
    }
}

/// As the tuple by which the pool looks for it.
impl Hash for Spec {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.fields, &*self.probes, self.is_injected).hash(state);
    }
}

impl Deref for Spec {
    type Target = PodSpec<'static>;

    fn deref(&self) -> &Self::Target {
        &self.fields
    }
}

/// Whether a pod or a Namespace opts in to a sidecar. Meshes and agents differ in their keys, and
/// all speak of injection or of a sidecar.
pub(crate) fn is_opt_in(key: &str, value: &str) -> bool {
    let is_switch = key.contains("inject")
        || key.contains("sidecar")
        || key == "istio.io/rev"
        || key == "dapr.io/enabled";
    is_switch && !matches!(value, "false" | "disabled" | "no" | "off")
}

pub(super) fn asks_for_proxy(labels: &Pairs<'_>, annotations: &Pairs<'_>) -> bool {
    let mut pairs = labels.iter().chain(annotations);
    pairs.any(|(key, value)| is_opt_in(key, value))
}
