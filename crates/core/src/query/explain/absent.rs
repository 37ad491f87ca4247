//! Why a Service with no ready backend has no pods either.

use super::candidates::Candidates;
use super::kubectl;
use super::label_diff::{is_placeholder, tells_the_leader};
use super::templates::is_revision;
use super::words::{count, list, subject};
use super::{Case, Words};
use crate::model::resource::Field;
use crate::model::selector::{check_key, check_value};
use crate::model::{Kind, Labels, Location, Selector, Str};
use crate::query::answer::{Code, Finding, Severity};
use crate::store::{PodRow, WorkloadRow};

/// The most namespaces that are named as having the pods.
const MOST_NAMESPACES: usize = 3;

fn check_labels(labels: &Labels) -> Result<(), String> {
    for (key, value) in labels.iter() {
        check_key(key)?;
        check_value(value)?;
    }
    Ok(())
}

impl<'a> Case<'_, 'a> {
    /// The likeliest explanation. Without other `causes`, there is always one.
    pub(super) fn absence_findings(
        &self,
        candidates: &mut Candidates<'a>,
        causes: &[Finding],
    ) -> Vec<Finding> {
        let must_answer = causes.is_empty();
        // Evicted pods and those of Jobs linger for days, and are seldom why a Service has no
        // others.
        let is_open = causes.iter().all(|cause| cause.code == Code::PodFinished);
        let Some(selector) = self.service.pod_selector() else {
            return if must_answer {
                vec![self.no_selector()]
            } else {
                Vec::new()
            };
        };
        let mut workloads: Vec<_> = self.workloads().filter(|it| it.hook.is_none()).collect();
        workloads.retain(|workload| must_answer || workload.kind != Kind::Job);
        let revisions: Vec<_> = workloads.extract_if(.., |it| is_revision(it)).collect();
        if !workloads.is_empty() {
            return Vec::from_iter(self.idle(&workloads, is_open));
        }
        if let Some(finding) = self
            .labelled_at_run_time()
            .or_else(|| self.made_from_template())
        {
            return if must_answer {
                vec![finding]
            } else {
                Vec::new()
            };
        }
        let mut findings = self.near_misses(candidates);
        if findings.is_empty() && must_answer {
            let excuse = || self.made_by_operator().or_else(|| self.labels_itself());
            findings.extend(self.own_workload().or_else(excuse));
        }
        if findings.is_empty() && is_open {
            findings = self.elsewhere(candidates, &selector);
        }
        if findings.is_empty() {
            let has_unknown_owner = |w: &&WorkloadRow| {
                w.owner
                    .as_ref()
                    .is_some_and(|o| Kind::from_name(&o.kind).is_none())
            };
            // Under an owner that we do not read, such as a Rollout, the revisions are all there is
            // to go by.
            let revisions: Vec<_> = revisions.into_iter().filter(has_unknown_owner).collect();
            findings.extend(self.idle(&revisions, is_open));
        }
        if findings.is_empty() && must_answer {
            findings.push(self.comes_with_cluster().unwrap_or_else(|| self.no_match()));
        }
        // A pasted space or quote cannot be seen, and putting it on the pods would not help.
        if let Err(fault) = check_labels(&self.service.selector) {
            for finding in &mut findings {
                if !is_placeholder(&self.service.selector.to_string()) {
                    finding.severity = Severity::Error;
                }
                finding.fix = format!("Correct the selector: {fault}.");
            }
        }
        findings
    }

    /// These workloads' pods would match.
    fn idle(&self, workloads: &[&WorkloadRow], must_answer: bool) -> Option<Finding> {
        let title = |workload: &&WorkloadRow| workload.title();
        let first = workloads.first()?;
        let namespace = &self.service.name.namespace;
        let command = |verb, workload: &WorkloadRow| {
            kubectl::on_path(verb, workload.kind.plural(), namespace, &workload.name.name)
        };
        let Some(wanting) = workloads.iter().find(|workload| workload.replicas > 0) else {
            let verb = if workloads.len() == 1 { "is" } else { "are" };
            let words = Words {
                summary: "scaled to zero".into(),
                message: format!(
                    "{} {verb} scaled to zero",
                    list(workloads.iter().map(title))
                ),
                fix: format!(
                    "If the Service should answer: {} --replicas=1",
                    command("scale", first)
                ),
            };
            return Some(Finding {
                fix_at: self.place_in(first.location.as_deref(), &Field::Replicas),
                ..self.finding(Code::ScaledToZero, Severity::Warning, [], words)
            });
        };
        if !must_answer {
            return None;
        }
        let is_manifest = wanting.uid.is_none() && wanting.status.is_none();
        if is_manifest && !self.view.prediction.is_on() && self.view.cluster.scopes.is_empty() {
            return Some(self.not_predicted(&title(wanting), []));
        }
        let wants = match wanting.kind {
            Kind::DaemonSet | Kind::Job => String::new(),
            _ => format!(
                ", which wants {},",
                count(wanting.replicas as usize, "replica")
            ),
        };
        let none = if self.pods.is_empty() {
            "no pods"
        } else {
            "no running pods"
        };
        let words = Words {
            summary: format!("{} has {none}", wanting.kind),
            message: format!(
                "{}{wants} matches the selector and has {none}",
                title(wanting)
            ),
            fix: format!(
                "Look for a quota, an admission rule or a node selector: {}",
                command("describe", wanting)
            ),
        };
        Some(self.finding(Code::NoMatchingPods, Severity::Error, [], words))
    }

    /// A manifest's pods, in an input whose own EndpointSlices have turned prediction off.
    pub(super) fn not_predicted(
        &self,
        what: &str,
        pods: impl IntoIterator<Item = &'a PodRow>,
    ) -> Finding {
        let words = Words {
            summary: "not applied yet".into(),
            message: format!(
                "the selector matches {what}; nothing is predicted, since the \
                 input has a cluster's EndpointSlices"
            ),
            fix: "Leave the EndpointSlices out of the input to have this Service's \
                  backends predicted."
                .into(),
        };
        self.finding(Code::NoMatchingPods, Severity::Info, pods, words)
    }

    fn elsewhere(&self, candidates: &mut Candidates<'a>, selector: &Selector) -> Vec<Finding> {
        let store = &self.view.cluster.store;
        let home = &self.service.name.namespace;
        let namespaces = candidates.namespaces_with(self.service, selector);
        let finding = |namespace: &&Str| {
            let pods: Vec<_> = store
                .pods
                .matching(namespace, selector)
                .filter(|pod| pod.is_live())
                .collect();
            let words = Words {
                summary: format!("pods are in {namespace}"),
                message: format!(
                    "no pod in {home} matches {}; {} in namespace {namespace}",
                    self.service.selector,
                    subject(pods.len(), "pod", ["does", "do"])
                ),
                fix: format!(
                    "A Service selects only in its own namespace. Move it to \
                     {namespace}, or the pods to {home}."
                ),
            };
            let is_proved = |pod: &&PodRow| self.is_surely_elsewhere(pod);
            let severity = if pods.iter().any(is_proved) {
                Severity::Error
            } else {
                Severity::Warning
            };
            Finding {
                pod_namespace: Some((*namespace).clone()),
                fix_at: self.place_of(&Field::Namespace),
                ..self.finding(Code::PodsInOtherNamespace, severity, pods, words)
            }
        };
        namespaces
            .iter()
            .take(MOST_NAMESPACES)
            .map(finding)
            .collect()
    }

    /// Manifests without a namespace get one as they are applied, and those of two folders may
    /// never meet.
    fn is_surely_elsewhere(&self, pod: &PodRow) -> bool {
        let theirs = pod.origin.location.as_deref();
        let is_stated = |at: Option<&Location>| at.is_none_or(|at| at.has(&Field::Namespace));
        !self.is_manifest
            || !pod.basis.is_assumed()
            || (is_stated(self.location()) && is_stated(theirs) && self.is_in_same_folder(theirs))
    }

    fn no_match(&self) -> Finding {
        let selector = &self.service.selector;
        let namespace = &self.service.name.namespace;
        let (severity, what, fix) = if self.is_manifest {
            let fix = "Nothing is wrong if an operator or another chart makes these pods. \
                       Otherwise correct the selector, or add their workload to the input.";
            (Severity::Warning, "pod or pod template", fix.to_owned())
        } else {
            let command = kubectl::pod_labels(namespace);
            let fix = match selector
                .iter()
                .find(|(key, value)| tells_the_leader(key, value))
            {
                Some((key, value)) => format!(
                    "Keep {key}={value} in the selector. If the members run and none has it, read \
                     their logs for a failed election: {command}"
                ),
                None => format!("Deploy the pods, or correct the selector: {command}"),
            };
            (Severity::Error, "pod", fix)
        };
        let words = Words {
            summary: "no pod matches".into(),
            message: format!("no {what} in {namespace} matches {selector}"),
            fix,
        };
        Finding {
            fix_at: self.place_of(&Field::Selector),
            ..self.finding(Code::NoMatchingPods, severity, [], words)
        }
    }

    fn no_selector(&self) -> Finding {
        let name = &self.service.name;
        let lack = if self.slices.is_empty() {
            "no EndpointSlice names it"
        } else {
            "its EndpointSlices are empty"
        };
        let usual = format!(
            "Add a selector, or an EndpointSlice labelled kubernetes.io/service-name={}.",
            name.name
        );
        let (severity, fix) = if name.namespace == "default" && name.name == "kubernetes" {
            (
                Severity::Info,
                "The API server writes this Service's slice, unless its endpoint \
                 reconciler is off."
                    .into(),
            )
        } else if self.is_manifest && self.endpoints().is_some() {
            (
                Severity::Info,
                "Nothing, if a controller fills in the Service's Endpoints object.".into(),
            )
        } else if self.is_manifest {
            (
                Severity::Warning,
                format!("{usual} Nothing is wrong if a controller provides one."),
            )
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
