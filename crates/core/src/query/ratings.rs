//! Each Service's health, kept from one overview to the next.
//!
//! Ranking needs the findings of every Service, which is too much work to do for each key that is
//! typed. So a rating stays until something that it rests on changes. Nothing is kept, and events
//! cost nothing, until someone asks.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::View;
use super::answer::{Finding, Health, RatedService, ServiceItem, Severity};
use super::explain::explain;
use crate::model::{Kind, Name, Str};
use crate::store::{ServiceRow, Store, Touch};

/// A Service's health, and the reason in a few words.
#[derive(Debug)]
pub(super) struct Rating {
    pub health: Health,
    pub reason: Option<Str>,
}

impl Rating {
    /// From a Service's findings, the gravest first.
    pub fn new(service: &ServiceItem, findings: &[Finding]) -> Self {
        let gravest = findings.first();
        let severity = gravest.map_or(Severity::Info, |finding| finding.severity);
        let health = match (service.ready, severity) {
            (0, Severity::Error) => Health::Down,
            (0, _) => Health::Idle,
            (_, Severity::Info) => Health::Ok,
            _ => Health::Degraded,
        };
        let reason = match gravest {
            Some(finding) => Some(finding.summary.as_str().into()),
            // Only an ExternalName has neither a backend nor a finding.
            None if service.ready == 0 => Some("an alias for a DNS name".into()),
            None => None,
        };
        Rating { health, reason }
    }

    pub fn rate(&self, service: &Arc<ServiceItem>) -> RatedService {
        RatedService {
            service: service.clone(),
            health: self.health,
            reason: self.reason.clone(),
        }
    }
}

/// The ratings that still hold.
#[derive(Debug, Default)]
pub(crate) struct Ratings {
    /// Only of Services that are shown.
    known: BTreeMap<Name, Rating>,
    /// Whether any object has changed. The reason why a Service has no backend may lie anywhere.
    has_news: bool,
    /// Whether pods and Nodes were known, which any finding may rest on.
    knew: [bool; 2],
}

impl Ratings {
    /// Forgets the ratings that rest on what was touched.
    pub fn handle_touch(&mut self, store: &Store, touch: &Touch) {
        if let Touch::Kind(_) = touch {
            self.has_news = true;
        }
        if self.known.is_empty() {
            return;
        }
        match touch {
            Touch::Kind(Kind::Node | Kind::Namespace) => self.known.clear(),
            Touch::Kind(kind) if kind.is_related() => self.known.clear(),
            Touch::Service(name) => {
                self.known.remove(name);
            }
            Touch::Evidence(namespace) => {
                for service in store.services.table.in_namespace(namespace, None) {
                    self.known.remove(&service.name);
                }
            }
            Touch::Pod(name, before) => {
                let after = store.pods.get(name);
                for pod in before.iter().chain(after) {
                    for service in store.services.selecting(pod) {
                        self.known.remove(&service.name);
                    }
                }
            }
            Touch::Kind(_) | Touch::ListedService(_) | Touch::ShownPods => {}
        }
    }

    /// The current rating of every shown Service, in name order.
    pub(super) fn judge(&mut self, view: View<'_>) -> impl Iterator<Item = &Rating> {
        self.forget_outdated(view);
        self.complete(view, &mut view.tracker.items().keys());
        self.known.values()
    }

    pub(super) fn get(&self, name: &Name) -> Option<&Rating> {
        self.known.get(name)
    }

    /// Forgets the ratings that rest on more than a touch can tell.
    pub(super) fn forget_outdated(&mut self, view: View<'_>) {
        let knows = [view.cluster.knows_pods(), view.cluster.knows_nodes()];
        if std::mem::replace(&mut self.knew, knows) != knows {
            self.known.clear();
        }
        if std::mem::take(&mut self.has_news) {
            for (name, item) in view.tracker.items() {
                if item.ready == 0 {
                    self.known.remove(name);
                }
            }
        }
    }

    /// Rates those of these shown Services that have no rating. They are in name order.
    pub(super) fn complete(&mut self, view: View<'_>, names: &mut dyn Iterator<Item = &Name>) {
        let items = view.tracker.items();
        let due: Vec<&ServiceRow> = names
            .filter(|name| !self.known.contains_key(*name))
            .filter_map(|name| view.cluster.store.services.get(name))
            .collect();
        if due.is_empty() {
            return;
        }
        // The findings come in the order of their Services.
        let findings = explain(view, &due);
        let mut rest = &findings[..];
        for service in &due {
            let name = &service.name;
            let is_its = |finding: &&Finding| {
                finding.service == name.name && finding.namespace == name.namespace
            };
            let (its, later) = rest.split_at(rest.iter().take_while(is_its).count());
            self.known
                .insert(name.clone(), Rating::new(&items[name], its));
            rest = later;
        }
    }
}
