//! Carries out a list of writes: plans each, sends the steps in shared batches, and plans again
//! after a fault.

use std::collections::BTreeSet;

use headcount_core::Name;
use headcount_core::publish::{Outcome, Write};

use super::ledger::Seen;
use super::{Action, Fault, Location, Mirror, PlanStep, Reading, Scope, Store, Version};
use crate::error::one_line;
use crate::{Error, Operation, Registry, Report};

/// How many faults one write may meet before it is handed back to the outbox.
const MAX_SETBACKS: u8 = 5;

/// The progress of one write.
#[derive(Default)]
struct Task {
    /// `None` while there is more to do.
    outcome: Option<Outcome>,
    /// Whether a put or a deletion of its own took effect.
    changed: bool,
    /// How many batches have failed it. A rise shows that its current plan is void.
    setbacks: u8,
    /// Its records must be read again before it is planned.
    stale: bool,
    /// It shares no batch, so that a fault is known to be its own.
    alone: bool,
    /// Its service record stays for a later removal.
    lingers: bool,
    /// Some of its steps wait for a later turn.
    unfinished: bool,
}

impl Task {
    /// Old endpoints go even when new ones are rejected, which may be for want of the room that
    /// they take.
    fn makes_room(&self, step: &PlanStep) -> bool {
        matches!(self.outcome, Some(Outcome::Rejected(_))) && matches!(step.action, Action::Delete)
    }
}

/// The progress of one call to `write`.
#[derive(Default)]
struct Run {
    /// One for each write, in order.
    tasks: Vec<Task>,
    /// The steps about to be sent.
    batch: Vec<PlanStep>,
    /// For each step of the batch, the index of its task. One task's steps are adjacent.
    senders: Vec<usize>,
    /// What the registry has taken so far.
    operations: Vec<Operation>,
    /// Whether a step found a record as it was remembered.
    met_a_known_record: bool,
    /// Whether a large write stops after one turn.
    in_turns: bool,
}

impl<S: Store> Mirror<S> {
    /// Writes that each name a different Service.
    pub(super) async fn write_distinct(&mut self, writes: &[Write], in_turns: bool) -> Report {
        let mut run = Run {
            in_turns,
            tasks: writes.iter().map(|_| Task::default()).collect(),
            ..Run::default()
        };
        let named: BTreeSet<_> = writes.iter().map(|write| &write.service).collect();
        // An earlier call may have been dropped with deletions under way.
        self.settle_deletions();
        // Chosen now, since a record that this call writes says nothing of those before it.
        let witness = (self.ledger.witness(|service| named.contains(service)))
            .or_else(|| self.ledger.witness(|_| false));
        let mut result = self.finish_all(writes, &mut run).await;

        let has_sent = self.pretended.is_none()
            && run
                .tasks
                .iter()
                .any(|task| task.changed || task.setbacks > 0);
        // A step on a known record has shown already whether the registry still has its data.
        if result.is_ok() && has_sent && !run.met_a_known_record && !self.remarks.lost_records {
            self.look_for_loss(witness).await;
        }

        let last_removal = writes.iter().rposition(|write| write.entry.is_none());
        if result.is_ok() && (writes.is_empty() || last_removal.is_some()) {
            result = self.remove_empty_namespaces(&mut run.operations).await;
            if result.is_err()
                && let Some(index) = last_removal
            {
                // One removal is reported as failed, so that its retry sweeps the namespaces again.
                run.tasks[index].outcome = None;
            }
        }
        // Steps still queued at a failure were never sent.
        for &index in &run.senders {
            run.tasks[index].outcome = None;
        }

        self.remarks
            .lingering
            .retain(|service| !named.contains(service));
        self.remarks
            .unfinished
            .retain(|service| !named.contains(service));
        for (write, task) in writes.iter().zip(&run.tasks) {
            if task.lingers {
                self.remarks.lingering.push(write.service.clone());
            }
            // A turn that got nowhere would not end if it were repeated.
            if task.unfinished && task.changed {
                self.remarks.unfinished.push(write.service.clone());
            }
        }

        let failure = match result {
            Ok(()) => String::new(),
            Err(error) => error.to_string(),
        };
        let outcome = |task: Task| match task.outcome {
            Some(Outcome::Unchanged) if task.changed => Outcome::Written,
            Some(outcome) => outcome,
            None => Outcome::Failed(failure.clone()),
        };
        Report {
            outcomes: run.tasks.into_iter().map(outcome).collect(),
            operations: run.operations,
        }
    }

