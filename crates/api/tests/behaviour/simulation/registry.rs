//! The real mirror, over a store in memory that behaves as etcd does.

use std::collections::BTreeMap;

use futures_util::FutureExt;
use headcount_core::Name;
use headcount_core::publish::{Job, Reply};
use headcount_registry::simulation::{Failure, Memory};
use headcount_registry::{Options, Registry};

use super::dice::{Dice, Fault};

const OWNER: &str = "us";

#[derive(Default)]
pub struct Store {
    pub memory: Memory,
    /// Every change that a daemon made.
    pub log: Vec<String>,
}

impl Store {
    /// What a daemon that starts opens.
    pub fn adapter(&self, namespaces: &[&str]) -> Box<dyn Registry> {
        let namespaces = namespaces.iter().map(ToString::to_string).collect();
        let options = Options {
            owner: OWNER.into(),
            count_key: "count".into(),
            namespaces,
            ..Options::default()
        };
        let mut adapter = self.memory.open(&options).unwrap();
        adapter.linger();
        adapter
    }

    /// Leaves an entry, as an earlier run would have.
    pub fn seed(&self, service: &Name, count: u32) {
        self.memory
            .put(service, &[("owner", OWNER), ("count", &count.to_string())]);
    }

    /// This owner's entries.
    pub fn counts(&self) -> BTreeMap<Name, u32> {
        let ours = self
            .memory
            .list("count")
            .into_iter()
            .filter(|(_, listing)| listing.owner == OWNER);
        ours.map(|(name, listing)| (name, listing.count.unwrap()))
            .collect()
    }

    pub fn serve(&mut self, adapter: &mut dyn Registry, job: &Job, dice: &mut Dice) -> Reply {
        if dice.strikes(Fault::FailedJob) {
            self.memory.set_failure(Some(Failure::Before));
        } else if dice.strikes(Fault::LostReply) {
            self.memory.set_failure(Some(Failure::After));
        }
        let reply = match job {
            Job::Read => match adapter.read().now_or_never().unwrap() {
                Ok(found) => Reply::Found(found),
                Err(error) => Reply::Failed(error.to_string()),
            },
            Job::Write(writes) => {
                let report = adapter.write(writes).now_or_never().unwrap();
                self.log
                    .extend(report.operations.iter().map(ToString::to_string));
                Reply::Outcomes(report.outcomes)
            }
        };
        self.memory.set_failure(None);
        reply
    }
}
