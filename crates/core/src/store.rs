//! The objects of a cluster, compact and indexed.
//!
//! An [`Object`] is first cut down to a [`Row`], whose strings and label sets are shared with equal
//! ones. Rows of each kind live in a table, and each kind keeps its own indexes. Nothing relates
//! Services to pods ahead of time: the label and selector indexes answer that in either direction.

mod aside;
mod cluster;
mod editor;
mod endpoints;
mod ids;
mod interned;
mod ip_index;
mod label_index;
mod name_index;
mod pods;
mod pool;
mod port_index;
mod ports;
mod related;
mod rows;
mod scopes;
mod selector_index;
mod services;
mod slices;
mod sorted;
mod spec;
mod table;
mod uid;
mod workloads;

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

pub(crate) use cluster::Cluster;
pub use editor::Effect;
pub(crate) use editor::{Editor, Observer, Touch};
pub(crate) use endpoints::EndpointsRow;
pub(crate) use label_index::{Group, LabelIndex};
pub(crate) use name_index::NameIndex;
pub(crate) use pods::{Basis, Ips, Origin, PodRow, Pods};
pub(crate) use pool::Pool;
pub(crate) use port_index::PortIndex;
pub(crate) use related::RelatedRow;
pub use scopes::{Extent, Scope, ScopeStatus, SyncEvent};
pub(crate) use scopes::{Scopes, Standing};
pub(crate) use services::{ServiceRow, Services};
pub(crate) use slices::{Conditions, EndpointDetails, EndpointRow, SliceRow, Slices};
pub(crate) use spec::{Spec, is_opt_in};
pub(crate) use table::{Mark, Table};
pub(crate) use uid::Uid;
pub(crate) use workloads::{WorkloadRow, Workloads};

use crate::model::object::{Body, Meta, value_of};
use crate::model::resource::{Details, Resource};
use crate::model::{
    Config, HELM_HOOK, IGNORE_ANNOTATION, Kind, Labels, Location, Name, Place, Provider, Str,
    parse_ip,
};

const ZONE_LABEL: &str = "topology.kubernetes.io/zone";
const CONTROL_LABELS: [&str; 2] = [
    "node-role.kubernetes.io/control-plane",
    "node-role.kubernetes.io/master",
];

/// An object that Kubernetes would not have accepted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind} {name}: {reason}")]
pub struct InvalidObject {
    /// The object's kind.
    pub kind: Kind,
    /// The object's name.
    pub name: Name,
    /// What is wrong with it.
    pub reason: String,
}

/// An object in the form in which it is stored.
#[derive(Debug)]
pub(crate) enum Row {
    Pod(PodRow),
    Service(Box<ServiceRow>),
    Slice(SliceRow),
    Namespace(Str, Labels),
    /// A name, a zone, and whether it is of the control plane.
    Node(Str, Str, bool),
    Workload(Box<WorkloadRow>),
    Endpoints(Box<EndpointsRow>),
    Related(Box<RelatedRow>),
}

impl Row {
    pub fn new(
        resource: Resource<'_>,
        place: Option<Place>,
        config: &Config,
        pool: &mut Pool,
    ) -> Result<Row, String> {
        let Resource {
            kind,
            mut meta,
            body,
            details,
            lines,
        } = resource;
        let location = || {
            Some(Arc::new(Location {
                start: place?,
                lines: lines.into(),
            }))
        };
        let ignored = value_of(&meta.annotations, IGNORE_ANNOTATION);
        let ignored = ignored.map_or_else(Str::default, Str::from);
        let Some(body) = body else {
            return match details {
                Details::Endpoints(subsets) => Ok(Row::Endpoints(
                    EndpointsRow::new(&meta, &subsets, location(), pool)?.into(),
                )),
                Details::Related(fields) => Ok(Row::Related(
                    RelatedRow::new(kind, &meta, *fields, ignored, location()).into(),
                )),
                Details::Malformed(reason) => Err(reason),
                _ => Err(format!("it lacks the fields of a {kind}")),
            };
        };
        // This is read from annotations that are not kept.
        let is_injected = matches!(&body, Body::Pod(pod) if pods::is_manifest(pod))
            && spec::asks_for_proxy(&meta.labels, &meta.annotations);
        let traffic = match details {
            Details::Service(traffic) => traffic.annotated(&meta.annotations),
            _ => Default::default(),
        };
        config.trim_annotations(&mut meta, &body);
        Ok(match body {
            Body::Pod(pod) => {
                let probes = match &details {
                    Details::Pod(probes) => &probes[..],
                    _ => &[],
                };
                let spec = pool.spec(&pod.spec, probes, is_injected);
                // The pods of a dump share their origin, and are not where a fix goes.
                let location = if pods::is_manifest(&pod) {
                    location()
                } else {
                    None
                };
                Row::Pod(PodRow::new(meta, &pod, spec, location, pool)?)
            }
            Body::Service(service) => {
                let row = ServiceRow::new(&meta, &service, traffic, ignored, location(), pool)?;
                Row::Service(row.into())
            }
            Body::EndpointSlice(slice) => Row::Slice(SliceRow {
                lacks_hints: matches!(details, Details::Slice(hints) if hints.are_lacking),
                ..SliceRow::new(&meta, &slice, pool)?
            }),
            Body::Namespace => Row::Namespace(pool.str(&meta.name), pool.labels(&meta.labels)),
            Body::Node => Row::Node(
                pool.str(&meta.name),
                pool.str(value_of(&meta.labels, ZONE_LABEL).unwrap_or("")),
                CONTROL_LABELS
                    .iter()
                    .any(|key| value_of(&meta.labels, key).is_some()),
            ),
            Body::Workload(kind, workload) => {
                let details = match details {
                    Details::Workload(details) => details,
                    _ => Default::default(),
                };
                let row =
                    WorkloadRow::new(kind, &meta, &workload, details, ignored, location(), pool)?;
                Row::Workload(row.into())
            }
        })
    }

