//! A registry in memory, under the real mirror, for deterministic simulations. It is no part of the
//! stable API.
//!
//! It behaves as etcd does: a batch takes effect whole, or not at all if any of its records has
//! changed. Its futures are always ready and need no runtime.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use headcount_core::publish::Entry;
use headcount_core::{Name, Str};

use crate::mirror::{
    Action, Fault, Ledger, Location, Mirror, OWNER_KEY, PlanStep, Reading, Record, Scope, Store,
};
use crate::mirror::{Version, Wanted};
use crate::{Error, Options, Registry};

/// Few, so that small Services span batches too.
const BATCH: usize = 8;

/// A handle to one store. Its clones share that store.
#[derive(Clone)]
pub struct Memory {
    /// The instant that stands for time zero. Only distances from it matter.
    epoch: Instant,
    state: Arc<Mutex<State>>,
}

/// How the store fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// Reads fail, and batches fail without effect.
    Before,
    /// Reads work, and batches fail once they have taken effect.
    After,
}

/// What the store holds under one Service's name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Listing {
    /// Empty if there are endpoints and no service record.
    pub owner: Str,
    /// The number under the count's key.
    pub count: Option<u32>,
    /// The rest of the service record's metadata.
    pub metadata: BTreeMap<Str, Str>,
    /// Sorted.
    pub endpoints: Vec<SocketAddr>,
}

/// A service record that a mirror deleted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deletion {
    /// When, in milliseconds.
    pub at: u64,
    /// The Service.
    pub service: Name,
    /// The owner that the record named.
    pub owner: Str,
}

#[derive(Default)]
struct State {
    now: u64,
    revision: Version,
    /// By path, so a parent comes before its children.
    records: BTreeMap<String, Stored>,
    failure: Option<Failure>,
    deletions: Vec<Deletion>,
}

struct Stored {
    location: Location,
    record: Record,
    version: Version,
}

impl Default for Memory {
    fn default() -> Self {
        Memory {
            epoch: Instant::now(),
            state: Arc::default(),
        }
    }
}

impl Memory {
    /// An adapter on this store.
    ///
    /// # Errors
    /// When a setting is unusable.
    pub fn open(&self, options: &Options) -> Result<Box<dyn Registry>, Error> {
        options.check()?;
        Mirror::open(self.clone(), options)
    }

    /// Sets the clock, in milliseconds.
    pub fn set_time(&self, now: u64) {
        self.state().now = now;
    }

    /// Makes every request fail, until this is called with `None`.
    pub fn set_failure(&self, failure: Option<Failure>) {
        self.state().failure = failure;
    }

    /// Loses everything and numbers its revisions from the start, as an etcd on a new disk does.
    pub fn empty(&self) {
        let mut state = self.state();
        state.records.clear();
        state.revision = 0;
    }

    /// Writes a service record as another program would, over any that is there.
    pub fn put(&self, service: &Name, metadata: &[(&str, &str)]) {
        let record = Record::new(
            metadata
                .iter()
                .map(|&(key, value)| (key.into(), value.into()))
                .collect(),
            None,
        );
        let mut state = self.state();
        state.revision += 1;
        state.put(Location::Service(service.clone()), record);
    }

    /// Deletes a service record and its endpoints as another program would.
    pub fn delete(&self, service: &Name) {
        self.state()
            .records
            .retain(|_, stored| stored.location.service() != Some(service));
    }

    /// Every Service with a record, whoever owns it.
    pub fn list(&self, count_key: &str) -> BTreeMap<Name, Listing> {
        let mut listings = BTreeMap::<Name, Listing>::new();
        for Stored {
            location, record, ..
        } in self.state().records.values()
        {
            let Some(service) = location.service() else {
                continue;
            };
            let listing = listings.entry(service.clone()).or_default();
            if let Some(socket) = record.socket {
                listing.endpoints.push(socket);
                listing.endpoints.sort();
            } else {
                listing.metadata = BTreeMap::clone(&record.metadata);
                listing.owner = listing.metadata.remove(OWNER_KEY).unwrap_or_default();
                listing.count = listing
                    .metadata
                    .remove(count_key)
                    .and_then(|count| count.parse().ok());
            }
        }
        listings
    }

