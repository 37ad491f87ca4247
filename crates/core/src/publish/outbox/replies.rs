//! What an outbox makes of a registry's answers.

use std::mem::take;

use super::{FIRST_JOB_TIMEOUT, Outbox, State};
use crate::model::{Level, Millis, Notices, Str, Time};
use crate::publish::receipts::Sent;
use crate::publish::{Outcome, Remarks, Reply};

const FIRST_PAUSE: Millis = 250;
const LONGEST_PAUSE: Millis = 4_000;
/// Changes wait while a registry is read, which takes a minute in a large cloud one. So the pause
/// after a read is this many times as long as the read, up to this many intervals.
const STRETCH: u64 = 10;
/// The pause before the removal of a lingering record is sent again.
const LINGER_PAUSE: Millis = 1_000;

impl Outbox {
    pub fn handle_remarks(&mut self, now: Time, remarks: Remarks, notices: &mut Notices) {
        if remarks.lost_records {
            self.handle_loss(now, notices);
        }
        match &mut self.state {
            State::Reading if !self.reconciled => {
                self.unrestored.clear();
                self.remember_counts(&remarks.adoptable);
            }
            State::Writing(sent) => {
                for sent in sent {
                    sent.is_unfinished |= remarks.unfinished.contains(&sent.service);
                }
                if self.lingering.is_empty() {
                    self.linger_until = now + LINGER_PAUSE;
                }
                self.lingering.extend(remarks.lingering);
            }
            _ => {}
        }
    }

    /// The news may come at any time, since a heartbeat finds it out between jobs.
    fn handle_loss(&mut self, now: Time, notices: &mut Notices) {
        self.is_caught_up = false;
        match self.state {
            State::Unread | State::Abandoned => return,
            State::Idle | State::Writing(_) => self.must_read = true,
            // What that read saw may be from before the loss.
            State::Reading => (self.state, self.next_read) = (State::Abandoned, now),
            State::Read(_) => (self.state, self.next_read) = (State::Unread, now),
        }
        let message = format!(
            "{}: records of this owner have vanished; reconciling",
            self.policy.name
        );
        notices.push(Level::Warning, message);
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
            if sent.is_unfinished {
                self.changed.push(&sent.service);
                continue;
            }
            if outcome == Outcome::Written {
                self.writes += 1;
            }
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

    /// A failed write may have taken effect, so nothing more is written until the registry has been
    /// read again.
    pub(super) fn fail(&mut self, now: Time, message: String, notices: &mut Notices) {
        let outage = self.outage.get_or_insert_default();
        outage.is_readable &= !matches!(self.state, State::Reading);
        self.state = State::Unread;
        self.next_read = now + (FIRST_PAUSE << outage.failures.min(8)).min(LONGEST_PAUSE);
        outage.failures = outage.failures.saturating_add(1);
        self.errors += 1;
        self.is_caught_up = false;
        if outage.last_error != message {
            let name = &self.policy.name;
            notices.push(
                Level::Warning,
                format!("{name}: {message}; the newest values will be written when it answers"),
            );
            outage.last_error = message;
        }
    }
}
