//! Pods, indexed by labels and by address.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::net::IpAddr;
use std::ops::Deref;
use std::sync::Arc;

use super::ids::Id;
use super::ip_index::IpIndex;
use super::label_index::{Group, LabelIndex};
use super::table::{Mark, Put, Table};
use super::{Pool, Spec, Uid, is_helm_hook, read_ip};
use crate::model::object::{
    Condition, ContainerStatus, Meta, Owner, Phase, Pod, PodSpec, PodStatus,
};
use crate::model::{Labels, Location, Name, Selector, Str, Text};

/// How we know of a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Basis {
    /// It has a status.
    Observed,
    /// It is a manifest with no status, and is taken to become ready.
    Manifest,
    /// It stands for a replica of a workload that has no pods in the input, and is taken to be
    /// ready.
    Template,
    /// It is the manifest of a Helm hook, which runs once and backs nothing.
    Hook,
}

impl Basis {
    /// Whether the pod is taken to be scheduled, addressed and ready.
    pub fn is_assumed(self) -> bool {
        matches!(self, Basis::Manifest | Basis::Template)
    }
}

/// The metadata that replicas have in common, labels aside.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Origin<'a> {
    pub namespace: Text<'a>,
    pub owner: Option<Owner<'a>>,
    pub annotations: Labels,
    /// The manifest that it comes from: its own, or its workload's.
    pub location: Option<Arc<Location>>,
}

/// Where a pod runs. Few pods have a host name, so those on one Node share this.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Placement {
    pub node: Str,
    pub host_ip: Str,
    pub hostname: Str,
}

/// A pod's addresses. Most pods have one, which costs no allocation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Ips {
    One(IpAddr),
    Other(Box<[IpAddr]>),
}

impl Deref for Ips {
    type Target = [IpAddr];

