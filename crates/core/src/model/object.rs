//! Kubernetes objects, cut down to the fields that Headcount uses. Decoders make them and the
//! engine takes them.
//!
//! A string that is absent is empty. The API server's defaults are already applied, so an object is
//! the same whether it came from a manifest, JSON or protobuf. Environment values, commands and
//! volumes have no place here, so they cannot reach a log or a recording.

use serde::{Deserialize, Serialize};

use super::{Kind, Text};

/// The label that ties an EndpointSlice to its Service.
pub const SERVICE_NAME_LABEL: &str = "kubernetes.io/service-name";

/// Labels, annotations or a Service's selector: sorted by key, with no key twice.
pub type Pairs<'a> = Vec<(Text<'a>, Text<'a>)>;

/// The value under `key`.
pub fn value_of<'p>(pairs: &'p Pairs<'_>, key: &str) -> Option<&'p str> {
    pairs
        .iter()
        .find(|(name, _)| name == key)
        .map(|(_, value)| value.as_str())
}

/// One Kubernetes object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object<'a> {
    /// What every kind has.
    pub meta: Meta<'a>,
    /// What this kind has.
    pub body: Body<'a>,
}

/// The part of an object that depends on its kind.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(
    clippy::large_enum_variant,
    reason = "objects pass through one at a time, and most are pods"
)]
pub enum Body<'a> {
    /// A Pod.
    Pod(Pod<'a>),
    /// A Service.
    Service(Service<'a>),
    /// An EndpointSlice.
    EndpointSlice(Slice<'a>),
    /// A Namespace.
    Namespace,
    /// A Node.
    Node,
    /// A kind for which [`Kind::is_workload`] holds.
    Workload(Kind, Workload<'a>),
}

impl Object<'_> {
    /// The object's kind.
    pub fn kind(&self) -> Kind {
        match self.body {
            Body::Pod(_) => Kind::Pod,
            Body::Service(_) => Kind::Service,
            Body::EndpointSlice(_) => Kind::EndpointSlice,
            Body::Namespace => Kind::Namespace,
            Body::Node => Kind::Node,
            Body::Workload(kind, _) => kind,
        }
    }
}

/// An object's `metadata`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Meta<'a> {
    /// Empty for a Node or a Namespace.
    pub namespace: Text<'a>,
    /// The name.
    pub name: Text<'a>,
    /// Empty in a manifest.
    pub uid: Text<'a>,
    /// Where a watch resumes after this object.
    pub resource_version: Text<'a>,
    /// The labels.
    pub labels: Pairs<'a>,
    /// All annotations. The engine keeps only the allowed ones.
    pub annotations: Pairs<'a>,
    /// Whether `deletionTimestamp` is set.
    pub terminating: bool,
    /// The controlling owner, or else the first.
    pub owner: Option<Owner<'a>>,
}

/// An entry of `ownerReferences`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Owner<'a> {
    /// Any kind, known to Headcount or not.
    pub kind: Text<'a>,
    /// The owner's name.
    pub name: Text<'a>,
    /// The owner's UID.
    pub uid: Text<'a>,
}

/// A transport protocol.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "UPPERCASE")]
pub enum Protocol {
    /// The default.
    #[default]
    Tcp,
    /// UDP.
    Udp,
    /// SCTP.
    Sctp,
}

/// A Pod.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pod<'a> {
    /// `spec.nodeName`.
    pub node: Text<'a>,
    /// `spec.hostname`.
    pub hostname: Text<'a>,
    /// The rest of the spec.
    pub spec: PodSpec<'a>,
    /// The status.
    pub status: PodStatus<'a>,
}

/// The part of a pod's spec that replicas have in common.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodSpec<'a> {
    /// Ordinary containers in their order, then init containers in theirs.
    pub containers: Vec<Container<'a>>,
    /// Whether the pod uses its Node's addresses.
    pub host_network: bool,
    /// `spec.subdomain`.
    pub subdomain: Text<'a>,
    /// `spec.restartPolicy`.
    pub restart_policy: Text<'a>,
    /// `spec.schedulerName`.
    pub scheduler: Text<'a>,
    /// `spec.serviceAccountName`.
    pub service_account: Text<'a>,
    /// The condition types in `spec.readinessGates`.
    pub readiness_gates: Vec<Text<'a>>,
}

