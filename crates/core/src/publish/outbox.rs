//! One registry's outbox: which Services to tell it about, and when to read it again.
//!
//! It queues names and not values. An entry is made at the moment it is sent, so after an outage
//! only the newest value goes out, and memory is bounded by the number of Services.

mod replies;
mod report;

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use super::guard::{Evidence, Guard};
use super::queue::Queue;
use super::receipts::{Receipts, Sent};
use super::wanted::Wanted;
use super::{Found, Job, Policy, Write};
use crate::model::{Level, Millis, Name, Notices, Str, Time, WEIGHT_ANNOTATION, is_weight};
use crate::store::Standing;
use crate::tracker::Update;

/// The most Services in one job. A change that arrives meanwhile waits for no more than these.
const BATCH: usize = 128;
/// The share of a job that a reconcile keeps however many changes are waiting.
const RECONCILE_SHARE: usize = 16;
/// How long a job may take. It doubles each time it runs out, so that a registry that is only slow
/// gets through.
const FIRST_JOB_TIMEOUT: Millis = 120_000;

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
    /// Whether nothing may be written before the next reconcile: the guard has to judge, or the
    /// registry lost records.
    must_read: bool,
    /// Whether the first reconcile has happened.
    reconciled: bool,
    /// Whether a reconcile has been written to its end, with no failure or loss since.
    is_caught_up: bool,
    /// The Services whose invalid weight has been reported.
    misweighted: BTreeSet<Name>,
    /// When this process could first have published: the registry's values count as current until
    /// then.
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
    /// The namespace of the last write that failed. A job ends at its first failure, so a reconcile
    /// starts after this one, and a namespace that always fails keeps no other from its turn.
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

    /// Keeps the counts of the first read. Our own win over those of an owner that is being
    /// adopted.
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
            self.is_caught_up = false;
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
        // The queue takes each name once, so this goes round from that namespace.
        for name in after.chain(published) {
            self.unchecked.push(name);
        }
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
                for name in take(&mut self.lingering) {
                    self.changed.push(&name);
                }
            }
            self.is_caught_up |= self.unchecked.len() == 0;
            // A due read goes ahead of changes, which never end, but waits for the reconcile before
            // it.
            let may_read = now >= self.next_read && self.unchecked.len() == 0;
            let writes = if may_read {
                Vec::new()
            } else {
                self.next_batch(wanted)
            };
            if self.policy.weighted {
                self.report_weights(&writes, notices);
            }
            if !writes.is_empty() {
                self.state = State::Writing(writes.iter().map(Sent::from).collect());
                self.job_started = now;
                return Some(Job::Write(writes));
            }
            self.is_caught_up = true;
            // Only now, since a registry may take every read and refuse every write.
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

    fn report_weights(&mut self, writes: &[Write], notices: &mut Notices) {
        for Write { service, entry } in writes {
            let weight = entry
                .as_ref()
                .and_then(|entry| entry.metadata.get(WEIGHT_ANNOTATION));
            if weight.is_none_or(|text| is_weight(text)) {
                self.misweighted.remove(service);
            } else if self.misweighted.insert(service.clone()) {
                let message = format!(
                    "{}: Service {service} has weight 1, since its {WEIGHT_ANNOTATION} is invalid; write a decimal \
                     number from 0 to 1000000",
                    self.policy.name
                );
                notices.push(Level::Warning, message);
            }
        }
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
                // It may have been in both queues.
                if writes.iter().all(|write| write.service != service) {
                    writes.push(Write { service, entry });
                }
            }
        }
        writes
    }
}
