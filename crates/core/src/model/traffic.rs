//! What decides whether traffic reaches an endpoint that is ready.

use super::Str;
use super::object::{Pairs, Protocol, value_of};

/// How a Service asks kube-proxy to choose among its endpoints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// Whether `internalTrafficPolicy` is `Local`.
    pub is_internal_local: bool,
    /// Whether `externalTrafficPolicy` is `Local`.
    pub is_external_local: bool,
    /// How it asks for topology hints, if it does.
    pub topology: Option<Topology>,
}

/// A way to ask for topology hints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Topology {
    /// `trafficDistribution`.
    Field,
    /// An annotation that says `Auto`.
    Auto,
    /// An annotation with a value that Kubernetes does not know.
    Unknown,
}

impl Traffic {
    /// Whether either policy is `Local`.
    pub fn is_local(self) -> bool {
        self.is_internal_local || self.is_external_local
    }

    /// Adds what the annotations ask. `Auto` overrides the field, and the older key the newer.
    pub(crate) fn annotated(self, annotations: &Pairs<'_>) -> Self {
        let mode = value_of(annotations, "service.kubernetes.io/topology-aware-hints")
            .or_else(|| value_of(annotations, "service.kubernetes.io/topology-mode"));
        let topology = match mode {
            Some("Auto" | "auto") => Some(Topology::Auto),
            None | Some("" | "Disabled" | "disabled") => self.topology,
            // A value with a domain is another implementation's.
            Some(other) if other.contains('/') => self.topology,
            Some(_) => self.topology.or(Some(Topology::Unknown)),
        };
        Traffic { topology, ..self }
    }
}

/// What is kept of the hints in an EndpointSlice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hints {
    /// Whether a ready endpoint has none, which makes kube-proxy ignore those of the others.
    pub are_lacking: bool,
}

/// What a NetworkPolicy lets in. Who may connect is not read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Admission {
    /// Whether `policyTypes` names types, and `Ingress` is not among them.
    pub is_egress_only: bool,
    /// The ports of all its ingress rules.
    pub ports: Vec<AdmittedPort>,
    /// Whether a rule names no port, and so admits them all.
    pub admits_all: bool,
}

/// A port, or a range of them, in an ingress rule.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AdmittedPort {
    /// The protocol.
    pub protocol: Protocol,
    /// The name of a container's port, or empty.
    pub name: Str,
    /// Zero beside a name, and for every port of the protocol.
    pub number: u16,
    /// `endPort`, or zero.
    pub end: u16,
}
