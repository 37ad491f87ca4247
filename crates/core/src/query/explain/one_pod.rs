//! Why one pod is not counted: those findings of its Services that concern it.

use super::templates::Templates;
use super::{Case, explain};
use crate::model::Name;
use crate::query::View;
use crate::query::answer::{Code, Finding, PodDetail};
use crate::store::{PodRow, ServiceRow};

impl<'a> View<'a> {
    /// As [`View::pod`], with the findings that keep the pod out of a count: of the Services that
    /// select or list it, and of empty ones that were probably meant to.
    pub fn why_pod(self, name: &Name) -> Option<PodDetail> {
        let mut detail = self.pod(name)?;
        let store = &self.cluster.store;
        let pod = store.pods.get(name)?;
        let is_counted = |service: &Name| {
            let membership = detail.services.iter().find(|it| {
                it.name == service.name
                    && *it.namespace.as_ref().unwrap_or(&name.namespace) == service.namespace
            });
            membership.map(|it| it.ready)
        };
        let mut services = Vec::new();
        for (service, item) in self.tracker.items() {
            let counted = is_counted(service);
            if !counted.unwrap_or(item.ready > 0)
                && let Some(row) = store.services.get(service)
                && (counted.is_some() || may_mean(row, pod))
            {
                services.push(row);
            }
        }
        for mut finding in explain(self, &services) {
            let namespace = finding.pod_namespace.as_ref().unwrap_or(&finding.namespace);
            let is_its = *namespace == name.namespace && finding.pods.contains(&name.name);
            if is_its && lowers_the_count(&finding) {
                self.narrow(&mut finding, pod);
                detail.findings.push(finding);
            }
        }
        Some(detail)
    }

    /// A finding about many pods quotes the first and gives a command for it. This makes it that pod.
    fn narrow(self, finding: &mut Finding, pod: &'a PodRow) -> Option<()> {
        let store = &self.cluster.store;
        finding.pods = vec![pod.name.clone()];
        let service = store
            .services
            .table
            .get(&finding.namespace, &finding.service)?;
        let templates = Templates::new(store, &service.name.namespace, self.prediction.is_on());
        let mut case = Case::new(self, service, &templates);
        case.pods.retain(|it| it.name == pod.name);
        let alone = case
            .pod_findings()
            .into_iter()
            .find(|it| it.code == finding.code)?;
        finding.summary = alone.summary;
        finding.message = alone.message;
        finding.fix = alone.fix;
        Some(())
    }
}

/// From another namespace, only an exact match is worth a search for the cause.
fn may_mean(service: &ServiceRow, pod: &PodRow) -> bool {
    let selects = || {
        service
            .pod_selector()
            .is_some_and(|it| it.matches(&pod.labels))
    };
    service.name.namespace == pod.namespace() || selects()
}

/// The others are about traffic that a counted pod would miss too.
fn lowers_the_count(finding: &Finding) -> bool {
    let is_about_traffic = matches!(
        finding.code,
        Code::TargetPortUndeclared
            | Code::SelectsSeveralWorkloads
            | Code::PolicyBlocksPort
            | Code::LocalTrafficDropped
            | Code::HintsWithheld
    );
    finding.object.is_none() && !is_about_traffic
}