    /// The service records that mirrors have deleted since the last call, in order.
    pub fn take_deletions(&self) -> Vec<Deletion> {
        std::mem::take(&mut self.state().deletions)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn put(&mut self, location: Location, record: Record) {
        let stored = Stored {
            location,
            record,
            version: self.revision,
        };
        self.records.insert(stored.location.path(), stored);
    }

    fn allows(&self, step: &PlanStep) -> bool {
        let path = step.location.path();
        let has_children = || {
            self.records
                .range(format!("{path}/")..format!("{path}0"))
                .next()
                .is_some()
        };
        self.records.get(&path).map(|stored| stored.version) == step.seen.map(|seen| seen.version)
            && !(matches!(step.action, Action::Delete) && has_children())
    }

    fn commit(&mut self, steps: &[PlanStep]) -> Result<Version, Fault> {
        if self.failure == Some(Failure::Before) {
            return Err(unreachable().into());
        }
        if !steps.iter().all(|step| self.allows(step)) {
            return Err(Fault::Stale);
        }
        self.revision += 1;
        for step in steps {
            match &step.action {
                Action::Put(record) => self.put(step.location.clone(), record.clone()),
                Action::Delete => {
                    if let Some(stored) = self.records.remove(&step.location.path())
                        && let Location::Service(service) = stored.location
                    {
                        let owner = stored.record.get(OWNER_KEY).unwrap_or_default().into();
                        self.deletions.push(Deletion {
                            at: self.now,
                            service,
                            owner,
                        });
                    }
                }
                Action::Verify => {}
            }
        }
        if self.failure == Some(Failure::After) {
            Err(unreachable().into())
        } else {
            Ok(self.revision)
        }
    }
}

fn unreachable() -> Error {
    Error::server("cannot reach the simulated registry")
}

#[async_trait]
impl Store for Memory {
    const IS_WATCHED: bool = true;

    fn now(&self) -> Instant {
        self.epoch + Duration::from_millis(self.state().now)
    }

    fn shape(&mut self, _: &Name, _: &Entry, tree: Wanted) -> Result<Wanted, String> {
        Ok(tree)
    }

    fn path(&self, location: &Location) -> String {
        location.path()
    }

    fn fits(&self, batch: &[PlanStep], _: &PlanStep) -> bool {
        batch.len() < BATCH
    }

    async fn load(&mut self, scope: Scope<'_>, ledger: &mut Ledger) -> Result<(), Error> {
        let state = self.state();
        if state.failure == Some(Failure::Before) {
            return Err(unreachable());
        }
        for stored in state.records.values() {
            if scope.holds(&stored.location.name()) {
                let reading = Reading {
                    record: stored.record.clone(),
                    version: stored.version,
                    irregular: false,
                };
                ledger.note(stored.location.clone(), &reading);
            }
        }
        Ok(())
    }

    async fn apply(&mut self, steps: &[PlanStep]) -> Vec<Result<Version, Fault>> {
        vec![self.state().commit(steps); steps.len()]
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use headcount_core::publish::{Outcome, Remarks, Socket, Write};

    use super::*;

    fn web() -> Name {
        Name::new("shop", "web")
    }

    fn entry(endpoints: u16) -> Option<Entry> {
        let address = [203, 0, 113, 7].into();
        let socket = |port| Socket {
            address,
            port,
            protocol: Default::default(),
            port_name: "http".into(),
        };
        let metadata = [("tier".into(), "gold".into())].into();
        Some(Entry {
            count: Some(3),
            metadata,
            endpoints: (0..endpoints).map(socket).collect(),
            ..Entry::default()
        })
    }

    fn start() -> (Memory, Box<dyn Registry>) {
        let memory = Memory::default();
        let options = Options {
            owner: "a".into(),
            count_key: "count".into(),
            ..Options::default()
        };
        let mut registry = memory.open(&options).unwrap();
        registry.linger();
        (memory, registry)
    }

    fn write(registry: &mut Box<dyn Registry>, entry: Option<Entry>) -> (Outcome, Remarks) {
        let mut report = registry
            .write(&[Write {
                service: web(),
                entry,
            }])
            .now_or_never()
            .unwrap();
        (report.outcomes.remove(0), registry.take_remarks())
    }

    #[test]
    fn a_service_record_outlives_its_last_endpoint_by_five_seconds() {
        let (memory, mut registry) = start();
        write(&mut registry, entry(20));
        memory.set_time(1_000);
        write(&mut registry, entry(0));
        memory.set_time(5_999);
        assert_eq!(write(&mut registry, None).1.lingering, [web()]);
        let metadata = entry(0).unwrap().metadata;
        assert_eq!(
            memory.list("count")[&web()],
            Listing {
                owner: "a".into(),
                count: Some(0),
                metadata,
                endpoints: vec![]
            }
        );
        memory.set_time(6_000);
        assert_eq!(
            write(&mut registry, None),
            (Outcome::Written, Remarks::default())
        );
        assert_eq!(
            memory.take_deletions(),
            [Deletion {
                at: 6_000,
                service: web(),
                owner: "a".into()
            }]
        );
    }

    #[test]
    fn a_deletion_whose_answer_was_lost_lingers_too() {
        let (memory, mut registry) = start();
        write(&mut registry, entry(1));
        memory.set_failure(Some(Failure::After));
        assert!(matches!(write(&mut registry, None).0, Outcome::Failed(_)));
        memory.set_failure(None);
        registry.read().now_or_never().unwrap().unwrap();
        assert_eq!(write(&mut registry, None).1.lingering, [web()]);
    }
}
