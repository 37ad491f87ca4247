//! Keeps a registry's records equal to the entries it is given, whatever the registry.
//!
//! A [`Ledger`] remembers what the registry holds. A [`Plan`] is the difference from what is wanted, as steps that are
//! each conditional on what was seen. A [`Store`] carries steps out. Where one turns out stale, that Service is read
//! again and planned afresh.

mod ledger;
mod linger;
mod plan;
mod record;
mod store;

use std::collections::BTreeSet;

use async_trait::async_trait;
use headcount_core::publish::{Entry, Found, Outcome, Remarks, Write};
use headcount_core::{Name, Str};

use self::ledger::Held;
pub(crate) use self::ledger::{Ledger, Reading, Version};
use self::linger::Linger;
use self::plan::Plan;
pub(crate) use self::plan::{Action, Step};
pub(crate) use self::record::{Id, Metadata, OWNER_KEY, Place, Record, Wanted};
pub(crate) use self::store::{Fault, Scope, Store};
use crate::error::one_line;
use crate::{Error, Operation, Options, Registry, Report};

/// How many faults one write may meet before it is handed back to the outbox.
const MAX_SETBACKS: u8 = 5;

pub(crate) struct Mirror<S> {
    store: S,
    ledger: Ledger,
    has_read: bool,
    /// A record with nothing but our owner.
    bare: Record,
    count_key: Str,
    namespaces: Vec<String>,
    /// In a dry run, the Services whose pretended records a read must not undo.
    pretended: Option<BTreeSet<Name>>,
    /// `None` if removals are whole at once.
    linger: Option<Linger>,
    remarks: Remarks,
}

/// The progress of one write.
#[derive(Default)]
struct Task {
    /// `None` while there is more to do.
    outcome: Option<Outcome>,
    changed: bool,
    setbacks: u8,
    /// Its records must be read again before it is planned.
    stale: bool,
    /// It shares no batch, so that a fault is known to be its own.
    alone: bool,
    lingers: bool,
}

/// The progress of one call to `write`.
#[derive(Default)]
struct Run {
    tasks: Vec<Task>,
    /// The steps about to be sent, and the task that each belongs to.
    batch: Vec<Step>,
    senders: Vec<usize>,
    operations: Vec<Operation>,
    /// Whether a step found a record as it was remembered.
    met_a_known_record: bool,
}

impl<S: Store> Mirror<S> {
    pub fn open(store: S, options: &Options) -> Result<Box<dyn Registry>, Error> {
        let mut mirror = Mirror {
            store,
            ledger: Ledger::new(options, S::IS_WATCHED),
            has_read: false,
            bare: Record::new(
                [(OWNER_KEY.into(), options.owner.as_str().into())].into(),
                None,
            ),
            count_key: options.count_key.as_str().into(),
            namespaces: options.namespaces.clone(),
            pretended: options.dry_run.then(BTreeSet::new),
            linger: None,
            remarks: Remarks::default(),
        };
        // Where the plainest of Services is refused, every one would be.
        let plainest = Write {
            service: Name::new("a", "a"),
            entry: Some(Entry {
                count: Some(0),
                ..Entry::default()
            }),
        };
        match mirror.plan(&plainest).rejection {
            None => Ok(Box::new(mirror)),
            Some(reason) => Err(Error::usage(format!(
                "--owner or --count-key does not suit this registry: {reason}"
            ))),
        }
    }

