//! The objects that depend on a port of a Service, and those that decide whether they may.
//!
//! One type holds every such kind, each using the lists that it has a use for. Defaults that the API
//! server would fill in are filled in, but for a namespace, which is empty where it is the
//! object's own.

use super::{Selector, Str};

/// The Gateway API's group.
pub const GATEWAY_GROUP: &str = "gateway.networking.k8s.io";

/// What Headcount reads of a [related](crate::Kind::is_related) kind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Related {
    /// `metadata.creationTimestamp`, by which the older of two routes wins.
    pub created: Str,
    /// An Ingress's or a Gateway's class.
    pub class: Str,
    /// Every backend that it names.
    pub backends: Vec<BackendRef>,
    /// A route's rules, or an Ingress's paths and its default backend.
    pub rules: Vec<Rule>,
    /// A route's host names.
    pub hostnames: Vec<Str>,
    /// What a route or a ListenerSet attaches to.
    pub parents: Vec<ParentRef>,
    /// A Gateway's or a ListenerSet's listeners.
    pub listeners: Vec<Listener>,
    /// Whence a Gateway takes ListenerSets.
    pub listener_sets: Option<Namespaces>,
    /// A ReferenceGrant's `from`, where the name is empty.
    pub grant_from: Vec<Target>,
    /// A ReferenceGrant's `to`, where an empty name stands for all.
    pub grant_to: Vec<Target>,
    /// A configuration's webhooks.
    pub webhooks: Vec<Webhook>,
    /// What a ServiceMonitor selects.
    pub monitor: Option<Monitor>,
}

/// An object of any kind, as a reference gives it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Target {
    /// Its API group. Empty is the core group.
    pub group: Str,
    /// Its kind.
    pub kind: Str,
    /// Its namespace.
    pub namespace: Str,
    /// Its name.
    pub name: Str,
}

impl Target {
    /// Whether it is a Service.
    pub fn is_service(&self) -> bool {
        self.group.is_empty() && self.kind == "Service"
    }
}

/// A port of a Service. A number is its `port`, never its `targetPort`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum PortRef {
    /// None is given.
    #[default]
    Unset,
    /// By number.
    Number(u16),
    /// By name.
    Name(Str),
}

/// A reference to a backend.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BackendRef {
    /// What it names.
    pub target: Target,
    /// The port.
    pub port: PortRef,
    /// Its share of its rule's traffic. A mirror has none.
    pub weight: u32,
    /// Whether it gets only a copy of each request.
    pub is_mirror: bool,
    /// The index of the rule or the webhook that names it.
    pub part: usize,
}

/// Which requests go to some backends.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rule {
    /// The host of an Ingress's rule. Empty stands for all.
    pub host: Str,
    /// A request must meet one of these. A route's rule without any takes all.
    pub matches: Vec<Match>,
    /// Whether it is an Ingress's default backend.
    pub is_default: bool,
    /// The types of its filters, such as `RequestRedirect`.
    pub filters: Vec<Str>,
}

/// What a request must be like.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Match {
    /// `Exact`, `Prefix`, `PathPrefix`, `ImplementationSpecific` or `RegularExpression`.
    pub path_type: Str,
    /// The path. A gRPC method is given as `/SERVICE/METHOD`, either of which may be empty.
    pub path: Str,
    /// The HTTP method, or empty.
    pub method: Str,
    /// The headers that it must have. Only their names are read.
    pub headers: Vec<Str>,
    /// The query parameters that it must have.
    pub query: Vec<Parameter>,
}

/// A query parameter in a [`Match`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name.
    pub name: Str,
    /// Its value.
    pub value: Str,
    /// Whether the value is a regular expression.
    pub is_pattern: bool,
}

/// What a route wants to attach to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParentRef {
    /// A Gateway, a ListenerSet, or in a mesh a Service.
    pub target: Target,
    /// The listener's name, or empty.
    pub section: Str,
    /// The listener's port.
    pub port: Option<u16>,
}

/// Where a Gateway takes traffic.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listener {
    /// Its name.
    pub name: Str,
    /// Its host name. Empty stands for all.
    pub hostname: Str,
    /// Its port.
    pub port: u16,
    /// `HTTP`, `HTTPS`, `TLS`, `TCP`, `UDP`, or a controller's own.
    pub protocol: Str,
    /// Whence it takes routes.
    pub namespaces: Namespaces,
    /// The kinds of route that it takes. None means those that fit its protocol.
    pub kinds: Vec<Target>,
}

/// A choice of namespaces.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Namespaces {
    /// The object's own.
    #[default]
    Same,
    /// Every one.
    All,
    /// Those whose labels match.
    Selected(Selector),
    /// Those with these names.
    Named(Vec<Str>),
}

/// An admission webhook.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Webhook {
    /// Its name.
    pub name: Str,
    /// Whether a write goes through when it cannot be reached.
    pub fails_open: bool,
    /// The writes that it is asked about.
    pub rules: Vec<WriteRule>,
    /// Narrows them by their Namespace's labels.
    pub namespace_selector: Selector,
    /// Narrows them by their own labels.
    pub object_selector: Selector,
    /// Whether expressions narrow them further.
    pub has_conditions: bool,
}

/// Some writes. In each list, `*` stands for all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WriteRule {
    /// Such as `CREATE`.
    pub operations: Vec<Str>,
    /// The API groups.
    pub groups: Vec<Str>,
    /// The versions.
    pub versions: Vec<Str>,
    /// Such as `pods` or `pods/status`.
    pub resources: Vec<Str>,
    /// `Cluster`, `Namespaced`, or else both.
    pub scope: Str,
}

/// The Services whose ports Prometheus should scrape.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Monitor {
    /// It is held to the Services' own labels.
    pub selector: Selector,
    /// Where it looks.
    pub namespaces: Namespaces,
    /// Each endpoint's port name. Empty for one that gives only a `targetPort`.
    pub ports: Vec<Str>,
}
