//! Why a backend is missing, as `why` and `check` answer it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::ObjectRef;
use crate::model::{Place, Str};

/// One cause, for all the pods of a Service that share it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Finding {
    /// The Service's namespace.
    pub namespace: Str,
    /// The Service's name. Empty in a finding about an `object` that names no Service.
    pub service: Str,
    /// The object that is at fault or affected, where that is not the Service.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub object: Option<ObjectRef>,
    /// For a route, the Gateway API's word for the fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub reason: Option<Str>,
    /// The step at which the backends drop out.
    pub code: Code,
    /// How much it matters.
    pub severity: Severity,
    /// The reason in a few words.
    pub summary: String,
    /// The reason with its evidence.
    pub message: String,
    /// What to do about it.
    pub fix: String,
    /// The names of the pods concerned, in order.
    pub pods: Vec<Str>,
    /// The pods' namespace, where it is not the Service's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub pod_namespace: Option<Str>,
    /// In a near miss, the selector's label that the pods lack.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub wanted: Option<Label>,
    /// In a near miss, the label that the pods have in its place, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub found: Option<Label>,
    /// The file that holds the `object`, or else the Service.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub file: Option<Str>,
    /// The line at which that starts, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub line: Option<u32>,
    /// The line that the fix changes, which may be in another object and file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub fix_at: Option<Place>,
}

/// One label.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Label {
    /// The key.
    pub key: Str,
    /// The value.
    pub value: Str,
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.key, self.value)
    }
}

/// How much a finding matters. The gravest is the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Usual, and worth knowing.
    Info,
    /// Some backends are missing, or all are on purpose.
    Warning,
    /// The Service, or one of its ports, has no ready backend.
    Error,
}

impl Severity {
    /// The name in JSON and on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Severity::Info => "info",
            Severity::Warning => "warning",
            Severity::Error => "error",
        }
    }
}

macro_rules! codes {
    ($($code:ident $name:literal $meaning:literal,)*) => {
        /// The kind of a finding.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[serde(rename_all = "kebab-case")]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = $meaning] $code,)*
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Code] = &[$(Code::$code,)*];

            /// The name in JSON and on the command line.
            pub fn name(self) -> &'static str {
                match self { $(Code::$code => $name,)* }
            }

            /// What it means, in one sentence.
            pub fn meaning(self) -> &'static str {
                match self { $(Code::$code => $meaning,)* }
            }
        }
    };
}

codes! {
    NoMatchingPods "no-matching-pods" "No pod matches the Service's selector.",
    SelectorNearMiss "selector-near-miss" "Pods miss the selector by what looks like a slip.",
    PodsInOtherNamespace "pods-in-other-namespace" "The pods that match the selector are in another namespace.",
    ScaledToZero "scaled-to-zero" "The workload behind the Service has no replicas.",
    PodUnscheduled "pod-unscheduled" "A selected pod has no Node.",
    PodNoIp "pod-no-ip" "A selected pod has no IP address.",
    PodNotReady "pod-not-ready" "A selected pod is not ready.",
    ReadinessGate "readiness-gate" "A readiness gate holds a selected pod back.",
    PodTerminating "pod-terminating" "A selected pod is being deleted.",
    PodFinished "pod-finished" "A selected pod has succeeded or failed.",
    NodeMissing "node-missing" "The Node of a selected pod does not exist.",
    NamedPortMissing "named-port-missing" "A selected pod has no port with the name that targetPort gives.",
    TargetPortUndeclared "target-port-undeclared" "A selected pod declares ports, and targetPort is not one of them.",
    IpFamilyMismatch "ip-family-mismatch" "A selected pod has no address of the Service's IP family.",
    PublishingNotReady "publishing-not-ready" "A pod that is not ready counts as ready.",
    NoSelectorNoSlices "no-selector-no-slices" "The Service has neither a selector nor endpoints.",
    EndpointNotReady "endpoint-not-ready" "An endpoint that is no selected pod is not ready.",
    SlicePortMismatch "slice-port-mismatch" "A slice's ports do not match the Service's by name and protocol.",
    FqdnSlice "fqdn-slice" "A slice holds host names, which take no traffic.",
    StaleSlice "stale-slice" "The slices disagree with the pods or the Service.",
    SelectsSeveralWorkloads "selects-several-workloads" "The selector matches the pods of several workloads.",
    PodsNotCreated "pods-not-created" "A workload has fewer pods than it wants.",
    ProbePortMissing "probe-port-missing" "A readiness probe asks a port that its container does not declare.",
    EndpointsOverwritten "endpoints-overwritten" "A Service has both a selector and hand-written Endpoints.",
    ServiceNotFound "service-not-found" "An object depends on a Service that does not exist.",
    ServicePortNotFound "service-port-not-found" "An object depends on a port that its Service does not have.",
    ReferenceNotPermitted "reference-not-permitted" "No ReferenceGrant lets a route use a Service in another namespace.",
    BackendKindUnknown "backend-kind-unknown" "A route's backend is of a kind that its controller may not know.",
    RouteNotAttached "route-not-attached" "A route's parent has no listener that takes it.",
    DependentHasNoBackend "dependent-has-no-backend" "An object depends on a port that has no ready backend.",
    WebhookBlocksWrites "webhook-blocks-writes" "A webhook that fails closed has no ready backend.",
    PolicyBlocksPort "policy-blocks-port" "NetworkPolicies isolate the backends, and admit nobody to the target port.",
    LocalTrafficDropped "local-traffic-dropped" "A traffic policy is Local, and some Nodes have no backend.",
    HintsWithheld "hints-withheld" "Topology-aware routing is asked for, and is not in effect.",
}
