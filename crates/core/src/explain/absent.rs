//! Why a Service with no ready backend has no pods either.

use super::clues::Clues;
use super::words::{count, list, subject};
use super::{Case, Words};
use crate::answer::{Code, Finding, Severity};
use crate::store::{PodRow, ServiceRow, WorkloadRow};
use crate::{Kind, Name, Provider, Selector, Str};

/// The most namespaces that are named as having the pods.
const MOST_NAMESPACES: usize = 3;

impl<'a> Case<'a> {
    /// The likeliest explanation. With `must_answer`, there is always one.
    pub(super) fn absence_findings(&self, clues: &mut Clues<'a>, must_answer: bool) -> Vec<Finding> {
        let Some(selector) = self.service.pod_selector() else {
            return Vec::from_iter(must_answer.then(|| self.no_selector()));
        };
        let mut workloads = clues.workloads(&self.service.name.namespace, &selector);
        // A ReplicaSet is at zero after every rollout, so it says little about what is wanted now.
        let revisions: Vec<_> = workloads.extract_if(.., |w| w.kind == Kind::ReplicaSet && w.owner.is_some()).collect();
        if !workloads.is_empty() {
            return Vec::from_iter(self.idle(&workloads, must_answer));
        }
        let mut findings = self.near_misses(clues);
        if findings.is_empty() && must_answer {
            findings.extend(self.made_by_others());
        }
        if findings.is_empty() && must_answer {
            findings = self.elsewhere(clues, &selector);
        }
        if findings.is_empty() {
            let has_unknown_owner =
                |w: &&WorkloadRow| w.owner.as_ref().is_some_and(|o| Kind::from_name(&o.kind).is_none());
            findings.extend(self.idle(&Vec::from_iter(revisions.into_iter().filter(has_unknown_owner)), must_answer));
        }
        if findings.is_empty() && must_answer {
            findings.push(self.no_match());
        }
        findings
    }

    /// These workloads' pods would match.
    fn idle(&self, workloads: &[&WorkloadRow], must_answer: bool) -> Option<Finding> {
        let title = |workload: &&WorkloadRow| format!("{} {}", workload.kind, workload.name.name);
        let (first, namespace) = (workloads.first()?, &self.service.name.namespace);
        let path = |workload: &WorkloadRow| format!("-n {namespace} {}/{}", workload.kind.plural(), workload.name.name);
        let Some(wanting) = workloads.iter().find(|workload| workload.replicas > 0) else {
            let verb = if workloads.len() == 1 { "is" } else { "are" };
            let words = Words {
                summary: "scaled to zero".into(),
                message: format!("{} {verb} scaled to zero", list(workloads.iter().map(title))),
                fix: format!("If the Service should answer: kubectl scale {} --replicas=1", path(first)),
            };
            return Some(self.finding(Code::ScaledToZero, Severity::Warning, [], words));
        };
        if wanting.uid.is_none() && !self.engine.prediction.is_on && self.engine.scopes.is_empty() {
            return must_answer.then(|| self.not_predicted(&title(wanting), []));
        }
        let wants = match wanting.kind {
            Kind::DaemonSet | Kind::Job => String::new(),
            _ => format!(", which wants {},", count(wanting.replicas as usize, "replica")),
        };
        let words = Words {
            summary: format!("{} has no pods", wanting.kind),
            message: format!("{}{wants} matches the selector and has no pods", title(wanting)),
            fix: format!("Look for a quota, an admission rule or a node selector: kubectl describe {}", path(wanting)),
        };
        must_answer.then(|| self.finding(Code::NoMatchingPods, Severity::Error, [], words))
    }

    /// A manifest's pods, in an input whose own EndpointSlices have turned prediction off.
    pub(super) fn not_predicted(&self, what: &str, pods: impl IntoIterator<Item = &'a PodRow>) -> Finding {
        let words = Words {
            summary: "not applied yet".into(),
            message: format!("the selector matches {what}; nothing is predicted, since the input has EndpointSlices"),
            fix: "Leave the EndpointSlices out of the input to have this Service's backends predicted.".into(),
        };
        self.finding(Code::NoMatchingPods, Severity::Info, pods, words)
    }