    /// Stops at the first failure, since a registry that is down would cost a deadline for every batch.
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
        if std::mem::take(&mut run.tasks[index].stale) {
            let is_lost = self.read_again(service).await?;
            let may_be_collected = S::COLLECTS_GARBAGE && write.entry.is_none();
            self.remarks.lost_records |= is_lost && !may_be_collected;
        }
        let plan = self.plan(write);
        run.tasks[index].lingers = plan.lingers;
        if let Some(pretended) = self.pretended.as_mut().filter(|_| !plan.steps.is_empty()) {
            pretended.insert(service.clone());
        }
        let setbacks = run.tasks[index].setbacks;
        let mut namespace_is_queued = false;
        for step in plan.steps {
            if matches!(step.place, Place::Namespace(_))
                && run.batch.iter().any(|other| other.place == step.place)
            {
                namespace_is_queued = true;
                continue;
            }
            if !run.batch.is_empty() && !self.store.fits(&run.batch, &step) {
                self.flush(run).await?;
                if namespace_is_queued && self.ledger.namespace(&service.namespace).is_none() {
                    return Ok(());
                }
            }
            let task = &run.tasks[index];
            // Old endpoints go even when new ones are rejected, which may be for want of the room that they take.
            let rejected = matches!(task.outcome, Some(Outcome::Rejected(_)));
            if task.setbacks == setbacks || rejected && matches!(step.action, Action::Delete) {
                run.batch.push(step);
                run.senders.push(index);
            }
        }
        if run.tasks[index].setbacks == setbacks && !plan.partial {
            // This stands unless one of the queued steps meets a fault.
            run.tasks[index].outcome = Some(match (plan.conflict, plan.rejection) {
                (_, Some(reason)) => Outcome::Rejected(one_line(&reason)),
                (Some(place), None) => Outcome::Conflict(one_line(&format!(
                    "{} belongs to another owner and was left alone; remove it, or publish elsewhere",
                    self.store.path(&place)
                ))),
                (None, None) if write.entry.is_some() => {
                    self.store.flaw(service).unwrap_or(Outcome::Unchanged)
                }
                (None, None) => Outcome::Unchanged,
            });
        }
        if alone { self.flush(run).await } else { Ok(()) }
    }

    /// Reads one Service. Returns whether the registry has lost any of its records.
    async fn read_again(&mut self, service: &Name) -> Result<bool, Error> {
        let mut fresh = self.ledger.blank();
        self.store.load(Scope::Service(service), &mut fresh).await?;
        let is_lost = self.ledger.has_lost(&fresh, service);
        self.ledger.copy_from(&fresh, service);
        Ok(is_lost)
    }

    /// A new Service is written just as well into a registry that came back empty, so another one is looked for.
    /// The writes stand if this fails, and the next reconcile finds what it would have.
    async fn look_for_loss(&mut self, written: &BTreeSet<&Name>) {
        let Some((place, seen)) = self.ledger.witness(|service| written.contains(service)) else {
            return;
        };
        let steps = [Step {
            place,
            seen: Some(seen),
            action: Action::Verify,
        }];
        if let [Err(Fault::Stale)] = self.store.apply(&steps).await[..]
            && let Some(service) = steps[0].place.service()
            && let Ok(true) = self.read_again(service).await
        {
            self.remarks.lost_records = true;
        }
    }

    fn plan(&mut self, Write { service, entry }: &Write) -> Plan {
        let Some(entry) = entry else {
            return Plan::removal(&self.ledger, service, &self.bare, self.linger.as_ref());
        };
        match self.shape(service, entry, true) {
            Ok(wanted) => Plan::write(&self.ledger, service, wanted),
            Err(reason) => {
                let plan = self
                    .salvage(service, entry)
                    .map(|wanted| Plan::write(&self.ledger, service, wanted));
                Plan {
                    rejection: Some(reason),
                    ..plan.unwrap_or_default()
                }
            }
        }
    }

    fn shape(
        &mut self,
        service: &Name,
        entry: &Entry,
        new_endpoints: bool,
    ) -> Result<Wanted, String> {
        let mut tree = Wanted::tree(entry, &self.bare, &self.count_key)?;
        if !new_endpoints {
            let held = self.ledger.service(service);
            tree.endpoints
                .retain(|(id, _)| held.is_some_and(|held| held.endpoint(id).is_some()));
        }
        self.store.shape(service, entry, tree)
    }

    /// As much of a rejected entry as the registry can hold, if the Service is there already: left as it is, its
    /// count would go wrong.
    fn salvage(&mut self, service: &Name, entry: &Entry) -> Option<Wanted> {
        self.ledger
            .service(service)
            .filter(|held| held.has_ours() || held.is_adoptable())?;
        let mut part = Entry {
            uid: entry.uid.clone(),
            count: entry.count,
            ..Entry::default()
        };
        for (key, value) in &entry.metadata {
            part.metadata.insert(key.clone(), value.clone());
            if self.shape(service, &part, true).is_err() {
                part.metadata.remove(key);
            }
        }
        part.endpoints = entry.endpoints.clone();
        self.shape(service, &part, true)
            .or_else(|_| self.shape(service, &part, false))
            .ok()
    }

    /// Sends the batch, and sets back each task with a step that did not go through.
    async fn flush(&mut self, run: &mut Run) -> Result<(), Error> {
        let (steps, senders) = (
            std::mem::take(&mut run.batch),
            std::mem::take(&mut run.senders),
        );
        let shared = senders.first() != senders.last();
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
            if last_set_back.replace(index) != Some(index) {
                task.setbacks += 1;
            }
            task.outcome = None;
            match fault {
                Fault::Failed(error) => failure = Some(error),
                Fault::Rejected(_) if shared => task.alone = true,
                Fault::Rejected(reason) => {
                    task.outcome = Some(Outcome::Rejected(one_line(&reason)))
                }
                Fault::Stale if task.setbacks >= MAX_SETBACKS => {
                    let path = self.store.path(&step.place);
                    let reason = format!(
                        "{path} keeps changing; check that no other process has the same owner"
                    );
                    task.outcome = Some(Outcome::Failed(one_line(&reason)));
                }
                Fault::Stale => (task.stale, task.alone) = (true, task.alone || task.setbacks > 1),
            }
        }
        failure.map_or(Ok(()), Err)
    }

    /// Applies steps, or pretends to, and remembers those that took effect.
    async fn send(
        &mut self,
        steps: &[Step],
        operations: &mut Vec<Operation>,
    ) -> Vec<Result<Version, Fault>> {
        let pretend = self.pretended.is_some() || steps.is_empty();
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
                Action::Delete => self.ledger.forget(&step.place),
                Action::Put(record) => {
                    let reading = Reading {
                        record: record.clone(),
                        version,
                        irregular: false,
                    };
                    self.ledger.note(step.place.clone(), &reading);
                }
            }
            operations.push(Operation {
                path: self.store.path(&step.place),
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

    async fn remove_empty_namespaces(
        &mut self,
        operations: &mut Vec<Operation>,
    ) -> Result<(), Error> {
        for (namespace, seen) in self.ledger.empty_namespaces() {
            if let Some(pretended) = &mut self.pretended {
                pretended.insert(Name::new(namespace.clone(), ""));
            }
            let step = Step::delete(Place::Namespace(namespace), seen);
            // Any other fault means that someone has come to use the namespace, so it stays.
            if let Some(Err(Fault::Failed(error))) = self.send(&[step], operations).await.pop() {
                return Err(error);
            }
        }
        Ok(())
    }

    /// Writes that each name a different Service.
    async fn write_distinct(&mut self, writes: &[Write]) -> Report {
        let mut run = Run {
            tasks: writes.iter().map(|_| Task::default()).collect(),
            ..Run::default()
        };
        let named: BTreeSet<_> = writes.iter().map(|write| &write.service).collect();
        self.settle_deletions();
        let mut result = self.finish_all(writes, &mut run).await;
        let has_sent = self.pretended.is_none()
            && run
                .tasks
                .iter()
                .any(|task| task.changed || task.setbacks > 0);
        if result.is_ok() && has_sent && !run.met_a_known_record && !self.remarks.lost_records {
            self.look_for_loss(&named).await;
        }
        let is_removal = |write: &Write| write.entry.is_none();
        if result.is_ok() && (writes.is_empty() || writes.iter().any(is_removal)) {
            result = self.remove_empty_namespaces(&mut run.operations).await;
            if let Some(last) = writes
                .iter()
                .rposition(is_removal)
                .filter(|_| result.is_err())
            {
                run.tasks[last].outcome = None;
            }
        }
        // Steps still queued at a failure were never sent.
        run.senders
            .iter()
            .for_each(|index| run.tasks[*index].outcome = None);
        self.remarks
            .lingering
            .retain(|service| !named.contains(service));
        for (write, task) in writes.iter().zip(&run.tasks) {
            if task.lingers {
                self.remarks.lingering.push(write.service.clone());
            }
        }
        let failure = result
            .err()
            .map(|error| error.to_string())
            .unwrap_or_default();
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
}

#[async_trait]
impl<S: Store> Registry for Mirror<S> {
    async fn read(&mut self) -> Result<Vec<Found>, Error> {
        self.remarks = Remarks::default();
        let mut fresh = self.ledger.blank();
        self.store
            .load(Scope::Namespaces(&self.namespaces), &mut fresh)
            .await?;
        self.pretended
            .iter()
            .flatten()
            .for_each(|service| fresh.copy_from(&self.ledger, service));
        self.ledger = fresh;
        self.has_read = true;
        self.remarks.adoptable = self.ledger.found(Held::is_adoptable);
        Ok(self.ledger.found(Held::has_ours))
    }

    async fn write(&mut self, mut writes: &[Write]) -> Report {
        let mut report = Report::default();
        loop {
            // A second write for a Service is planned only once the first is done.
            let mut named = BTreeSet::new();
            let (now, later) = writes.split_at(
                writes
                    .iter()
                    .take_while(|write| named.insert(&write.service))
                    .count(),
            );
            let part = self.write_distinct(now).await;
            report.outcomes.extend(part.outcomes);
            report.operations.extend(part.operations);
            if later.is_empty() {
                return report;
            }
            writes = later;
        }
    }

    fn take_remarks(&mut self) -> Remarks {
        std::mem::take(&mut self.remarks)
    }

    fn linger(&mut self) {
        if S::IS_WATCHED && self.pretended.is_none() {
            self.linger.get_or_insert_default();
        }
    }
}
