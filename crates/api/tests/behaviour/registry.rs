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
    /// The namespaces in which a write fails, and with it the rest of its job.
    pub failing: Vec<&'static str>,
    /// Every change, as `web=3`, or `-web` for a deletion.
    pub log: Vec<String>,
}

impl Registry {
    /// Leaves an entry, as an earlier run would have.
    pub fn seed(&mut self, service: &str, count: u32) {
        self.entries.insert(
            name(service),
            Entry {
                count: Some(count),
                ..Entry::default()
            },
        );
    }

    pub fn serve(&mut self, job: &Job) -> Reply {
        let found = |(service, entry): (&Name, &Entry)| Found {
            service: service.clone(),
            count: entry.count,
            unconfirmed: entry.metadata.contains_key(UNCONFIRMED_KEY),
        };
        match job {
            Job::Read => Reply::Found(self.entries.iter().map(found).collect()),
            Job::Write(writes) => {
                let good = writes
                    .iter()
                    .take_while(|write| !self.failing.contains(&&*write.service.namespace))
                    .count();
                let mut outcomes: Vec<_> = writes[..good]
                    .iter()
                    .map(|write| self.write(write))
                    .collect();
                outcomes.resize(writes.len(), Outcome::Failed("internal error".into()));
                Reply::Outcomes(outcomes)
            }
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
            self.log
                .push(format!("{}={}", service.name, entry.count.unwrap()));
            self.entries.insert(service.clone(), entry.clone());
        } else {
            self.log.push(format!("-{}", service.name));
            self.entries.remove(service);
        }
        Outcome::Written
    }
}
