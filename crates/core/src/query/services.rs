//! Services and their backends.

use std::ops::Bound;
use std::sync::Arc;

use super::View;
use super::answer::{
    BackendItem, BackendPort, Delta, Offer, Registration, ServiceDetail, ServiceItem, TargetRef,
};
use crate::backends::{Backend, Backends, Listing};
use crate::model::{Arrange, Name, Selector, Str, WEIGHT_ANNOTATION, distinct, parse_weight};
use crate::tracker::{Publication, Since};

impl<'a> View<'a> {
    /// The Services of one namespace or of all, from the one that follows `after`.
    pub fn services(
        self,
        namespace: Option<&str>,
        after: Option<&Name>,
    ) -> impl Iterator<Item = &'a Arc<ServiceItem>> {
        let first = namespace.map(|namespace| Name::new(namespace, ""));
        let from = after
            .max(first.as_ref())
            .map_or(Bound::Unbounded, Bound::Excluded);
        let items = self
            .tracker
            .items()
            .range::<Name, _>((from, Bound::Unbounded))
            .map(|(_, item)| item);
        items.take_while(move |item| namespace.is_none_or(|namespace| item.namespace == namespace))
    }

    /// Those of [`services`](Self::services) whose own labels match.
    pub fn labelled_services(
        self,
        namespace: Option<&str>,
        labels: &Selector,
        after: Option<&Name>,
    ) -> impl Iterator<Item = &'a Arc<ServiceItem>> {
        self.services(namespace, after)
            .filter(|item| labels.matches(&item.labels.0))
    }

    /// One Service with its backends.
    pub fn service(self, name: &Name) -> Option<ServiceDetail> {
        let item = self.tracker.items().get(name)?;
        let row = self.cluster.store.services.get(name)?;
        let slices = self.cluster.store.slices.of(name);
        let mut backends: Vec<_> = Backends::new(&slices).iter().map(backend_item).collect();
        backends
            .arrange_by(|a, b| (&a.target_ref, &a.addresses).cmp(&(&b.target_ref, &b.addresses)));
        let hosts = slices.iter().flat_map(|slice| slice.host_names());
        let fqdns = distinct(hosts.filter_map(|host| present(host.to_str())));
        Some(ServiceDetail {
            service: item.clone(),
            backends,
            fqdns: fqdns.into_iter().collect(),
            external_name: present(row.external_name.clone()),
            weight: row.annotations.get(WEIGHT_ANNOTATION).map(Str::from),
            dependents: self.dependents(name),
            registries: self.registrations(name),
        })
    }

    /// What one Service offers a load balancer. It looks at no backend.
    pub fn offer(self, name: &Name) -> Option<Offer> {
        let published = self.tracker.items().get(name)?.published;
        let row = self.cluster.store.services.get(name)?;
        let weight = row.annotations.get(WEIGHT_ANNOTATION);
        let drained = weight.and_then(parse_weight) == Some(0.0);
        Some(Offer { published, drained })
    }

    /// How a Service stands in each registry. One that the cluster does not have may still be
    /// spared.
    pub fn registrations(self, name: &Name) -> Vec<Registration> {
        let published = self.tracker.publication(name).map(Publication::published);
        self.publisher.registrations(name, published)
    }

    /// What a reader of these Services has missed, or `None` if it is too far behind.
    pub fn service_changes(
        self,
        namespace: Option<&str>,
        since: Since,
    ) -> Option<Vec<Delta<Arc<ServiceItem>>>> {
        self.labelled_service_changes(namespace, &Selector::default(), since)
    }

    /// The same for [`labelled_services`](Self::labelled_services). One that stops matching is
    /// removed.
    pub fn labelled_service_changes(
        self,
        namespace: Option<&str>,
        labels: &Selector,
        since: Since,
    ) -> Option<Vec<Delta<Arc<ServiceItem>>>> {
        let now = |name: &Name| self.tracker.items().get(name);
        self.tracker
            .journal()
            .services
            .changes(since, now, |name, item| {
                let is_there = namespace.is_none_or(|namespace| name.namespace == namespace);
                (is_there && labels.matches(&item.labels.0)).then(|| item.clone())
            })
    }
}

pub(super) fn present(text: Str) -> Option<Str> {
    Some(text).filter(|text| !text.is_empty())
}

fn backend_item(backend: Backend<'_, '_>) -> BackendItem {
    let Listing {
        slice, endpoint, ..
    } = backend.main();
    let conditions = backend.conditions();
    let addresses = distinct(backend.0.iter().filter_map(|listing| listing.endpoint.ip));
    let ports = backend
        .0
        .iter()
        .flat_map(|listing| listing.slice.ports.iter())
        .filter(|port| port.number != 0);
    let ports = distinct(ports.map(|p| BackendPort {
        name: p.name.to_str(),
        protocol: p.protocol,
        port: p.number,
    }));
    BackendItem {
        target_ref: endpoint.has_target().then(|| TargetRef {
            kind: endpoint.details.kind.to_str(),
            namespace: endpoint.target_namespace(&slice.name.namespace).into(),
            name: endpoint.name.clone(),
            uid: endpoint.uid.to_string(),
        }),
        addresses: addresses.into_iter().collect(),
        ports: ports.into_iter().collect(),
        ready: conditions.ready,
        serving: conditions.serving,
        terminating: conditions.terminating,
        node: present(endpoint.details.node.to_str()),
        zone: present(endpoint.details.zone.to_str()),
    }
}
