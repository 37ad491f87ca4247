//! The step at which each selected pod drops out, with pods of one cause in one finding.

use std::collections::BTreeSet;

use super::kubectl;
use super::trouble::{Trouble, complaint, describe, gist};
use super::words::{HAS, IS, count, list, quoted, subject};
use super::{Case, Words};
use crate::backends::predict::{Exclusion, exclusion, families};
use crate::model::object::{AddressType, Phase};
use crate::model::{family, grouped};
use crate::query::answer::{Code, Finding, Severity};
use crate::store::PodRow;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Step<'a> {
    /// Whether it failed, and the reason.
    Finished(bool, &'a str),
    Terminating,
    /// The scheduler's reason.
    Unscheduled(&'a str),
    NoIp(Trouble<'a>),
    NodeMissing,
    WrongFamily,
    NotReady(Trouble<'a>),
    /// Listed as ready all the same. Without a trouble, it is terminating.
    Published(Option<Trouble<'a>>),
}

impl<'a> Case<'a> {
    pub(super) fn pod_findings(&self) -> Vec<Finding> {
        let each: Vec<_> = self
            .pods
            .iter()
            .filter_map(|&pod| Some((self.step(pod)?, pod)))
            .collect();
        let present = BTreeSet::from_iter(each.iter().map(|(step, _)| *step));
        let mut steps = Vec::new();
        for (step, pod) in each {
            // The pods of one crash loop are caught at different moments of it.
            let looping = if let Step::NotReady(trouble) = step {
                trouble.as_loop(pod)
            } else {
                None
            };
            let step = looping
                .map(Step::NotReady)
                .filter(|step| present.contains(step))
                .unwrap_or(step);
            steps.push(((step, gist(pod)), pod));
        }
        let finding = |((step, _), pods): ((Step<'_>, String), Vec<&PodRow>)| {
            let (code, severity) = self.weigh(step);
            self.finding(code, severity, pods.iter().copied(), self.tell(step, &pods))
        };
        grouped(steps)
            .into_iter()
            .map(finding)
            .chain(self.empty_family())
            .collect()
    }

    pub(super) fn exclusion(&self, pod: &PodRow) -> Option<Exclusion> {
        exclusion(
            &self.view.cluster.store,
            self.view.cluster.knows_nodes(),
            self.service,
            pod,
        )
    }

    fn step(&self, pod: &'a PodRow) -> Option<Step<'a>> {
        Some(match self.exclusion(pod) {
            Some(Exclusion::Finished) => Step::Finished(
                pod.phase == Phase::Failed,
                pod.trouble.as_ref().map_or("", |status| &status.reason),
            ),
            None if pod.is_ready() && !pod.terminating => return None,
            None if self.service.publish_not_ready => {
                Step::Published((!pod.terminating).then(|| Trouble::of(pod)))
            }
            _ if pod.terminating => Step::Terminating,
            Some(Exclusion::NoIp) if pod.placement.node.is_empty() => {
                Step::Unscheduled(complaint(pod, "PodScheduled").0)
            }
            Some(Exclusion::NoIp) => Step::NoIp(Trouble::of(pod)),
            Some(Exclusion::NodeMissing) => Step::NodeMissing,
            Some(Exclusion::NoIpOfFamily) => Step::WrongFamily,
            None => Step::NotReady(Trouble::of(pod)),
        })
    }

    /// What every rollout passes through is no warning.
    fn weigh(&self, step: Step<'_>) -> (Code, Severity) {
        let (code, is_usual) = match step {
            Step::Finished(..) => (Code::PodFinished, true),
            Step::Terminating => (Code::PodTerminating, true),
            Step::Unscheduled(reason) => (Code::PodUnscheduled, reason.is_empty()),
            Step::NoIp(trouble) => (
                Code::PodNoIp,
                trouble.is_usual() || !matches!(trouble, Trouble::Stopped { .. }),
            ),
            Step::NodeMissing => (Code::NodeMissing, false),
            Step::WrongFamily => (Code::IpFamilyMismatch, false),
            Step::NotReady(Trouble::Gate(_)) => (Code::ReadinessGate, false),
            Step::NotReady(trouble) => (Code::PodNotReady, trouble.is_usual()),
            // This is how the members of a StatefulSet find each other before they are ready.
            Step::Published(trouble) => (
                Code::PublishingNotReady,
                self.counts.serving > 0 && (self.service.headless || trouble.is_none()),
            ),
        };
        (
            code,
            if is_usual {
                Severity::Info
            } else {
                Severity::Warning
            },
        )
    }

    fn tell(&self, step: Step<'_>, pods: &[&PodRow]) -> Words {
        let (pod, some) = (pods[0], count(pods.len(), "pod"));
        let [are, have] = [IS, HAS].map(|verb| subject(pods.len(), "pod", verb));
        let because = |reason: &str| {
            if reason.is_empty() {
                String::new()
            } else {
                format!(" ({reason})")
            }
        };
        match step {
            Step::Finished(failed, reason) => Words {
                summary: format!("{some} {}{}", if failed { "failed" } else { "finished" }, because(reason)),
                message: format!(
                    "{have} finished in phase {}{}{}",
                    pod.phase,
                    because(reason),
                    quoted(pod.trouble.as_ref().map_or("", |status| &status.message))
                ),
                fix: if failed {
                    format!("A finished pod never takes traffic again. Read why it failed: {}", describe(pod))
                } else {
                    "A finished pod never takes traffic again. Run a server from a Deployment or a StatefulSet.".into()
                },
            },
            Step::Terminating => Words {
                summary: format!("{some} terminating"),
                message: match pods.iter().filter(|pod| pod.is_ready()).count() {
                    serving if serving == pods.len() => format!("{are} terminating and still serving"),
                    0 => format!("{are} terminating"),
                    serving => format!("{are} terminating, {serving} still serving"),
                },
                fix: format!(
                    "If no replacement comes, check the workload. If it hangs, look for a finalizer: {}",
                    describe(pod)
                ),
            },
            Step::Unscheduled(reason) => Words {
                summary: format!("{some} not scheduled"),
                message: format!("{have} no Node{}{}", because(reason), quoted(complaint(pod, "PodScheduled").1)),
                fix: match reason {
                    "SchedulingGated" => "Check the controller that removes the pod's schedulingGates.".into(),
                    "" => format!("If it lasts, check that the scheduler runs: {}", describe(pod)),
                    _ => {
                        format!("Add capacity, or ease the pod's requests, affinity or tolerations: {}", describe(pod))
                    }
                },
            },
            Step::NoIp(trouble @ (Trouble::Stopped { .. } | Trouble::Running { .. })) => Words {
                summary: format!("{some} without an IP"),
                message: format!("{have} no IP address yet: {}", trouble.evidence(pods)),
                fix: trouble.fix(pod),
            },
            Step::NoIp(_) => Words {
                summary: format!("{some} without an IP"),
                message: format!("{have} no IP address yet, on {}", nodes(pods)),
                fix: format!("If it lasts, check the Node's kubelet and network plugin: {}", describe(pod)),
            },
            Step::NodeMissing => Words {
                summary: format!("{some} on a missing Node"),
                message: format!("{are} on {}, which the cluster does not have", nodes(pods)),
                fix: format!(
                    "Bring the Node back, or have the pod replaced: {}",
                    kubectl::on("delete", "pod", pod.namespace(), &pod.name)
                ),
            },
            Step::WrongFamily => {
                let (wanted, found) = (list(families(self.service)), family(pod.ips[0]));
                Words {
                    summary: format!("no {wanted} address on {some}"),
                    message: format!("the Service is {wanted}; {have} only an {found} address"),
                    fix: format!("Give the pods {wanted} addresses, or add {found} to the Service's ipFamilies."),
                }
            }
            Step::NotReady(trouble @ Trouble::Gate(_)) => Words {
                summary: format!("{some} held by a readiness gate"),
                message: format!("{are} held by a readiness gate: {}", trouble.evidence(pods)),
                fix: trouble.fix(pod),
            },
            Step::NotReady(trouble) => Words {
                summary: format!("{some} not ready{}", because(trouble.label())),
                message: format!("{are} not ready: {}", trouble.evidence(pods)),
                fix: trouble.fix(pod),
            },
            Step::Published(trouble) => Words {
                summary: format!("{some} published though not ready"),
                message: format!(
                    "{are} counted as ready only because of publishNotReadyAddresses: {}",
                    trouble.map_or_else(|| "deletion has begun".to_owned(), |trouble| trouble.evidence(pods))
                ),
                fix: trouble.map_or_else(
                    || "Unset publishNotReadyAddresses, unless clients must reach pods that are shutting down.".into(),
                    |trouble| trouble.fix(pod),
                ),
            },
        }
    }

    /// A dual-stack Service whose pods all lack one family has a cluster IP that leads nowhere.
    fn empty_family(&self) -> Option<Finding> {
        let listed = || {
            self.live_pods()
                .filter(|pod| !pod.ips.is_empty() && self.exclusion(pod).is_none())
        };
        let is_empty = |wanted: &&AddressType| {
            !listed().any(|pod| pod.ips.iter().any(|ip| family(*ip) == **wanted))
        };
        if self.service.families.len() < 2
            || self.service.headless
            || self.is_down()
            || listed().next().is_none()
        {
            return None;
        }
        let empty = self.service.families.iter().find(is_empty)?;
        let words = Words {
            summary: format!("no {empty} backend"),
            message: format!(
                "the Service is dual-stack; {} no {empty} address",
                subject(listed().count(), "pod", HAS)
            ),
            fix: format!("Give the pods {empty} addresses, or make the Service single-stack."),
        };
        Some(self.finding(Code::IpFamilyMismatch, Severity::Warning, listed(), words))
    }

    /// A canary is meant to be selected too. A Job's pods seldom are.
    pub(super) fn several_workloads(&self) -> Option<Finding> {
        let owned = || {
            self.live_pods()
                .filter_map(|pod| Some((pod.workload()?, pod)))
        };
        let workloads = grouped(owned());
        let jobs = workloads
            .iter()
            .filter(|((kind, _), _)| *kind == "Job")
            .count();
        if workloads.len() < 2 || jobs == workloads.len() {
            return None;
        }
        let shares = workloads
            .iter()
            .map(|((kind, name), pods)| format!("{kind} {name} ({})", count(pods.len(), "pod")));
        let words = Words {
            summary: format!("selects {} workloads", workloads.len()),
            message: format!("selector {} matches the pods of {}", self.service.selector, list(shares)),
            fix: "If only one should take the traffic, add a label to the selector that only its pods have.".into(),
        };
        let severity = if jobs > 0 && !self.service.headless {
            Severity::Warning
        } else {
            Severity::Info
        };
        Some(self.finding(
            Code::SelectsSeveralWorkloads,
            severity,
            owned().map(|(_, pod)| pod),
            words,
        ))
    }
}

fn nodes(pods: &[&PodRow]) -> String {
    let names = BTreeSet::from_iter(pods.iter().map(|pod| {
        if pod.placement.node.is_empty() {
            "(none)"
        } else {
            &*pod.placement.node
        }
    }));
    format!(
        "{} {}",
        if names.len() == 1 { "Node" } else { "Nodes" },
        list(names)
    )
}
