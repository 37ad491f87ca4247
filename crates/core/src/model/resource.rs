//! All that Headcount reads of an object. The types of [`object`](super::object) cannot grow, so
//! further facts and kinds travel beside them, in types that can.

use super::object::{Body, Container, Endpoint, Meta, Object, Pairs, Port, TargetPort, Template};
use super::related::Related;
use super::traffic::{Admission, Hints, Traffic};
use super::{Kind, Name, Provider, Str, Text};

/// One Kubernetes object, of any kind that Headcount reads.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resource<'a> {
    /// Its kind.
    pub kind: Kind,
    /// What every kind has.
    pub meta: Meta<'a>,
    /// `None` for a kind that an [`Object`] cannot be.
    pub body: Option<Body<'a>>,
    /// What `body` has no place for.
    pub details: Details<'a>,
    /// The lines of the fields that a fix may change, if it was read from a file.
    pub lines: Vec<(Field, u32)>,
}

impl<'a> Resource<'a> {
    /// An object of which only the metadata is known so far.
    pub fn new(kind: Kind, meta: Meta<'a>) -> Self {
        Resource {
            kind,
            meta,
            body: None,
            details: Details::None,
            lines: Vec::new(),
        }
    }

    /// The part that is an [`Object`], if its kind can be one.
    pub fn into_object(self) -> Option<Object<'a>> {
        Some(Object {
            meta: self.meta,
            body: self.body?,
        })
    }
}

impl<'a> From<Object<'a>> for Resource<'a> {
    fn from(object: Object<'a>) -> Self {
        let kind = object.kind();
        Resource {
            body: Some(object.body),
            ..Resource::new(kind, object.meta)
        }
    }
}

/// The part of a [`Resource`] that depends on its kind and is not in its body.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Details<'a> {
    /// Nothing more is known.
    #[default]
    None,
    /// A Pod's probes.
    Pod(Vec<Probe<'a>>),
    /// A Service's traffic policies.
    Service(Traffic),
    /// An EndpointSlice's hints.
    Slice(Hints),
    /// A controller's or a policy's.
    Workload(WorkloadDetails<'a>),
    /// The subsets of an Endpoints object.
    Endpoints(Vec<Subset<'a>>),
    /// All of a [related](Kind::is_related) kind.
    Related(Box<Related>),
    /// Why an object without a body could not be read. It is reported, and the rest goes on.
    Malformed(String),
}

/// A field of a manifest that a fix may change.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Field {
    /// `metadata.namespace`, where it is written.
    Namespace,
    /// A Service's selector.
    Selector,
    /// The label with this key in a Service's selector.
    SelectorLabel(Str),
    /// The `targetPort` of a Service's port at this index, or else its `port`. Also a port in a
    /// NetworkPolicy's ingress rules.
    Port(usize),
    /// The port that the readiness probe of this container asks.
    Probe(Str),
    /// A workload's `replicas`.
    Replicas,
    /// A workload's pod template.
    Template,
    /// The `ports` of an Endpoints object's first subset.
    SubsetPorts,
    /// The name in the reference to a backend at this index, or a StatefulSet's `serviceName`.
    Backend(usize),
    /// The port in that reference, or that of a ServiceMonitor's endpoint.
    BackendPort(usize),
    /// The name in the reference to a parent at this index.
    Parent(usize),
}

/// A readiness probe that asks a port. Commands, paths and headers are never read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Probe<'a> {
    /// The name of its container.
    pub container: Text<'a>,
    /// The port that it asks.
    pub port: TargetPort<'a>,
    /// Whether the container's liveness or startup probe asks the same port.
    pub is_seconded: bool,
}

impl<'a> Probe<'a> {
    /// The probe of `container` that asks `port`.
    pub fn new(container: Text<'a>, port: TargetPort<'a>) -> Self {
        Probe {
            container,
            port,
            is_seconded: false,
        }
    }
}

/// What a [`Workload`](super::object::Workload) has no place for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WorkloadDetails<'a> {
    /// The probes in its pod template.
    pub probes: Vec<Probe<'a>>,
    /// The annotations of its pod template. The engine keeps none.
    pub pod_annotations: Pairs<'a>,
    /// A StatefulSet's `serviceName`.
    pub service_name: Text<'a>,
    /// What a NetworkPolicy lets in. `None` where that could not be read.
    pub admission: Option<Admission>,
    /// Its status, if it has one.
    pub status: Option<WorkloadStatus>,
}

/// What a controller says of its pods.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WorkloadStatus {
    /// Whether `observedGeneration` is set.
    pub is_observed: bool,
    /// How many Nodes should run a DaemonSet's pod.
    pub desired: Option<u32>,
    /// How many pods exist.
    pub existing: u32,
    /// How many of them are ready.
    pub ready: u32,
    /// The reason and the message of a true `ReplicaFailure` condition.
    pub failure: Option<(Str, Str)>,
    /// The reason and the message of a false `Progressing` condition.
    pub stall: Option<(Str, Str)>,
}

/// Addresses of an Endpoints object that share their ports.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Subset<'a> {
    /// The ports.
    pub ports: Vec<Port<'a>>,
    /// `addresses`, and `notReadyAddresses` with `ready` false.
    pub endpoints: Vec<Endpoint<'a>>,
}

/// The pod template in a manifest of a kind that Headcount does not read, such as a Rollout. Its
/// labels, ports and probes are checked, and no pods are predicted from it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ForeignTemplate {
    pub(crate) kind: Str,
    pub(crate) name: Name,
    pub(crate) labels: Pairs<'static>,
    pub(crate) annotations: Pairs<'static>,
    pub(crate) containers: Vec<Container<'static>>,
    pub(crate) probes: Vec<Probe<'static>>,
    /// The line at which its object starts.
    pub line: u32,
    /// The lines of the fields that a fix may change.
    pub lines: Vec<(Field, u32)>,
}

impl ForeignTemplate {
    /// A copy of the template of `provider`.
    pub fn new(
        provider: &Provider,
        template: &Template<'_>,
        details: &WorkloadDetails<'_>,
    ) -> Self {
        let own = |text: &Text<'_>| Text::from(text.to_str());
        let pairs = |pairs: &Pairs<'_>| pairs.iter().map(|(k, v)| (own(k), own(v))).collect();
        let port = |port: &Port<'_>| Port {
            name: own(&port.name),
            app_protocol: own(&port.app_protocol),
            ..*port
        };
        let container = |container: &Container<'_>| Container {
            name: own(&container.name),
            image: own(&container.image),
            role: container.role,
            ports: container.ports.iter().map(port).collect(),
        };
        let probe = |probe: &Probe<'_>| Probe {
            container: own(&probe.container),
            port: match &probe.port {
                TargetPort::Name(name) => TargetPort::Name(own(name)),
                TargetPort::Number(number) => TargetPort::Number(*number),
            },
            is_seconded: probe.is_seconded,
        };
        ForeignTemplate {
            kind: provider.kind.clone(),
            name: provider.name.clone(),
            labels: pairs(&template.labels),
            annotations: pairs(&details.pod_annotations),
            containers: template.spec.containers.iter().map(container).collect(),
            probes: details.probes.iter().map(probe).collect(),
            line: 1,
            lines: Vec::new(),
        }
    }
}
