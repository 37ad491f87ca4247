//! Questions about the view. Answers are in name order, whatever the order in which objects arrived.

mod graph;
mod ips;
mod map;
mod names;
mod overview;
mod pods;
mod search;
mod services;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use overview::Only;
pub use pods::PodFilter;
pub use search::Search;

use crate::answer::Caveats;
use crate::order::map_of;
use crate::publish::RegistryStatus;
use crate::store::ServiceRow;
use crate::{Engine, Kind, Revision, ScopeStatus, Str};

/// An engine whose counts are up to date, open for queries.
#[derive(Clone, Copy, Debug)]
pub struct View<'a> {
    pub(crate) engine: &'a Engine,
}

/// How the engine stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Status {
    /// Whether the first lists are complete.
    pub synced: bool,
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

impl Engine {
    /// How the engine stands. It is cheap, also during the first lists.
    pub fn status(&self) -> Status {
        let held = |kind: &Kind| Some((*kind, self.store.table(*kind)?.count() as u64));
        Status {
            synced: self.is_synced(),
            standby: self.outboxes.is_standby,
            objects: map_of(Kind::ALL.iter().filter_map(held)),
            unreadable: self.unreadable.len() as u64,
            unread_namespaces: self.unread_namespaces().cloned().collect(),
            watches: self.scopes.statuses(self.now),
            registries: self
                .outboxes
                .all
                .iter()
                .map(|outbox| outbox.status())
                .collect(),
        }
    }

    /// A number that changes when a Service, its slices or a pod do, or the view turns stale or current. It tells a host when to
    /// wake its readers.
    pub fn pulse(&self) -> u64 {
        (self.journal.revision + self.tracker.touches) * 2
            + u64::from(self.scopes.stale_since().is_some())
    }

    /// Whether a pod's Node can be told to be missing.
    pub(crate) fn knows_nodes(&self) -> bool {
        if self.scopes.is_empty() {
            !self.store.nodes.is_empty()
        } else {
            self.scopes.has_listed(Kind::Node)
        }
    }

    /// Whether a pod can be told to be gone. A dump may hold Services and slices alone.
    pub(crate) fn knows_pods(&self) -> bool {
        if self.scopes.is_empty() {
            !self.store.pods.table.is_empty()
        } else {
            self.scopes.has_listed(Kind::Pod)
        }
    }
}

impl<'a> View<'a> {
    /// The shown Services of one namespace or of all, in name order.
    pub(crate) fn service_rows(
        self,
        namespace: Option<&str>,
    ) -> impl Iterator<Item = &'a ServiceRow> {
        let table = &self.engine.store.services.table;
        self.services(namespace, None)
            .filter_map(|item| table.get(&item.namespace, &item.name))
    }

    /// Grows with every change to a Service or a pod.
    pub fn revision(self) -> Revision {
        self.engine.journal.revision
    }

    /// What to know before trusting this view's answers.
    pub fn caveats(self) -> Caveats {
        let Engine {
            scopes,
            prediction,
            now,
            ..
        } = self.engine;
        let stale_for_ms = scopes.stale_since().map(|since| now.since(since));
        Caveats {
            predicted: prediction.is_on,
            stale: stale_for_ms.is_some(),
            stale_for_ms,
            omitted: scopes.omitted(),
            unread_namespaces: scopes.unread().iter().cloned().collect(),
        }
    }
}
