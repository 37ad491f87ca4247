//! Finds a search's pods and Services, a stretch of pods at a time.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Search, Terms};
use crate::backends::predict::zone_of;
use crate::model::selector::Requirement;
use crate::model::{Kind, Name};
use crate::query::answer::PodItem;
use crate::query::parts::{Effort, ITEM};
use crate::query::pods::pod_item;
use crate::query::{PodFilter, View};
use crate::store::PodRow;

/// What a search has found so far. The pods are counted first, and looked for again to be listed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::query) struct Finds {
    /// Which of the search's readings is being tried, and in the end the one that counts.
    reading: usize,
    is_counted: bool,
    /// The last pod that was looked at for the count.
    counted_to: Option<Name>,
    pub pods: u32,
    /// The last of those, where the listing can stop.
    last: Option<Name>,
    /// No pod up to this one is still to be listed.
    listed_to: Option<Name>,
    listed: u32,
    /// Unless the search is by name, the Services in front of its pods or of its address.
    fronts: BTreeSet<Name>,
}

impl Finds {
    pub fn terms<'s>(&self, search: &'s Search) -> &'s Terms {
        let readings = &search.readings;
        readings.get(self.reading).unwrap_or(&readings[0])
    }

    /// Goes on counting, and tells whether that is over.
    pub fn count(&mut self, view: View<'_>, search: &Search, effort: &mut Effort) -> bool {
        while !self.is_counted {
            let terms = self.terms(search);
            if !self.count_pods(view, terms, effort) {
                return false;
            }
            if let Terms::Address(ip) = terms {
                let store = &view.cluster.store;
                for service in store.services.with_ip(*ip) {
                    self.fronts.insert(service.name.clone());
                }
                for slice in store.slices.with_ip(*ip) {
                    self.fronts.extend(slice.service_name());
                }
            }
            let mut services = view.tracker.items().keys();
            if self.pods > 0 || services.any(self.services(view, terms)) {
                self.is_counted = true;
            } else {
                // If no reading finds anything, the first counts.
                let next = self.reading.saturating_add(1);
                let is_counted = next >= search.readings.len();
                *self = Finds {
                    reading: if is_counted { 0 } else { next },
                    is_counted,
                    ..Finds::default()
                };
            }
        }
        true
    }

    fn count_pods(&mut self, view: View<'_>, terms: &Terms, effort: &mut Effort) -> bool {
        if self.pods == 0 {
            self.listed_to.clone_from(&self.counted_to);
        }
        let is_by_name = matches!(terms, Terms::Words(_) | Terms::Named(..));
        let mut last: Option<&PodRow> = None;
        let after = &mut self.counted_to;
        let is_all = scan(view, terms, after, effort, &mut |pod, effort| {
            self.pods = self.pods.saturating_add(1);
            // Replicas are neighbours in name order, and the same Services select them.
            let is_like =
                |it: &PodRow| it.labels == pod.labels && it.namespace() == pod.namespace();
            if !last.replace(pod).is_some_and(is_like) && !is_by_name {
                effort.spend(ITEM / 4);
                for service in view.cluster.store.services.selecting(pod) {
                    effort.spend(1);
                    self.fronts.insert(service.name.clone());
                }
            }
            true
        });
        if let Some(pod) = last {
            self.last = Some(pod.full_name());
        }
        is_all
    }

    /// Tells whether the search finds a Service.
    pub fn services(&self, view: View<'_>, terms: &Terms) -> impl Fn(&Name) -> bool {
        // A Service whose pods are missing must still be found by the label that they should have.
        let wanted = match terms {
            Terms::Labels(labels) if labels.requirements().iter().any(Requirement::needs_key) => {
                Some(labels)
            }
            _ => None,
        };
        let is_labelled = move |name: &Name| {
            let labels = wanted?;
            let service = view.cluster.store.services.get(name)?;
            Some(labels.matches(&service.selector) || labels.matches(&service.labels))
        };
        move |name| match terms {
            Terms::Everything => true,
            Terms::Words(words) => words.are_in(&name.namespace, &name.name),
            Terms::Named(Kind::Service, wanted) => is_named(wanted, &name.namespace, &name.name),
            _ => self.fronts.contains(name) || is_labelled(name) == Some(true),
        }
    }

    /// Adds the next of the first `limit` pods, and tells whether they are the last.
    pub fn list(
        &mut self,
        view: View<'_>,
        terms: &Terms,
        limit: u32,
        effort: &mut Effort,
        items: &mut Vec<PodItem>,
    ) -> bool {
        if self.last.is_none() || self.listed >= limit {
            return true;
        }
        let after = &mut self.listed_to;
        scan(view, terms, after, effort, &mut |pod, effort| {
            effort.spend(ITEM);
            items.push(pod_item(pod));
            self.listed += 1;
            self.listed < limit && self.last != Some(pod.full_name())
        })
    }
}

