//! Pods, and what each is related to.

use std::collections::BTreeMap;

use super::answer::{Delta, Membership, PodDetail, PodItem, Reference};
use super::services::present;
use super::{FieldSelector, View};
use crate::backends::predict::resolve_port;
use crate::backends::{Backend, Listing};
use crate::model::{Arrange, Kind, Name, Selector, Str};
use crate::store::{PodRow, ServiceRow, SliceRow};
use crate::tracker::Since;

/// Owners can form a cycle in a file, so a chain ends here.
const LONGEST_OWNER_CHAIN: usize = 8;

/// Beyond so many matches in a namespace, walking its table is quicker than sorting them.
const MOST_TO_SORT: usize = 4096;

/// Which pods to list. The default is all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PodFilter {
    /// One namespace, or all.
    pub namespace: Option<Str>,
    /// By labels.
    pub labels: Selector,
    /// By fields.
    pub fields: FieldSelector,
}

/// What ties one Service to a pod.
#[derive(Default)]
struct Related<'a> {
    /// The Service, if its selector matches.
    selecting: Option<&'a ServiceRow>,
    listings: Vec<Listing<'a>>,
}

impl<'a> View<'a> {
    /// The pods that pass the filter, from the one that follows `after`.
    pub fn pods(self, filter: &PodFilter, after: Option<&Name>) -> impl Iterator<Item = PodItem> {
        self.pod_rows(filter, after).map(pod_item)
    }

