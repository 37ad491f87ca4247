//! A pod's spec as it is stored, once for all replicas.

use std::ops::Deref;

use crate::model::object::{Pairs, PodSpec};
use crate::model::resource::Probe;

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Spec {
    pub fields: PodSpec<'static>,
    pub probes: Box<[Probe<'static>]>,
    /// Whether it is a manifest's, and asks a webhook to add a container.
    pub is_injected: bool,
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
