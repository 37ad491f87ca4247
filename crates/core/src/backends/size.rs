//! How many pods and endpoints a prediction would make, each worked out before they are made. A few
//! lines of manifests can ask for more than any cluster holds.

use std::collections::BTreeMap;

use super::stand_ins::stand_in_labels;
use crate::model::Kind;
use crate::store::{Pool, Store, WorkloadRow};

/// The most pods that Services may select, each counted once for each Service. It bounds the time.
const MAX_BACKENDS: u64 = 20_000_000;
/// The same, with Services that share their endpoints counted as one. It bounds the rows, and is 13
/// Services for every pod of Kubernetes' largest cluster.
const MAX_ENDPOINTS: usize = 2_000_000;
/// The most labels of StatefulSets' pods, which share none, since each pod is labelled with its name.
const MAX_OWN_LABELS: u64 = 5_000_000;
/// A long name counts as several labels, since each pod has a copy.
const BYTES_PER_LABEL: usize = 64;

/// Input whose EndpointSlices cannot be predicted in reasonable time and memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TooLargeToPredict {
    /// Many Services select many pods.
    #[error(
        "the Services select more than {MAX_BACKENDS} pods in all, which is too many to predict; lower `replicas`, or narrow the selectors"
    )]
    Backends,
    /// Many replicas have many labels of their own, or very long names.
    #[error(
        "the replicas' own labels and names come to more than {MAX_OWN_LABELS} labels, which is too many to predict; lower `replicas`"
    )]
    Labels,
    /// Many Services select many pods, each in its own way.
    #[error(
        "the Services' slices would hold more than {MAX_ENDPOINTS} endpoints, which is too many to predict; lower `replicas`, or narrow the selectors"
    )]
    Endpoints,
}

/// The most pods that the stored workloads, with `new` ones in their place, could stand for.
pub(super) fn wanted_replicas<'a>(
    store: &'a Store,
    new: &mut dyn Iterator<Item = &'a WorkloadRow>,
) -> u64 {
    let mut total: u64 = store.workloads.values().map(|it| it.stand_ins).sum();
    let mut latest = BTreeMap::new();
    for row in new {
        let stored = store.workload(row.kind, &row.name.namespace, &row.name.name);
        let replaced = latest.insert((row.kind, &row.name), row).or(stored);
        total += u64::from(row.stand_ins());
        total -= u64::from(replaced.map_or(0, WorkloadRow::stand_ins));
    }
    total
}

/// Holds the stored pods, and those that `workloads` stand for, to the limits.
pub(super) fn check(
    store: &Store,
    workloads: &[&WorkloadRow],
    pool: &mut Pool,
) -> Result<(), TooLargeToPredict> {
    let mut backends = 0;
    let mut add_backends = |more: u64| {
        backends += more;
        if backends > MAX_BACKENDS {
            return Err(TooLargeToPredict::Backends);
        }
        Ok(())
    };
    let mut own_labels = 0;
    for workload in workloads {
        let replicas = u64::from(workload.stand_ins());
        let Some((template, _)) = &workload.template else {
            continue;
        };
        // No pod has this name or index, so a Service for one pod is not counted for all.
        let labels = stand_in_labels(workload, template, "", u64::MAX, pool);
        let namespace = &workload.name.namespace;
        let services = store.services.selecting_labels(namespace, &labels);
        add_backends(replicas * services.count() as u64)?;
        own_labels += replicas * (workload.name.name.len() / BYTES_PER_LABEL) as u64;
        if workload.kind == Kind::StatefulSet {
            own_labels += replicas * labels.len() as u64;
        }
    }
    if own_labels > MAX_OWN_LABELS {
        return Err(TooLargeToPredict::Labels);
    }
    for service in store.services.table.rows() {
        add_backends(store.selected_by(service).count() as u64)?;
    }
    Ok(())
}

/// Holds the endpoints that are about to be made to their limit.
pub(super) fn check_endpoints(endpoints: usize) -> Result<(), TooLargeToPredict> {
    if endpoints > MAX_ENDPOINTS {
        return Err(TooLargeToPredict::Endpoints);
    }
    Ok(())
}