/// A container's part in its pod.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Role {
    /// One of `containers`.
    #[default]
    Main,
    /// An init container with `restartPolicy: Always`.
    Sidecar,
    /// Any other init container.
    Init,
}

/// A container in a pod's spec.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Container<'a> {
    /// The name.
    pub name: Text<'a>,
    /// The image.
    pub image: Text<'a>,
    /// Its part in the pod.
    pub role: Role,
    /// The ports that it declares.
    pub ports: Vec<Port<'a>>,
}

/// A port of a container or an EndpointSlice.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Port<'a> {
    /// The name.
    pub name: Text<'a>,
    /// The protocol.
    pub protocol: Protocol,
    /// Zero where a slice gives none.
    pub number: u16,
    /// A slice port's `appProtocol`.
    pub app_protocol: Text<'a>,
}

/// `status.phase`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub enum Phase {
    /// Not all containers have started.
    #[default]
    Pending,
    /// Running.
    Running,
    /// Finished well.
    Succeeded,
    /// Finished badly.
    Failed,
    /// The Node has not reported.
    Unknown,
}

/// A pod's `status`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodStatus<'a> {
    /// `None` in a manifest, which has no status.
    pub phase: Option<Phase>,
    /// For instance `Evicted`.
    pub reason: Text<'a>,
    /// The words that go with `reason`.
    pub message: Text<'a>,
    /// `podIPs`, or else `podIP`.
    pub ips: Vec<Text<'a>>,
    /// `hostIP`.
    pub host_ip: Text<'a>,
    /// `nominatedNodeName`.
    pub nominated_node: Text<'a>,
    /// The conditions.
    pub conditions: Vec<Condition<'a>>,
    /// `containerStatuses`, then `initContainerStatuses`.
    pub containers: Vec<ContainerStatus<'a>>,
}

/// A pod condition.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Condition<'a> {
    /// The condition's `type`.
    pub name: Text<'a>,
    /// `True`, `False`, or `None` for anything else.
    pub status: Option<bool>,
    /// The reason.
    pub reason: Text<'a>,
    /// The message.
    pub message: Text<'a>,
}

/// What a container is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ContainerState {
    /// Waiting, or not reported.
    #[default]
    Waiting,
    /// Running.
    Running,
    /// Ended with this exit code.
    Terminated(i32),
}

/// A container's status.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ContainerStatus<'a> {
    /// The container's name.
    pub name: Text<'a>,
    /// Whether it is listed under `initContainerStatuses`.
    pub init: bool,
    /// Whether it is ready.
    pub ready: bool,
    /// `restartCount`.
    pub restarts: u32,
    /// The current state.
    pub state: ContainerState,
    /// The reason of a waiting or terminated state, such as `CrashLoopBackOff`.
    pub reason: Text<'a>,
    /// With `CreateContainerConfigError`, what is missing. Other messages may quote a command, and
    /// are not read.
    pub message: Text<'a>,
    /// The exit code and the reason of the run before.
    pub last_exit: Option<(i32, Text<'a>)>,
}

/// `spec.type` of a Service.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub enum ServiceType {
    /// The default.
    #[default]
    ClusterIP,
    /// Also on a port of every Node.
    NodePort,
    /// Also behind a load balancer.
    LoadBalancer,
    /// A DNS alias with no backends.
    ExternalName,
}

/// The type of an EndpointSlice's addresses, or an IP family.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub enum AddressType {
    /// IPv4.
    #[default]
    IPv4,
    /// IPv6.
    IPv6,
    /// Host names, which are shown and never counted.
    FQDN,
}

/// A Service.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Service<'a> {
    /// `spec.type`.
    pub service_type: ServiceType,
    /// Empty selects no pod.
    pub selector: Pairs<'a>,
    /// The ports.
    pub ports: Vec<ServicePort<'a>>,
    /// Whether the cluster IP is `None`.
    pub headless: bool,
    /// `clusterIPs`, or else `clusterIP`; never `None`.
    pub cluster_ips: Vec<Text<'a>>,
    /// `ipFamilies`. Empty in most manifests.
    pub families: Vec<AddressType>,
    /// `externalIPs`.
    pub external_ips: Vec<Text<'a>>,
    /// `externalName`.
    pub external_name: Text<'a>,
    /// `publishNotReadyAddresses`.
    pub publish_not_ready: bool,
    /// The IPs in `status.loadBalancer.ingress`.
    pub ingress_ips: Vec<Text<'a>>,
    /// The host names in `status.loadBalancer.ingress`.
    pub ingress_hostnames: Vec<Text<'a>>,
}

