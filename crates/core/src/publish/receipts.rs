//! What one registry has said about each Service.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use serde::{Deserialize, Serialize};

use super::{Found, Outcome, Policy, Write};
use crate::model::{Arrange, Level, Name, Notices, Str};

/// A count that a registry has taken, or an entry that it has removed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Receipt {
    /// The registry's name.
    pub registry: String,
    /// The Service's namespace.
    pub namespace: Str,
    /// The Service's name.
    pub name: Str,
    /// The count, if the entry has one.
    pub count: Option<u32>,
    /// Whether the entry was removed.
    pub removed: bool,
}

/// What is kept of a [`Write`] until its outcome is known.
#[derive(Debug)]
pub(super) struct Sent {
    pub service: Name,
    count: Option<u32>,
    is_removal: bool,
    /// Whether the registry has said that it wrote only a part.
    pub is_unfinished: bool,
}

impl From<&Write> for Sent {
    fn from(Write { service, entry }: &Write) -> Self {
        Sent {
            service: service.clone(),
            count: entry.as_ref().and_then(|entry| entry.count),
            is_removal: entry.is_none(),
            is_unfinished: false,
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Receipts {
    /// The count of each entry that the registry is known to hold.
    stored: BTreeMap<Name, Option<u32>>,
    /// The last conflict or rejection of each Service, so that each is reported once.
    refusals: BTreeMap<Name, Outcome>,
    /// The newest for each Service, until the host takes them.
    unreported: BTreeMap<Name, Receipt>,
}

impl Receipts {
    /// Forgets the entries that a read shows to be gone or changed.
    pub fn compare(&mut self, found: &[Found]) {
        let mut found = Vec::from_iter(found);
        found.arrange_by_key(|it| &it.service);
        self.stored.retain(|name, stored| {
            let entry = found.run(&|it| it.service.cmp(name)).last();
            // Some registries store no count.
            entry.is_some_and(|it| it.count.is_none() || it.count == *stored)
        });
    }

    /// Notes an outcome that is no failure. The removals of the `lingering` are not finished.
    pub fn record(
        &mut self,
        sent: Sent,
        outcome: Outcome,
        lingering: &BTreeSet<Name>,
        policy: &Policy,
        notices: &mut Notices,
    ) {
        let Sent {
            service,
            count,
            is_removal,
            ..
        } = sent;
        let message = match &outcome {
            Outcome::Conflict(why) => {
                format!("{}: conflict over Service {service}: {why}", policy.name)
            }
            Outcome::Rejected(why) => {
                format!("{}: cannot hold Service {service}: {why}", policy.name)
            }
            _ => {
                self.refusals.remove(&service);
                let is_news = if is_removal {
                    self.stored.remove(&service);
                    !lingering.contains(&service)
                } else {
                    self.stored.insert(service.clone(), count) != Some(count)
                };
                if is_news && outcome == Outcome::Written && !policy.dry_run {
                    let Name { namespace, name } = service.clone();
                    let receipt = Receipt {
                        registry: policy.name.clone(),
                        namespace,
                        name,
                        count,
                        removed: is_removal,
                    };
                    self.unreported.insert(service, receipt);
                }
                return;
            }
        };
        self.stored.remove(&service);
        if self.refusals.insert(service, outcome.clone()) != Some(outcome) {
            notices.push(Level::Warning, message);
        }
    }

    pub fn take_unreported(&mut self) -> impl Iterator<Item = Receipt> + use<> {
        take(&mut self.unreported).into_values()
    }

    pub fn holds(&self, service: &Name, published: u32) -> bool {
        self.stored
            .get(service)
            .is_some_and(|count| count.is_none_or(|count| count == published))
    }

    pub fn refusal(&self, service: &Name) -> Option<&Outcome> {
        self.refusals.get(service)
    }

    pub fn forget_refusal(&mut self, service: &Name) {
        self.refusals.remove(service);
    }

    pub fn refusals(&self) -> impl Iterator<Item = (&Name, &Outcome)> {
        self.refusals.iter()
    }
}
