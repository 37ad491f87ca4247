//! Whether the view can be trusted: which lists are complete, and which watches are lost.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::store::Mark;
use crate::{Kind, Str, Time};

/// What one list and watch covers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Scope {
    /// The kind.
    pub kind: Kind,
    /// One namespace, or all.
    pub namespace: Option<Str>,
}

/// News of a [`Scope`]'s list and watch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyncEvent {
    /// A list begins. Its objects follow.
    ListStarted,
    /// The list was whole, so what it did not hold is gone.
    ListCompleted,
    /// The view is current.
    Live,
    /// The list or the watch failed.
    Lost,
}

/// How one list and watch stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ScopeStatus {
    /// The kind.
    pub kind: Kind,
    /// One namespace, or all.
    pub namespace: Option<Str>,
    /// Whether a list was ever completed.
    pub listed: bool,
    /// How long it has been lost or listing again, in milliseconds.
    pub stale_for_ms: Option<u64>,
    /// How many lists began after the first complete one.
    pub relists: u64,
    /// How many lists and watches failed.
    pub failures: u64,
}

#[derive(Debug, Default)]
struct State {
    optional: bool,
    listed: bool,
    /// The mark of the list under way.
    listing: Option<Mark>,
    stale_since: Option<Time>,
    relists: u64,
    failures: u64,
}

impl State {
    fn is_omitted(&self) -> bool {
        self.optional && !self.listed && self.failures > 0
    }
}

#[derive(Debug, Default)]
pub(crate) struct Scopes {
    states: BTreeMap<Scope, State>,
    /// What a row that is seen now is marked with.
    pub mark: Mark,
}

impl Scopes {
    pub fn expect(&mut self, scope: Scope, optional: bool) {
        self.states.insert(scope, State { optional, ..State::default() });
    }

    pub fn is_empty(&self) -> bool {
        self.states.is_empty()
    }

    /// If the event completes a list, returns the mark that every row in it carries at least.
    pub fn handle(&mut self, now: Time, scope: &Scope, event: SyncEvent) -> Option<Mark> {
        let state = self.states.entry(scope.clone()).or_insert_with(|| State { listed: true, ..State::default() });
        match event {
            SyncEvent::ListStarted => {
                self.mark += 1;
                state.listing = Some(self.mark);
                state.relists += u64::from(state.listed);
                state.stale_since.get_or_insert(now);
            }
            SyncEvent::ListCompleted => return state.listing.take().inspect(|_| state.listed = true),
            SyncEvent::Live if state.listing.is_none() => state.stale_since = None,
            SyncEvent::Live => {}
            SyncEvent::Lost => {
                state.listing = None;
                state.failures += 1;
                state.stale_since.get_or_insert(now);
            }
        }
        None
    }

    /// Whether every first list is complete.
    pub fn is_synced(&self) -> bool {
        self.states.values().all(|state| state.listed || state.is_omitted())
    }

    pub fn has_listed(&self, kind: Kind) -> bool {
        self.states.iter().any(|(scope, state)| scope.kind == kind && state.listed)
    }

    /// Whether published values stand still in this namespace, or with `None` in any.
    pub fn is_frozen(&self, namespace: Option<&str>) -> bool {
        self.states.iter().any(|(scope, state)| {
            let decides = matches!(scope.kind, Kind::Service | Kind::EndpointSlice | Kind::Namespace);
            let covers = scope.namespace.as_deref().zip(namespace).is_none_or(|(ours, asked)| ours == asked);
            state.stale_since.is_some() && decides && covers
        })
    }

    pub fn stale_since(&self) -> Option<Time> {
        self.states.values().filter(|state| state.listed).filter_map(|state| state.stale_since).min()
    }

    pub fn omitted(&self) -> Vec<Kind> {
        let mut kinds: Vec<_> =
            self.states.iter().filter(|(_, state)| state.is_omitted()).map(|(s, _)| s.kind).collect();
        kinds.dedup();
        kinds
    }

    pub fn statuses(&self, now: Time) -> Vec<ScopeStatus> {
        let status = |(scope, state): (&Scope, &State)| ScopeStatus {
            kind: scope.kind,
            namespace: scope.namespace.clone(),
            listed: state.listed,
            stale_for_ms: state.stale_since.filter(|_| state.listed).map(|since| now.since(since)),
            relists: state.relists,
            failures: state.failures,
        };
        self.states.iter().map(status).collect()
    }
}
