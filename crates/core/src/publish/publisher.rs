//! Every registry's outbox, joined to the view: what each should hold, and what it held before we
//! started.

use std::mem::take;

use super::guard::Evidence;
use super::outbox::Outbox;
use super::wanted::wanted;
use super::{Job, Policy, Receipt, Registration, RegistryStatus, Remarks, Reply};
use crate::model::{Name, Notices, Time};
use crate::store::Cluster;
use crate::tracker::Tracker;

#[derive(Debug, Default)]
pub(crate) struct Publisher {
    outboxes: Vec<Outbox>,
    is_standby: bool,
    /// Whether a namespace may have become current since the last [`settle`](Self::settle).
    has_thawed: bool,
}

impl Publisher {
    pub fn add_registry(&mut self, policy: Policy) -> usize {
        self.outboxes.push(Outbox::new(policy));
        self.outboxes.len() - 1
    }

    pub fn is_standby(&self) -> bool {
        self.is_standby
    }

    pub fn set_standby(&mut self, is_standby: bool) {
        if self.is_standby == is_standby {
            return;
        }
        self.is_standby = is_standby;
        for outbox in &mut self.outboxes {
            outbox.start_over();
        }
    }

    pub fn handle_remarks(
        &mut self,
        now: Time,
        registry: usize,
        remarks: Remarks,
        notices: &mut Notices,
    ) {
        if let Some(outbox) = self.outboxes.get_mut(registry) {
            outbox.handle_remarks(now, remarks, notices);
        }
    }

    pub fn handle_reply(
        &mut self,
        now: Time,
        registry: usize,
        reply: Reply,
        notices: &mut Notices,
    ) {
        if let Some(outbox) = self.outboxes.get_mut(registry) {
            outbox.handle_reply(now, reply, notices);
        }
    }

    /// Takes the news that a list or watch stands differently.
    pub fn thaw(&mut self, cluster: &Cluster) {
        self.has_thawed = true;
        for outbox in &mut self.outboxes {
            outbox.thaw(&|namespace| cluster.scopes.standing(namespace));
        }
    }

    /// Queues what a tracker that has just settled made of each Service, and compares finished
    /// reads with it.
    pub fn settle(
        &mut self,
        now: Time,
        cluster: &Cluster,
        tracker: &mut Tracker,
        notices: &mut Notices,
    ) {
        self.queue_updates(now, tracker);
        let has_thawed = take(&mut self.has_thawed);
        for registry in 0..self.outboxes.len() {
            if has_thawed && self.outboxes[registry].is_reconciled() {
                self.restore_counts(now, registry, now, cluster, tracker);
            }
            let outbox = &mut self.outboxes[registry];
            let Some(mut found) = outbox.take_found() else {
                continue;
            };
            found.retain(|found| cluster.config.covers(&found.service.namespace));
            if !outbox.is_reconciled() {
                outbox.remember_counts(&found);
                let took_over = outbox.take_over(now);
                self.restore_counts(now, registry, took_over, cluster, tracker);
            }
            let evidence = Evidence {
                standing: &|namespace| cluster.scopes.standing(namespace),
                is_published: &|name| tracker.publication(name).is_some(),
            };
            self.outboxes[registry].reconcile(now, tracker.published(), &found, &evidence, notices);
        }
    }

    /// Takes up the counts that a registry held in the namespaces that are current. Every registry
    /// then gets them.
    fn restore_counts(
        &mut self,
        now: Time,
        registry: usize,
        ended: Time,
        cluster: &Cluster,
        tracker: &mut Tracker,
    ) {
        for (name, count) in self.outboxes[registry].take_counts(|name| !cluster.is_frozen(name)) {
            tracker.restore(now, name, count, ended);
        }
        self.queue_updates(now, tracker);
    }

    fn queue_updates(&mut self, now: Time, tracker: &mut Tracker) {
        for (name, update) in tracker.take_updates() {
            for outbox in &mut self.outboxes {
                outbox.handle_update(now, &name, update);
            }
        }
    }

    /// The next job of each registry that has none.
    pub fn poll_jobs(
        &mut self,
        now: Time,
        cluster: &Cluster,
        tracker: &Tracker,
        notices: &mut Notices,
    ) -> Vec<(usize, Job)> {
        let mut jobs = Vec::new();
        if self.is_standby {
            return jobs;
        }
        for (registry, outbox) in self.outboxes.iter_mut().enumerate() {
            // Not before a host asks for jobs: until then it may still be setting up, on a clock
            // that has not started.
            if !outbox.has_taken_over() && cluster.has_current_namespace() {
                outbox.take_over(now);
            }
            let wanted = |name: &Name, policy: &Policy| wanted(cluster, tracker, name, policy);
            if let Some(job) = outbox.poll_job(now, wanted, notices) {
                jobs.push((registry, job));
            }
        }
        jobs
    }

    pub fn poll_timeout(&self) -> Option<Time> {
        if self.is_standby {
            return None;
        }
        self.outboxes.iter().filter_map(Outbox::poll_timeout).min()
    }

    pub fn take_receipts(&mut self) -> Vec<Receipt> {
        self.outboxes
            .iter_mut()
            .flat_map(Outbox::take_receipts)
            .collect()
    }

    pub fn statuses(&self) -> Vec<RegistryStatus> {
        self.outboxes.iter().map(Outbox::status).collect()
    }

    /// How a Service with this published value stands in each registry.
    pub fn registrations(&self, service: &Name, published: Option<u32>) -> Vec<Registration> {
        let registration =
            |outbox: &Outbox| outbox.registration(service, published, self.is_standby);
        self.outboxes.iter().filter_map(registration).collect()
    }
}
