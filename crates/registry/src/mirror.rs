//! Keeps a registry's records equal to the entries it is given, whatever the registry.
//!
//! A [`Ledger`] remembers what the registry holds. A [`Plan`] is the difference from what is
//! wanted, as steps that are each conditional on what was seen. A [`Store`] carries steps out.
//! Where one turns out stale, that Service is read again and planned afresh.

mod ledger;
mod linger;
mod plan;
mod record;
mod store;
mod write;

use std::collections::BTreeSet;

use async_trait::async_trait;
use headcount_core::publish::{Entry, Found, Remarks, Write};
use headcount_core::{Name, Str};

use self::ledger::Held;
pub(crate) use self::ledger::{Ledger, Reading, Version};
use self::linger::Linger;
use self::plan::Plan;
pub(crate) use self::plan::{Action, PlanStep};
pub(crate) use self::record::{Id, Location, Metadata, OWNER_KEY, Record, Wanted};
pub(crate) use self::store::{Fault, Scope, Store};
use crate::{Error, Options, Registry, Report};

pub(crate) struct Mirror<S> {
    store: S,
    ledger: Ledger,
    /// Until the first read the ledger is empty, which says nothing about the registry.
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

impl<S: Store> Mirror<S> {
    pub fn open(store: S, options: &Options) -> Result<Box<dyn Registry>, Error> {
        let owner = (OWNER_KEY.into(), options.owner.as_str().into());
        let mut mirror = Mirror {
            store,
            ledger: Ledger::new(options, S::IS_WATCHED),
            has_read: false,
            bare: Record::new(Metadata::from([owner]), None),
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

    async fn write_all(&mut self, mut writes: &[Write], in_turns: bool) -> Report {
        let mut report = Report::default();
        // An empty list goes through once too, for it removes empty namespace records.
        loop {
            // A second write for a Service is planned only once the first is done.
            let (now, later) = writes.split_at(count_distinct(writes));
            let part = self.write_distinct(now, in_turns).await;
            report.outcomes.extend(part.outcomes);
            report.operations.extend(part.operations);
            if later.is_empty() {
                return report;
            }
            writes = later;
        }
    }

    /// The steps for one write, from what the ledger holds now.
    fn plan(&mut self, Write { service, entry }: &Write) -> Plan {
        let Some(entry) = entry else {
            return Plan::removal(&self.ledger, service, &self.bare, self.linger.as_ref());
        };
        let reason = match self.shape(service, entry) {
            Ok(wanted) => return Plan::write(&self.ledger, service, wanted),
            Err(reason) => reason,
        };
        let mut plan = match self.salvage(service, entry) {
            Some(wanted) => Plan::write(&self.ledger, service, wanted),
            None => Plan::default(),
        };
        plan.rejection = Some(reason);
        plan
    }

    /// The records that this registry should hold for `entry`, or why it cannot.
    fn shape(&mut self, service: &Name, entry: &Entry) -> Result<Wanted, String> {
        let tree = Wanted::tree(entry, &self.bare, &self.count_key)?;
        self.store.shape(service, entry, tree)
    }

    /// As much of a rejected entry as the registry can hold, if the Service is there already: left
    /// as it is, its count would go wrong.
    fn salvage(&mut self, service: &Name, entry: &Entry) -> Option<Wanted> {
        let held = self.ledger.service(service)?;
        if !held.has_ours() && !held.is_adoptable() {
            return None;
        }
        let mut part = Entry {
            uid: entry.uid.clone(),
            count: entry.count,
            ..Entry::default()
        };
        // Each pair is tried on top of those kept so far, since limits also apply to their sum.
        for (key, value) in &entry.metadata {
            part.metadata.insert(key.clone(), value.clone());
            if self.shape(service, &part).is_err() {
                part.metadata.remove(key);
            }
        }
        part.endpoints = entry.endpoints.clone();
        if let Ok(wanted) = self.shape(service, &part) {
            return Some(wanted);
        }
        // The endpoints are at fault. Those that are registered already are known to fit.
        let held = self.ledger.service(service)?;
        let mut tree = Wanted::tree(&part, &self.bare, &self.count_key).ok()?;
        tree.endpoints.retain(|(id, _)| held.endpoint(id).is_some());
        self.store.shape(service, &part, tree).ok()
    }
}

#[async_trait]
impl<S: Store> Registry for Mirror<S> {
    async fn read(&mut self) -> Result<Vec<Found>, Error> {
        self.remarks = Remarks::default();
        // The old ledger stands until the new one is whole, so a failed read changes nothing.
        let mut fresh = self.ledger.blank();
        self.store
            .load(Scope::Namespaces(&self.namespaces), &mut fresh)
            .await?;
        if let Some(pretended) = &self.pretended {
            for service in pretended {
                fresh.copy_from(&self.ledger, service);
            }
        }
        self.ledger = fresh;
        self.has_read = true;
        self.remarks.adoptable = self.ledger.found(Held::is_adoptable);
        Ok(self.ledger.found(Held::has_ours))
    }

    async fn write(&mut self, writes: &[Write]) -> Report {
        self.write_all(writes, false).await
    }

    async fn write_in_turns(&mut self, writes: &[Write]) -> Report {
        self.write_all(writes, S::TAKES_TURNS).await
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

/// How many writes come before the first that names a Service again.
fn count_distinct(writes: &[Write]) -> usize {
    let mut named = BTreeSet::new();
    for write in writes {
        if !named.insert(&write.service) {
            break;
        }
    }
    named.len()
}
