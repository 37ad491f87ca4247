//! The step at which each selected pod drops out, with pods of one cause in one finding.

use super::trouble::{Trouble, complaint, describe, gist};
use super::words::{HAS, IS, because, count, list, quoted, subject};
use super::{Case, Words};
use super::{kubectl, probes};
use crate::backends::predict::{Exclusion, exclusion, families};
use crate::model::object::{AddressType, Phase};
use crate::model::{distinct, family, grouped};
use crate::query::answer::{Code, Finding, Severity};
use crate::store::PodRow;

/// Where on its way to being a ready backend a pod stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum DropOut<'a> {
    Finished {
        failed: bool,
        reason: &'a str,
    },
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

impl<'a> Case<'_, 'a> {
    pub(super) fn pod_findings(&self) -> Vec<Finding> {
        let each: Vec<_> = self
            .pods
            .iter()
            .filter_map(|&pod| Some((self.drop_out(pod)?, pod)))
            .collect();
        let present = distinct(each.iter().map(|(cause, _)| *cause));
        let mut causes = Vec::new();
        for (mut cause, pod) in each {
            // The pods of one crash loop are caught at different moments of it.
            if let DropOut::NotReady(trouble) = cause
                && let Some(looping) = trouble.as_loop(pod)
                && present.contains(&DropOut::NotReady(looping))
            {
                cause = DropOut::NotReady(looping);
            }
            causes.push(((cause, gist(pod)), pod));
        }
        let mut findings = Vec::new();
        for ((cause, _), pods) in grouped(causes) {
            let (code, severity) = self.weigh(cause);
            let words = self.tell(cause, &pods);
            findings.push(self.finding(code, severity, pods, words));
        }
        findings.extend(self.empty_family());
        findings
    }

    pub(super) fn exclusion(&self, pod: &PodRow) -> Option<Exclusion> {
        exclusion(
            &self.view.cluster.store,
            self.view.cluster.knows_nodes(),
            self.service,
            pod,
        )
    }

    fn drop_out(&self, pod: &'a PodRow) -> Option<DropOut<'a>> {
        Some(match self.exclusion(pod) {
            Some(Exclusion::Finished) => DropOut::Finished {
                failed: pod.phase == Phase::Failed,
                reason: pod.trouble.as_ref().map_or("", |status| &status.reason),
            },
            None if pod.is_ready() && !pod.terminating => return None,
            None if self.service.publish_not_ready => {
                DropOut::Published((!pod.terminating).then(|| Trouble::of(pod)))
            }
            _ if pod.terminating => DropOut::Terminating,
            Some(Exclusion::NoIp) if pod.placement.node.is_empty() => {
                DropOut::Unscheduled(complaint(pod, "PodScheduled").0)
            }
            Some(Exclusion::NoIp) => DropOut::NoIp(Trouble::of(pod)),
            Some(Exclusion::NodeMissing) => DropOut::NodeMissing,
            Some(Exclusion::NoIpOfFamily) => DropOut::WrongFamily,
            None => DropOut::NotReady(Trouble::of(pod)),
        })
    }

    /// What every rollout passes through is no warning.
    fn weigh(&self, cause: DropOut<'_>) -> (Code, Severity) {
        let (code, is_usual) = match cause {
            DropOut::Finished { .. } => (Code::PodFinished, true),
            DropOut::Terminating => (Code::PodTerminating, true),
            DropOut::Unscheduled(reason) => (Code::PodUnscheduled, reason.is_empty()),
            DropOut::NoIp(trouble) => (
                Code::PodNoIp,
                trouble.is_usual() || !matches!(trouble, Trouble::Stopped { .. }),
            ),
            DropOut::NodeMissing => (Code::NodeMissing, false),
            DropOut::WrongFamily => (Code::IpFamilyMismatch, false),
            DropOut::NotReady(Trouble::Gate(_)) => (Code::ReadinessGate, false),
            DropOut::NotReady(trouble) => (Code::PodNotReady, trouble.is_usual()),
            // This is how the members of a StatefulSet find each other before they are ready.
            DropOut::Published(trouble) => (
                Code::PublishingNotReady,
                self.counts.serving > 0 && (self.service.headless || trouble.is_none()),
            ),
        };
        let severity = if is_usual {
            Severity::Info
        } else {
            Severity::Warning
        };
        (code, severity)
    }

    fn tell(&self, cause: DropOut<'_>, pods: &[&PodRow]) -> Words {
        let pod = pods[0];
        let some = count(pods.len(), "pod");
        let are = subject(pods.len(), "pod", IS);
        let have = subject(pods.len(), "pod", HAS);
        match cause {
            DropOut::Finished { failed, reason } => Words {
                summary: format!(
                    "{some} {}{}",
                    if failed { "failed" } else { "finished" },
                    because(reason)
                ),
                message: format!(
                    "{have} finished in phase {}{}{}",
                    pod.phase,
                    because(reason),
                    quoted(pod.trouble.as_ref().map_or("", |status| &status.message))
                ),
                fix: if failed {
                    format!(
                        "A finished pod never takes traffic again. Read why it failed: {}",
                        describe(pod)
                    )
                } else {
                    "A finished pod never takes traffic again. Run a server from a \
                     Deployment or a StatefulSet."
                        .into()
                },
            },
            DropOut::Terminating => Words {
                summary: format!("{some} terminating"),
                message: match pods.iter().filter(|pod| pod.is_ready()).count() {
                    serving if serving == pods.len() => {
                        format!("{are} terminating and still serving")
                    }
                    0 => format!("{are} terminating"),
                    serving => format!("{are} terminating, {serving} still serving"),
                },
                fix: format!(
                    "If no replacement comes, check the workload. If it hangs, look \
                     for a finalizer: {}",
                    describe(pod)
                ),
            },
            DropOut::Unscheduled(reason) => Words {
                summary: format!("{some} not scheduled"),
                message: format!(
                    "{have} no Node{}{}",
                    because(reason),
                    quoted(complaint(pod, "PodScheduled").1)
                ),
                fix: match reason {
                    "SchedulingGated" => {
                        "Check the controller that removes the pod's schedulingGates.".into()
                    }
                    "" => format!(
                        "If it lasts, check that the scheduler runs: {}",
                        describe(pod)
                    ),
                    _ => {
                        format!(
                            "Add capacity, or ease the pod's requests, affinity or tolerations: {}",
                            describe(pod)
                        )
                    }
                },
            },
            DropOut::NoIp(trouble @ (Trouble::Stopped { .. } | Trouble::Running { .. })) => Words {
                summary: format!("{some} without an IP"),
                message: format!("{have} no IP address yet: {}", trouble.evidence(pods)),
                fix: trouble.fix(pod),
            },
            DropOut::NoIp(_) => Words {
                summary: format!("{some} without an IP"),
                message: format!("{have} no IP address yet, on {}", nodes(pods)),
                fix: format!(
                    "If it lasts, check the Node's kubelet and network plugin: {}",
                    describe(pod)
                ),
            },
            DropOut::NodeMissing => Words {
                summary: format!("{some} on a missing Node"),
                message: format!("{are} on {}, which the cluster does not have", nodes(pods)),
                fix: format!(
                    "Bring the Node back, or have the pod replaced: {}",
                    kubectl::on("delete", "pod", pod.namespace(), &pod.name)
                ),
            },
            DropOut::WrongFamily => {
                let wanted = list(families(self.service));
                let found = family(pod.ips[0]);
                Words {
                    summary: format!("no {wanted} address on {some}"),
                    message: format!("the Service is {wanted}; {have} only an {found} address"),
                    fix: format!(
                        "Give the pods {wanted} addresses, or add {found} to the \
                         Service's ipFamilies."
                    ),
                }
            }
            DropOut::NotReady(trouble @ Trouble::Gate(_)) => Words {
                summary: format!("{some} held by a readiness gate"),
                message: format!("{are} held by a readiness gate: {}", trouble.evidence(pods)),
                fix: trouble.fix(pod),
            },
            DropOut::NotReady(trouble) if self.may_wait_for_each_other(trouble, pod) => Words {
                summary: format!("{some} not ready{}", because(trouble.label())),
                message: format!(
                    "{are} not ready: {}; a headless Service names only ready pods, so members \
                     that look for each other through it would wait for ever",
                    trouble.evidence(pods)
                ),
                fix: format!(
                    "If they must meet before they are ready, set publishNotReadyAddresses on \
                     the Service. Otherwise read why the probe fails: {}",
                    describe(pod)
                ),
            },
            DropOut::NotReady(trouble) => Words {
                summary: format!("{some} not ready{}", because(trouble.label())),
                message: format!("{are} not ready: {}", trouble.evidence(pods)),
                fix: trouble.fix(pod),
            },
            DropOut::Published(trouble) => Words {
                summary: format!("{some} published though not ready"),
                message: format!(
                    "{are} counted as ready only because of publishNotReadyAddresses: {}",
                    trouble.map_or_else(
                        || "deletion has begun".to_owned(),
                        |trouble| trouble.evidence(pods)
                    )
                ),
                fix: trouble.map_or_else(
                    || {
                        "Unset publishNotReadyAddresses, unless clients must reach pods \
                         that are shutting down."
                            .into()
                    },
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

    /// Members that find each other through this Service are not in its DNS until they are ready.
    fn may_wait_for_each_other(&self, trouble: Trouble<'_>, pod: &PodRow) -> bool {
        let Trouble::Running { container, .. } = trouble else {
            return false;
        };
        let mut services = self.view.cluster.store.services.selecting(pod);
        self.service.headless
            && self.is_down()
            && !probes::is_suspect(pod, container)
            && !services.any(|other| other.headless && other.publish_not_ready)
    }
}

fn nodes(pods: &[&PodRow]) -> String {
    let names = distinct(pods.iter().map(|pod| {
        if pod.placement.node.is_empty() {
            "(none)"
        } else {
            &*pod.placement.node
        }
    }));
    let noun = if names.len() == 1 { "Node" } else { "Nodes" };
    format!("{noun} {}", list(names))
}