    /// The first object of another kind that has this name, in the Service's namespace.
    fn provider(&self, name: &str, is_endpoints: bool) -> Option<&'a Provider> {
        let name = Name::new(self.service.name.namespace.clone(), name);
        let from = self.engine.store.providers.range(Provider { name: name.clone(), kind: Str::default() }..);
        from.take_while(|provider| provider.name == name)
            .find(|provider| (provider.kind == Provider::ENDPOINTS) == is_endpoints)
    }

    /// Manifests cannot show the pods that an operator makes, or that come with the cluster. An operator names its pods'
    /// labels and Services after its resource.
    fn made_by_others(&self) -> Option<Finding> {
        let ServiceRow { name: Name { namespace, name }, selector, .. } = self.service;
        let mut names = selector
            .iter()
            .map(|(_, value)| value)
            .chain([name])
            .flat_map(|name| name.match_indices('-').map(|(at, _)| &name[..at]).chain([name.as_str()]));
        let maker = match names.find_map(|name| self.provider(name, false)) {
            _ if !self.engine.prediction.is_on => return None,
            Some(provider) => format!("{} {} may make such pods", provider.kind, provider.name.name),
            None if namespace == "kube-system" => "such pods may come with the cluster".to_owned(),
            None => return None,
        };
        let words = Words {
            summary: "pods are not in the input".into(),
            message: format!("no pod template in the input matches {selector}; {maker}"),
            fix: format!("Ask again once it is applied: headcount why {namespace}/{name}"),
        };
        Some(self.finding(Code::NoMatchingPods, Severity::Info, [], words))
    }

    fn elsewhere(&self, clues: &mut Clues<'a>, selector: &Selector) -> Vec<Finding> {
        let (store, home) = (&self.engine.store, &self.service.name.namespace);
        let namespaces = clues.namespaces_with(self.service, selector);
        let finding = |namespace: &&Str| {
            let pods: Vec<_> = store.pods.matching(namespace, selector).filter(|pod| pod.is_live()).collect();
            let words = Words {
                summary: format!("pods are in {namespace}"),
                message: format!(
                    "no pod in {home} matches {}; {} in namespace {namespace}",
                    self.service.selector,
                    subject(pods.len(), "pod", ["does", "do"])
                ),
                fix: format!(
                    "A Service selects only in its own namespace. Move it to {namespace}, or the pods to {home}."
                ),
            };
            let finding = self.finding(Code::PodsInOtherNamespace, Severity::Error, pods, words);
            Finding { pod_namespace: Some((*namespace).clone()), ..finding }
        };
        namespaces.iter().take(MOST_NAMESPACES).map(finding).collect()
    }

    fn no_match(&self) -> Finding {
        let (selector, namespace) = (&self.service.selector, &self.service.name.namespace);
        let (what, fix) = if self.engine.prediction.is_on {
            let fix = "Correct the selector, or add the manifest of the workload that makes these pods to the input.";
            ("pod or pod template", fix.to_owned())
        } else {
            ("pod", format!("Deploy the pods, or correct the selector: kubectl get pods -n {namespace} --show-labels"))
        };
        let message = format!("no {what} in {namespace} matches {selector}");
        self.finding(
            Code::NoMatchingPods,
            Severity::Error,
            [],
            Words { summary: "no pod matches".into(), message, fix },
        )
    }

    fn no_selector(&self) -> Finding {
        let name = &self.service.name;
        let lack = if self.slices.is_empty() { "no EndpointSlice names it" } else { "its EndpointSlices are empty" };
        let usual = format!("Add a selector, or an EndpointSlice labelled kubernetes.io/service-name={}.", name.name);
        let (severity, fix) = if name.namespace == "default" && name.name == "kubernetes" {
            (
                Severity::Info,
                "The API server writes this Service's slice, unless its endpoint reconciler is off.".into(),
            )
        } else if self.engine.prediction.is_on && self.provider(&name.name, true).is_some() {
            (Severity::Info, "Nothing. Once applied, its Endpoints object is copied to a slice.".into())
        } else if self.engine.prediction.is_on {
            (Severity::Warning, format!("{usual} Nothing is wrong if a controller provides one."))
        } else {
            (Severity::Error, usual)
        };
        let words = Words {
            summary: "no selector and no endpoints".into(),
            message: format!("the Service has no selector, and {lack}"),
            fix,
        };
        self.finding(Code::NoSelectorNoSlices, severity, [], words)
    }
}
