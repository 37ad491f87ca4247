//! What the store holds, and the weights that follow from it.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use super::answer::{FleetCluster, FleetOwner, FleetService, FleetSummary, OwnerState, Unreadable};
use super::record::{Heartbeat, Key, Record};
use crate::model::{Millis, Name, Str, Time, distinct};

/// How long a daemon that runs is given to write its records again, in a store that lost them.
const TIME_TO_REWRITE: Millis = 10 * 60_000;

#[derive(Clone, Copy, Debug)]
enum Presence {
    Beating {
        since: Time,
        is_stale: bool,
    },
    /// `None` if it was so before the first list, for however long.
    Silent(Option<Time>),
}

#[derive(Debug)]
struct Owner {
    presence: Presence,
    /// The list that last saw its heartbeat, and that which last saw any of its records.
    beat_mark: u32,
    record_mark: u32,
    records: usize,
    /// Whether any list has lacked all of them.
    was_missed: bool,
}

#[derive(Debug)]
struct Member {
    owner: Str,
    record: Record,
    /// The list that last saw it.
    mark: u32,
    /// Since when the store has lacked it, with all of its owner's.
    missed_since: Option<Time>,
}

/// Adds up the records of many clusters.
///
/// Give it a list, between [`handle_list_started`](Self::handle_list_started) and
/// [`handle_list_completed`](Self::handle_list_completed), and then each change. It has no timers:
/// an answer is worked out for the time at which it is asked.
///
/// ```
/// use headcount_core::fleet::{Fleet, Heartbeat, Record};
/// use headcount_core::{Name, Time};
///
/// let web = Name::new("shop", "web");
/// let mut fleet = Fleet::new(Some(60_000));
/// for (owner, count) in [("east", 30), ("west", 10)] {
///     fleet.handle_heartbeat(Time(0), owner, Heartbeat::new(false));
///     fleet.handle_record(Time(0), owner, &web, Record::new(count));
/// }
/// fleet.handle_list_completed(Time(0));
/// assert_eq!(fleet.service(Time(0), &web).unwrap().clusters[0].share, 0.75);
/// ```
#[derive(Debug)]
pub struct Fleet {
    grace: Option<Millis>,
    owners: BTreeMap<Str, Owner>,
    /// Each Service's members, by owner.
    services: BTreeMap<Name, Vec<Member>>,
    unreadable: BTreeMap<Str, Str>,
    /// The ports' names, which nearly all records have in common.
    names: BTreeSet<Str>,
    mark: u32,
    is_synced: bool,
    lost_since: Option<Time>,
}

impl Fleet {
    /// An empty fleet, in which a silent owner loses its weight after `grace`, or never.
    pub fn new(grace: Option<Millis>) -> Self {
        Fleet {
            grace,
            owners: BTreeMap::new(),
            services: BTreeMap::new(),
            unreadable: BTreeMap::new(),
            names: BTreeSet::new(),
            mark: 0,
            is_synced: false,
            lost_since: None,
        }
    }

    /// Whether a list has ever been complete. Until then, no answer should be given.
    pub fn is_synced(&self) -> bool {
        self.is_synced
    }

    /// Says that the store cannot be followed. The last weights stand until a list is complete.
    pub fn handle_lost(&mut self, now: Time) {
        self.lost_since.get_or_insert(now);
    }

    /// Says that all keys are about to be given again.
    pub fn handle_list_started(&mut self, now: Time) {
        self.handle_lost(now);
        self.mark += 1;
        self.unreadable.clear();
    }

    /// Drops what the list lacked. An owner that it lacks altogether keeps its records, since the
    /// store may have been emptied or restored.
    pub fn handle_list_completed(&mut self, now: Time) {
        let mark = self.mark;
        let outage = self.lost_since.take().map_or(0, |since| now.since(since));
        for owner in self.owners.values_mut() {
            owner.was_missed |= owner.record_mark != mark;
            match &mut owner.presence {
                Presence::Beating { .. } if owner.beat_mark != mark => {
                    owner.presence = Presence::Silent(Some(now));
                }
                // No daemon can be heard while the store is away, so that time is no silence.
                Presence::Silent(Some(since)) | Presence::Beating { since, .. } => {
                    *since = now.min(*since + outage);
                }
                Presence::Silent(None) => {}
            }
        }
        let mut gone = Vec::new();
        for (name, members) in &mut self.services {
            for member in members.iter_mut().filter(|member| member.mark != mark) {
                if self.owners[&member.owner].record_mark == mark {
                    gone.push(Key::Record(member.owner.clone(), name.clone()));
                } else {
                    member.missed_since.get_or_insert(now);
                }
            }
        }
        for key in gone {
            self.remove(now, &key);
        }
        self.owners.retain(|_, owner| owner.is_needed());
        self.is_synced = true;
    }

