//! Whether the view can be trusted: which lists are complete, and which watches are lost.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Mark;
use crate::model::{Kind, Str, Time, distinct};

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

/// How much of its [`Scope`] a list shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Extent {
    /// A selector narrows the expected list, so what it lacks may still exist.
    Narrowed,
    /// A further list, which was not expected, has brought all of it.
    Whole,
    /// The server does not have the kind, until another list begins.
    Unserved,
}

/// How one list and watch stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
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

/// So many failures of a namespace's first lists, after another's are complete, and the others go
/// on without it.
const STRIKES: u32 = 2;

/// Whether a namespace's part of the view can decide what is published.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    Current,
    /// It may be current at any moment.
    Stale,
    /// The server refuses to show it.
    Forbidden,
}

#[derive(Debug, Default)]
struct State {
    optional: bool,
    listed: bool,
    is_narrowed: bool,
    is_unserved: bool,
    /// The mark of the list under way.
    listing: Option<Mark>,
    stale_since: Option<Time>,
    /// Whether the last request was refused for want of a right.
    is_forbidden: bool,
    strikes: u32,
    relists: u64,
    failures: u64,
}

impl State {
    fn is_omitted(&self) -> bool {
        self.optional && !self.listed && self.failures > 0
    }

    /// Before its first list there is no view to be stale.
    fn stale_view_since(&self) -> Option<Time> {
        if self.listed { self.stale_since } else { None }
    }

    fn is_awaited(&self) -> bool {
        !self.listed && !self.is_omitted()
    }
}

#[derive(Debug, Default)]
pub(crate) struct Scopes {
    states: BTreeMap<Scope, State>,
    /// What a row that is seen now is marked with.
    pub mark: Mark,
    /// Whether the namespaces that can be read go on without the others, as a daemon's do.
    may_be_partial: bool,
    is_waiting: bool,
    /// Whether any one namespace has its first lists.
    has_whole_namespace: bool,
    /// The namespaces that the others went on without.
    unread: BTreeSet<Str>,
    /// What further lists have brought whole.
    added: Vec<Scope>,
}

impl Scopes {
    pub fn new(may_be_partial: bool) -> Self {
        Scopes {
            may_be_partial,
            ..Scopes::default()
        }
    }

    pub fn expect(&mut self, scope: Scope, optional: bool) {
        self.states.insert(
            scope,
            State {
                optional,
                ..State::default()
            },
        );
        self.is_waiting = true;
    }

    pub fn is_empty(&self) -> bool {
        self.states.is_empty()
    }

    /// If the event completes a list, returns the mark that every row in it carries at least.
    pub fn handle(&mut self, now: Time, scope: &Scope, event: SyncEvent) -> Option<Mark> {
        let state = self.states.entry(scope.clone()).or_insert_with(|| State {
            listed: true,
            ..State::default()
        });
        let mut completed = None;
        match event {
            SyncEvent::ListStarted => {
                self.mark += 1;
                state.listing = Some(self.mark);
                state.is_forbidden = false;
                state.is_unserved = false;
                if state.listed {
                    state.relists += 1;
                }
                state.stale_since.get_or_insert(now);
            }
            SyncEvent::ListCompleted => {
                completed = state.listing.take();
                state.listed |= completed.is_some();
            }
            SyncEvent::Live if state.listing.is_none() => state.stale_since = None,
            SyncEvent::Live => {}
            SyncEvent::Lost => {
                state.listing = None;
                state.failures += 1;
                // Before that, it may be the whole server that is away.
                if self.has_whole_namespace && state.is_awaited() {
                    state.strikes = state.strikes.saturating_add(1);
                }
                state.stale_since.get_or_insert(now);
            }
        }
        self.review_first_lists();
        completed
    }

    /// Notes that the failure about to be reported is for want of a right.
    pub fn forbid(&mut self, scope: &Scope) {
        if let Some(state) = self.states.get_mut(scope).filter(|state| !state.optional) {
            state.is_forbidden = true;
            state.strikes = STRIKES;
        }
    }

    pub fn set_extent(&mut self, scope: &Scope, extent: Extent) {
        match (extent, self.states.get_mut(scope)) {
            (Extent::Whole, _) => self.added.push(scope.clone()),
            (Extent::Narrowed, Some(state)) => state.is_narrowed = true,
            (Extent::Unserved, Some(state)) => state.is_unserved = true,
            (_, None) => {}
        }
    }

