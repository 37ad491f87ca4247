//! One registry's outbox: which Services to tell it about, and when to read it again.
//!
//! It queues names and not values. An entry is made at the moment it is sent, so after an outage only the newest value
//! goes out, and memory is bounded by the number of Services.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use super::guard::{Evidence, Guard};
use super::queue::Queue;
use super::receipts::{Receipt, Receipts, Sent};
use super::registration::{Registration, RegistrationState};
use super::wanted::Wanted;
use super::{Found, Job, Outcome, Policy, RegistryStatus, Remarks, Reply, Write};
use crate::model::{Level, Millis, Name, Notices, Str, Time};
use crate::store::Standing;
use crate::tracker::Update;

/// The most Services in one job. A change that arrives meanwhile waits for no more than these.
const BATCH: usize = 128;
/// The share of a job that a reconcile keeps however many changes are waiting.
const RECONCILE_SHARE: usize = 16;
const FIRST_PAUSE: Millis = 250;
const LONGEST_PAUSE: Millis = 4_000;
/// Changes wait while a registry is read, which takes a minute in a large cloud one. So the pause after a read is this
/// many times as long as the read, up to this many intervals.
const STRETCH: u64 = 10;
/// How long a job may take. It doubles each time it runs out, so that a registry that is only slow gets through.
const FIRST_JOB_TIMEOUT: Millis = 120_000;
/// The pause before the removal of a lingering record is sent again.
const LINGER_PAUSE: Millis = 1_000;

#[derive(Debug, Default)]
enum State {
    /// What the registry holds is not known. It is read at `next_read`.
    #[default]
    Unread,
    Reading,
    /// Read, and waiting for a view to compare with.
    Read(Vec<Found>),
    Idle,
    Writing(Vec<Sent>),
    /// A job from before a change of leader is under way. Its reply is dropped.
    Abandoned,
}

/// The failures since the last reconcile that went through.
#[derive(Debug, Default)]
struct Outage {
    failures: u32,
    last_error: String,
    /// Whether a read has gone through since the first failure, and none has failed after it.
    is_readable: bool,
}

