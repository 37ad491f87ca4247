//! Takes backends away, and counts again by the same rules.

mod parts;

pub use parts::ImpactCursor;

use super::View;
use super::answer::{Dependent, Impact, PortImpact, ServiceImpact};
use super::attachment::Attachment;
use super::dependents::protocol_of;
use super::loss::{Loss, Lost, UnknownLoss};
use crate::backends::{Backend, Backends, Counts, Listing};
use crate::model::related::PortRef;
use crate::model::{Arrange, Kind, distinct};
use crate::store::{Cluster, PodRow, ServiceRow};

/// One Service as it stands.
struct Standing<'a> {
    view: View<'a>,
    service: &'a ServiceRow,
    backends: Backends<'a>,
    counts: Counts,
}

impl<'a> View<'a> {
    /// What becomes of the Services of one namespace, or of all, if these are lost together. With
    /// none, the Services that the loss of one Node or of one zone would empty.
    ///
    /// # Errors
    /// If a loss names nothing that is known, or more than one thing.
    pub fn impact(
        self,
        losses: &'a [Loss],
        namespace: Option<&'a str>,
    ) -> Result<Impact, UnknownLoss> {
        let lost = self.resolve_losses(losses, namespace)?;
        let mut impact = self.no_impact(namespace);
        let mut spared = Vec::new();
        for service in self.service_rows(namespace) {
            impact.checked += 1;
            let (item, is_unplaced) = self.impact_on(service, &lost, losses.is_empty());
            match item {
                Some(item) if item.emptied => impact.items.push(item),
                item => spared.extend(item),
            }
            if is_unplaced {
                impact.unplaced.push(service.name.to_string());
            }
        }
        impact.items.append(&mut spared);
        Ok(impact)
    }

    fn no_impact(self, namespace: Option<&str>) -> Impact {
        let config = &self.cluster.config;
        Impact {
            items: Vec::new(),
            checked: 0,
            namespaces: namespace.map_or_else(|| config.namespaces.clone(), |it| vec![it.into()]),
            narrowed: !config.namespace_selector.is_empty() || !config.service_selector.is_empty(),
            unplaced: Vec::new(),
        }
    }

    /// A Service's item if a count falls, and whether it is only perhaps spared.
    fn impact_on(
        self,
        service: &'a ServiceRow,
        lost: &Lost,
        is_survey: bool,
    ) -> (Option<ServiceImpact>, bool) {
        let backends = Backends::new(&self.cluster.store.slices.of(&service.name));
        let standing = Standing {
            view: self,
            service,
            counts: backends.count(service),
            backends,
        };
        let item = if is_survey {
            standing.after_any_one()
        } else {
            standing.item(&standing.without(lost))
        };
        let is_unplaced = item.as_ref().is_none_or(|item| !item.emptied)
            && (standing.rests_on_unplaced(lost, is_survey) || standing.is_in_doubt(lost));
        (item, is_unplaced)
    }
}

impl<'a> Standing<'a> {
    fn is_lost(&self, lost: &Lost, backend: Backend<'a, '_>) -> bool {
        backend.current().any(|it| self.view.is_lost(lost, it))
    }

    fn without(&self, lost: &Lost) -> Counts {
        let is_kept = |backend: Backend<'a, '_>| !self.is_lost(lost, backend);
        self.backends.count_of(self.service, &is_kept)
    }

    fn is_emptied(&self, after: &Counts) -> bool {
        let ports = self.counts.ports.iter().zip(&after.ports);
        ports
            .chain([(&self.counts.ready, &after.ready)])
            .any(|(ready, remaining)| *ready > 0 && *remaining == 0)
    }

    /// Whether it would be emptied if the backends that could be anywhere were lost too.
    fn rests_on_unplaced(&self, lost: &Lost, is_survey: bool) -> bool {
        let needs_node = is_survey || !lost.nodes.is_empty();
        let needs_zone = is_survey || !lost.zones.is_empty();
        let is_placed = |backend: Backend<'a, '_>| {
            backend.current().any(|listing| {
                let (node, zone) = self.view.place_of(listing);
                !(needs_node && node.is_empty() || needs_zone && zone.is_empty())
            })
        };
        if self.backends.iter().all(is_placed) {
            return false;
        }
        let is_kept = |backend: Backend<'a, '_>| is_placed(backend) && !self.is_lost(lost, backend);
        self.is_emptied(&self.backends.count_of(self.service, &is_kept))
    }