    fn review_first_lists(&mut self) {
        if self.is_synced() && self.unread.is_empty() {
            return;
        }
        let namespaces_of = |wanted: fn(&State) -> bool| {
            let states = self.states.iter().filter(|(_, state)| wanted(state));
            distinct(states.map(|(scope, _)| scope.namespace.as_ref()))
        };
        let awaited = namespaces_of(State::is_awaited);
        let given_up = namespaces_of(|state| state.strikes >= STRIKES);
        let is_awaited = |namespace| awaited.binary_search(&namespace).is_ok();
        self.has_whole_namespace = !is_awaited(None)
            && namespaces_of(|_| true)
                .into_iter()
                .any(|namespace| namespace.is_some() && !is_awaited(namespace));
        let has_given_up_all = awaited.iter().all(|it| given_up.binary_search(it).is_ok());
        if awaited.is_empty() || self.may_be_partial && self.has_whole_namespace && has_given_up_all
        {
            self.is_waiting = false;
            self.unread.clear();
            self.unread.extend(awaited.into_iter().flatten().cloned());
        }
    }

    /// Whether every first list is complete, but for those of the [`unread`](Self::unread)
    /// namespaces.
    pub fn is_synced(&self) -> bool {
        !self.is_waiting
    }

    pub fn unread(&self) -> &BTreeSet<Str> {
        &self.unread
    }

    /// Whether the objects of this kind and namespace come from a list at present.
    pub fn is_listing(&self, kind: Kind, namespace: &str) -> bool {
        self.covering(Some(namespace))
            .any(|(scope, state)| scope.kind == kind && state.listing.is_some())
    }

    pub fn has_listed(&self, kind: Kind) -> bool {
        self.states
            .iter()
            .any(|(scope, state)| scope.kind == kind && state.listed)
    }

    /// Whether a complete list of this kind, which no selector narrowed, has covered this namespace.
    pub fn has_listed_in(&self, kind: Kind, namespace: &str) -> bool {
        let states = self.states.iter();
        let whole = states.filter(|(_, state)| state.listed && !state.is_narrowed);
        let mut scopes = whole.map(|(scope, _)| scope).chain(&self.added);
        scopes.any(|it| it.kind == kind && it.namespace.as_ref().is_none_or(|it| it == namespace))
    }

    /// Whether published values stand still in this namespace, or with `None` in any.
    pub fn is_frozen(&self, namespace: Option<&str>) -> bool {
        let is_unread = namespace.map_or(!self.unread.is_empty(), |namespace| {
            self.unread.contains(namespace)
        });
        let decides = |kind| matches!(kind, Kind::Service | Kind::EndpointSlice | Kind::Namespace);
        is_unread
            || self.covering(namespace).any(|(scope, state)| {
                state.stale_since.is_some() && !state.optional && decides(scope.kind)
            })
    }

    pub fn standing(&self, namespace: &str) -> Standing {
        if !self.is_frozen(Some(namespace)) {
            Standing::Current
        } else if self
            .covering(Some(namespace))
            .any(|(_, state)| state.is_forbidden)
        {
            Standing::Forbidden
        } else {
            Standing::Stale
        }
    }

    /// The scopes that hold this namespace, or with `None` all.
    fn covering(&self, namespace: Option<&str>) -> impl Iterator<Item = (&Scope, &State)> {
        let covers = move |scope: &Scope| {
            scope
                .namespace
                .as_deref()
                .zip(namespace)
                .is_none_or(|(a, b)| a == b)
        };
        self.states.iter().filter(move |(scope, _)| covers(scope))
    }

    pub fn stale_since(&self) -> Option<Time> {
        self.states
            .values()
            .filter_map(State::stale_view_since)
            .min()
    }

    pub fn omitted(&self) -> Vec<Kind> {
        self.kinds(|state| state.is_omitted() || state.is_unserved)
    }

    pub fn unserved(&self) -> Vec<Kind> {
        self.kinds(|state| state.is_unserved)
    }

    fn kinds(&self, is_wanted: fn(&State) -> bool) -> Vec<Kind> {
        let mut kinds: Vec<_> = self
            .states
            .iter()
            .filter(|(_, state)| is_wanted(state))
            .map(|(s, _)| s.kind)
            .collect();
        kinds.dedup();
        kinds
    }

    pub fn statuses(&self, now: Time) -> Vec<ScopeStatus> {
        let status = |(scope, state): (&Scope, &State)| ScopeStatus {
            kind: scope.kind,
            namespace: scope.namespace.clone(),
            listed: state.listed,
            stale_for_ms: state.stale_view_since().map(|since| now.since(since)),
            relists: state.relists,
            failures: state.failures,
        };
        self.states.iter().map(status).collect()
    }
}
