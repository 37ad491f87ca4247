//! What the selected workloads say of pods that the input lacks: those that were never made, and
//! those that were not saved.

use super::kubectl;
use super::templates::is_revision;
use super::words::{because, count, quoted};
use super::{Case, Words};
use crate::model::object::Owner;
use crate::model::resource::WorkloadStatus;
use crate::model::{Kind, Str};
use crate::query::answer::{Code, Finding, Severity};
use crate::store::WorkloadRow;

impl<'a> Case<'_, 'a> {
    /// The workloads whose templates match, by kind and name.
    pub(super) fn workloads(&self) -> impl Iterator<Item = &'a WorkloadRow> {
        self.matching.iter().filter_map(|it| it.workload())
    }

    /// Those that were saved from a cluster and keep pods running. A revision is left to its owner,
    /// where that is known.
    fn controllers(&self) -> Vec<(&'a WorkloadRow, &'a WorkloadStatus)> {
        let all = Vec::from_iter(self.workloads());
        let is_selected = |owner: &Owner<'_>| {
            let wanted = (Kind::from_name(&owner.kind), owner.name.as_str());
            let found =
                all.binary_search_by(|it| (Some(it.kind), it.name.name.as_str()).cmp(&wanted));
            found.is_ok()
        };
        let mut controllers = Vec::new();
        for &workload in &all {
            let is_owned =
                is_revision(workload) && workload.owner.as_ref().is_some_and(is_selected);
            if let Some(status) = &workload.status
                && workload.kind != Kind::Job
                && !is_owned
            {
                controllers.push((workload, status));
            }
        }
        controllers
    }

    pub(super) fn uncreated_pods(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        let is_failing = |it: &&WorkloadRow| it.replicas > 0 && failure(it).is_some();
        let failing = Vec::from_iter(self.workloads().filter(is_failing));
        for (workload, status) in self.controllers() {
            let wanted = workload.wanted();
            let revision = failing.iter().find(|it| owns(workload, it));
            let failure = failure(workload).or_else(|| failure(revision?));
            let is_short = status.existing < wanted;
            if wanted == 0 || !(is_short || failure.is_some()) {
                continue;
            }
            let complaint = failure.or(status.stall.as_ref());
            // A StatefulSet makes no pod while one before it is not ready.
            let is_waiting = complaint.is_none() && status.ready < status.existing;
            let evidence = match complaint {
                Some((reason, message)) => format!("{}{}", because(reason), quoted(message)),
                None => String::new(),
            };
            let title = workload.title();
            let has = format!("{} of {}", status.existing, count(wanted as usize, "pod"));
            let describe = kubectl::on_path(
                "describe",
                workload.kind.plural(),
                &workload.name.namespace,
                &workload.name.name,
            );
            let words = Words {
                summary: match wanted.saturating_sub(status.existing) {
                    0 => "new pods not created".into(),
                    missing => format!("{} not created", count(missing as usize, "pod")),
                },
                message: if is_short {
                    format!("{title} has {has}{evidence}")
                } else {
                    format!("{title} cannot make new pods{evidence}")
                },
                fix: if failure.is_some() {
                    format!(
                        "Mend what the message names, such as a quota or an admission rule: {describe}"
                    )
                } else if is_waiting {
                    "It may be waiting for the pods that are not ready. Mend those first.".into()
                } else {
                    format!(
                        "If it lasts, look for a quota or an admission rule in its events: {describe}"
                    )
                },
            };
            let severity = match (is_waiting, self.is_down()) {
                (true, _) => Severity::Info,
                (false, true) if status.existing == 0 => Severity::Error,
                (false, _) => Severity::Warning,
            };
            findings.push(self.finding(Code::PodsNotCreated, severity, [], words));
        }
        findings
    }

    /// Pods that exist and are not ready, in a dump that has only their workload.
    pub(super) fn unsaved_pods(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        if !self.view.prediction.is_on() || self.pods.iter().any(|pod| !pod.basis.is_assumed()) {
            return findings;
        }
        for (workload, status) in self.controllers() {
            let unready = status.existing.saturating_sub(status.ready) as usize;
            if unready == 0 {
                continue;
            }
            let stall = match &status.stall {
                Some((reason, message)) => format!("{}{}", because(reason), quoted(message)),
                None => String::new(),
            };
            let words = Words {
                summary: format!("{} not ready", count(unready, "pod")),
                message: format!(
                    "{} has {} of {} ready{stall}",
                    workload.title(),
                    status.ready,
                    count(status.existing as usize, "pod")
                ),
                fix: "Add the pods to the input to see why.".into(),
            };
            findings.push(self.finding(Code::PodNotReady, Severity::Warning, [], words));
        }
        findings
    }
}

/// Why the API server refuses its pods.
fn failure(workload: &WorkloadRow) -> Option<&(Str, Str)> {
    workload.status.as_ref()?.failure.as_ref()
}

fn owns(owner: &WorkloadRow, workload: &WorkloadRow) -> bool {
    let is_it = |it: &Owner<'_>| it.kind == owner.kind.name() && *it.name == *owner.name.name;
    is_revision(workload) && workload.owner.as_ref().is_some_and(is_it)
}
