//! Finds the graph's nodes that no table holds in the order of their ids: workloads, dependents,
//! addresses, and backends that are no known pod.
//!
//! A survey keeps only so many, those with the least ids. Once they are listed, another finds the
//! next.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{ADDRESS, id_of, target_of};
use crate::backends::Backends;
use crate::model::object::ServiceType;
use crate::model::{Kind, Name, Str};
use crate::query::parts::Effort;
use crate::query::{PodFilter, View};
use crate::store::{Basis, PodRow, ServiceRow};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Survey {
    stage: Stage,
    /// The last Service or pod that was looked at.
    after: Option<Name>,
    /// By id: every such node from `start` on and before `end`.
    pub found: BTreeMap<Str, Found>,
    pub start: Str,
    pub end: Option<Str>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Stage {
    #[default]
    Services,
    Pods,
    Done,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Found {
    /// The lengths of the kind and the namespace in its id.
    lengths: (usize, usize),
    /// The names of the first and the last pod that it owns.
    pub pods: Option<(Str, Str)>,
    /// The Services that it depends on.
    pub services: Vec<Name>,
}

impl Found {
    /// Its kind, namespace and name.
    pub fn split<'i>(&self, id: &'i str) -> Option<(&'i str, &'i str, &'i str)> {
        let (kind, rest) = id.split_at_checked(self.lengths.0)?;
        let (namespace, rest) = rest.get(1..)?.split_at_checked(self.lengths.1)?;
        Some((kind, namespace, rest.get(1..)?))
    }
}

/// Whether the graph of this namespace, or of all, has a pod for its own sake.
pub(super) fn shows(view: View<'_>, namespace: Option<&str>, pod: &PodRow) -> bool {
    pod.basis != Basis::Hook
        && namespace.is_none_or(|only| only == pod.namespace())
        && view.cluster.shows_namespace(pod.namespace())
}

impl Survey {
    pub fn starting_at(start: Str) -> Self {
        Survey {
            start,
            ..Survey::default()
        }
    }

    pub fn is_done(&self) -> bool {
        self.stage == Stage::Done
    }

    /// Without `with_backends`, it finds only the nodes at which edges start.
    pub fn advance(
        &mut self,
        view: View<'_>,
        namespace: Option<&str>,
        with_backends: bool,
        effort: &mut Effort,
    ) {
        let after = self.after.take();
        let room = effort.room();
        if self.stage == Stage::Services {
            let services = view.sized_services(namespace, after.as_ref());
            let (services, is_all) = effort.take(services.map(|(it, size)| (it, 4 + size)));
            for service in &services {
                self.dependents(view, service, room);
                if with_backends {
                    self.backends(view, namespace, service, room);
                }
            }
            if is_all {
                self.stage = Stage::Pods;
            } else {
                self.after = services.last().map(|it| it.name.clone());
            }
            return;
        }
        let filter = PodFilter {
            namespace: namespace.map(Str::from),
            ..PodFilter::default()
        };
        let (pods, is_all) = effort.take(view.pod_rows(&filter, after.as_ref()).map(|it| (it, 1)));
        self.workloads(&pods, room);
        if is_all {
            self.stage = Stage::Done;
        } else {
            self.after = pods.last().map(|it| it.full_name());
        }
    }

    fn dependents(&mut self, view: View<'_>, service: &ServiceRow, room: usize) {
        for dependent in view.dependents(&service.name) {
            let object = dependent.object;
            if let Some(found) = self.note(&object.kind, &object.namespace, &object.name, room) {
                found.services.push(service.name.clone());
            }
        }
    }

    fn backends(&mut self, view: View<'_>, only: Option<&str>, service: &ServiceRow, room: usize) {
        let store = &view.cluster.store;
        let home = &service.name.namespace;
        if service.service_type == ServiceType::ExternalName {
            self.note(ADDRESS, home, &service.external_name, room);
            return;
        }
        let slices = store.slices.of(&service.name);
        for backend in Backends::new(&slices).iter() {
            let (kind, namespace, name) = target_of(backend.main());
            let pod = store.pods.table.get(namespace, &name);
            if kind != Kind::Pod.name() || !pod.is_some_and(|pod| shows(view, only, pod)) {
                self.note(kind, namespace, &name, room);
            }
        }
        for host in slices.iter().flat_map(|slice| slice.host_names()) {
            self.note(ADDRESS, home, host, room);
        }
    }

    /// `pods` are in name order, where replicas are neighbours.
    fn workloads(&mut self, pods: &[&PodRow], room: usize) {
        let pods = pods.iter().filter(|pod| pod.basis != Basis::Hook);
        let owned = pods.filter_map(|pod| Some(((pod.namespace(), pod.workload()?), &pod.name)));
        for replicas in Vec::from_iter(owned).chunk_by(|a, b| a.0 == b.0) {
            let ((namespace, (kind, name)), first) = replicas[0];
            let (_, last) = replicas[replicas.len() - 1];
            if let Some(found) = self.note(kind, namespace, name, room) {
                let first = found.pods.take().map_or_else(|| first.clone(), |it| it.0);
                found.pods = Some((first, last.clone()));
            }
        }
    }

    /// The node's entry, unless it is for another survey.
    fn note(&mut self, kind: &str, namespace: &str, name: &str, room: usize) -> Option<&mut Found> {
        let id = id_of(kind, namespace, name);
        if id < self.start || self.end.as_ref().is_some_and(|end| id >= *end) {
            return None;
        }
        self.found.entry(id.clone()).or_default().lengths = (kind.len(), namespace.len());
        if self.found.len() > room {
            self.end = self.found.pop_last().map(|(id, _)| id);
        }
        self.found.get_mut(&id)
    }
}
