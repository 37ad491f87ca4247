//! Pods that a selector matches beside those that it is meant for, and that may take traffic which
//! they cannot serve.

use super::ports::{resolves, service_port_label, shows_port};
use super::templates::Template;
use super::words::{count, list};
use super::{Case, Words};
use crate::model::grouped;
use crate::model::object::ServicePort;
use crate::model::resource::Field;
use crate::query::answer::{Code, Finding, Severity};
use crate::store::PodRow;

/// The Helm hooks that run while a release serves.
const HOOKS_BESIDE_TRAFFIC: &[&str] = &[
    "post-install",
    "pre-upgrade",
    "post-upgrade",
    "pre-rollback",
    "post-rollback",
];

impl<'a> Case<'_, 'a> {
    /// A canary is meant to be selected too. A Job seldom is, nor a workload without the port.
    pub(super) fn several_workloads(&self) -> Option<Finding> {
        let owned = self
            .live_pods()
            .filter_map(|pod| Some((pod.workload()?, pod)));
        let mut members: Vec<(Template<'a>, Vec<&'a PodRow>)> = grouped(owned)
            .into_iter()
            .map(|(_, pods)| (Template::of_pod(pods[0]), pods))
            .collect();
        let with_pods = members.len();
        for template in self.matching.iter().filter(|it| runs_beside_traffic(it)) {
            let wanted = (template.kind, template.name);
            let found =
                members[..with_pods].binary_search_by(|(it, _)| (it.kind, it.name).cmp(&wanted));
            if found.is_err() {
                members.push(((*template).clone(), Vec::new()));
            }
        }
        if members.len() < 2 || members.iter().all(|(it, _)| it.is_batch()) {
            return None;
        }
        let shares = members.iter().map(|(template, pods)| match pods.len() {
            0 => format!("{} (while it runs)", template.title()),
            pods => format!("{} ({})", template.title(), count(pods, "pod")),
        });
        let mut words = Words {
            summary: format!("selects {} workloads", members.len()),
            message: format!(
                "selector {} matches the pods of {}",
                self.service.selector,
                list(shares)
            ),
            fix: "If only one should take the traffic, add a label to the selector that only its \
                  pods have."
                .into(),
        };
        let is_shown = |port: &ServicePort<'_>| {
            let mut specs = members.iter().filter_map(|(it, _)| it.spec);
            specs.any(|spec| shows_port(spec, port))
        };
        let shown: Vec<_> = self.service.ports.iter().map(is_shown).collect();
        let mut severity = Severity::Info;
        let mut templates = members.iter().map(|(template, _)| template);
        if let Some((template, port)) =
            templates.find_map(|it| Some((it, self.unserved(it, &shown)?)))
        {
            severity = Severity::Warning;
            words.message = format!(
                "{}; {} takes traffic for port {} that it may not serve",
                words.message,
                template.title(),
                service_port_label(port)
            );
        }
        let pods = members.iter().flat_map(|(_, pods)| pods).copied();
        Some(Finding {
            fix_at: self.place_of(&Field::Selector),
            ..self.finding(Code::SelectsSeveralWorkloads, severity, pods, words)
        })
    }

    /// A port under which the template's pods are listed, though they are a Job's or do not declare
    /// it. `shown` tells for each port whether any selected pod does.
    fn unserved(
        &self,
        template: &Template<'_>,
        shown: &[bool],
    ) -> Option<&'a ServicePort<'static>> {
        let spec = template.spec?;
        if self.service.headless || self.is_alternative(template.location) {
            return None;
        }
        let mut ports = self.service.ports.iter().zip(shown);
        let (port, _) = ports.find(|&(port, &is_shown)| {
            resolves(spec, port) && (template.is_batch() || (is_shown && !shows_port(spec, port)))
        })?;
        Some(port)
    }
}

fn runs_beside_traffic(template: &Template<'_>) -> bool {
    let hook = template.workload().and_then(|it| it.hook.as_ref());
    let mut events = hook.into_iter().flat_map(|hook| hook.split(','));
    template.kind == "CronJob" || events.any(|event| HOOKS_BESIDE_TRAFFIC.contains(&event.trim()))
}
