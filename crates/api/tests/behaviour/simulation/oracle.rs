//! What one daemon must publish and may write, worked out from what it has been told.
//!
//! The daemon chooses when a view that may be current is current again. The oracle checks that it
//! never says so after a failure, during a list, or with a watch far behind.

use std::collections::{BTreeMap, BTreeSet};

use headcount_core::publish::{Found, Write};
use headcount_core::{Debounce, Kind, Name, Scope, Status};

use super::Settings;
use super::cluster::{Key, State, publishable};
use super::server::{News, is_in};
use crate::naive::Timeline;

/// The furthest that a watch may be behind and still count as current.
const LONGEST_LAG: u64 = 30_000;

#[derive(Default)]
struct Feed {
    is_listed: bool,
    /// Only a list mends it.
    is_broken: bool,
    /// A watch mends it too.
    is_turned_away: bool,
    /// What the list under way has named.
    seen: BTreeSet<Key>,
}

/// How far a leader is with its first reconcile.
#[derive(Default)]
struct Lead {
    took_over: Option<u64>,
    found: Option<Vec<Found>>,
    is_reconciled: bool,
    /// What it found in the namespaces that have not been current since.
    unrestored: Vec<Found>,
}

#[derive(Default)]
pub struct Oracle {
    /// The last good state of each object.
    objects: BTreeMap<Key, State>,
    unreadable: BTreeSet<Key>,
    feeds: BTreeMap<Scope, Feed>,
    frozen: Vec<Scope>,
    /// Each with the Service's UID and rule.
    timelines: BTreeMap<Name, (usize, Debounce, Timeline)>,
    lead: Option<Lead>,
    /// Whether a registry's value was taken up, of which a recording knows nothing.
    pub has_restored: bool,
}

impl Oracle {
    pub fn hear(&mut self, scope: &Scope, news: News) {
        let feed = self.feeds.entry(scope.clone()).or_default();
        match news {
            News::Nothing => {}
            News::Failure => feed.is_broken = true,
            News::TooManyRequests => feed.is_turned_away = true,
            News::WatchOpened => feed.is_turned_away = false,
            News::ListStarted => (feed.is_broken, feed.seen) = (true, BTreeSet::new()),
            News::ListCompleted => {
                *feed = Feed {
                    is_listed: true,
                    seen: std::mem::take(&mut feed.seen),
                    ..Feed::default()
                };
                let stays = |key: &Key| !is_in(scope, key) || feed.seen.contains(key);
                self.objects.retain(|key, _| stays(key));
                self.unreadable.retain(stays);
            }
            News::Object(key, stored) => {
                feed.seen.insert(key.clone());
                if stored.is_readable {
                    self.unreadable.remove(&key);
                    self.objects.insert(key, stored.state);
                } else {
                    self.unreadable.insert(key);
                }
            }
            News::Deleted(key) => {
                self.unreadable.remove(&key);
                self.objects.remove(&key);
            }
        }
    }

    pub fn lead(&mut self, leads: bool) {
        self.lead = leads.then(Lead::default);
    }

    pub fn hear_registry(&mut self, found: &[Found]) {
        self.lead.as_mut().expect("only a leader reads").found = Some(found.to_vec());
    }

    fn is_frozen(&self, service: &Name) -> bool {
        self.frozen
            .iter()
            .any(|scope| is_in(scope, &(scope.kind, service.clone())))
    }