    /// Stops at the first failure, since a registry that is down would cost a timeout for every
    /// batch.
    async fn finish_all(&mut self, writes: &[Write], run: &mut Run) -> Result<(), Error> {
        if !self.has_read {
            self.read().await?;
        }
        while run.tasks.iter().any(|task| task.outcome.is_none()) {
            for (index, write) in writes.iter().enumerate() {
                if run.tasks[index].outcome.is_none() {
                    self.advance(index, write, run).await?;
                }
            }
            self.flush(run).await?;
        }
        Ok(())
    }

    /// Plans one write and adds its steps to the batch, which is sent whenever it is full.
    async fn advance(&mut self, index: usize, write: &Write, run: &mut Run) -> Result<(), Error> {
        let service = &write.service;
        let alone = run.tasks[index].alone;
        if alone {
            self.flush(run).await?;
        }
        if run.tasks[index].stale {
            run.tasks[index].stale = false;
            let is_lost = self.read_again(service).await?;
            // A record that the registry deleted along with its Service is no sign of lost data.
            let may_be_collected = S::COLLECTS_GARBAGE && write.entry.is_none();
            if is_lost && !may_be_collected {
                self.remarks.lost_records = true;
            }
        }
        let mut plan = self.plan(write);
        let turn = if run.in_turns {
            plan.order_for_turn(write.entry.as_ref().map_or(0, |it| it.endpoints.len()))
        } else {
            usize::MAX
        };
        run.tasks[index].unfinished = plan.steps.len() > turn;
        run.tasks[index].lingers = plan.lingers;
        if !plan.steps.is_empty()
            && let Some(pretended) = &mut self.pretended
        {
            pretended.insert(service.clone());
        }

        // Any flush below may set this task back, and the rest of its plan then rests on nothing.
        let setbacks_before = run.tasks[index].setbacks;
        let mut namespace_is_queued = false;
        for (position, step) in plan.steps.into_iter().enumerate() {
            if position >= turn && !run.tasks[index].makes_room(&step) {
                continue;
            }
            // Services share their namespace record, and a transaction may write a key only once.
            if matches!(step.location, Location::Namespace(_))
                && run
                    .batch
                    .iter()
                    .any(|other| other.location == step.location)
            {
                namespace_is_queued = true;
                continue;
            }
            if !run.batch.is_empty() && !self.store.fits(&run.batch, &step) {
                self.flush(run).await?;
                // Another task's step was to create the namespace and failed: plan again next
                // round.
                if namespace_is_queued && self.ledger.namespace(&service.namespace).is_none() {
                    return Ok(());
                }
            }
            if run.tasks[index].setbacks == setbacks_before || run.tasks[index].makes_room(&step) {
                run.batch.push(step);
                run.senders.push(index);
            }
        }

        if run.tasks[index].setbacks == setbacks_before && !plan.partial {
            // This stands unless one of the queued steps meets a fault.
            let outcome = self.expected_outcome(write, plan.rejection, plan.conflict);
            run.tasks[index].outcome = Some(outcome);
        }
        if alone {
            self.flush(run).await?;
        }
        Ok(())
    }

    /// The outcome if every step goes through. `Unchanged` becomes `Written` once one has.
    fn expected_outcome(
        &self,
        write: &Write,
        rejection: Option<String>,
        conflict: Option<Location>,
    ) -> Outcome {
        if let Some(reason) = rejection {
            return Outcome::Rejected(one_line(&reason));
        }
        if let Some(location) = conflict {
            return Outcome::Conflict(one_line(&format!(
                "{} belongs to another owner and was left alone; remove it, or publish elsewhere",
                self.store.path(&location)
            )));
        }
        if write.entry.is_some()
            && let Some(flaw) = self.store.flaw(&write.service)
        {
            return flaw;
        }
        Outcome::Unchanged
    }

    /// Reads one Service. Returns whether the registry has lost any of its records.
    async fn read_again(&mut self, service: &Name) -> Result<bool, Error> {
        let mut fresh = self.ledger.blank();
        self.store.load(Scope::Service(service), &mut fresh).await?;
        let is_lost = self.ledger.has_lost(&fresh, service);
        self.ledger.copy_from(&fresh, service);
        Ok(is_lost)
    }

