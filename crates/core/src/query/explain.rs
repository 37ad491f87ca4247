//! Why a Service lacks backends: each selected pod is walked through the EndpointSlice controller's
//! steps.
//!
//! Counts come from the slices, and pods only explain them. Each step says how much its cause
//! matters to a Service that still has a ready backend; [`Case::finish`] then raises the causes of
//! one that has none.

mod absent;
mod candidates;
mod kubectl;
mod label_diff;
mod near_miss;
mod pods;
mod ports;
mod slices;
mod trouble;
mod unseen_pods;
mod words;

use std::cmp::Reverse;

use candidates::Candidates;

use super::View;
use super::answer::{Code, Finding, Severity};
use crate::backends::{Backends, Counts};
use crate::model::Name;
use crate::model::object::ServiceType;
use crate::store::{PodRow, ServiceRow, SliceRow};

impl View<'_> {
    /// The findings about one Service, the gravest first. One with no ready backend has at least
    /// one, unless it is an ExternalName.
    pub fn why(self, name: &Name) -> Option<Vec<Finding>> {
        Some(explain(self, &[self.cluster.shown_service(name)?]))
    }

    /// The findings about the Services of one namespace or of all, by Service and then the gravest
    /// first.
    pub fn check(self, namespace: Option<&str>) -> Vec<Finding> {
        explain(self, &Vec::from_iter(self.service_rows(namespace)))
    }
}

pub(crate) fn explain<'a>(view: View<'a>, services: &'a [&'a ServiceRow]) -> Vec<Finding> {
    let mut candidates = Candidates::new(&view.cluster.store, services);
    let mut findings = Vec::new();
    for service in services {
        if service.service_type == ServiceType::ExternalName {
            continue;
        }
        let slices = view.cluster.store.slices.of(&service.name);
        let backends = Backends::new(&slices);
        let mut pods: Vec<_> = view.cluster.store.selected_by(service).collect();
        pods.sort_by_key(|pod| &pod.name);
        let case = Case {
            view,
            service,
            counts: backends.count(service),
            pods,
            slices,
            backends,
        };
        findings.extend(case.findings(&mut candidates));
    }
    findings
}

/// One Service under examination.
struct Case<'a> {
    view: View<'a>,
    service: &'a ServiceRow,
    /// The pods that it selects, in name order.
    pods: Vec<&'a PodRow>,
    slices: Vec<&'a SliceRow>,
    backends: Backends<'a>,
    counts: Counts,
}

/// What a finding says.
struct Words {
    summary: String,
    message: String,
    fix: String,
}

impl<'a> Case<'a> {
    fn findings(&self, candidates: &mut Candidates<'a>) -> Vec<Finding> {
        let mut causes = self.pod_findings();
        causes.extend(self.slice_findings());
        causes.extend(self.named_port_findings());
        if self.is_down() && self.live_pods().next().is_none() {
            causes.extend(self.absence_findings(candidates, &causes));
        }
        if self.is_down() && causes.is_empty() {
            causes.push(self.not_predicted(
                &words::count(self.pods.len(), "pod manifest"),
                self.live_pods(),
            ));
        }
        let remarks = self
            .undeclared_port_findings()
            .into_iter()
            .chain(self.several_workloads());
        self.finish(causes, remarks)
    }

    fn is_down(&self) -> bool {
        self.counts.ready == 0
    }

    /// The selected pods that are, or may yet become, backends.
    fn live_pods(&self) -> impl Iterator<Item = &'a PodRow> {
        self.pods.iter().copied().filter(|pod| pod.is_live())
    }

    fn finding<'p>(
        &self,
        code: Code,
        severity: Severity,
        pods: impl IntoIterator<Item = &'p PodRow>,
        words: Words,
    ) -> Finding {
        let mut pods: Vec<_> = pods.into_iter().map(|pod| pod.name.clone()).collect();
        pods.sort();
        let place = self
            .service
            .location
            .as_ref()
            .map(|location| &location.start);
        Finding {
            namespace: self.service.name.namespace.clone(),
            service: self.service.name.name.clone(),
            code,
            severity,
            summary: words.summary,
            message: words.message,
            fix: words.fix,
            pods,
            pod_namespace: None,
            wanted: None,
            found: None,
            file: place.map(|place| place.file.clone()),
            line: place.map(|place| place.line),
            fix_at: place.cloned(),
        }
    }

    /// Makes errors of the causes of an outage, and sorts. Pods that are leaving are its cause only
    /// if nothing else is.
    fn finish(
        &self,
        mut causes: Vec<Finding>,
        remarks: impl Iterator<Item = Finding>,
    ) -> Vec<Finding> {
        let is_leaving =
            |finding: &Finding| matches!(finding.code, Code::PodTerminating | Code::PodFinished);
        if self.is_down() {
            let only_leaving = causes.iter().all(is_leaving);
            for finding in &mut causes {
                // These weigh themselves, since a Service can be without pods on purpose.
                let is_weighed = matches!(
                    finding.code,
                    Code::ScaledToZero | Code::NoMatchingPods | Code::NoSelectorNoSlices
                );
                if !is_weighed && (only_leaving || !is_leaving(finding)) {
                    finding.severity = Severity::Error;
                }
            }
        }
        causes.extend(remarks);
        causes.sort_by_key(|finding| {
            (
                Reverse(finding.severity),
                Reverse(finding.pods.len()),
                finding.code,
            )
        });
        causes
    }
}