    /// Ends a millisecond, and returns what must be published.
    pub fn step(
        &mut self,
        now: u64,
        settings: &Settings,
        status: Status,
        lags: &[(Scope, u64)],
    ) -> BTreeMap<Name, u32> {
        let mut is_synced = true;
        self.frozen.clear();
        for watch in status.watches {
            let scope = Scope {
                kind: watch.kind,
                namespace: watch.namespace,
            };
            let feed = self.feeds.entry(scope.clone()).or_default();
            let is_late = lags
                .iter()
                .any(|(lagging, lag)| *lagging == scope && *lag > LONGEST_LAG);
            let must_be_stale =
                feed.is_listed && (feed.is_broken || feed.is_turned_away || is_late);
            assert!(
                watch.stale_for_ms.is_some() || !must_be_stale,
                "at {now}, {scope:?} passes for current"
            );
            let is_unread = scope
                .namespace
                .as_ref()
                .is_some_and(|name| status.unread_namespaces.contains(name));
            is_synced &= feed.is_listed || is_unread;
            if is_unread || watch.stale_for_ms.is_some() && scope.kind != Kind::Pod {
                self.frozen.push(scope);
            }
        }
        assert_eq!(status.synced, is_synced, "at {now}, synced");
        for namespace in &status.unread_namespaces {
            let mut feeds = self
                .feeds
                .iter()
                .filter(|(scope, _)| scope.namespace.as_ref() == Some(namespace));
            assert!(
                feeds.any(|(_, feed)| !feed.is_listed),
                "at {now}, {namespace} passes for unread"
            );
        }
        if is_synced {
            self.follow(now, settings.rule);
            self.restore(now, settings);
        }
        self.timelines
            .iter()
            .map(|(name, (.., timeline))| (name.clone(), timeline.published))
            .collect()
    }

    fn follow(&mut self, now: u64, rule: Debounce) {
        let services = publishable(&self.objects);
        let mut timelines = std::mem::take(&mut self.timelines);
        timelines.retain(|name, (uid, ..)| {
            self.is_frozen(name) || services.get(name).is_some_and(|s| s.uid == *uid)
        });
        for (name, service) in services
            .into_iter()
            .filter(|(name, _)| !self.is_frozen(name))
        {
            let rule = Debounce {
                window_ms: service.window.unwrap_or(rule.window_ms),
                ..rule
            };
            let first = (service.uid, rule, Timeline::new(now, service.ready));
            timelines
                .entry(name)
                .or_insert(first)
                .2
                .step(now, service.ready, rule);
        }
        self.timelines = timelines;
    }

    fn restore(&mut self, now: u64, settings: &Settings) {
        let Some(mut lead) = self.lead.take() else {
            return;
        };
        let mut namespaces = settings.namespaces.iter();
        if self.frozen.is_empty()
            || namespaces.any(|namespace| !self.is_frozen(&Name::new(*namespace, "")))
        {
            lead.took_over.get_or_insert(now);
        }
        let mut ended = now;
        if let Some(found) = lead.found.take()
            && !lead.is_reconciled
        {
            lead.is_reconciled = true;
            lead.unrestored = found;
            ended = *lead.took_over.get_or_insert(now);
        }
        let current = Vec::from_iter(
            lead.unrestored
                .extract_if(.., |found| !self.is_frozen(&found.service)),
        );
        for Found { service, count, .. } in current {
            if let Some(((_, rule, timeline), count)) = self.timelines.get_mut(&service).zip(count)
            {
                timeline.restore(now, count, ended, *rule);
                self.has_restored = true;
            }
        }
        self.lead = Some(lead);
    }

    pub fn check_write(&self, now: u64, settings: &Settings, Write { service, entry }: &Write) {
        let complaint = match entry {
            _ if self.lead.as_ref().is_none_or(|lead| !lead.is_reconciled) => {
                "before this daemon has taken over"
            }
            _ if !settings.covers(service) => "outside the chosen namespaces",
            _ if self.is_frozen(service) => "while the view is stale",
            _ if entry.as_ref().and_then(|e| e.count)
                != self.timelines.get(service).map(|(.., t)| t.published) =>
            {
                "with another value than the published one"
            }
            None if self.unreadable.contains(&(Kind::Service, service.clone())) => {
                "though it is only unreadable"
            }
            _ => return,
        };
        panic!("at {now}, {service} is written {complaint}: {entry:?}");
    }
}