    /// A new Service is written just as well into a registry that came back empty, so an older
    /// record is looked for. The writes stand if this fails, and the next reconcile finds what it would
    /// have.
    async fn look_for_loss(&mut self, witness: Option<(Location, Seen)>) {
        let Some((location, seen)) = witness else {
            return;
        };
        let steps = [PlanStep {
            location,
            seen: Some(seen),
            action: Action::Verify,
        }];
        // A stale answer may also mean a mere edit, so only a fresh read proves a loss.
        if let [Err(Fault::Stale)] = self.store.apply(&steps).await[..]
            && let Some(service) = steps[0].location.service()
            && let Ok(true) = self.read_again(service).await
        {
            self.remarks.lost_records = true;
        }
    }

    /// Sends the batch, and sets back each task with a step that did not go through.
    async fn flush(&mut self, run: &mut Run) -> Result<(), Error> {
        let steps = std::mem::take(&mut run.batch);
        let senders = std::mem::take(&mut run.senders);
        let is_shared = senders.first() != senders.last();
        let results = self.send(&steps, &mut run.operations).await;
        let mut failure = None;
        let mut last_set_back = None;
        for ((step, index), result) in steps.iter().zip(senders).zip(results) {
            let task = &mut run.tasks[index];
            let Err(fault) = result else {
                task.changed |= !matches!(step.action, Action::Verify);
                run.met_a_known_record |= step.seen.is_some();
                continue;
            };
            // A failed transaction fails all of a task's steps, which counts as one setback.
            if last_set_back != Some(index) {
                last_set_back = Some(index);
                task.setbacks += 1;
            }
            task.outcome = None;
            match fault {
                Fault::Failed(error) => failure = Some(error),
                // The cause may be another task's step, so each is tried by itself.
                Fault::Rejected(_) if is_shared => task.alone = true,
                Fault::Rejected(reason) => {
                    task.outcome = Some(Outcome::Rejected(one_line(&reason)))
                }
                Fault::Stale if task.setbacks >= MAX_SETBACKS => {
                    let path = self.store.path(&step.location);
                    let reason = format!(
                        "{path} keeps changing; check that no other process has the same owner"
                    );
                    task.outcome = Some(Outcome::Failed(one_line(&reason)));
                }
                Fault::Stale => {
                    task.stale = true;
                    // A record that keeps changing must not use up its neighbours' tries.
                    if task.setbacks > 1 {
                        task.alone = true;
                    }
                }
            }
        }
        match failure {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }

    /// Applies steps, or pretends to, and remembers those that took effect.
    async fn send(
        &mut self,
        steps: &[PlanStep],
        operations: &mut Vec<Operation>,
    ) -> Vec<Result<Version, Fault>> {
        let pretend = self.pretended.is_some() || steps.is_empty();
        // Noted before the call, since this future may be dropped while the registry acts on it.
        if let Some(linger) = &mut self.linger {
            linger.expect(steps);
        }
        let results = if pretend {
            vec![Ok(0); steps.len()]
        } else {
            self.store.apply(steps).await
        };
        self.settle_deletions();
        for (step, result) in steps.iter().zip(&results) {
            let Ok(version) = *result else { continue };
            match &step.action {
                Action::Verify => continue,
                Action::Delete => self.ledger.forget(&step.location),
                Action::Put(record) => {
                    let reading = Reading {
                        record: record.clone(),
                        version,
                        irregular: false,
                    };
                    self.ledger.note(step.location.clone(), &reading);
                }
            }
            operations.push(Operation {
                path: self.store.path(&step.location),
                record: step.record().cloned(),
            });
        }
        results
    }

    fn settle_deletions(&mut self) {
        if let Some(linger) = &mut self.linger {
            linger.settle(self.store.now());
        }
    }

    /// Deletes our namespace records that have nothing left under them.
    async fn remove_empty_namespaces(
        &mut self,
        operations: &mut Vec<Operation>,
    ) -> Result<(), Error> {
        for (namespace, seen) in self.ledger.empty_namespaces() {
            if let Some(pretended) = &mut self.pretended {
                pretended.insert(Name::new(namespace.clone(), ""));
            }
            let step = PlanStep::delete(Location::Namespace(namespace), seen);
            // Any other fault means that someone has come to use the namespace, so it stays.
            if let Some(Err(Fault::Failed(error))) = self.send(&[step], operations).await.pop() {
                return Err(error);
            }
        }
        Ok(())
    }
}
