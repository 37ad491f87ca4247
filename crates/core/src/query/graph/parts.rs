//! The graph in parts. Pods and Services are read from their tables in the order of their ids, and
//! merged with what a [`Survey`] has found.

use std::collections::BTreeMap;
use std::ops::Bound;

use serde::{Deserialize, Serialize};

use super::survey::{Found, Survey, shows};
use super::{Builder, id_of};
use crate::backends::Backends;
use crate::model::object::ServiceType;
use crate::model::{Arrange, Kind, Name, Str};
use crate::query::View;
use crate::query::answer::{Graph, GraphEdge, Relation};
use crate::query::parts::{Effort, ITEM};
use crate::store::{Basis, PodRow, ServiceRow, Table};

/// How far a graph has been listed: first its nodes, and then its edges.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct GraphCursor {
    has_all_nodes: bool,
    is_done: bool,
    /// The last node that was listed, or all of whose edges were.
    after: Str,
    /// The ends of the last edge.
    edge: (Str, Str),
    survey: Survey,
}

/// All that has one id.
#[derive(Default)]
struct Node<'a> {
    pod: Option<&'a PodRow>,
    service: Option<&'a ServiceRow>,
    found: Option<Found>,
}

impl GraphCursor {
    /// Whether only edges follow.
    pub fn has_all_nodes(&self) -> bool {
        self.has_all_nodes
    }

    /// Whether nothing follows.
    pub fn is_done(&self) -> bool {
        self.is_done
    }

    /// The next nodes or edges of [`View::graph`], which may be none.
    pub fn advance(
        &mut self,
        view: View<'_>,
        namespace: Option<&str>,
        effort: &mut Effort,
    ) -> Graph {
        let mut builder = Builder::new(view);
        if !self.survey.is_done() {
            self.survey
                .advance(view, namespace, !self.has_all_nodes, effort);
            return builder.finish();
        }
        let nodes = self.next_nodes(view, namespace, effort.items());
        if nodes.is_empty() {
            self.leave_survey();
        }
        let mut edges = Vec::new();
        for (id, node) in nodes {
            if !self.has_all_nodes {
                node.add_to(&mut builder, &id, effort);
            } else if !self.take_edges(node.edges(view, &id, effort), &mut edges, effort) {
                break;
            }
            self.after = id;
            if effort.is_spent() {
                break;
            }
        }
        Graph {
            edges,
            ..builder.finish()
        }
    }

    /// The same for [`View::service_graph`].
    pub fn advance_in_service(
        &mut self,
        view: View<'_>,
        service: &Name,
        effort: &mut Effort,
    ) -> Option<Graph> {
        let whole = view.service_graph(service)?;
        let (mut nodes, mut edges) = (Vec::new(), Vec::new());
        if self.has_all_nodes {
            self.is_done = self.take_edges(whole.edges, &mut edges, effort);
        } else {
            let later = whole.nodes.into_iter().filter(|it| it.id > self.after);
            (nodes, self.has_all_nodes) = effort.take(later.map(|it| (it, ITEM)));
            self.after = nodes.last().map(|it| it.id.clone()).unwrap_or_default();
        }
        Some(Graph { nodes, edges })
    }

    /// Takes those that have not been listed, and tells whether it took them all.
    fn take_edges(
        &mut self,
        edges: Vec<GraphEdge>,
        taken: &mut Vec<GraphEdge>,
        effort: &mut Effort,
    ) -> bool {
        let (from, to) = &self.edge;
        let later = edges
            .into_iter()
            .filter(|it| (&it.from, &it.to) > (from, to));
        let (edges, is_all) = effort.take(later.map(|it| (it, ITEM)));
        if let Some(last) = edges.last() {
            self.edge = (last.from.clone(), last.to.clone());
        }
        taken.extend(edges);
        is_all
    }

    /// Goes on when all is listed that the survey covers.
    fn leave_survey(&mut self) {
        if let Some(end) = self.survey.end.take() {
            self.survey = Survey::starting_at(end);
        } else if self.has_all_nodes {
            self.is_done = true;
        } else {
            self.has_all_nodes = true;
            self.after = Str::default();
            // One that covered every node serves for the edges too.
            if !self.survey.start.is_empty() {
                self.survey = Survey::default();
            }
        }
    }

