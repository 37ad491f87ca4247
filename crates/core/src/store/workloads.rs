//! Controllers and policies of one kind, indexed by selector.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::selector_index::SelectorIndex;
use super::spec::asks_for_proxy;
use super::table::{Mark, Put, Table};
use super::{PodRow, Pool, Spec, Uid};
use crate::model::object::{Meta, Owner, Template, Workload, value_of};
use crate::model::resource::{WorkloadDetails, WorkloadStatus};
use crate::model::traffic::Admission;
use crate::model::{HELM_HOOK, Kind, Labels, Location, Name, Selector, Str};

#[derive(Clone, Debug, PartialEq, Eq)]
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
    pub template: Option<(Labels, Arc<Spec>)>,
    /// When Helm runs it, if it is a Job and a hook. Other hooks, such as a database, keep running.
    pub hook: Option<Str>,
    /// The Service that names a StatefulSet's pods in DNS, or empty.
    pub service_name: Str,
    /// The codes that its annotation silences.
    pub ignored: Str,
    /// What a NetworkPolicy lets in, if that is known.
    pub admission: Option<Box<Admission>>,
    /// `None` in a manifest.
    pub status: Option<WorkloadStatus>,
    pub location: Option<Arc<Location>>,
}

impl WorkloadRow {
    pub fn new(
        kind: Kind,
        meta: &Meta<'_>,
        workload: &Workload<'_>,
        details: WorkloadDetails<'_>,
        ignored: Str,
        location: Option<Arc<Location>>,
        pool: &mut Pool,
    ) -> Result<Self, String> {
        let selector = workload
            .selector
            .as_ref()
            .map(Selector::from_object)
            .transpose();
        let template = workload.template.as_ref().map(|Template { labels, spec }| {
            let is_injected = asks_for_proxy(labels, &details.pod_annotations);
            (
                pool.labels(labels),
                pool.spec(spec, &details.probes, is_injected),
            )
        });
        let hook = match value_of(&meta.annotations, HELM_HOOK) {
            Some(events) if kind == Kind::Job => Some(events.into()),
            _ => None,
        };
        // Tools that write manifests from Go types leave a status of zeros in them.
        let is_saved = |status: &WorkloadStatus| {
            !meta.uid.is_empty()
                || status.is_observed
                || status.existing > 0
                || status.failure.is_some()
        };
        Ok(WorkloadRow {
            kind,
            name: Name::new(pool.str(&meta.namespace), pool.str(&meta.name)),
            uid: Uid::new(&meta.uid, pool),
            owner: meta.owner.as_ref().map(|owner| pool.owner(owner)),
            selector: selector.map_err(|error| format!("its selector is invalid: {error}"))?,
            replicas: workload.replicas,
            first_ordinal: workload.first_ordinal,
            template,
            hook,
            service_name: pool.str(&details.service_name),
            ignored,
            admission: details.admission.map(Box::new),
            status: details.status.filter(is_saved),
            location,
        })
    }

    /// How many pods it wants. A DaemonSet's manifest counts as one.
    pub fn wanted(&self) -> u32 {
        let desired = self.status.as_ref().and_then(|status| status.desired);
        desired.unwrap_or(self.replicas)
    }

    /// How many ready pods it stands for, where the input has none of them.
    pub fn stand_ins(&self) -> u32 {
        self.status
            .as_ref()
            .map_or(self.replicas, |status| status.ready)
    }

    /// Whether it could be applied by itself, as a patch could not.
    pub fn is_whole(&self) -> bool {
        self.template.as_ref().is_some_and(|(labels, spec)| {
            !labels.is_empty() && spec.containers.iter().any(|it| !it.image.is_empty())
        })
    }

    /// `Deployment web`.
    pub fn title(&self) -> String {
        format!("{} {}", self.kind, self.name.name)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Workloads {
    pub table: Table<WorkloadRow>,
    selectors: SelectorIndex,
    /// Each `serviceName` in its namespace, and the name of a workload that has it.
    governed: BTreeSet<(Name, Str)>,
    /// The sum of the rows' [`WorkloadRow::stand_ins`].
    pub stand_ins: u64,
}

impl Workloads {
    /// Stores a workload, and tells whether that changed anything.
    pub fn put(&mut self, workload: WorkloadRow, mark: Mark) -> bool {
        let Put::Changed(id, old) = self.table.put(workload.name.clone(), workload, mark) else {
            return false;
        };
        if let Some(entry) = old.as_ref().and_then(governed_entry) {
            self.governed.remove(&entry);
        }
        let new = &self.table[id];
        self.stand_ins += u64::from(new.stand_ins());
        self.stand_ins -= u64::from(old.as_ref().map_or(0, WorkloadRow::stand_ins));
        self.governed.extend(governed_entry(new));
        self.selectors
            .set(&new.name.namespace, id, new.selector.clone());
        true
    }

    pub fn remove(&mut self, name: &Name) -> bool {
        let Some((id, old)) = self.table.remove(name) else {
            return false;
        };
        if let Some(entry) = governed_entry(&old) {
            self.governed.remove(&entry);
        }
        self.stand_ins -= u64::from(old.stand_ins());
        self.selectors.set(&name.namespace, id, None);
        true
    }

    /// The workloads whose `serviceName` is this Service, in name order.
    pub fn governed_by<'a>(&'a self, service: &'a Name) -> impl Iterator<Item = &'a WorkloadRow> {
        self.governed
            .range((service.clone(), Str::default())..)
            .take_while(move |(its, _)| its == service)
            .filter_map(|(service, name)| self.table.get(&service.namespace, name))
    }

    /// The workloads whose selectors match a pod, in no useful order.
    pub fn selecting<'a>(
        &'a self,
        pod: &PodRow,
    ) -> impl Iterator<Item = &'a WorkloadRow> + use<'a> {
        self.selecting_labels(pod.namespace(), &pod.labels)
    }

    /// The same for a pod that would have these labels.
    pub fn selecting_labels<'a>(
        &'a self,
        namespace: &str,
        labels: &Labels,
    ) -> impl Iterator<Item = &'a WorkloadRow> + use<'a> {
        self.selectors
            .matching(namespace, labels)
            .into_iter()
            .map(|id| &self.table[id])
    }
}

fn governed_entry(workload: &WorkloadRow) -> Option<(Name, Str)> {
    let Name { namespace, name } = &workload.name;
    let service = Name::new(namespace.clone(), workload.service_name.clone());
    (!service.name.is_empty()).then(|| (service, name.clone()))
}
