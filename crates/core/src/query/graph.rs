//! The graph of Services, backends and workloads.

mod parts;
mod survey;

use std::borrow::Cow;
use std::collections::BTreeMap;

pub use parts::GraphCursor;

use super::answer::{Dependent, Graph, GraphEdge, GraphNode, Relation};
use super::{PodFilter, View};
use crate::backends::{Backends, Listing};
use crate::model::object::ServiceType;
use crate::model::{Kind, Name, Str};
use crate::store::{Basis, PodRow, ServiceRow, Store};

const ADDRESS: &str = "Address";

impl View<'_> {
    /// The Services and pods of one namespace or of all.
    pub fn graph(self, namespace: Option<&str>) -> Graph {
        let mut builder = Builder::new(self);
        for service in self.service_rows(namespace) {
            builder.service(service);
        }
        let filter = PodFilter {
            namespace: namespace.map(Str::from),
            ..PodFilter::default()
        };
        for pod in self.pod_rows(&filter, None) {
            if pod.basis != Basis::Hook {
                builder.pod(pod);
            }
        }
        builder.finish()
    }

    /// One Service, what depends on it, and what it selects or lists.
    pub fn service_graph(self, name: &Name) -> Option<Graph> {
        let mut builder = Builder::new(self);
        builder.service(self.cluster.shown_service(name)?);
        Some(builder.finish())
    }
}

fn id_of(kind: &str, namespace: &str, name: &str) -> Str {
    Str::from([kind, namespace, name].join("/"))
}

/// The kind, namespace and name of the node that a listing stands for.
fn target_of(listing: Listing<'_>) -> (&str, &str, Cow<'_, str>) {
    let Listing {
        slice, endpoint, ..
    } = listing;
    let namespace = endpoint.target_namespace(&slice.name.namespace);
    if endpoint.name.is_empty() {
        return (ADDRESS, namespace, endpoint.label().into());
    }
    let kind = if endpoint.targets_a_pod() {
        Kind::Pod.name()
    } else {
        &endpoint.details.kind
    };
    (kind, namespace, endpoint.name.as_str().into())
}

struct Builder<'a> {
    view: View<'a>,
    store: &'a Store,
    nodes: BTreeMap<Str, GraphNode>,
    edges: BTreeMap<(Str, Str), Relation>,
}

impl<'a> Builder<'a> {
    fn new(view: View<'a>) -> Self {
        Builder {
            view,
            store: &view.cluster.store,
            nodes: BTreeMap::new(),
            edges: BTreeMap::new(),
        }
    }

    fn node(&mut self, kind: &str, namespace: &str, name: &str, ready: Option<bool>) -> Str {
        let id = id_of(kind, namespace, name);
        let node = self.nodes.entry(id.clone()).or_insert_with(|| GraphNode {
            id,
            kind: kind.into(),
            namespace: namespace.into(),
            name: name.into(),
            ready,
        });
        node.ready = node.ready.or(ready);
        node.id.clone()
    }

    /// Of several relations between two nodes, the strongest stands.
    fn edge(&mut self, from: &Str, to: Str, relation: Relation) {
        let held = self.edges.entry((from.clone(), to)).or_insert(relation);
        *held = relation.min(*held);
    }

    fn pod(&mut self, pod: &PodRow) -> Str {
        let id = self.node(
            Kind::Pod.name(),
            pod.namespace(),
            &pod.name,
            Some(pod.is_ready()),
        );
        if let Some((kind, name)) = pod.workload() {
            let workload = self.node(kind, pod.namespace(), name, None);
            self.edge(&workload, id.clone(), Relation::Owns);
        }
        id
    }

    fn service(&mut self, service: &ServiceRow) {
        let Name { namespace, name } = &service.name;
        let id = self.node(Kind::Service.name(), namespace, name, None);
        for Dependent { object, .. } in self.view.dependents(&service.name) {
            let dependent = self.node(&object.kind, &object.namespace, &object.name, None);
            self.edge(&dependent, id.clone(), Relation::Depends);
        }
        if service.service_type == ServiceType::ExternalName {
            let host = self.node(ADDRESS, namespace, &service.external_name, None);
            self.edge(&id, host, Relation::Alias);
            return;
        }
        let slices = self.store.slices.of(&service.name);
        let backends = Backends::new(&slices);
        let is_up = backends
            .iter()
            .any(|backend| backend.takes_traffic(service));
        self.node(Kind::Service.name(), namespace, name, Some(is_up));
        for pod in self.store.selected_by(service) {
            let pod = self.pod(pod);
            self.edge(&id, pod, Relation::Selected);
        }
        for backend in backends.iter() {
            let (kind, namespace, name) = target_of(backend.main());
            let target = self.node(kind, namespace, &name, None);
            let relation = if backend.takes_traffic(service) {
                Relation::Ready
            } else {
                Relation::Listed
            };
            self.edge(&id, target, relation);
        }
        for host in slices.iter().flat_map(|slice| slice.host_names()) {
            let host = self.node(ADDRESS, namespace, host, None);
            self.edge(&id, host, Relation::Listed);
        }
    }

    fn finish(self) -> Graph {
        let edges = self
            .edges
            .into_iter()
            .map(|((from, to), relation)| GraphEdge { from, to, relation });
        Graph {
            nodes: self.nodes.into_values().collect(),
            edges: edges.collect(),
        }
    }
}
