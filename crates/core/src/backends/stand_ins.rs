//! The pods that a workload would have.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::object::{Owner, Phase};
use crate::model::{Arrange, Kind, Labels, Name, Str, Text};
use crate::store::{Basis, Ips, Origin, PodRow, Pool, Store, Uid, WorkloadRow};

/// Whether a workload stands for its replicas: it would run them, no workload in the input owns it,
/// and it has no pods.
fn stands_in(store: &Store, workload: &WorkloadRow) -> bool {
    let namespace = &workload.name.namespace;
    let is_known = |owner: &Owner<'_>| {
        Kind::from_name(&owner.kind)
            .and_then(|kind| store.workload(kind, namespace, &owner.name))
            .is_some()
    };
    let is_its = |pod: &PodRow| match (pod.workload(), &pod.origin.owner) {
        (_, Some(owner)) if owner.kind == workload.kind.name() => {
            *owner.name == *workload.name.name
        }
        (Some(("ReplicaSet", _)), _) => workload.kind == Kind::Deployment,
        (Some(other), _) => other == (workload.kind.name(), &*workload.name.name),
        (None, _) => pod.basis == Basis::Observed,
    };
    let has_pods = workload
        .selector
        .as_ref()
        .is_some_and(|selector| store.pods.matching(namespace, selector).any(is_its));
    // A Job that exists and has no pods has run its course.
    let is_spent =
        workload.hook.is_some() || (workload.kind == Kind::Job && !workload.uid.is_none());
    !has_pods && !is_spent && !workload.owner.as_ref().is_some_and(is_known)
}

/// The workloads that have no pods, and stand for their replicas.
pub(super) fn standing_in(store: &Store) -> Vec<&WorkloadRow> {
    // StatefulSets go first, since only their pods' names are the real ones.
    let mut workloads: Vec<_> = store
        .workloads
        .values()
        .flat_map(|workloads| workloads.table.rows())
        .collect();
    workloads.arrange_by_key(|workload| {
        (
            workload.kind != Kind::StatefulSet,
            workload.kind,
            &workload.name,
        )
    });
    workloads.retain(|workload| workload.stand_ins() > 0 && stands_in(store, workload));
    workloads
}

/// Ready pods, made from the templates of these workloads.
pub(super) fn stand_in_pods(
    store: &Store,
    workloads: &[&WorkloadRow],
    pool: &mut Pool,
) -> Vec<PodRow> {
    let mut pods = Vec::new();
    let mut names = BTreeSet::new();
    for workload in workloads {
        let Some((template, spec)) = &workload.template else {
            continue;
        };
        let Name {
            namespace,
            name: base,
        } = &workload.name;
        let owner = Owner {
            kind: workload.kind.name().into(),
            name: base.as_str().into(),
            uid: Text::default(),
        };
        let annotations = pool.labels(&Vec::new());
        let origin = pool.origin(&Origin {
            namespace: namespace.as_str().into(),
            owner: Some(owner),
            annotations,
            location: workload.location.clone(),
        });
        let mut is_free = |name: &Str| {
            store.pods.table.get(namespace, name).is_none()
                && names.insert((namespace, name.clone()))
        };
        let free_names = (u64::from(workload.first_ordinal)..)
            .map(|index| (index, Str::from(format!("{base}-{index}"))))
            .filter(|(_, name)| is_free(name));
        let mut shared: Option<Labels> = None;
        for (index, name) in free_names.take(workload.stand_ins() as usize) {
            let labels = match &shared {
                Some(labels) => labels.clone(),
                None => stand_in_labels(workload, template, &name, index, pool),
            };
            if workload.kind != Kind::StatefulSet {
                shared = Some(labels.clone());
            }
            pods.push(PodRow {
                labels,
                name,
                uid: Uid::NONE,
                origin: origin.clone(),
                spec: spec.clone(),
                placement: pool.placement("", "", ""),
                ips: Ips::Other(Box::default()),
                phase: Phase::Running,
                ready: Some(true),
                terminating: false,
                basis: Basis::Template,
                trouble: None,
            });
        }
    }
    pods
}

/// The template's labels, and those that the workload's controller adds to each pod.
pub(super) fn stand_in_labels(
    workload: &WorkloadRow,
    template: &Labels,
    pod: &str,
    index: u64,
    pool: &mut Pool,
) -> Labels {
    let index = index.to_string();
    let mut labels = BTreeMap::new();
    for (key, value) in template.iter() {
        labels.insert(key.as_str(), value.as_str());
    }
    match workload.kind {
        Kind::StatefulSet => {
            labels.insert("statefulset.kubernetes.io/pod-name", pod);
            labels.insert("apps.kubernetes.io/pod-index", &index);
        }
        Kind::Job => {
            labels.insert("job-name", &workload.name.name);
            labels.insert("batch.kubernetes.io/job-name", &workload.name.name);
        }
        _ => {}
    }
    let pairs = labels
        .into_iter()
        .map(|(key, value)| (key.into(), value.into()));
    pool.labels(&pairs.collect())
}
