//! A registry in memory. The adapters' own tests hold the real ones to the same contract.

use std::collections::{BTreeMap, BTreeSet};

use headcount_core::Name;
use headcount_core::publish::{Entry, Found, Job, Outcome, Reply, UNCONFIRMED_KEY, Write};

use crate::objects::name;

#[derive(Default)]
pub struct Registry {
    /// This owner's entries.
    pub entries: BTreeMap<Name, Entry>,
    /// The names that another owner holds.
    pub foreign: BTreeSet<Name>,
    /// Every change, as `web=3`, or `-web` for a deletion.
    pub log: Vec<String>,
}

impl Registry {
    /// Leaves an entry, as an earlier run would have.
    pub fn seed(&mut self, service: &str, count: u32) {
        self.entries.insert(name(service), Entry { count: Some(count), ..Entry::default() });
    }

    pub fn serve(&mut self, job: &Job) -> Reply {
        let found = |(service, entry): (&Name, &Entry)| Found {
            service: service.clone(),
            count: entry.count,
            unconfirmed: entry.metadata.contains_key(UNCONFIRMED_KEY),
        };
        match job {
            Job::Read => Reply::Found(self.entries.iter().map(found).collect()),
            Job::Write(writes) => Reply::Outcomes(writes.iter().map(|write| self.write(write)).collect()),
        }
    }

    pub fn write(&mut self, Write { service, entry }: &Write) -> Outcome {
        if self.entries.get(service) == entry.as_ref() {
            return Outcome::Unchanged;
        }
        if self.foreign.contains(service) {
            return Outcome::Conflict("another owner has it".into());
        }
        if let Some(entry) = entry {
            self.log.push(format!("{}={}", service.name, entry.count.unwrap()));
            self.entries.insert(service.clone(), entry.clone());
        } else {
            self.log.push(format!("-{}", service.name));
            self.entries.remove(service);
        }
        Outcome::Written
    }
}