#[derive(Debug, Default)]
pub(super) struct Outbox {
    policy: Policy,
    state: State,
    job_started: Time,
    /// How many jobs were given up since a read was last quick.
    timeouts: u32,
    /// Whether any job was given up, so that its reply may still come.
    has_timed_out: bool,
    next_read: Time,
    /// Whether nothing may be written before the next reconcile: the guard has to judge, or the registry lost records.
    must_read: bool,
    /// Whether the first reconcile has happened.
    reconciled: bool,
    /// When this process could first have published: the registry's values count as current until then.
    took_over: Option<Time>,
    /// The counts of the first read, until their namespaces are current and can hold them.
    unrestored: BTreeMap<Name, u32>,
    changed: Queue,
    /// The Services that the reconcile under way has yet to compare.
    unchecked: Queue,
    postponed: BTreeSet<Name>,
    lingering: BTreeSet<Name>,
    linger_until: Time,
    guard: Guard,
    receipts: Receipts,
    outage: Option<Outage>,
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
            ..Outbox::default()
        }
    }

    /// Forgets what it knew of the registry, which another leader may have changed.
    pub fn start_over(&mut self) {
        *self = Outbox {
            state: if self.is_busy() {
                State::Abandoned
            } else {
                State::Unread
            },
            job_started: self.job_started,
            timeouts: self.timeouts,
            has_timed_out: self.has_timed_out,
            guard: take(&mut self.guard),
            writes: self.writes,
            errors: self.errors,
            ..Outbox::new(take(&mut self.policy))
        };
    }

    fn is_busy(&self) -> bool {
        matches!(
            self.state,
            State::Reading | State::Writing(_) | State::Abandoned
        )
    }

    pub fn is_reconciled(&self) -> bool {
        self.reconciled
    }

    pub fn has_taken_over(&self) -> bool {
        self.took_over.is_some()
    }

    /// Notes that this process could publish, and returns when it first could.
    pub fn take_over(&mut self, now: Time) -> Time {
        *self.took_over.get_or_insert(now)
    }

    /// Keeps the counts of the first read. Our own win over those of an owner that is being adopted.
    pub fn remember_counts(&mut self, found: &[Found]) {
        for Found { service, count, .. } in found {
            if let Some(count) = count {
                self.unrestored.insert(service.clone(), *count);
            }
        }
    }

    pub fn take_counts(&mut self, is_current: impl Fn(&Name) -> bool) -> Vec<(Name, u32)> {
        self.unrestored
            .extract_if(.., |name, _| is_current(name))
            .collect()
    }

    /// Queues a Service whose entry may have changed.
    pub fn handle_update(&mut self, now: Time, service: &Name, update: Update) {
        match update {
            Update::Published => self.guard.revoke(service),
            Update::Unpublished => {}
            Update::Deleted => {
                self.guard.clear(now, service);
                if !self.reconciled {
                    self.guard.forget_old_deletions(now);
                }
            }
            // Nothing is written until the guard has seen what the registry holds.
            Update::Absent => self.must_read = true,
        }
        // Before that, the first reconcile queues every Service anyway.
        if self.reconciled {
            self.changed.push(service);
        }
    }

    /// Queues the postponed Services whose view is current again.
    pub fn thaw(&mut self, standing: &dyn Fn(&str) -> Standing) {
        for name in self
            .postponed
            .extract_if(.., |name| standing(&name.namespace) == Standing::Current)
        {
            self.unchecked.push(&name);
        }
        self.must_read |= self.guard.has_news(standing);
    }

    pub fn poll_timeout(&self) -> Option<Time> {
        match self.state {
            State::Read(_) => None,
            State::Idle if !self.lingering.is_empty() => {
                Some(self.next_read.min(self.linger_until))
            }
            State::Unread | State::Idle => Some(self.next_read),
            State::Reading | State::Writing(_) | State::Abandoned => {
                Some(self.job_started + self.job_timeout())
            }
        }
    }

    fn job_timeout(&self) -> Millis {
        FIRST_JOB_TIMEOUT << self.timeouts.min(6)
    }

    /// Takes what a read found, for [`reconcile`](Self::reconcile).
    pub fn take_found(&mut self) -> Option<Vec<Found>> {
        let State::Read(found) = &mut self.state else {
            return None;
        };
        let found = take(found);
        self.state = State::Idle;
        Some(found)
    }

    /// Queues every published Service, and those that only the registry has, to be compared.
    pub fn reconcile<'a>(
        &mut self,
        now: Time,
        published: impl Iterator<Item = &'a Name> + Clone,
        found: &[Found],
        cluster: &Evidence<'_>,
        notices: &mut Notices,
    ) {
        self.reconciled = true;
        self.must_read = false;
        self.receipts.compare(found);
        let spared = self
            .guard
            .review(now, found, cluster, !self.policy.allow_mass_delete);
        if let Some(example) = spared.first() {
            let message = format!(
                "{}: refusing to delete {} of this owner's {} Services, such as {example}, which this cluster does not \
                 have or does not select. Check the context and the selectors; to delete them, restart with \
                 --allow-mass-delete",
                self.policy.name,
                self.guard.kept(),
                found.len(),
            );
            notices.push(Level::Warning, message);
        }
        let failed_in = take(&mut self.failed_in);
        let after = published.clone().filter(|name| name.namespace > failed_in);
        after
            .chain(published)
            .for_each(|name| self.unchecked.push(name));
        let strays = found
            .iter()
            .map(|found| &found.service)
            .filter(|name| self.guard.may_remove(name));
        for name in strays.chain(self.receipts.refusals().map(|(name, _)| name)) {
            self.unchecked.push(name);
        }
    }

    pub fn poll_job(
        &mut self,
        now: Time,
        wanted: impl Fn(&Name, &Policy) -> Wanted,
        notices: &mut Notices,
    ) -> Option<Job> {
        if self.is_busy() && now >= self.job_started + self.job_timeout() {
            let message = format!("no reply came within {} s", self.job_timeout() / 1000);
            self.timeouts += 1;
            self.has_timed_out = true;
            self.fail(now, message, notices);
        }
        if matches!(self.state, State::Idle) && !self.must_read {
            if now >= self.linger_until {
                take(&mut self.lingering)
                    .iter()
                    .for_each(|name| self.changed.push(name));
            }
            let may_read = now >= self.next_read && self.unchecked.len() == 0;
            let writes = if may_read {
                Vec::new()
            } else {
                self.next_batch(wanted)
            };
            if !writes.is_empty() {
                self.state = State::Writing(writes.iter().map(Sent::from).collect());
                self.job_started = now;
                return Some(Job::Write(writes));
            }
            if self.outage.take().is_some() {
                notices.push(Level::Info, format!("{}: working again", self.policy.name));
            }
        }
        let is_due = match self.state {
            State::Idle => self.must_read || now >= self.next_read,
            State::Unread => now >= self.next_read,
            _ => false,
        };
        if !is_due {
            return None;
        }
        self.state = State::Reading;
        self.job_started = now;
        Some(Job::Read)
    }

    fn next_batch(&mut self, wanted: impl Fn(&Name, &Policy) -> Wanted) -> Vec<Write> {
        let mut writes = Vec::<Write>::new();
        let reconcile_room = if self.changed.len() == 0 {
            BATCH
        } else {
            RECONCILE_SHARE
        };
        for (queue, room) in [
            (&mut self.changed, BATCH),
            (&mut self.unchecked, reconcile_room),
        ] {
            let full = writes.len() + room;
            while writes.len() < full
                && let Some(service) = queue.pop()
            {
                let entry = match wanted(&service, &self.policy) {
                    Wanted::Entry(mut entry) => {
                        self.guard.admit(&service, &mut entry);
                        Some(entry)
                    }
                    Wanted::Absent if self.guard.may_remove(&service) => None,
                    Wanted::Absent => {
                        self.receipts.forget_refusal(&service);
                        continue;
                    }
                    Wanted::Undecided => continue,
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

    pub fn handle_remarks(&mut self, now: Time, remarks: Remarks, notices: &mut Notices) {
        match self.state {
            State::Reading if !self.reconciled => {
                self.unrestored.clear();
                self.remember_counts(&remarks.adoptable);
            }
            State::Writing(_) => {
                if self.lingering.is_empty() {
                    self.linger_until = now + LINGER_PAUSE;
                }
                self.lingering.extend(remarks.lingering);
                if remarks.lost_records {
                    self.must_read = true;
                    let message = format!(
                        "{}: records of this owner have vanished; reconciling",
                        self.policy.name
                    );
                    notices.push(Level::Warning, message);
                }
            }
            _ => {}
        }
    }

    pub fn handle_reply(&mut self, now: Time, reply: Reply, notices: &mut Notices) {
        match (&mut self.state, reply) {
            (State::Unread | State::Read(_) | State::Idle, _) => {}
            (State::Abandoned, _) => self.state = State::Unread,
            (State::Reading, Reply::Found(found)) => {
                let interval = self.policy.reconcile_interval_ms.max(1);
                let took = now.since(self.job_started);
                self.next_read = now + took.min(interval).saturating_mul(STRETCH).max(interval);
                self.state = State::Read(found);
                if took < FIRST_JOB_TIMEOUT {
                    self.timeouts = 0;
                }
                if let Some(outage) = &mut self.outage {
                    outage.is_readable = true;
                }
            }
            (State::Writing(sent), Reply::Outcomes(outcomes)) if sent.len() == outcomes.len() => {
                let sent = take(sent);
                self.handle_outcomes(now, sent, outcomes, notices);
            }
            (_, Reply::Failed(message)) => self.fail(now, message, notices),
            // It answers a job that was given up.
            _ if self.has_timed_out => {}
            _ => self.fail(now, "its reply does not fit the job".to_owned(), notices),
        }
    }

    fn handle_outcomes(
        &mut self,
        now: Time,
        sent: Vec<Sent>,
        outcomes: Vec<Outcome>,
        notices: &mut Notices,
    ) {
        let mut failure = None;
        for (sent, outcome) in sent.into_iter().zip(outcomes) {
            if let Outcome::Failed(message) = outcome {
                failure.get_or_insert((sent.service.namespace, message));
                continue;
            }
            self.writes += u64::from(outcome == Outcome::Written);
            self.receipts
                .record(sent, outcome, &self.lingering, &self.policy, notices);
        }
        self.state = State::Idle;
        self.failed_in = Str::default();
        if let Some((namespace, message)) = failure {
            self.failed_in = namespace;
            self.fail(now, message, notices);
        }
    }

    /// A failed write may have taken effect, so nothing more is written until the registry has been read again.
    fn fail(&mut self, now: Time, message: String, notices: &mut Notices) {
        let outage = self.outage.get_or_insert_default();
        outage.is_readable &= !matches!(self.state, State::Reading);
        self.state = State::Unread;
        self.next_read = now + (FIRST_PAUSE << outage.failures.min(8)).min(LONGEST_PAUSE);
        outage.failures = outage.failures.saturating_add(1);
        self.errors += 1;
        if outage.last_error != message {
            let name = &self.policy.name;
            notices.push(
                Level::Warning,
                format!("{name}: {message}; the newest values will be written when it answers"),
            );
            outage.last_error = message;
        }
    }

    pub fn take_receipts(&mut self) -> impl Iterator<Item = Receipt> + use<> {
        self.receipts.take_unreported()
    }

    /// How a Service with this published value stands in the registry, if it should be there or is kept there.
    pub fn registration(
        &self,
        service: &Name,
        published: Option<u32>,
        is_standby: bool,
    ) -> Option<Registration> {
        use RegistrationState::{Conflict, Failing, Pending, Rejected, Spared, Written};
        let (state, message) = match (published, &self.outage, self.receipts.refusal(service)) {
            (None, ..) if self.guard.keeps(service) => (
                Spared,
                "the guard against mass deletion keeps its entry; see --allow-mass-delete",
            ),
            (None, ..) => return None,
            _ if is_standby => (
                Pending,
                "this daemon is a standby, and only the leader knows",
            ),
            (_, Some(outage), _) => (Failing, outage.last_error.as_str()),
            (_, _, Some(Outcome::Conflict(why))) => (Conflict, why.as_str()),
            (_, _, Some(Outcome::Rejected(why))) => (Rejected, why.as_str()),
            _ if self.policy.dry_run => (Pending, "a dry run writes nothing"),
            (Some(count), ..) if self.receipts.holds(service, count) => (Written, ""),
            _ if self.postponed.contains(service) => {
                (Pending, "nothing is written while the view is stale")
            }
            _ => (Pending, "it waits for its turn"),
        };
        Some(Registration {
            name: self.policy.name.clone(),
            state,
            message: message.to_owned(),
        })
    }

    pub fn status(&self) -> RegistryStatus {
        let refusals = self.receipts.refusals().count();
        let conflicts = self
            .receipts
            .refusals()
            .filter(|(_, outcome)| matches!(outcome, Outcome::Conflict(_)))
            .count();
        RegistryStatus {
            name: self.policy.name.clone(),
            healthy: self.reconciled && self.outage.is_none(),
            error: self.outage.as_ref().map(|outage| outage.last_error.clone()),
            unreadable: self
                .outage
                .as_ref()
                .is_some_and(|outage| !outage.is_readable),
            writes: self.writes,
            errors: self.errors,
            conflicts: conflicts as u64,
            rejected: (refusals - conflicts) as u64,
            spared: self.guard.kept() as u64,
            pending: (self.changed.len()
                + self.unchecked.len()
                + self.postponed.len()
                + self.lingering.len()) as u64,
        }
    }
}