    fn next_nodes<'a>(
        &self,
        view: View<'a>,
        namespace: Option<&str>,
        most: usize,
    ) -> Vec<(Str, Node<'a>)> {
        let store = &view.cluster.store;
        let mut nodes = BTreeMap::<Str, Node<'a>>::new();
        if !self.has_all_nodes {
            let pods = by_id(&store.pods.table, Kind::Pod, namespace, &self.after);
            for pod in pods.filter(|it| shows(view, namespace, it)).take(most) {
                let id = id_of(Kind::Pod.name(), pod.namespace(), &pod.name);
                nodes.entry(id).or_default().pod = Some(pod);
            }
        }
        let services = by_id(&store.services.table, Kind::Service, namespace, &self.after);
        let shown = services.filter(|it| view.tracker.items().contains_key(&it.name));
        for service in shown.take(most) {
            nodes.entry(service_id(&service.name)).or_default().service = Some(service);
        }
        let later = (Bound::Excluded(&self.after), Bound::Unbounded);
        for (id, found) in self.survey.found.range::<Str, _>(later).take(most) {
            nodes.entry(id.clone()).or_default().found = Some(found.clone());
        }
        let end = self.survey.end.as_ref();
        let nodes = nodes.into_iter().take(most);
        nodes
            .take_while(|(id, _)| end.is_none_or(|end| id < end))
            .collect()
    }
}

fn service_id(name: &Name) -> Str {
    id_of(Kind::Service.name(), &name.namespace, &name.name)
}

/// The rows whose ids follow `after`. That is not name order: `a-b/` comes before `a/`.
fn by_id<'a, R>(
    table: &'a Table<R>,
    kind: Kind,
    only: Option<&str>,
    after: &str,
) -> impl Iterator<Item = &'a R> {
    let namespaces = table.namespaces();
    let namespaces = namespaces.filter(|it| only.is_none_or(|only| *it == only));
    let mut prefixes = Vec::from_iter(namespaces.map(|it| (id_of(kind.name(), it, ""), it)));
    prefixes.arrange();
    let rows = prefixes.into_iter().filter_map(move |(prefix, namespace)| {
        let within = after.strip_prefix(prefix.as_str());
        (within.is_some() || after < prefix.as_str()).then(|| table.in_namespace(namespace, within))
    });
    rows.flatten()
}

impl Node<'_> {
    fn add_to(&self, builder: &mut Builder<'_>, id: &str, effort: &mut Effort) {
        effort.spend(ITEM);
        if let Some(pod) = self.pod {
            let ready = Some(pod.is_ready());
            builder.node(Kind::Pod.name(), pod.namespace(), &pod.name, ready);
        } else if let Some(service) = self.service {
            let slices = builder.store.slices.of(&service.name);
            effort.spend(slices.iter().map(|it| it.endpoints.len()).sum());
            let backends = Backends::new(&slices);
            let is_up = backends.iter().any(|it| it.takes_traffic(service));
            let ready = (service.service_type != ServiceType::ExternalName).then_some(is_up);
            let Name { namespace, name } = &service.name;
            builder.node(Kind::Service.name(), namespace, name, ready);
        } else if let Some((kind, namespace, name)) =
            self.found.as_ref().and_then(|it| it.split(id))
        {
            builder.node(kind, namespace, name, None);
        }
    }

    /// Those that start here, in order.
    fn edges(&self, view: View<'_>, id: &Str, effort: &mut Effort) -> Vec<GraphEdge> {
        let mut builder = Builder::new(view);
        effort.spend(1);
        if let Some(service) = self.service {
            builder.service(service);
        }
        for service in self.found.iter().flat_map(|it| &it.services) {
            builder.edge(id, service_id(service), Relation::Depends);
        }
        if let Some(found) = &self.found
            && let Some((first, last)) = &found.pods
            && let Some((kind, namespace, name)) = found.split(id)
        {
            let table = &view.cluster.store.pods.table;
            let others = table.in_namespace(namespace, Some(first.as_str()));
            let others = others.take_while(|pod| pod.name <= *last);
            for pod in table.get(namespace, first).into_iter().chain(others) {
                effort.spend(1);
                if pod.basis != Basis::Hook && pod.workload() == Some((kind, name)) {
                    let to = id_of(Kind::Pod.name(), namespace, &pod.name);
                    builder.edge(id, to, Relation::Owns);
                }
            }
        }
        let mut edges = builder.finish().edges;
        edges.retain(|edge| edge.from == *id);
        edges
    }
}
