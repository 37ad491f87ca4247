//! What one daemon must publish and may write, worked out from what it has been told.
//!
//! The daemon chooses when a view that may be current is current again. The oracle checks that it never says so after a
//! failure, during a list, or after a long silence.

use std::collections::{BTreeMap, BTreeSet};

use headcount_core::publish::{Found, Write};
use headcount_core::{Debounce, Kind, Name, Scope, Status};

use super::cluster::{Key, State, publishable};
use super::server::{News, is_in};
use super::{MANY_GHOSTS, Settings};
use crate::naive::Timeline;

/// The longest that a watch may be silent and still count as current.
const LONGEST_SILENCE: u64 = 12_000;

#[derive(Default)]
struct Feed {
    is_listed: bool,
    is_broken: bool,
    heard: u64,
    /// What the list under way has named.
    seen: BTreeSet<Key>,
}

/// How far a leader is with its first reconcile.
#[derive(Default)]
struct Lead {
    took_over: Option<u64>,
    found: Option<Vec<Found>>,
    is_reconciled: bool,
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
    pub fn hear(&mut self, now: u64, scope: &Scope, news: News) {
        let feed = self.feeds.entry(scope.clone()).or_default();
        feed.heard = now;
        match news {
            News::Nothing => {}
            News::Failure => feed.is_broken = true,
            News::WatchOpened => feed.is_broken = false,
            News::ListStarted => (feed.is_broken, feed.seen) = (true, BTreeSet::new()),
            News::ListCompleted => {
                (feed.is_broken, feed.is_listed) = (false, true);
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
        self.frozen.iter().any(|scope| is_in(scope, &(scope.kind, service.clone())))
    }

    /// Ends a millisecond, and returns what must be published.
    pub fn step(&mut self, now: u64, settings: &Settings, status: Status) -> BTreeMap<Name, u32> {
        let mut is_synced = true;
        self.frozen.clear();
        for watch in status.watches {
            let scope = Scope { kind: watch.kind, namespace: watch.namespace };
            let feed = self.feeds.entry(scope.clone()).or_default();
            let must_be_stale = feed.is_listed && (feed.is_broken || now - feed.heard > LONGEST_SILENCE);
            assert!(watch.stale_for_ms.is_some() || !must_be_stale, "at {now}, {scope:?} passes for current");
            is_synced &= feed.is_listed;
            self.frozen.extend((watch.stale_for_ms.is_some() && scope.kind != Kind::Pod).then_some(scope));
        }
        assert_eq!(status.synced, is_synced, "at {now}, synced");
        if is_synced {
            self.follow(now, settings.rule);
            self.restore(now);
        }
        self.timelines.iter().map(|(name, (.., timeline))| (name.clone(), timeline.published)).collect()
    }

    fn follow(&mut self, now: u64, rule: Debounce) {
        let (services, mut timelines) = (publishable(&self.objects), std::mem::take(&mut self.timelines));
        timelines.retain(|name, (uid, ..)| self.is_frozen(name) || services.get(name).is_some_and(|s| s.uid == *uid));
        for (name, service) in services.into_iter().filter(|(name, _)| !self.is_frozen(name)) {
            let rule = Debounce { window_ms: service.window.unwrap_or(rule.window_ms), ..rule };
            let first = (service.uid, rule, Timeline::new(now, service.ready));
            timelines.entry(name).or_insert(first).2.step(now, service.ready, rule);
        }
        self.timelines = timelines;
    }

    fn restore(&mut self, now: u64) {
        let Some(lead) = self.lead.as_mut().filter(|lead| !lead.is_reconciled && self.frozen.is_empty()) else {
            return;
        };
        let took_over = *lead.took_over.get_or_insert(now);
        lead.is_reconciled = lead.found.is_some();
        for Found { service, count, .. } in lead.found.iter().flatten() {
            if let Some((_, rule, timeline)) = self.timelines.get_mut(service) {
                timeline.restore(now, count.unwrap(), took_over, *rule);
                self.has_restored = true;
            }
        }
    }

    pub fn check_write(&self, now: u64, settings: &Settings, Write { service, entry }: &Write) {
        let complaint = match entry {
            _ if self.lead.as_ref().is_none_or(|lead| !lead.is_reconciled) => "before this daemon has taken over",
            _ if !settings.covers(service) => "outside the chosen namespaces",
            _ if self.is_frozen(service) => "while the view is stale",
            _ if entry.as_ref().and_then(|e| e.count) != self.timelines.get(service).map(|(.., t)| t.published) => {
                "with another value than the published one"
            }
            None if self.unreadable.contains(&(Kind::Service, service.clone())) => "though it is only unreadable",
            None if settings.ghosts == MANY_GHOSTS && service.name.starts_with("ghost") => "past the guard",
            _ => return,
        };
        panic!("at {now}, {service} is written {complaint}: {entry:?}");
    }
}
