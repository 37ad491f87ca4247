//! Questions about the view. Answers are in name order, whatever the order in which objects
//! arrived.

pub mod answer;
mod attachment;
mod dependents;
pub mod discovery;
mod edits;
mod explain;
mod field_selector;
mod graph;
mod health;
mod impact;
mod ips;
mod loss;
mod map;
mod names;
mod overview;
pub mod parts;
mod pods;
mod ratings;
mod reach;
mod search;
mod services;
mod surroundings;
mod trace;
mod waiting;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use answer::Caveats;
pub use field_selector::FieldSelector;
pub use loss::{Loss, UnknownLoss};
pub use overview::Only;
pub use pods::PodFilter;
pub(crate) use ratings::Ratings;
pub use search::Search;
pub use trace::Start;

use crate::backends::Prediction;
use crate::model::{Kind, Str, Time};
use crate::publish::{Publisher, RegistryStatus};
use crate::store::{Cluster, ScopeStatus, ServiceRow};
use crate::tracker::{Revision, Tracker};

/// An engine whose counts are up to date, open for queries.
#[derive(Clone, Copy, Debug)]
pub struct View<'a> {
    now: Time,
    cluster: &'a Cluster,
    prediction: &'a Prediction,
    tracker: &'a Tracker,
    publisher: &'a Publisher,
}

/// How the engine stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Status {
    /// Whether the first lists are complete, and no prediction was refused.
    pub synced: bool,
    /// Whether the view is stale, so that its counts stand still.
    #[serde(default, skip_serializing_if = "crate::model::is_false")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub stale: bool,
    /// The namespaces that are covered. Empty means all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub namespaces: Vec<Str>,
    /// Narrows those namespaces by their labels, unless it is empty.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub namespace_selector: String,
    /// Narrows the Services by their labels, unless it is empty.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub service_selector: String,
    /// Whether this engine leaves writing to a leader.
    pub standby: bool,
    /// How many objects of each kind are held.
    pub objects: BTreeMap<Kind, u64>,
    /// How many objects could not be decoded in their newest state.
    pub unreadable: u64,
    /// The chosen namespaces that could not be read yet, while the others go on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub unread_namespaces: Vec<Str>,
    /// Each list and watch.
    pub watches: Vec<ScopeStatus>,
    /// Each registry.
    pub registries: Vec<RegistryStatus>,
}

impl Status {
    /// Whether the Services and slices of at least one namespace are current.
    pub fn is_counting(&self) -> bool {
        let decides = |it: &&ScopeStatus| matches!(it.kind, Kind::Service | Kind::EndpointSlice);
        let deciding = || self.watches.iter().filter(decides);
        let is_current = |namespace: &Option<Str>| {
            deciding()
                .filter(|it| it.namespace.is_none() || it.namespace == *namespace)
                .all(|it| it.listed && it.stale_for_ms.is_none())
        };
        let mut services = deciding().filter(|it| it.kind == Kind::Service).peekable();
        self.synced && (services.peek().is_none() || services.any(|it| is_current(&it.namespace)))
    }
}

impl<'a> View<'a> {
    pub(crate) fn new(
        now: Time,
        cluster: &'a Cluster,
        prediction: &'a Prediction,
        tracker: &'a Tracker,
        publisher: &'a Publisher,
    ) -> Self {
        View {
            now,
            cluster,
            prediction,
            tracker,
            publisher,
        }
    }

    /// It reads no count, so these need not be up to date.
    pub(crate) fn status(self) -> Status {
        let Cluster { store, scopes, .. } = self.cluster;
        let config = &self.cluster.config;
        let held = |kind: &Kind| Some((*kind, store.table(*kind)?.count() as u64));
        Status {
            synced: scopes.is_synced() && self.prediction.refusal().is_none(),
            namespaces: config.namespaces.clone(),
            namespace_selector: config.namespace_selector.to_string(),
            service_selector: config.service_selector.to_string(),
            stale: scopes.stale_since().is_some(),
            standby: self.publisher.is_standby(),
            objects: Kind::ALL.iter().filter_map(held).collect(),
            unreadable: self.cluster.unreadable_count() as u64,
            unread_namespaces: scopes.unread().iter().cloned().collect(),
            watches: scopes.statuses(self.now),
            registries: self.publisher.statuses(),
        }
    }

    /// Changes whenever an answer may have. The lowest bit tells a stale view from a current one.
    pub(crate) fn generation(self) -> u64 {
        let is_stale = self.cluster.scopes.stale_since().is_some();
        self.tracker.generation() * 2 + u64::from(is_stale)
    }

    /// The shown Services of one namespace or of all, in name order.
    fn service_rows(self, namespace: Option<&str>) -> impl Iterator<Item = &'a ServiceRow> {
        let table = &self.cluster.store.services.table;
        self.services(namespace, None)
            .filter_map(|item| table.get(&item.namespace, &item.name))
    }

    /// Grows with every change to a Service or a pod.
    pub fn revision(self) -> Revision {
        self.tracker.journal().revision
    }

    /// What to know before trusting this view's answers.
    pub fn caveats(self) -> Caveats {
        let scopes = &self.cluster.scopes;
        let stale_for_ms = scopes.stale_since().map(|since| self.now.since(since));
        Caveats {
            predicted: self.prediction.has_effect(&self.cluster.store),
            stale: stale_for_ms.is_some(),
            stale_for_ms,
            omitted: scopes.omitted(),
            unserved: scopes.unserved(),
            unread_namespaces: scopes.unread().iter().cloned().collect(),
        }
    }
}
