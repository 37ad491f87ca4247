//! One registry's outbox: which Services to tell it about, and when to read it again.
//!
//! It queues names and not values. An entry is made at the moment it is sent, so after an outage only the newest value
//! goes out, and memory is bounded by the number of Services.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::{replace, take};

use super::guard::Guard;
use super::queue::Queue;
use super::{Entry, Found, Job, Outcome, Policy, RegistryStatus, Reply, Write};
use crate::notice::Notices;
use crate::{Level, Millis, Name, Str, Time};

/// The most Services in one job. A change that arrives meanwhile waits for no more than these.
const BATCH: usize = 128;
/// The share of a job that a reconcile keeps however many changes are waiting.
const RECONCILE_SHARE: usize = 16;
const FIRST_PAUSE: Millis = 250;
const LONGEST_PAUSE: Millis = 4_000;
/// Changes wait while a registry is read, which takes a minute in a large cloud one. So the pause after a read is this
/// many times as long as the read, up to this many intervals.
const STRETCH: u64 = 10;

/// What the view says about one Service.
pub(crate) enum Wanted {
    Entry(Entry),
    Absent,
    /// Its records stay as they are until it is wanted again.
    Undecided,
    /// Its part of the view is stale, so its records stay as they are until that is over.
    Later,
}

#[derive(Debug)]
enum State {
    /// What the registry holds is not known. It is read at `next_read`.
    Unread,
    /// Since when.
    Reading(Time),
    /// Read, and waiting for a view to compare with.
    Read(Vec<Found>),
    Idle,
    Writing(Vec<Name>),
    /// A job from before a change of leader is under way. Its reply is dropped.
    Abandoned,
}

#[derive(Debug)]
pub(crate) struct Outbox {
    pub policy: Policy,
    state: State,
    next_read: Time,
    /// Whether the first reconcile has happened.
    pub reconciled: bool,
    /// When this process could first have published: the registry's values count as current until then.
    pub took_over: Option<Time>,
    changed: Queue,
    /// The Services that the reconcile under way has yet to compare.
    unchecked: Queue,
    postponed: BTreeSet<Name>,
    guard: Guard,
    /// The last conflict or rejection of each Service, so that each is reported once.
    refusals: BTreeMap<Name, Outcome>,
    /// Failures since the last reconcile that went through.
    failures: u32,
    last_error: String,
    /// The namespace of the last write that failed. A job ends at its first failure, so a reconcile starts after this
    /// one, and a namespace that always fails keeps no other from its turn.
    failed_in: Str,
    writes: u64,
    errors: u64,
}

impl Outbox {
    pub fn new(policy: Policy) -> Self {
        Outbox {
            policy,
            state: State::Unread,
            next_read: Time(0),
            reconciled: false,
            took_over: None,
            changed: Queue::default(),
            unchecked: Queue::default(),
            postponed: BTreeSet::new(),
            guard: Guard::default(),
            refusals: BTreeMap::new(),
            failures: 0,
            last_error: String::new(),
            failed_in: Str::default(),
            writes: 0,
            errors: 0,
        }
    }

    /// Forgets what it knew of the registry, which another leader may have changed.
    pub fn start_over(&mut self) {
        let busy = matches!(self.state, State::Reading(_) | State::Writing(_) | State::Abandoned);
        let state = if busy { State::Abandoned } else { State::Unread };
        let (guard, policy) = (take(&mut self.guard), take(&mut self.policy));
        *self = Outbox { state, guard, writes: self.writes, errors: self.errors, ..Outbox::new(policy) };
    }

    pub fn want(&mut self, service: &Name) {
        if self.reconciled {
            self.changed.push(service);
        }
    }

    /// Queues the postponed Services whose view is current again.
    pub fn thaw(&mut self, is_current: impl Fn(&Name) -> bool) {
        self.postponed.extract_if(.., |name| is_current(name)).for_each(|name| self.unchecked.push(&name));
    }

    pub fn poll_timeout(&self) -> Option<Time> {
        matches!(self.state, State::Unread | State::Idle).then_some(self.next_read)
    }

    /// Takes what a read found, for [`reconcile`](Self::reconcile).
    pub fn take_found(&mut self) -> Option<Vec<Found>> {
        let State::Read(found) = &mut self.state else { return None };
        let found = take(found);
        self.state = State::Idle;
        Some(found)
    }