    pub fn identity(&self) -> (Kind, Name) {
        match self {
            Row::Pod(pod) => (Kind::Pod, pod.full_name()),
            Row::Service(service) => (Kind::Service, service.name.clone()),
            Row::Slice(slice) => (Kind::EndpointSlice, slice.name.clone()),
            Row::Namespace(name, _) => (Kind::Namespace, Name::new(Str::default(), name.clone())),
            Row::Node(name, ..) => (Kind::Node, Name::new(Str::default(), name.clone())),
            Row::Workload(workload) => (workload.kind, workload.name.clone()),
            Row::Endpoints(endpoints) => (Kind::Endpoints, endpoints.name.clone()),
            Row::Related(related) => (related.kind, related.name.clone()),
        }
    }
}

fn read_ip(field: &str, text: &str) -> Result<IpAddr, String> {
    parse_ip(text).ok_or_else(|| format!("{field} holds {text:?}, which is not an IP address"))
}

/// Whether this is the manifest of something that Helm runs once and does not keep.
fn is_helm_hook(meta: &Meta<'_>) -> bool {
    meta.uid.is_empty() && value_of(&meta.annotations, HELM_HOOK).is_some()
}

/// Every stored object. Nodes and Namespaces are filed under the empty namespace.
#[derive(Debug, Default)]
pub(crate) struct Store {
    pub pods: Pods,
    pub services: Services,
    pub slices: Slices,
    pub workloads: BTreeMap<Kind, Workloads>,
    /// Each Namespace's labels.
    pub namespaces: Table<Labels>,
    /// Each Node's zone.
    pub nodes: Table<Str>,
    /// The Nodes of the control plane, which seldom run a Service's clients.
    pub control_nodes: BTreeSet<Str>,
    pub endpoints: Table<EndpointsRow>,
    pub related: related::RelatedRows,
    pub providers: BTreeSet<Provider>,
    pub aside: aside::Aside,
}

impl Store {
    /// The table of a kind, for what does not depend on its rows.
    pub fn table(&self, kind: Kind) -> Option<&dyn table::Marks> {
        Some(match kind {
            Kind::Pod => &self.pods.table,
            Kind::Service => &self.services.table,
            Kind::EndpointSlice => &self.slices.table,
            Kind::Namespace => &self.namespaces,
            Kind::Node => &self.nodes,
            // It is shown only where there is one, since only files bring them.
            Kind::Endpoints if !self.endpoints.is_empty() => &self.endpoints,
            _ if kind.is_related() => self.related.table(kind)?,
            _ => &self.workloads.get(&kind)?.table,
        })
    }

    /// The pods that a Service's selector matches, in no useful order. A Helm hook is not there to
    /// stay.
    pub fn selected_by(&self, service: &ServiceRow) -> impl Iterator<Item = &PodRow> + use<'_> {
        let pods = service
            .pod_selector()
            .map(|selector| self.pods.matching(&service.name.namespace, &selector));
        pods.into_iter()
            .flatten()
            .filter(|pod| pod.basis != Basis::Hook)
    }

    /// The objects of other kinds in a namespace, from this name on.
    pub fn providers_from<'a>(
        &'a self,
        namespace: &'a str,
        name: &str,
    ) -> impl Iterator<Item = &'a Provider> + use<'a> {
        let first = Provider {
            name: Name::new(namespace, name),
            ..Provider::default()
        };
        self.providers
            .range(first..)
            .take_while(move |provider| provider.name.namespace == namespace)
    }

    pub fn workload(&self, kind: Kind, namespace: &str, name: &str) -> Option<&WorkloadRow> {
        self.workloads.get(&kind)?.table.get(namespace, name)
    }
}
