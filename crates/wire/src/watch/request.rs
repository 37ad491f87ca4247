//! The paths and headers of list and watch requests.

use headcount_core::Kind;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::Watch;

/// All but the unreserved characters of RFC 3986.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

impl Watch {
    /// Only the kinds that come in bulk have protobuf numbers in the schema.
    pub(super) fn has_protobuf_schema(&self) -> bool {
        self.kind.has_body() && !self.kind.is_workload()
    }

    /// The versions in which a cluster may serve this kind, the newest first. Its fields are the
    /// same in each, as far as we read them.
    pub(super) fn versions(&self) -> &'static [&'static str] {
        match self.kind {
            Kind::HTTPRoute | Kind::Gateway | Kind::ReferenceGrant => &["/v1/", "/v1beta1/"],
            Kind::GRPCRoute | Kind::TCPRoute | Kind::UDPRoute => &["/v1/", "/v1alpha2/"],
            Kind::TLSRoute => &["/v1/", "/v1alpha3/", "/v1alpha2/"],
            _ => &["/v1/"],
        }
    }

    /// One of the paths below, in the version at this index.
    pub(super) fn in_version(&self, path: &str, index: usize) -> String {
        path.replacen(self.versions()[0], self.versions()[index], 1)
    }

    /// The namespace that narrows the requests.
    pub(super) fn scope(&self) -> Option<&str> {
        if self.kind.is_namespaced() {
            self.namespace.as_deref()
        } else {
            None
        }
    }

    /// Whether the schema can read this kind from protobuf, and the caller wants that.
    pub(super) fn uses_protobuf(&self) -> bool {
        self.protobuf && self.has_protobuf_schema()
    }

    pub(super) fn accept(&self) -> &'static str {
        if self.uses_protobuf() {
            "application/vnd.kubernetes.protobuf, application/json"
        } else {
            "application/json"
        }
    }

    /// Whether this kind decides what a registry holds.
    pub(super) fn is_decisive(&self) -> bool {
        matches!(
            self.kind,
            Kind::Service | Kind::EndpointSlice | Kind::Namespace
        )
    }

    /// A decisive kind never comes from a cache that may lag. Other kinds may, which is faster, but
    /// not from one that is behind `version`, and not in pages, which a cache ignores.
    pub(super) fn list_path(&self, version: &str, page: &str, limit: Option<u32>) -> String {
        if let Some(limit) = limit {
            return self.path(&[("limit", &limit.to_string()), ("continue", page)]);
        }
        let must_be_newest = self.once || self.is_decisive();
        match version {
            _ if must_be_newest || version.is_empty() || !page.is_empty() => {
                self.path(&[("continue", page)])
            }
            "0" => self.path(&[("resourceVersion", "0")]),
            _ => self.path(&[
                ("resourceVersion", version),
                ("resourceVersionMatch", "NotOlderThan"),
            ]),
        }
    }

    pub(super) fn watch_path(&self, version: &str, seconds: u64) -> String {
        let seconds = &seconds.to_string();
        self.path(&[
            ("watch", "true"),
            ("resourceVersion", version),
            ("allowWatchBookmarks", "true"),
            ("timeoutSeconds", seconds),
        ])
    }

    /// An empty list, for its version. With one name in one namespace, the server reads a single
    /// key.
    pub(super) fn version_path(&self) -> String {
        let namespace = self
            .kind
            .is_namespaced()
            .then(|| self.scope().unwrap_or("default"));
        self.collection(namespace) + "?limit=1&fieldSelector=metadata.name%3Dheadcount-probe"
    }

    fn collection(&self, namespace: Option<&str>) -> String {
        let api_version = self.kind.api_version();
        let root = if api_version.contains('/') {
            "apis"
        } else {
            "api"
        };
        let mut path = format!("/{root}/{api_version}/");
        if let Some(namespace) = namespace {
            path.push_str("namespaces/");
            path.extend(utf8_percent_encode(namespace, ESCAPED));
            path.push('/');
        }
        path + self.kind.plural()
    }

    /// The collection with these parameters and the selectors. Empty ones are left out.
    fn path(&self, parameters: &[(&str, &str)]) -> String {
        let mut path = self.collection(self.scope());
        let selectors = [
            ("labelSelector", &self.label_selector),
            ("fieldSelector", &self.field_selector),
        ]
        .map(|(name, selector)| (name, selector.as_deref().unwrap_or("")));
        let mut separator = '?';
        for (name, value) in parameters.iter().chain(&selectors) {
            if value.is_empty() {
                continue;
            }
            path.push(separator);
            path.push_str(name);
            path.push('=');
            path.extend(utf8_percent_encode(value, ESCAPED));
            separator = '&';
        }
        path
    }
}
