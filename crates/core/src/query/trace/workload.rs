//! From a pod, or what makes pods, to the Services in front of it.

use super::Tracer;
use super::object::{may_be_meant, pick};
use crate::model::{Kind, Name, Str, distinct};
use crate::query::answer::Code;
use crate::store::PodRow;

impl Tracer<'_> {
    /// An empty namespace stands for any.
    pub(super) fn follow_workload(&mut self, kind: Kind, wanted: &Name) -> Result<(), Vec<Name>> {
        let cluster = self.view.cluster;
        let store = &cluster.store;
        // Its pods tell of a workload whose kind is not read.
        let mut names = Vec::from_iter(store.pods.table.rows().filter_map(|pod| {
            let name = part_of(pod, kind).filter(|name| may_be_meant(name, wanted))?;
            Some(Name::new(pod.namespace(), name))
        }));
        if let Some(workloads) = store.workloads.get(&kind) {
            names.extend(workloads.table.rows().map(|it| it.name.clone()));
        }
        names.retain(|it| cluster.shows_namespace(&it.namespace));
        let names = distinct(names);
        let name = &names[pick(&mut names.iter(), wanted)?];

        let pods = store.pods.table.in_namespace(&name.namespace, None);
        let pods = Vec::from_iter(pods.filter(|pod| part_of(pod, kind) == Some(&name.name)));
        let workload = store.workload(kind, &name.namespace, &name.name);
        let template = workload.and_then(|it| it.template.as_ref());
        let labels = pods.iter().map(|pod| &pod.labels);
        let labels = labels.chain(template.map(|(labels, _)| labels));
        let selecting = labels.flat_map(|it| store.services.selecting_labels(&name.namespace, it));
        let shown = selecting.filter(|service| cluster.shows_service(service));
        let mut services = Vec::from_iter(shown.map(|service| service.name.clone()));
        let mut detail = "selected by";
        if services.is_empty() {
            services = self.meant_for(name, &pods);
            detail = if services.is_empty() {
                "no Service selects it"
            } else {
                "no Service selects it, and these may be meant to"
            };
        }
        self.hop(0, kind, name, detail.into());
        for service in distinct(services) {
            self.reach(service);
        }
        Ok(())
    }

    /// The Services that have the workload's name, or miss one of its pods by a slip. The pods
    /// are in name order.
    fn meant_for(&self, workload: &Name, pods: &[&PodRow]) -> Vec<Name> {
        let services = self.view.service_rows(Some(&workload.namespace));
        let names = Vec::from_iter(services.map(|it| it.name.clone()));
        let mut meant = Vec::from_iter(names.contains(workload).then(|| workload.clone()));
        let is_its = |name: &Str| pods.binary_search_by(|pod| pod.name.cmp(name)).is_ok();
        for finding in self.view.why_each(names) {
            if finding.code == Code::SelectorNearMiss && finding.pods.iter().any(is_its) {
                meant.push(Name::new(finding.namespace, finding.service));
            }
        }
        meant
    }
}

/// The name of the object of this kind that the pod is, or belongs to.
fn part_of(pod: &PodRow, kind: Kind) -> Option<&str> {
    if kind == Kind::Pod {
        return Some(&pod.name);
    }
    let owner = pod.origin.owner.as_ref().map(|it| (&*it.kind, &*it.name));
    let mut owners = owner.into_iter().chain(pod.workload());
    owners.find_map(|(its, name)| (its == kind.name()).then_some(name))
}
