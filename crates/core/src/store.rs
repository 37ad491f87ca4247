//! The objects of a cluster, compact and indexed.
//!
//! An [`Object`] is first cut down to a [`Row`], whose strings and label sets are shared with equal
//! ones. Rows of each kind live in a table, and each kind keeps its own indexes. Nothing relates
//! Services to pods ahead of time: the label and selector indexes answer that in either direction.

mod cluster;
mod editor;
mod ids;
mod ip_index;
mod label_index;
mod pods;
mod pool;
mod rows;
mod scopes;
mod selector_index;
mod services;
mod slices;
mod sorted;
mod table;
mod uid;
mod workloads;

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

pub(crate) use cluster::Cluster;
pub use editor::Effect;
pub(crate) use editor::{Editor, Observer, Touch};
pub(crate) use label_index::{Group, LabelIndex};
pub(crate) use pods::{Basis, Ips, Origin, PodRow, Pods};
pub(crate) use pool::Pool;
pub use scopes::{Scope, ScopeStatus, SyncEvent};
pub(crate) use scopes::{Scopes, Standing};
pub(crate) use services::{ServiceRow, Services};
pub(crate) use slices::{Conditions, EndpointDetails, EndpointRow, SliceRow, Slices};
pub(crate) use table::Mark;
use table::Table;
pub(crate) use uid::Uid;
pub(crate) use workloads::{WorkloadRow, Workloads};

use crate::model::object::{Body, Meta, Object, value_of};
use crate::model::{HELM_HOOK, Kind, Labels, Name, Place, Provider, Str, parse_ip};

const ZONE_LABEL: &str = "topology.kubernetes.io/zone";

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
    /// A name and a zone.
    Node(Str, Str),
    Workload(Box<WorkloadRow>),
}

impl Row {
    pub fn new(
        Object { meta, body }: Object<'_>,
        place: Option<Place>,
        pool: &mut Pool,
    ) -> Result<Row, String> {
        Ok(match body {
            Body::Pod(pod) => Row::Pod(PodRow::new(meta, pod, pool)?),
            Body::Service(service) => {
                Row::Service(ServiceRow::new(&meta, &service, place, pool)?.into())
            }
            Body::EndpointSlice(slice) => Row::Slice(SliceRow::new(&meta, &slice, pool)?),
            Body::Namespace => Row::Namespace(pool.str(&meta.name), pool.labels(&meta.labels)),
            Body::Node => Row::Node(
                pool.str(&meta.name),
                pool.str(value_of(&meta.labels, ZONE_LABEL).unwrap_or("")),
            ),
            Body::Workload(kind, workload) => {
                Row::Workload(WorkloadRow::new(kind, &meta, &workload, place, pool)?.into())
            }
        })
    }

    pub fn identity(&self) -> (Kind, Name) {
        match self {
            Row::Pod(pod) => (Kind::Pod, pod.full_name()),
            Row::Service(service) => (Kind::Service, service.name.clone()),
            Row::Slice(slice) => (Kind::EndpointSlice, slice.name.clone()),
            Row::Namespace(name, _) => (Kind::Namespace, Name::new(Str::default(), name.clone())),
            Row::Node(name, _) => (Kind::Node, Name::new(Str::default(), name.clone())),
            Row::Workload(workload) => (workload.kind, workload.name.clone()),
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
    pub providers: BTreeSet<Provider>,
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

    pub fn workload(&self, kind: Kind, namespace: &str, name: &str) -> Option<&WorkloadRow> {
        self.workloads.get(&kind)?.table.get(namespace, name)
    }
}