    fn deref(&self) -> &[IpAddr] {
        match self {
            Ips::One(ip) => std::slice::from_ref(ip),
            Ips::Other(ips) => ips,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PodRow {
    pub name: Str,
    pub uid: Uid,
    pub labels: Labels,
    pub origin: Arc<Origin<'static>>,
    pub spec: Arc<Spec>,
    pub placement: Arc<Placement>,
    pub ips: Ips,
    pub phase: Phase,
    /// The `Ready` condition. `None` where it is unknown or missing.
    pub ready: Option<bool>,
    pub terminating: bool,
    pub basis: Basis,
    /// What explains a pod that is not ready: its reason, its readiness gates, and the conditions
    /// and containers that are not well. A ready pod has none, so most of its status writes change
    /// nothing.
    pub trouble: Option<Arc<PodStatus<'static>>>,
}

pub(super) fn is_manifest(pod: &Pod<'_>) -> bool {
    pod.status == PodStatus::default()
}

impl PodRow {
    pub fn new(
        meta: Meta<'_>,
        pod: &Pod<'_>,
        spec: Arc<Spec>,
        location: Option<Arc<Location>>,
        pool: &mut Pool,
    ) -> Result<Self, String> {
        let basis = if !is_manifest(pod) {
            Basis::Observed
        } else if is_helm_hook(&meta) {
            Basis::Hook
        } else {
            Basis::Manifest
        };
        let annotations = pool.labels(&meta.annotations);
        let mut row = PodRow {
            name: pool.str(&meta.name),
            uid: Uid::new(&meta.uid, pool),
            labels: pool.labels(&meta.labels),
            origin: pool.origin(&Origin {
                namespace: meta.namespace,
                owner: meta.owner,
                annotations,
                location,
            }),
            spec,
            placement: pool.placement(&pod.node, &pod.status.host_ip, &pod.hostname),
            ips: Ips::Other(Box::default()),
            phase: Phase::Pending,
            ready: None,
            terminating: meta.terminating,
            basis,
            trouble: None,
        };
        match basis {
            Basis::Observed => row.set_status(&pod.status, pool)?,
            Basis::Manifest => {
                row.phase = Phase::Running;
                row.ready = Some(true);
            }
            Basis::Template | Basis::Hook => {}
        }
        Ok(row)
    }

    pub fn set_status(&mut self, status: &PodStatus<'_>, pool: &mut Pool) -> Result<(), String> {
        let ip = |text: &Text<'_>| read_ip("status.podIPs", text);
        self.ips = match &status.ips[..] {
            [only] => Ips::One(ip(only)?),
            all => Ips::Other(all.iter().map(ip).collect::<Result<_, _>>()?),
        };
        self.basis = Basis::Observed;
        if *self.placement.host_ip != *status.host_ip {
            self.placement = pool.placement(
                &self.placement.node,
                &status.host_ip,
                &self.placement.hostname,
            );
        }
        self.phase = status.phase.unwrap_or_default();
        self.ready = status
            .conditions
            .iter()
            .find(|condition| condition.name == "Ready")
            .and_then(|c| c.status);
        let well = self.is_ready() && !self.phase.is_finished() && status.nominated_node.is_empty();
        self.trouble = (!well).then(|| trouble(status, &self.spec, pool));
        Ok(())
    }

    pub fn namespace(&self) -> &str {
        &self.origin.namespace
    }

    /// The order of pods within a namespace.
    pub fn by_name(a: &&Self, b: &&Self) -> Ordering {
        a.name.cmp(&b.name)
    }

    pub fn full_name(&self) -> Name {
        Name::new(self.origin.namespace.to_str(), self.name.clone())
    }

    pub fn is_ready(&self) -> bool {
        self.ready == Some(true)
    }

    /// Whether it is a backend or may yet become one.
    pub fn is_live(&self) -> bool {
        !self.phase.is_finished() && !self.terminating && self.basis != Basis::Hook
    }

    /// The kind and name of what people deployed. A ReplicaSet's name ends in its template's hash,
    /// so its owner can be told without the right to read it. A static pod is owned by its Node,
    /// and has no workload.
    pub fn workload(&self) -> Option<(&str, &str)> {
        let owner = self
            .origin
            .owner
            .as_ref()
            .filter(|owner| owner.kind != "Node")?;
        if owner.kind == "ReplicaSet" {
            let hashes = [
                ("Deployment", "pod-template-hash"),
                ("Rollout", "rollouts-pod-template-hash"),
            ];
            for (kind, label) in hashes {
                if let Some(hash) = self.labels.get(label)
                    && let Some(rest) = owner.name.strip_suffix(hash)
                    && let Some(name) = rest.strip_suffix('-')
                {
                    return Some((kind, name));
                }
            }
        }
        Some((&owner.kind, &owner.name))
    }
}

/// The part of a status that explains why its pod is not ready.
fn trouble(status: &PodStatus<'_>, spec: &PodSpec<'_>, pool: &mut Pool) -> Arc<PodStatus<'static>> {
    let conditions = status
        .conditions
        .iter()
        .filter(|c| c.status != Some(true) || spec.readiness_gates.contains(&c.name));
    let mut conditions: Vec<_> = conditions
        .map(|c| Condition {
            name: pool.text(&c.name),
            status: c.status,
            reason: pool.text(&c.reason),
            message: pool.text(&c.message),
        })
        .collect();
    let mut containers: Vec<_> = status
        .containers
        .iter()
        .filter(|container| !container.ready)
        .map(|c| ContainerStatus {
            name: pool.text(&c.name),
            reason: pool.text(&c.reason),
            message: pool.text(&c.message),
            last_exit: c
                .last_exit
                .as_ref()
                .map(|(code, reason)| (*code, pool.text(reason))),
            ..*c
        })
        .collect();
    conditions.shrink_to_fit();
    containers.shrink_to_fit();
    let trouble = PodStatus {
        reason: pool.text(&status.reason),
        message: pool.text(&status.message),
        nominated_node: pool.text(&status.nominated_node),
        conditions,
        containers,
        ..PodStatus::default()
    };
    pool.trouble(trouble)
}

#[derive(Debug, Default)]
pub(crate) struct Pods {
    pub table: Table<PodRow>,
    labels: BTreeMap<Str, LabelIndex>,
    ips: IpIndex,
}

impl Pods {
    /// Stores a pod. If that changed anything, returns what it replaced.
    pub fn put(&mut self, pod: PodRow, mark: Mark) -> Option<Option<PodRow>> {
        let Put::Changed(id, old) = self.table.put(pod.full_name(), pod, mark) else {
            return None;
        };
        let new = &self.table[id];
        self.ips.update(
            id,
            old.as_ref().map(|old| old.ips.iter().copied()),
            Some(new.ips.iter().copied()),
        );
        if old.as_ref().is_none_or(|old| old.labels != new.labels) {
            self.labels
                .entry(new.origin.namespace.to_str())
                .or_default()
                .insert(&new.labels, id);
            // Only now, or a namespace's only pod would have its index dropped and built again.
            if let Some(old) = &old {
                self.unlabel(id, old);
            }
        }
        Some(old)
    }

    pub fn remove(&mut self, name: &Name) -> Option<PodRow> {
        let (id, old) = self.table.remove(name)?;
        self.ips.update(id, Some(old.ips.iter().copied()), None);
        self.unlabel(id, &old);
        Some(old)
    }

    fn unlabel(&mut self, id: Id, pod: &PodRow) {
        let Some(index) = self.labels.get_mut(pod.namespace()) else {
            return;
        };
        let emptied = index.remove(&pod.labels, id);
        if emptied {
            self.labels.remove(pod.namespace());
        }
    }

    pub fn get(&self, name: &Name) -> Option<&PodRow> {
        self.table.get(&name.namespace, &name.name)
    }

    /// The pods of a namespace that match, in no useful order.
    pub fn matching<'a>(
        &'a self,
        namespace: &str,
        selector: &Selector,
    ) -> impl Iterator<Item = &'a PodRow> + use<'a> {
        let groups = self
            .labels
            .get(namespace)
            .map(|index| index.matching(selector))
            .unwrap_or_default();
        groups.into_iter().flat_map(|group| self.of(group))
    }

    /// The label sets of a namespace's pods.
    pub fn labels(&self, namespace: &str) -> Option<&LabelIndex> {
        self.labels.get(namespace)
    }

    /// The pods that have one label set.
    pub fn of<'a>(&'a self, group: &'a Group) -> impl Iterator<Item = &'a PodRow> {
        group.pods.iter().map(|id| &self.table[id])
    }

    pub fn with_ip(&self, ip: IpAddr) -> impl Iterator<Item = &PodRow> {
        self.ips.get(ip).map(|id| &self.table[id])
    }
}