    pub(crate) fn pod_rows(
        self,
        filter: &PodFilter,
        after: Option<&Name>,
    ) -> impl Iterator<Item = &'a PodRow> {
        let pods = &self.cluster.store.pods;
        let namespaces = pods.table.namespaces().filter(move |namespace| {
            self.lists_namespace(filter, namespace)
                && after.is_none_or(|after| **namespace >= after.namespace)
        });
        let rows = namespaces.flat_map(move |namespace| {
            let after = after
                .filter(|after| after.namespace == *namespace)
                .map(|after| after.name.as_str());
            // The table is in name order and can be read lazily. What the label index finds is not.
            let mut selected = Vec::new();
            if let Some(index) = pods.labels(namespace)
                && !filter.labels.is_empty()
            {
                let groups = index.some_matching(&filter.labels, MOST_TO_SORT);
                let matching = groups.into_iter().flat_map(|group| pods.of(group));
                selected.extend(matching.take(MOST_TO_SORT));
            }
            let mut walked = None;
            if filter.labels.is_empty() || selected.len() == MOST_TO_SORT {
                let rows = pods.table.in_namespace(namespace, after);
                walked = Some(rows.filter(|pod| filter.labels.matches(&pod.labels)));
                selected.clear();
            }
            selected.retain(|pod| Some(&*pod.name) > after);
            selected.sort_by(PodRow::by_name);
            walked.into_iter().flatten().chain(selected)
        });
        rows.filter(|pod| filter.fields.matches(pod))
    }

    fn lists_namespace(self, filter: &PodFilter, namespace: &str) -> bool {
        filter
            .namespace
            .as_ref()
            .is_none_or(|wanted| wanted == namespace)
            && self.cluster.shows_namespace(namespace)
    }

    /// What a reader of these pods has missed, or `None` if it is too far behind.
    pub fn pod_changes(self, filter: &PodFilter, since: Since) -> Option<Vec<Delta<PodItem>>> {
        let now = |name: &Name| self.cluster.store.pods.get(name);
        self.tracker
            .journal()
            .pods
            .changes(since, now, |name, pod| {
                let matches = filter.labels.matches(&pod.labels) && filter.fields.matches(pod);
                (matches && self.lists_namespace(filter, &name.namespace)).then(|| pod_item(pod))
            })
    }

    /// One pod, with its Services, its owners and all that selects it.
    pub fn pod(self, name: &Name) -> Option<PodDetail> {
        let store = &self.cluster.store;
        let pod = store.pods.get(name)?;
        if !self.cluster.shows_namespace(&name.namespace) {
            return None;
        }
        let services = self.memberships(pod);
        let mut workloads: Vec<_> = store
            .workloads
            .values()
            .flat_map(|workloads| workloads.selecting(pod))
            .collect();
        workloads.arrange_by_key(|workload| (workload.kind, &workload.name));
        let selecting = services
            .iter()
            .filter(|service| service.selected)
            .map(|service| (Kind::Service, &service.name));
        let selecting = selecting.chain(
            workloads
                .iter()
                .map(|workload| (workload.kind, &workload.name.name)),
        );
        let selected_by = selecting
            .map(|(kind, name)| Reference {
                kind: kind.name().into(),
                name: name.clone(),
            })
            .collect();
        let owners = std::iter::successors(pod.origin.owner.as_ref(), |owner| {
            store
                .workload(Kind::from_name(&owner.kind)?, pod.namespace(), &owner.name)?
                .owner
                .as_ref()
        });
        let owners = owners.take(LONGEST_OWNER_CHAIN).map(|o| Reference {
            kind: o.kind.to_str(),
            name: o.name.to_str(),
        });
        Some(PodDetail {
            pod: pod_item(pod),
            services,
            selected_by,
            owners: owners.collect(),
            findings: Vec::new(),
        })
    }

    /// The Services that select or list a pod.
    pub(crate) fn memberships(self, pod: &'a PodRow) -> Vec<Membership> {
        let store = &self.cluster.store;
        let mut related = BTreeMap::<Name, Related<'a>>::new();
        let mut slices: Vec<&SliceRow> = pod
            .ips
            .iter()
            .flat_map(|ip| store.slices.with_ip(*ip))
            .collect();
        for service in store.services.selecting(pod) {
            related.entry(service.name.clone()).or_default().selecting = Some(service);
            // A slice may still list a pod that has lost its address.
            if pod.ips.is_empty() && !self.prediction.is_on() {
                slices.extend(store.slices.of(&service.name));
            }
        }
        for slice in slices {
            let Some(service) = slice.service_name() else {
                continue;
            };
            for endpoint in slice.endpoints.iter() {
                if endpoint.is_pod(&slice.name.namespace, pod) {
                    let listings = &mut related.entry(service.clone()).or_default().listings;
                    listings.push(Listing::new(slice, endpoint));
                }
            }
        }
        related
            .into_iter()
            .filter_map(|(name, related)| self.membership(pod, name, &related))
            .collect()
    }

    /// How a pod stands to one Service, if that is shown.
    fn membership(self, pod: &PodRow, name: Name, related: &Related<'a>) -> Option<Membership> {
        let service = related
            .selecting
            .or_else(|| self.cluster.store.services.get(&name))?;
        if !self.cluster.shows_service(service) {
            return None;
        }
        let is_assumed = pod.basis.is_assumed() && self.prediction.is_on();
        let listed = is_assumed || !related.listings.is_empty();
        let ready = if is_assumed {
            would_take_traffic(service, pod)
        } else {
            listed && Backend(&related.listings).takes_traffic(service)
        };
        Some(Membership {
            name: name.name,
            namespace: Some(name.namespace).filter(|namespace| namespace != pod.namespace()),
            selected: related.selecting.is_some(),
            listed,
            ready,
        })
    }
}

/// An assumed pod has no address to find its listings by, and they follow from its spec.
fn would_take_traffic(service: &ServiceRow, pod: &PodRow) -> bool {
    let has_port = service
        .ports
        .iter()
        .any(|port| resolve_port(&pod.spec, port).is_some());
    (pod.is_ready() || service.publish_not_ready) && (service.needs_no_port() || has_port)
}

pub(super) fn pod_item(pod: &PodRow) -> PodItem {
    PodItem {
        namespace: pod.origin.namespace.to_str(),
        name: pod.name.clone(),
        phase: pod.phase,
        ready: pod.is_ready(),
        terminating: pod.terminating,
        ips: pod.ips.to_vec(),
        node: present(pod.placement.node.clone()),
        labels: pod.labels.clone(),
        assumed: pod.basis.is_assumed(),
    }
}
