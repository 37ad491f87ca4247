//! The Kubernetes kinds that Headcount reads.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! kinds {
    ($($kind:ident $api_version:literal $plural:literal,)*) => {
        /// A kind of Kubernetes object.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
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

// The order matters: the workloads stand together, and the kinds without a body come last.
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
}

impl Kind {
    /// The kind with this name, in whichever group.
    pub fn from_name(name: &str) -> Option<Kind> {
        Kind::ALL.iter().copied().find(|kind| kind.name() == name)
    }

    /// Whether objects of this kind live in a namespace.
    pub fn is_namespaced(self) -> bool {
        !matches!(self, Kind::Namespace | Kind::Node)
    }

    /// Whether objects of this kind are read as a [`Workload`](crate::model::object::Workload).
    pub fn is_workload(self) -> bool {
        (Kind::ReplicationController..=Kind::NetworkPolicy).contains(&self)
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
