//! Each Service's health, kept from one overview to the next.
//!
//! Ranking needs the findings of every Service, which is too much work to do for each key that is typed. So a verdict
//! stays until something that it rests on changes. Nothing is kept, and events cost nothing, until someone asks.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::answer::{Finding, Health, RatedService, ServiceItem, Severity};
use crate::explain::explain;
use crate::store::{PodRow, Store};
use crate::{Engine, Kind, Name, Str};

#[derive(Debug)]
pub(crate) struct Verdict {
    pub health: Health,
    pub reason: Option<Str>,
}

impl Verdict {
    /// From a Service's findings, the gravest first.
    pub fn new(service: &ServiceItem, findings: &[Finding]) -> Self {
        let gravest = findings.first();
        let health = match (
            service.ready,
            gravest.map_or(Severity::Info, |finding| finding.severity),
        ) {
            (0, Severity::Error) => Health::Down,
            (0, _) => Health::Idle,
            (_, Severity::Info) => Health::Ok,
            _ => Health::Degraded,
        };
        let alias = (service.ready == 0).then_some("an alias for a DNS name");
        Verdict {
            health,
            reason: gravest
                .map(|finding| finding.summary.as_str())
                .or(alias)
                .map(Str::from),
        }
    }

    pub fn rate(&self, service: &Arc<ServiceItem>) -> RatedService {
        RatedService {
            service: service.clone(),
            health: self.health,
            reason: self.reason.clone(),
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Verdicts {
    /// Only of Services that are shown.
    pub known: BTreeMap<Name, Verdict>,
    /// Whether any object has changed. The reason why a Service has no backend may lie anywhere.
    has_news: bool,
    /// Whether pods and Nodes were known, which any finding may rest on.
    knew: [bool; 2],
}

impl Verdicts {
    /// Notes a change to an object of this kind.
    pub fn note(&mut self, kind: Kind) {
        self.has_news = true;
        if kind == Kind::Node {
            self.known.clear();
        }
    }

    /// Forgets the Services that select a changed pod, or did `before`.
    pub fn note_pod(&mut self, store: &Store, name: &Name, before: Option<&PodRow>) {
        if self.known.is_empty() {
            return;
        }
        for pod in before
            .into_iter()
            .chain(store.pods.table.get(&name.namespace, &name.name))
        {
            store
                .services
                .selecting(pod)
                .for_each(|service| drop(self.known.remove(&service.name)));
        }
    }
}

impl Engine {
    /// Gives every shown Service a current verdict.
    pub(crate) fn judge(&mut self) {
        self.recount();
        let mut verdicts = std::mem::take(&mut self.verdicts);
        let knew = [self.knows_pods(), self.knows_nodes()];
        if knew != verdicts.knew {
            verdicts.known.clear();
        }
        let is_due = |(name, item): &(&Name, &Arc<ServiceItem>)| {
            (verdicts.has_news && item.ready == 0) || !verdicts.known.contains_key(name)
        };
        let due: Vec<_> = self
            .tracker
            .items
            .iter()
            .filter(is_due)
            .filter_map(|(name, _)| self.store.services.get(name))
            .collect();
        let findings = explain(self, &due);
        let mut rest = &findings[..];
        for name in due.iter().map(|service| &service.name) {
            let is_its = |finding: &&Finding| {
                finding.service == name.name && finding.namespace == name.namespace
            };
            let its;
            (its, rest) = rest.split_at(rest.iter().take_while(is_its).count());
            verdicts
                .known
                .insert(name.clone(), Verdict::new(&self.tracker.items[name], its));
        }
        self.verdicts = Verdicts {
            has_news: false,
            knew,
            ..verdicts
        };
    }
}