fn is_named(wanted: &Name, namespace: &str, name: &str) -> bool {
    wanted.name == name && (wanted.namespace.is_empty() || wanted.namespace == namespace)
}

/// Hands over the pods that are found after one, in name order, for as long as `take` wants more.
/// If the effort runs out first, it moves `after` on and returns false.
fn scan<'a>(
    view: View<'a>,
    terms: &Terms,
    after: &mut Option<Name>,
    effort: &mut Effort,
    take: &mut dyn FnMut(&'a PodRow, &mut Effort) -> bool,
) -> bool {
    let store = &view.cluster.store;
    let mut filter = PodFilter::default();
    let mut workloads = None;
    match terms {
        Terms::Everything | Terms::Named(Kind::Service, _) => return true,
        // These are few and in the owners' order, so they come in one go.
        Terms::Address(ip) => {
            for owner in view.ip_owners(*ip) {
                if owner.kind == Kind::Pod
                    && let Some(pod) = store.pods.table.get(&owner.namespace, &owner.name)
                    && !take(pod, effort)
                {
                    break;
                }
            }
            return true;
        }
        Terms::Labels(labels) => filter.labels = labels.clone(),
        Terms::Object(kind, wanted) => {
            filter.namespace = Some(wanted.namespace.clone()).filter(|it| !it.is_empty());
            workloads = Kind::from_name(kind).and_then(|kind| store.workloads.get(&kind));
        }
        Terms::Words(_) | Terms::Named(..) | Terms::Node(_) | Terms::Zone(_) => {}
    }
    let is_wanted = |pod: &PodRow| match terms {
        Terms::Words(words) => {
            words.are_in(pod.namespace(), &pod.name) || pod.placement.node == words.text
        }
        Terms::Named(_, wanted) => is_named(wanted, pod.namespace(), &pod.name),
        Terms::Node(node) => pod.placement.node == *node,
        Terms::Zone(zone) => *zone == zone_of(store, pod),
        Terms::Object(kind, Name { name, .. }) => {
            let is_it = |(its_kind, its_name): (&str, &str)| *kind == its_kind && *name == its_name;
            let workload = workloads.and_then(|it| it.table.get(pod.namespace(), name));
            let selector = workload.and_then(|it| it.selector.as_ref());
            let owner = pod.origin.owner.as_ref();
            selector.is_some_and(|selector| selector.matches(&pod.labels))
                || owner.is_some_and(|owner| is_it((&owner.kind, &owner.name)))
                || pod.workload().is_some_and(is_it)
        }
        Terms::Everything | Terms::Address(_) | Terms::Labels(_) => true,
    };
    let from = after.clone();
    for pod in view.pod_rows(&filter, from.as_ref()) {
        if is_wanted(pod) && !take(pod, effort) {
            break;
        }
        effort.spend(1);
        if effort.is_spent() {
            *after = Some(pod.full_name());
            return false;
        }
    }
    true
}
