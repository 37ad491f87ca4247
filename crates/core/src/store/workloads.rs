//! Controllers and policies of one kind, indexed by selector.

use std::sync::Arc;

use super::selector_index::SelectorIndex;
use super::table::{Mark, Put, Table};
use super::{PodRow, Pool, Uid, is_helm_hook};
use crate::model::object::{Meta, Owner, PodSpec, Workload};
use crate::model::{Kind, Labels, Name, Place, Selector};

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct WorkloadRow {
    pub kind: Kind,
    pub name: Name,
    pub uid: Uid,
    pub owner: Option<Owner<'static>>,
    /// `None` selects nothing.
    pub selector: Option<Selector>,
    pub replicas: u32,
    pub first_ordinal: u32,
    /// Its pods' labels and spec.
    pub template: Option<(Labels, Arc<PodSpec<'static>>)>,
    /// Whether it is a Job that Helm runs as a hook. Other hooks, such as a database, keep running.
    pub hook: bool,
    pub place: Option<Place>,
}

impl WorkloadRow {
    pub fn new(
        kind: Kind,
        meta: &Meta<'_>,
        workload: &Workload<'_>,
        place: Option<Place>,
        pool: &mut Pool,
    ) -> Result<Self, String> {
        let selector = workload
            .selector
            .as_ref()
            .map(Selector::from_object)
            .transpose();
        Ok(WorkloadRow {
            kind,
            name: Name::new(pool.str(&meta.namespace), pool.str(&meta.name)),
            uid: Uid::new(&meta.uid, pool),
            owner: meta.owner.as_ref().map(|owner| pool.owner(owner)),
            selector: selector.map_err(|error| format!("its selector is invalid: {error}"))?,
            replicas: workload.replicas,
            first_ordinal: workload.first_ordinal,
            template: workload
                .template
                .as_ref()
                .map(|t| (pool.labels(&t.labels), pool.spec(&t.spec))),
            hook: kind == Kind::Job && is_helm_hook(meta),
            place,
        })
    }
}

#[derive(Debug, Default)]
pub(crate) struct Workloads {
    pub table: Table<WorkloadRow>,
    selectors: SelectorIndex,
}

impl Workloads {
    /// Stores a workload, and tells whether that changed anything.
    pub fn put(&mut self, workload: WorkloadRow, mark: Mark) -> bool {
        let Put::Changed(id, _) = self.table.put(workload.name.clone(), workload, mark) else {
            return false;
        };
        let new = &self.table[id];
        self.selectors
            .set(&new.name.namespace, id, new.selector.clone());
        true
    }

    pub fn remove(&mut self, name: &Name) -> bool {
        let Some((id, _)) = self.table.remove(name) else {
            return false;
        };
        self.selectors.set(&name.namespace, id, None);
        true
    }

    /// The workloads whose selectors match a pod, in no useful order.
    pub fn selecting<'a>(
        &'a self,
        pod: &PodRow,
    ) -> impl Iterator<Item = &'a WorkloadRow> + use<'a> {
        self.selectors
            .matching(pod.namespace(), &pod.labels)
            .into_iter()
            .map(|id| &self.table[id])
    }
}
