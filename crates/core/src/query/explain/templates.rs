//! All that says in one namespace which labels pods would have, whether or not there are such pods.

use std::cell::OnceCell;

use super::spellings::Spellings;
use crate::model::{Kind, Labels, Location, Selector, distinct};
use crate::store::{Basis, Group, LabelIndex, NameIndex, PodRow, Spec, Store, WorkloadRow};

/// A pod's labels and spec, and what has them.
#[derive(Clone)]
pub(super) struct Template<'a> {
    pub kind: &'a str,
    pub name: &'a str,
    pub labels: Labels,
    /// `None` where only the labels are known.
    pub spec: Option<&'a Spec>,
    pub location: Option<&'a Location>,
    pub source: Source<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Workload(&'a WorkloadRow),
    /// A workload that a later manifest of its name replaced.
    Replaced,
    /// A kind that we do not read, such as a Rollout or a CronJob.
    Provider,
    Pod,
}

impl<'a> Template<'a> {
    /// A pod's, under the name of its workload if it has one.
    pub fn of_pod(pod: &'a PodRow) -> Self {
        let (kind, name) = maker(pod);
        Template {
            kind,
            name,
            labels: pod.labels.clone(),
            spec: Some(&pod.spec),
            location: pod.origin.location.as_deref(),
            source: Source::Pod,
        }
    }

    fn of_workload(workload: &'a WorkloadRow, source: Source<'a>) -> Option<Self> {
        let (labels, spec) = workload.template.as_ref()?;
        Some(Template {
            kind: workload.kind.name(),
            name: &workload.name.name,
            labels: labels.clone(),
            spec: Some(spec),
            location: workload.location.as_deref(),
            source,
        })
    }

    pub fn workload(&self) -> Option<&'a WorkloadRow> {
        match self.source {
            Source::Workload(workload) => Some(workload),
            _ => None,
        }
    }

    pub fn is_foreign(&self) -> bool {
        matches!(self.source, Source::Provider)
    }

    pub fn is_replaced(&self) -> bool {
        matches!(self.source, Source::Replaced)
    }

    /// Whether its pods run to an end, and so are seldom meant to serve.
    pub fn is_batch(&self) -> bool {
        matches!(self.kind, "Job" | "CronJob")
    }

    /// `Deployment web`.
    pub fn title(&self) -> String {
        format!("{} {}", self.kind, self.name)
    }

    /// `the pod template of Deployment web (web.yaml:3)`.
    pub fn place(&self) -> String {
        let what = match self.kind {
            "Pod" => self.title(),
            _ => format!("the pod template of {}", self.title()),
        };
        match self.location {
            Some(Location { start, .. }) => format!("{what} ({}:{})", start.file, start.line),
            None => what,
        }
    }
}

pub(super) struct Templates<'a> {
    /// The workloads come first, by kind and name.
    pub rows: Vec<Template<'a>>,
    /// Its "pods" are positions in `rows`.
    pub index: LabelIndex,
    /// The folders that they were read from, in order.
    pub folders: Vec<&'a str>,
    /// Whether the namespace's pods are a cluster's, live or saved.
    pub has_saved: bool,
    spellings: OnceCell<Spellings>,
    by_name: OnceCell<NameIndex>,
}

impl<'a> Templates<'a> {
    /// Without `manifests`, it holds the workloads alone.
    pub fn new(store: &'a Store, namespace: &'a str, manifests: bool) -> Self {
        let mut rows = Vec::new();
        let mut has_saved = !manifests;
        for workloads in store.workloads.values() {
            for workload in workloads.table.in_namespace(namespace, None) {
                rows.extend(Template::of_workload(workload, Source::Workload(workload)));
            }
        }
        if manifests {
            for workload in store.aside.workloads.in_namespace(namespace) {
                rows.extend(Template::of_workload(workload, Source::Replaced));
            }
            for foreign in store.aside.foreign.in_namespace(namespace) {
                rows.push(Template {
                    kind: &foreign.kind,
                    name: &foreign.name.name,
                    labels: foreign.labels.clone(),
                    spec: Some(&foreign.spec),
                    location: Some(&foreign.location),
                    source: Source::Provider,
                });
            }
            for provider in store.providers_from(namespace, "") {
                let is_known = store.aside.foreign.named(&provider.name).next().is_some();
                if !provider.template.is_empty() && !is_known {
                    rows.push(Template {
                        kind: &provider.kind,
                        name: &provider.name.name,
                        labels: provider.template.iter().cloned().collect(),
                        spec: None,
                        location: None,
                        source: Source::Provider,
                    });
                }
            }
            for pod in store.pods.table.in_namespace(namespace, None) {
                match pod.basis {
                    Basis::Observed => has_saved = true,
                    Basis::Manifest => rows.push(Template::of_pod(pod)),
                    Basis::Template | Basis::Hook => {}
                }
            }
        }
        let mut index = LabelIndex::default();
        for (id, template) in (0..).zip(&rows) {
            index.insert(&template.labels, id);
        }
        let locations = rows.iter().filter_map(|template| template.location);
        Templates {
            folders: distinct(locations.map(Location::folder)),
            rows,
            index,
            has_saved,
            spellings: OnceCell::new(),
            by_name: OnceCell::new(),
        }
    }

    /// Those whose pods the selector would match, in the order of `rows`.
    pub fn matching(&self, selector: &Selector) -> Vec<&Template<'a>> {
        self.of(&self.index.matching(selector))
    }

    /// Those that have these label sets, in the order of `rows`.
    pub fn of(&self, groups: &[&Group]) -> Vec<&Template<'a>> {
        let ids = distinct(groups.iter().flat_map(|group| group.pods.iter()));
        ids.into_iter().map(|id| &self.rows[id as usize]).collect()
    }

    /// Those of this name, in the order of `rows`.
    pub fn named(&self, name: &str) -> impl Iterator<Item = &Template<'a>> {
        let index = || NameIndex::new(&mut self.rows.iter().map(|it| it.name));
        let found = self
            .by_name
            .get_or_init(index)
            .find(name, &|at| self.rows[at].name);
        found.iter().map(|at| &self.rows[*at as usize])
    }

    /// The first with these labels that is meant to keep running.
    pub fn sample(&self, group: &Group) -> Option<&Template<'a>> {
        let ids = distinct(group.pods.iter());
        let mut templates = ids.into_iter().map(|id| &self.rows[id as usize]);
        templates.find(|template| !template.is_batch())
    }

    pub fn spellings(&self) -> &Spellings {
        self.spellings.get_or_init(|| Spellings::new(&self.index))
    }
}

/// The kind and name of a pod's workload, or else its own.
pub(super) fn maker(pod: &PodRow) -> (&str, &str) {
    pod.workload().unwrap_or(("Pod", &pod.name))
}

/// Whether a workload is one revision of another, and so at zero after every rollout.
pub(super) fn is_revision(workload: &WorkloadRow) -> bool {
    workload.kind == Kind::ReplicaSet && workload.owner.is_some()
}
