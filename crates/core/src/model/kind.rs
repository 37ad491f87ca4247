//! The Kubernetes kinds that Headcount reads.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! kinds {
    ($($kind:ident $api_version:literal $plural:literal,)*) => {
        /// A kind of Kubernetes object.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[non_exhaustive]
        pub enum Kind {
            $(#[doc = concat!("`", $plural, "` in `", $api_version, "`.")] $kind,)*
        }

        impl Kind {
            /// Every kind.
            pub const ALL: &[Kind] = &[$(Kind::$kind,)*];

            /// The name in an object's `kind` field.
            pub fn name(self) -> &'static str {
                match self { $(Kind::$kind => stringify!($kind),)* }
            }

            /// The group and version that Headcount asks for.
            pub fn api_version(self) -> &'static str {
                match self { $(Kind::$kind => $api_version,)* }
            }

            /// The resource's name in URLs and RBAC rules.
            pub fn plural(self) -> &'static str {
                match self { $(Kind::$kind => $plural,)* }
            }
        }
    };
}

// The order matters: the workloads stand together, and so do the routes. The kinds without a body come
// last, and of those the ones without a namespace.
kinds! {
    Pod "v1" "pods",
    Service "v1" "services",
    EndpointSlice "discovery.k8s.io/v1" "endpointslices",
    Namespace "v1" "namespaces",
    Node "v1" "nodes",
    ReplicationController "v1" "replicationcontrollers",
    ReplicaSet "apps/v1" "replicasets",
    Deployment "apps/v1" "deployments",
    StatefulSet "apps/v1" "statefulsets",
    DaemonSet "apps/v1" "daemonsets",
    Job "batch/v1" "jobs",
    PodDisruptionBudget "policy/v1" "poddisruptionbudgets",
    NetworkPolicy "networking.k8s.io/v1" "networkpolicies",
    Endpoints "v1" "endpoints",
    Ingress "networking.k8s.io/v1" "ingresses",
    HTTPRoute "gateway.networking.k8s.io/v1" "httproutes",
    GRPCRoute "gateway.networking.k8s.io/v1" "grpcroutes",
    TLSRoute "gateway.networking.k8s.io/v1" "tlsroutes",
    TCPRoute "gateway.networking.k8s.io/v1" "tcproutes",
    UDPRoute "gateway.networking.k8s.io/v1" "udproutes",
    Gateway "gateway.networking.k8s.io/v1" "gateways",
    ListenerSet "gateway.networking.k8s.io/v1" "listenersets",
    ReferenceGrant "gateway.networking.k8s.io/v1" "referencegrants",
    ServiceMonitor "monitoring.coreos.com/v1" "servicemonitors",
    ValidatingWebhookConfiguration "admissionregistration.k8s.io/v1" "validatingwebhookconfigurations",
    MutatingWebhookConfiguration "admissionregistration.k8s.io/v1" "mutatingwebhookconfigurations",
    CustomResourceDefinition "apiextensions.k8s.io/v1" "customresourcedefinitions",
    APIService "apiregistration.k8s.io/v1" "apiservices",
}

const SHORT_NAMES: [(&str, Kind); 16] = [
    ("po", Kind::Pod),
    ("svc", Kind::Service),
    ("no", Kind::Node),
    ("rc", Kind::ReplicationController),
    ("rs", Kind::ReplicaSet),
    ("deploy", Kind::Deployment),
    ("sts", Kind::StatefulSet),
    ("ds", Kind::DaemonSet),
    ("pdb", Kind::PodDisruptionBudget),
    ("netpol", Kind::NetworkPolicy),
    ("ing", Kind::Ingress),
    ("gtw", Kind::Gateway),
    ("lset", Kind::ListenerSet),
    ("smon", Kind::ServiceMonitor),
    ("crd", Kind::CustomResourceDefinition),
    ("crds", Kind::CustomResourceDefinition),
];

impl Kind {
    /// A kind as kubectl takes it: `ing`, `Ingress`, `ingresses.networking.k8s.io`.
    pub(crate) fn from_kubectl(word: &str) -> Option<Kind> {
        let word = word.to_ascii_lowercase();
        let (word, group) = word.split_once('.').unwrap_or((&word, ""));
        let mut kinds = Kind::ALL.iter().copied();
        let kind = match SHORT_NAMES.iter().find(|(short, _)| *short == word) {
            Some((_, kind)) => *kind,
            None => kinds.find(|it| it.name().eq_ignore_ascii_case(word) || it.plural() == word)?,
        };
        (group.is_empty() || kind.api_version().split('/').next() == Some(group)).then_some(kind)
    }

    /// The kind with this name, in whichever group.
    pub fn from_name(name: &str) -> Option<Kind> {
        Kind::ALL.iter().copied().find(|kind| kind.name() == name)
    }

    /// Whether objects of this kind live in a namespace.
    pub fn is_namespaced(self) -> bool {
        !matches!(self, Kind::Namespace | Kind::Node) && self < Kind::ValidatingWebhookConfiguration
    }

    /// Whether objects of this kind are read as a [`Workload`](crate::model::object::Workload).
    pub fn is_workload(self) -> bool {
        (Kind::ReplicationController..=Kind::NetworkPolicy).contains(&self)
    }

    /// Whether its objects are read as [`Related`](crate::related::Related): they depend on
    /// Services, or decide whether others may.
    pub fn is_related(self) -> bool {
        self >= Kind::Ingress
    }

    /// Whether it is one of the Gateway API's routes.
    pub fn is_route(self) -> bool {
        (Kind::HTTPRoute..=Kind::UDPRoute).contains(&self)
    }

    /// Whether its objects can be an [`Object`](crate::object::Object). The others are only a
    /// [`Resource`](crate::resource::Resource).
    pub fn has_body(self) -> bool {
        self <= Kind::NetworkPolicy
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