    /// Whether files disagree so that it cannot be judged: it has ready pods and no slice, or is
    /// spared only by endpoints whose pods were not saved.
    fn is_in_doubt(&self, lost: &Lost) -> bool {
        let Cluster { store, scopes, .. } = self.view.cluster;
        if !scopes.is_empty() {
            return false;
        }
        if self.counts.total == 0 {
            return store.selected_by(self.service).any(PodRow::is_ready);
        }
        let is_saved = |listing: Listing<'_>| {
            let pod = store
                .pods
                .table
                .get(&self.service.name.namespace, &listing.endpoint.name);
            pod.is_some() || !listing.endpoint.targets_a_pod()
        };
        let is_kept =
            |backend: Backend<'a, '_>| is_saved(backend.main()) && !self.is_lost(lost, backend);
        !lost.pods.is_empty() && self.is_emptied(&self.backends.count_of(self.service, &is_kept))
    }

    /// Whether requests come this way: it is no mirror, and its route is attached.
    fn takes_traffic(&self, dependent: &Dependent) -> bool {
        let view = self.view;
        let kind = Kind::from_name(&dependent.object.kind).filter(|kind| kind.is_route());
        let related = &view.cluster.store.related;
        let Some(route) = kind.and_then(|kind| related.get(kind, &dependent.object.full_name()))
        else {
            return true;
        };
        let may_attach = |parent| {
            matches!(
                view.attachment(route, parent),
                Attachment::Attached(..) | Attachment::Unknown | Attachment::NoParent
            )
        };
        let mut backends = route.backends_named(&self.service.name.name);
        backends.any(|(_, it)| it.weight > 0 && route.name_of(&it.target) == self.service.name)
            && (route.parents.is_empty() || route.parents.iter().any(may_attach))
    }

    /// The worst that one Node or one zone can do, if that empties the Service.
    fn after_any_one(&self) -> Option<ServiceImpact> {
        // What empties a port holds all of its backends, so only one's places are tried. Those of a
        // slice have the same ports, so one of them stands for the rest.
        let mut samples = Vec::new();
        for backend in self.backends.iter().filter(|it| it.conditions().ready) {
            samples.extend(
                backend
                    .0
                    .iter()
                    .map(|it| (std::ptr::from_ref(it.slice), backend)),
            );
        }
        samples.arrange_by_key(|(slice, _)| *slice);
        samples.dedup_by_key(|(slice, _)| *slice);
        let ready = || samples.iter().map(|(_, backend)| *backend);
        let ports = self.service.ports.iter();
        let firsts = ports.filter_map(|port| ready().find(|it| it.is_listed_under(port)));
        let any = ready().find(|it| it.takes_traffic(self.service));
        let mut places = Vec::new();
        for listing in firsts.chain(any).flat_map(Backend::current) {
            let (node, zone) = self.view.place_of(listing);
            places.extend([("node", node), ("zone", zone)]);
        }
        places.retain(|(_, name)| !name.is_empty());
        places = distinct(places);

        let mut worst = self.backends.count(self.service);
        let mut emptied_by = Vec::new();
        for (noun, name) in places {
            let mut lost = Lost::default();
            match noun {
                "node" => lost.nodes.push(name.into()),
                _ => lost.zones.push(name.into()),
            }
            let after = self.without(&lost);
            if self.is_emptied(&after) {
                emptied_by.push(format!("{noun}/{name}"));
                worst.ready = worst.ready.min(after.ready);
                for (least, remaining) in worst.ports.iter_mut().zip(after.ports) {
                    *least = remaining.min(*least);
                }
            }
        }
        let item = self.item(&worst)?;
        Some(ServiceImpact { emptied_by, ..item })
    }

    /// `None` if no count falls.
    fn item(&self, after: &Counts) -> Option<ServiceImpact> {
        let before = &self.counts;
        if after.ready == before.ready && after.ports == before.ports {
            return None;
        }
        let counts = before.ports.iter().zip(&after.ports);
        let ports = self.service.ports.iter().zip(counts);
        let ports = ports.map(|(port, (&ready, &remaining))| PortImpact {
            name: port.name.to_str(),
            protocol: port.protocol,
            port: port.number,
            ready,
            remaining,
            emptied: ready > 0 && remaining == 0,
        });
        let name = &self.service.name;
        let mut item = ServiceImpact {
            namespace: name.namespace.clone(),
            name: name.name.clone(),
            ready: before.ready,
            remaining: after.ready,
            emptied: self.is_emptied(after),
            ports: ports.collect(),
            dependents: Vec::new(),
            emptied_by: Vec::new(),
        };
        if item.emptied {
            let mut dependents = self.view.dependents(name);
            dependents.retain(|dependent| {
                goes_down(dependent, self.service, &item) && self.takes_traffic(dependent)
            });
            item.dependents = dependents;
        }
        Some(item)
    }
}

fn goes_down(dependent: &Dependent, service: &ServiceRow, item: &ServiceImpact) -> bool {
    match (Kind::from_name(&dependent.object.kind), dependent.port) {
        // It uses the Service's names in DNS, and no port.
        (Some(Kind::StatefulSet), _) => item.remaining == 0,
        (Some(kind), Some(number)) => {
            let fits =
                |at: usize| item.ports[at].emptied && item.ports[at].protocol == protocol_of(kind);
            service.find_port(&PortRef::Number(number), &fits).is_some()
        }
        _ => false,
    }
}
