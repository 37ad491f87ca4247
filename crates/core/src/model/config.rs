//! The engine's settings.

use serde::{Deserialize, Serialize};

use super::object::{Body, Meta, Object};
use super::{AllowList, Cnwan, Millis, Selector, Str};

/// Overrides the window for one Service.
pub(crate) const WINDOW_ANNOTATION: &str = "headcount.dev/window";
/// `"false"` keeps a Service out of every registry.
pub(crate) const PUBLISH_ANNOTATION: &str = "headcount.dev/publish";
/// The codes of the findings that are not reported for a Service, with commas between them.
pub(crate) const IGNORE_ANNOTATION: &str = "headcount.dev/ignore";
/// Marks the manifest of something that Helm runs once and does not keep.
pub(crate) const HELM_HOOK: &str = "helm.sh/hook";
/// The usual relabel rules read these from a Service, so they are kept for its targets. Registries
/// do not get them.
const SCRAPE_ANNOTATIONS: &str = "prometheus.io/";

/// How a published value follows its count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Debounce {
    /// How long a value still counts after it stopped being current.
    pub window_ms: Millis,
    /// The least time between two changes of the published value.
    pub min_interval_ms: Millis,
    /// Whether zero waits for the window like any other fall. Traffic sent to no backend is lost,
    /// so by default it does not.
    pub hold_zero: bool,
}

impl Default for Debounce {
    fn default() -> Self {
        Debounce {
            window_ms: 60_000,
            min_interval_ms: 1_000,
            hold_zero: false,
        }
    }
}

/// What an [`Engine`](crate::Engine) shows and publishes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Config {
    /// Seeds the hash tables. No answer depends on it.
    pub seed: u64,
    /// The namespaces to show and publish. Empty means all.
    pub namespaces: Vec<Str>,
    /// Narrows the namespaces by their labels.
    pub namespace_selector: Selector,
    /// Narrows the Services by their labels.
    pub service_selector: Selector,
    /// With `None`, Services are counted and nothing is published.
    pub debounce: Option<Debounce>,
    /// The pod annotations to keep.
    pub pod_annotations: AllowList,
    /// The Service annotations to keep and to copy to registries.
    pub service_annotations: AllowList,
    /// Publishes only what the CN-WAN operator would.
    pub cnwan: Option<Cnwan>,
}

impl Config {
    /// Whether the labels of Namespaces decide anything, so that they must be watched.
    pub fn needs_namespaces(&self) -> bool {
        !self.namespace_selector.is_empty() || self.cnwan.is_some()
    }

    /// Whether `namespaces` lets this one in.
    pub(crate) fn covers(&self, namespace: &str) -> bool {
        self.namespaces.is_empty() || self.namespaces.iter().any(|wanted| wanted == namespace)
    }

    /// Drops the annotations that are not kept.
    pub fn trim(&self, Object { meta, body }: &mut Object<'_>) {
        self.trim_annotations(meta, body);
    }

    pub(crate) fn trim_annotations(&self, meta: &mut Meta<'_>, body: &Body<'_>) {
        meta.annotations.retain(|(key, _)| match body {
            Body::Service(_) => {
                key == WINDOW_ANNOTATION
                    || key == PUBLISH_ANNOTATION
                    || key == super::WEIGHT_ANNOTATION
                    || key.starts_with(SCRAPE_ANNOTATIONS)
                    || self.service_annotations.allows(key)
            }
            Body::Pod(_) if self.pod_annotations.allows(key) => true,
            _ => key == HELM_HOOK && meta.uid.is_empty(),
        });
    }
}