    /// Takes a heartbeat, new or changed.
    pub fn handle_heartbeat(&mut self, now: Time, owner: &str, heartbeat: Heartbeat) {
        let mark = self.mark;
        let (_, owner) = self.owner(owner);
        let since = match owner.presence {
            Presence::Beating { since, .. } => since,
            Presence::Silent(_) => now,
        };
        let is_stale = heartbeat.stale;
        owner.presence = Presence::Beating { since, is_stale };
        owner.beat_mark = mark;
    }

    /// Takes a record, new or changed. One that cannot be used is [unreadable](Self::handle_unreadable).
    pub fn handle_record(&mut self, now: Time, owner: &str, service: &Name, mut record: Record) {
        let key = || Key::Record(owner.into(), service.clone()).to_string();
        if let Some(flaw) = record.flaw() {
            self.handle_unreadable(&key(), &flaw);
            return;
        }
        if !self.unreadable.is_empty() {
            self.unreadable.remove(key().as_str());
        }
        self.trim(&mut record);
        let mark = self.mark;
        let is_newcomer =
            self.is_synced && self.lost_since.is_none() && !self.owners.contains_key(owner);
        let (id, state) = self.owner(owner);
        // Its daemon has just written, and beats only once all is written. Without this grace, the
        // Services that it adopts would get no traffic until then.
        if is_newcomer {
            state.presence = Presence::Silent(Some(now));
        }
        state.record_mark = mark;
        let member = Member {
            owner: id,
            record,
            mark,
            missed_since: None,
        };
        let members = self.services.entry(service.clone()).or_default();
        match find(members, owner) {
            Ok(at) => members[at] = member,
            Err(at) => {
                members.insert(at, member);
                self.owner(owner).1.records += 1;
            }
        }
    }

    /// Reports a key whose value cannot be used. Its last good record stands.
    pub fn handle_unreadable(&mut self, key: &str, reason: &str) {
        self.unreadable.insert(key.into(), reason.into());
        if let Some(Key::Record(owner, service)) = Key::parse(key)
            && let Some(members) = self.services.get_mut(&service)
            && let Ok(at) = find(members, &owner)
        {
            members[at].mark = self.mark;
        }
    }

    /// Takes the deletion of a key.
    pub fn handle_deleted(&mut self, now: Time, key: &str) {
        self.unreadable.remove(key);
        let Some(key) = Key::parse(key) else { return };
        if let Key::Heartbeat(owner) = &key {
            self.drop_forgotten(now, owner);
        }
        self.remove(now, &key);
    }

    /// Only a heartbeat keeps a forgotten record out of the answers, so it goes before that does.
    fn drop_forgotten(&mut self, now: Time, id: &Str) {
        let Some(owner) = self.owners.get(id).filter(|it| it.was_missed) else {
            return;
        };
        let mut gone = Vec::new();
        for (name, members) in &self.services {
            if find(members, id).is_ok_and(|at| members[at].is_forgotten(now, owner)) {
                gone.push(Key::Record(id.clone(), name.clone()));
            }
        }
        for key in gone {
            self.remove(now, &key);
        }
    }

    fn remove(&mut self, now: Time, key: &Key) {
        let (Key::Record(id, _) | Key::Heartbeat(id)) = key;
        let Some(owner) = self.owners.get_mut(id) else {
            return;
        };
        match key {
            Key::Heartbeat(_) if owner.state() == OwnerState::Silent => {}
            Key::Heartbeat(_) => owner.presence = Presence::Silent(Some(now)),
            Key::Record(_, service) => {
                let members = self.services.entry(service.clone()).or_default();
                if let Ok(at) = find(members, id) {
                    members.remove(at);
                    owner.records -= 1;
                }
                if members.is_empty() {
                    self.services.remove(service);
                }
            }
        }
        if !owner.is_needed() {
            self.owners.remove(id);
        }
    }

    /// The owner with this name, which is silent if it is new, and the shared copy of the name.
    fn owner(&mut self, name: &str) -> (Str, &mut Owner) {
        let entry = self.owners.entry(name.into());
        let id = entry.key().clone();
        let owner = entry.or_insert(Owner {
            presence: Presence::Silent(None),
            beat_mark: 0,
            record_mark: 0,
            records: 0,
            was_missed: false,
        });
        (id, owner)
    }

    fn trim(&mut self, record: &mut Record) {
        drop(take(&mut record.metadata));
        let endpoints = record.endpoints.iter_mut().map(|it| &mut it.port_name);
        for name in endpoints.chain(record.ports.iter_mut().map(|it| &mut it.name)) {
            match self.names.get(name) {
                Some(shared) => *name = shared.clone(),
                None => drop(self.names.insert(name.clone())),
            }
        }
    }

    /// Every owner, by name.
    pub fn owners(&self) -> Vec<FleetOwner> {
        let item = |(id, owner): (&Str, &Owner)| FleetOwner {
            owner: id.clone(),
            state: owner.state(),
        };
        self.owners.iter().map(item).collect()
    }

    pub(super) fn knows_owner(&self, owner: &str) -> bool {
        self.owners.contains_key(owner)
    }