/// A port of a Service.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServicePort<'a> {
    /// The name.
    pub name: Text<'a>,
    /// The protocol.
    pub protocol: Protocol,
    /// `port`.
    pub number: u16,
    /// `targetPort`, which defaults to `port`.
    pub target: TargetPort<'a>,
    /// `appProtocol`.
    pub app_protocol: Text<'a>,
}

/// Where a Service port leads on a pod.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TargetPort<'a> {
    /// This port, declared or not.
    Number(u16),
    /// The container port of this name.
    Name(Text<'a>),
}

/// An EndpointSlice.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Slice<'a> {
    /// `addressType`.
    pub address_type: AddressType,
    /// The ports that every endpoint has.
    pub ports: Vec<Port<'a>>,
    /// The endpoints.
    pub endpoints: Vec<Endpoint<'a>>,
}

/// An endpoint in a slice.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Endpoint<'a> {
    /// The first address. The others have no meaning.
    pub address: Text<'a>,
    /// `conditions.ready`, if present.
    pub ready: Option<bool>,
    /// `conditions.serving`, if present.
    pub serving: Option<bool>,
    /// `conditions.terminating`, if present.
    pub terminating: Option<bool>,
    /// `targetRef`.
    pub target: Option<Target<'a>>,
    /// `hostname`.
    pub hostname: Text<'a>,
    /// `nodeName`.
    pub node: Text<'a>,
    /// `zone`.
    pub zone: Text<'a>,
}

/// An endpoint's `targetRef`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Target<'a> {
    /// Usually `Pod`.
    pub kind: Text<'a>,
    /// The target's namespace.
    pub namespace: Text<'a>,
    /// The target's name.
    pub name: Text<'a>,
    /// The target's UID.
    pub uid: Text<'a>,
}

/// Something other than a Service that selects pods: a controller, a PodDisruptionBudget or a
/// NetworkPolicy.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Workload<'a> {
    /// `None` selects nothing, and an empty selector everything.
    pub selector: Option<LabelSelector<'a>>,
    /// How many pods it wants: `replicas` or a Job's `parallelism`, 1 by default and for a
    /// DaemonSet, 0 for a policy.
    pub replicas: u32,
    /// The number of a StatefulSet's first pod.
    pub first_ordinal: u32,
    /// What its pods are made from. A policy has none.
    pub template: Option<Template<'a>>,
}

/// A pod template.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Template<'a> {
    /// The pods' labels.
    pub labels: Pairs<'a>,
    /// The pods' spec.
    pub spec: PodSpec<'a>,
}

/// The object form of a label selector.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LabelSelector<'a> {
    /// `matchLabels`.
    pub labels: Pairs<'a>,
    /// `matchExpressions`.
    pub expressions: Vec<Expression<'a>>,
}

/// An entry of `matchExpressions`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Expression<'a> {
    /// The label's key.
    pub key: Text<'a>,
    /// `In`, `NotIn`, `Exists` or `DoesNotExist`, if valid.
    pub operator: Text<'a>,
    /// The values.
    pub values: Vec<Text<'a>>,
}

/// Gives an enum the names that Kubernetes uses for its values.
macro_rules! named {
    ($type:ident: $($value:ident $name:literal),*) => {
        impl $type {
            /// The name that Kubernetes uses.
            pub fn name(self) -> &'static str {
                match self { $($type::$value => $name,)* }
            }

            /// The value with this name.
            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($name => Some($type::$value),)* _ => None }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}

named!(Protocol: Tcp "TCP", Udp "UDP", Sctp "SCTP");
named!(Phase: Pending "Pending", Running "Running", Succeeded "Succeeded", Failed "Failed", Unknown "Unknown");
named!(ServiceType: ClusterIP "ClusterIP", NodePort "NodePort", LoadBalancer "LoadBalancer", ExternalName "ExternalName");
named!(AddressType: IPv4 "IPv4", IPv6 "IPv6", FQDN "FQDN");

impl Phase {
    /// Whether the pod has ended for good.
    pub fn is_finished(self) -> bool {
        matches!(self, Phase::Succeeded | Phase::Failed)
    }
}
