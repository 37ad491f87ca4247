//! What depends on a Service, and which port each reference comes to.

use super::View;
use super::answer::{Dependent, ObjectRef};
use crate::model::object::{Protocol, ServicePort};
use crate::model::related::{BackendRef, GATEWAY_GROUP, Namespaces, PortRef};
use crate::model::{Arrange, Kind, Name, Str, distinct};
use crate::store::{RelatedRow, ServiceRow, WorkloadRow};

impl<'a> View<'a> {
    /// The objects that depend on a Service, by kind and name, once for each port.
    pub fn dependents(self, name: &Name) -> Vec<Dependent> {
        let Some(service) = self.cluster.store.services.get(name) else {
            return Vec::new();
        };
        let mut dependents = Vec::new();
        let mut add = |kind, name: &Name, port| {
            let object = ObjectRef::new(kind, name);
            dependents.push(Dependent { object, port });
        };
        for (row, index) in self.references_to(&service.name) {
            let backend = &row.backends[index];
            let port = match backend.port {
                PortRef::Number(number) => Some(number),
                _ => port_of(service, row.kind, backend).map(|(_, port)| port.number),
            };
            add(row.kind, &row.name, port);
        }
        for workload in self.governed_by(&service.name) {
            add(workload.kind, &workload.name, None);
        }
        for row in self.monitors_of(service) {
            let names = row.monitor.iter().flat_map(|monitor| &monitor.ports);
            for name in names {
                add(
                    row.kind,
                    &row.name,
                    port_named(service, name).map(|port| port.number),
                );
            }
        }
        distinct(dependents)
    }

    /// Each reference to a Service: the object, and the index among its backends.
    pub(super) fn references_to(self, service: &'a Name) -> Vec<(&'a RelatedRow, usize)> {
        let mut references = Vec::new();
        for row in self.cluster.store.related.naming(service) {
            for (index, backend) in row.backends_named(&service.name) {
                if backend.target.is_service() && row.name_of(&backend.target) == *service {
                    references.push((row, index));
                }
            }
        }
        references
    }

    pub(super) fn governed_by(self, service: &'a Name) -> impl Iterator<Item = &'a WorkloadRow> {
        let sets = self.cluster.store.workloads.get(&Kind::StatefulSet);
        sets.into_iter().flat_map(|sets| sets.governed_by(service))
    }

    /// The ServiceMonitors that select a Service, in no useful order.
    pub(super) fn monitors_of(
        self,
        service: &'a ServiceRow,
    ) -> impl Iterator<Item = &'a RelatedRow> {
        let monitors = self.cluster.store.related.potential_monitors(service);
        monitors
            .into_iter()
            .filter(move |row| self.is_monitored_by(service, row))
    }

    pub(super) fn is_monitored_by(self, service: &ServiceRow, row: &RelatedRow) -> bool {
        row.monitor.as_ref().is_some_and(|monitor| {
            self.admits(&monitor.namespaces, row, &service.name.namespace)
                && monitor.selector.matches(&service.labels)
        })
    }

    /// Whether `owner`'s choice of namespaces has this one. A Namespace that is not known is given
    /// the benefit of the doubt.
    pub(super) fn admits(self, choice: &Namespaces, owner: &RelatedRow, namespace: &str) -> bool {
        match choice {
            Namespaces::Same => owner.name.namespace == namespace,
            Namespaces::All => true,
            Namespaces::Named(names) => names.iter().any(|name| name == namespace),
            Namespaces::Selected(selector) => {
                self.cluster.selects_namespace(selector, namespace) != Some(false)
            }
        }
    }

    /// Whether a route may use a backend: in another namespace, that takes a ReferenceGrant there.
    /// Grants that could not be read are taken to allow it.
    pub(super) fn is_permitted(self, row: &RelatedRow, backend: &BackendRef) -> bool {
        let wanted = &backend.target;
        let name = row.name_of(wanted);
        // In a mesh, a route under a Service needs none.
        let is_mesh =
            !row.parents.is_empty() && row.parents.iter().all(|it| it.target.is_service());
        if !row.kind.is_route()
            || is_mesh
            || name.namespace == row.name.namespace
            || !self.cluster.knows(Kind::ReferenceGrant, &name.namespace)
        {
            return true;
        }
        let related = &self.cluster.store.related;
        let mut grants = related.potential_grants(&name, &row.name.namespace);
        grants.any(|grant| {
            let is_from = grant.grant_from.iter().any(|from| {
                from.group == GATEWAY_GROUP
                    && from.kind == row.kind.name()
                    && from.namespace == row.name.namespace
            });
            let is_to = grant.grant_to.iter().any(|to| {
                to.group == wanted.group
                    && to.kind == wanted.kind
                    && (to.name.is_empty() || to.name == wanted.name)
            });
            is_from && is_to
        })
    }
}

/// The backends of one rule or webhook.
pub(super) fn backends_of(row: &RelatedRow, part: usize) -> &[BackendRef] {
    row.backends.run(&|it| it.part.cmp(&part))
}

/// The protocol that an object of this kind speaks to its backends.
pub(super) fn protocol_of(kind: Kind) -> Protocol {
    if kind == Kind::UDPRoute {
        Protocol::Udp
    } else {
        Protocol::Tcp
    }
}

/// The Service's port that a reference comes to, with its index.
pub(super) fn port_of<'s>(
    service: &'s ServiceRow,
    kind: Kind,
    backend: &BackendRef,
) -> Option<(usize, &'s ServicePort<'static>)> {
    let fits = |at: usize| service.ports[at].protocol == protocol_of(kind);
    let at = service.find_port(&backend.port, &fits)?;
    Some((at, &service.ports[at]))
}

/// The Service's port of this name, for whatever protocol.
pub(super) fn port_named<'s>(
    service: &'s ServiceRow,
    name: &Str,
) -> Option<&'s ServicePort<'static>> {
    let at = service.find_port(&PortRef::Name(name.clone()), &|_| true)?;
    Some(&service.ports[at])
}