    /// The names of the Services, in order.
    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.services.keys()
    }

    pub(super) fn has_namespace(&self, namespace: &str) -> bool {
        let next = self.services.range(Name::new(namespace, "")..).next();
        next.is_some_and(|(name, _)| name.namespace == namespace)
    }

    /// Whether the store has a value for this cluster's record that cannot be used.
    pub(super) fn is_unreadable(&self, service: &Name, owner: &str) -> bool {
        let key = Key::Record(owner.into(), service.clone()).to_string();
        self.unreadable.contains_key(key.as_str())
    }

    /// One cluster's record of a Service, for its endpoints and ports.
    pub fn record(&self, service: &Name, owner: &str) -> Option<&Record> {
        let members = self.services.get(service)?;
        let at = find(members, owner);
        Some(&members[at.ok()?].record)
    }

    /// One Service, with the weights that hold at `now`.
    pub fn service(&self, now: Time, name: &Name) -> Option<FleetService> {
        let now = self.lost_since.unwrap_or(now);
        let members = self.services.get(name)?.iter();
        let mut members: Vec<_> = members.map(|it| (it, &self.owners[&it.owner])).collect();
        members.retain(|(member, owner)| !member.is_forgotten(now, owner));
        // Grace runs only while some cluster that can take the traffic is heard. So the last to
        // fall silent keeps its weight, and so do those that still had theirs then.
        let weighted = members.iter().filter(|(member, _)| member.weight() > 0.0);
        let last_heard = weighted.map(|(_, owner)| owner.last_heard(now)).max();
        let any_heard = members.iter().map(|(_, owner)| owner.last_heard(now));
        let any_heard = any_heard.max()?;
        let clock = last_heard.unwrap_or(any_heard);
        let mut service = FleetService {
            namespace: name.namespace.clone(),
            name: name.name.clone(),
            total: 0,
            clusters: Vec::new(),
        };
        for (member, owner) in members {
            let heard = owner.last_heard(now);
            let counts_at = |clock| {
                let is_in_grace = |grace| heard.map(|heard| heard + grace) > clock;
                heard >= clock || self.grace.is_none_or(is_in_grace)
            };
            // A dead cluster may be the traffic's last resort, but must not hide that no heard one
            // has a backend.
            if counts_at(any_heard) {
                service.total += u64::from(member.record.count);
            }
            let mut weight = 0.0;
            if counts_at(clock) {
                weight = member.weight();
            }
            service.clusters.push(FleetCluster {
                owner: member.owner.clone(),
                state: owner.state(),
                published: member.record.count,
                weight,
                share: 0.0,
                addresses: member.addresses(),
            });
        }
        let sum: f64 = service.clusters.iter().map(|it| it.weight).sum();
        for cluster in service.clusters.iter_mut().filter(|it| it.weight > 0.0) {
            cluster.share = cluster.weight / sum;
        }
        Some(service)
    }

    /// The owners, and the Services whose names pass.
    pub fn summary(&self, now: Time, passes: &dyn Fn(&Name) -> bool) -> FleetSummary {
        let names = self.names().filter(|name| passes(name));
        let unreadable = self.unreadable.iter().map(|(key, reason)| Unreadable {
            key: key.clone(),
            reason: reason.clone(),
        });
        FleetSummary {
            owners: self.owners(),
            items: names.filter_map(|name| self.service(now, name)).collect(),
            unreadable: unreadable.collect(),
            stale: self.lost_since.is_some(),
            stale_for_ms: self.lost_since.map(|since| now.since(since)),
        }
    }
}

/// Where an owner is among a Service's members, or would be.
fn find(members: &[Member], owner: &str) -> Result<usize, usize> {
    members.binary_search_by(|it| it.owner.as_str().cmp(owner))
}

impl Owner {
    fn state(&self) -> OwnerState {
        match self.presence {
            Presence::Beating { is_stale: true, .. } => OwnerState::Stale,
            Presence::Beating { .. } => OwnerState::Live,
            Presence::Silent(_) => OwnerState::Silent,
        }
    }

    /// `None` is longer ago than any time.
    fn last_heard(&self, now: Time) -> Option<Time> {
        match self.presence {
            Presence::Beating { .. } => Some(now),
            Presence::Silent(since) => since,
        }
    }

    fn is_needed(&self) -> bool {
        self.records > 0 || self.state() != OwnerState::Silent
    }
}

impl Member {
    fn weight(&self) -> f64 {
        f64::from(self.record.count) * self.record.weight
    }

    /// Whether the store lacks it, and its daemon has had the time to write it again.
    fn is_forgotten(&self, now: Time, owner: &Owner) -> bool {
        match (self.missed_since, owner.presence) {
            (Some(missed), Presence::Beating { since, .. }) => {
                now >= missed.max(since) + TIME_TO_REWRITE
            }
            _ => false,
        }
    }

    fn addresses(&self) -> Vec<Str> {
        let ips = distinct(self.record.endpoints.iter().map(|it| it.address));
        let ips = ips.iter().map(|ip| Str::from(ip.to_string()));
        ips.chain(self.record.hostnames.iter().cloned()).collect()
    }
}