    /// Queues every published Service, and those that only the registry has, to be compared.
    pub fn reconcile<'a>(
        &mut self,
        published: impl Iterator<Item = &'a Name> + Clone,
        found: &[Found],
        is_stray: impl Fn(&Name) -> bool,
        notices: &mut Notices,
    ) {
        let may_trip = !replace(&mut self.reconciled, true) && !self.policy.allow_mass_delete;
        let strays: Vec<_> = found.iter().map(|found| &found.service).filter(|name| is_stray(name)).collect();
        if self.guard.review(found, is_stray, may_trip) {
            let message = format!(
                "{}: refusing to delete {} of this owner's {} Services, such as {}, which this cluster does not have or \
                 does not select. Check the context and the selectors; to delete them, restart with --allow-mass-delete",
                self.policy.name,
                strays.len(),
                found.len(),
                strays[0],
            );
            notices.push(Level::Warning, message);
        }
        let failed_in = take(&mut self.failed_in);
        let after = published.clone().filter(|name| name.namespace > failed_in);
        after.chain(published).for_each(|name| self.unchecked.push(name));
        strays.into_iter().chain(self.refusals.keys()).for_each(|name| self.unchecked.push(name));
    }

    pub fn poll_job(
        &mut self,
        now: Time,
        wanted: impl Fn(&Name, &Policy) -> Wanted,
        notices: &mut Notices,
    ) -> Option<Job> {
        if matches!(self.state, State::Idle) {
            let may_read = now >= self.next_read && self.unchecked.len() == 0;
            let writes = if may_read { Vec::new() } else { self.next_batch(wanted) };
            if !writes.is_empty() {
                self.state = State::Writing(writes.iter().map(|write| write.service.clone()).collect());
                return Some(Job::Write(writes));
            }
            if take(&mut self.failures) > 0 {
                self.last_error.clear();
                notices.push(Level::Info, format!("{}: working again", self.policy.name));
            }
        }
        (self.poll_timeout()? <= now).then(|| {
            self.state = State::Reading(now);
            Job::Read
        })
    }

    fn next_batch(&mut self, wanted: impl Fn(&Name, &Policy) -> Wanted) -> Vec<Write> {
        let mut writes = Vec::<Write>::new();
        let reconcile_room = if self.changed.len() == 0 { BATCH } else { RECONCILE_SHARE };
        for (queue, room) in [(&mut self.changed, BATCH), (&mut self.unchecked, reconcile_room)] {
            let full = writes.len() + room;
            while writes.len() < full
                && let Some(service) = queue.pop()
            {
                let entry = match wanted(&service, &self.policy) {
                    Wanted::Entry(mut entry) => {
                        self.guard.admit(&service, &mut entry);
                        Some(entry)
                    }
                    Wanted::Absent if !self.guard.spared().contains(&service) => None,
                    Wanted::Absent | Wanted::Undecided => continue,
                    Wanted::Later => {
                        self.postponed.insert(service);
                        continue;
                    }
                };
                if writes.iter().all(|write| write.service != service) {
                    writes.push(Write { service, entry });
                }
            }
        }
        writes
    }

    pub fn handle_reply(&mut self, now: Time, reply: Reply, notices: &mut Notices) {
        let failure = match (replace(&mut self.state, State::Idle), reply) {
            (State::Abandoned, _) => return self.state = State::Unread,
            (state @ (State::Unread | State::Read(_) | State::Idle), _) => return self.state = state,
            (State::Reading(began), Reply::Found(found)) => {
                let interval = self.policy.reconcile_interval_ms.max(1);
                self.next_read = now + now.since(began).min(interval).saturating_mul(STRETCH).max(interval);
                return self.state = State::Read(found);
            }
            (State::Writing(names), Reply::Outcomes(outcomes)) if names.len() == outcomes.len() => {
                let failed = outcomes.iter().position(|outcome| matches!(outcome, Outcome::Failed(_)));
                self.failed_in = failed.map(|at| names[at].namespace.clone()).unwrap_or_default();
                names.into_iter().zip(outcomes).filter_map(|(name, outcome)| self.record(name, outcome, notices)).last()
            }
            (_, Reply::Failed(message)) => Some(message),
            _ => Some("its reply does not fit the job".to_owned()),
        };
        if let Some(message) = failure {
            // A failed write may have taken effect, so nothing more is written until the registry has been read again.
            self.state = State::Unread;
            self.next_read = now + (FIRST_PAUSE << self.failures.min(8)).min(LONGEST_PAUSE);
            self.failures = self.failures.saturating_add(1);
            self.errors += 1;
            if self.last_error != message {
                notices.push(
                    Level::Warning,
                    format!("{}: {message}; the newest values will be written when it answers", self.policy.name),
                );
                self.last_error = message;
            }
        }
    }

    /// Notes one outcome, and returns its message if it is a failure.
    fn record(&mut self, service: Name, outcome: Outcome, notices: &mut Notices) -> Option<String> {
        let message = match &outcome {
            Outcome::Failed(message) => return Some(message.clone()),
            Outcome::Written | Outcome::Unchanged => {
                self.writes += u64::from(outcome == Outcome::Written);
                self.refusals.remove(&service);
                return None;
            }
            Outcome::Conflict(why) => format!("{}: conflict over Service {service}: {why}", self.policy.name),
            Outcome::Rejected(why) => format!("{}: cannot hold Service {service}: {why}", self.policy.name),
        };
        if self.refusals.insert(service, outcome.clone()) != Some(outcome) {
            notices.push(Level::Warning, message);
        }
        None
    }

    pub fn status(&self) -> RegistryStatus {
        let conflicts = self.refusals.values().filter(|outcome| matches!(outcome, Outcome::Conflict(_))).count();
        RegistryStatus {
            name: self.policy.name.clone(),
            healthy: self.reconciled && self.failures == 0,
            writes: self.writes,
            errors: self.errors,
            conflicts: conflicts as u64,
            rejected: (self.refusals.len() - conflicts) as u64,
            spared: self.guard.spared().len() as u64,
            pending: (self.changed.len() + self.unchecked.len() + self.postponed.len()) as u64,
        }
    }
}
