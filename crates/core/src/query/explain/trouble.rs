//! Why one pod is not a ready backend, from its status.

use super::words::{because, count, list, quoted};
use super::{kubectl, probes};
use crate::model::object::{Condition, ContainerState, ContainerStatus, PodStatus};
use crate::model::{Text, distinct};
use crate::store::PodRow;

/// What keeps a pod from being ready. Pods for which it is equal make one finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Trouble<'a> {
    /// A container is waiting or has ended, with the kubelet's reason.
    Stopped {
        container: &'a str,
        init: bool,
        reason: &'a str,
    },
    /// A container runs and is not ready.
    Running { container: &'a str, init: bool },
    /// The containers are ready, and this readiness gate is not.
    Gate(&'a str),
    /// Only the `Ready` condition tells, with its reason.
    Condition(&'a str),
}

fn condition<'a>(pod: &'a PodRow, name: &str) -> Option<&'a Condition<'static>> {
    pod.trouble
        .as_ref()?
        .conditions
        .iter()
        .find(|condition| condition.name == name)
}

/// The reason and the message of a condition that is not true.
pub(super) fn complaint<'a>(pod: &'a PodRow, name: &str) -> (&'a str, &'a str) {
    condition(pod, name).map_or(("", ""), |condition| {
        (&condition.reason, &condition.message)
    })
}

/// Whether a waiting container is on its way up.
fn is_starting(reason: &str) -> bool {
    matches!(reason, "" | "ContainerCreating" | "PodInitializing")
}

/// The container that tells the most: one that has failed, or else an init container that the
/// others wait for.
fn culprit<'a>(status: &'a PodStatus<'static>) -> Option<&'a ContainerStatus<'static>> {
    let unready = status
        .containers
        .iter()
        .filter(|c| !(c.init && c.state == ContainerState::Terminated(0)));
    unready.min_by_key(|container| match container.state {
        ContainerState::Waiting if is_starting(&container.reason) => 2,
        ContainerState::Running => 1,
        _ => 0,
    })
}

impl<'a> Trouble<'a> {
    pub fn of(pod: &'a PodRow) -> Self {
        if let Some(status) = pod.trouble.as_deref().and_then(culprit) {
            let container = status.name.as_str();
            let init = status.init;
            return match status.state {
                ContainerState::Running => Trouble::Running { container, init },
                ContainerState::Terminated(_) if status.reason.is_empty() => Trouble::Stopped {
                    container,
                    init,
                    reason: "Terminated",
                },
                _ => Trouble::Stopped {
                    container,
                    init,
                    reason: &status.reason,
                },
            };
        }
        let is_shut =
            |gate: &&Text<'_>| condition(pod, gate).is_none_or(|gate| gate.status != Some(true));
        match pod.spec.readiness_gates.iter().find(is_shut) {
            Some(gate) if condition(pod, "ContainersReady").is_none() => Trouble::Gate(gate),
            _ => Trouble::Condition(complaint(pod, "Ready").0),
        }
    }

    /// The loop that this pod's trouble is a moment of, if it is one.
    pub fn as_loop(self, pod: &PodRow) -> Option<Self> {
        let has_restarted = status_of(pod).is_some_and(|status| status.restarts > 0);
        let (container, init, reason) = match self {
            Trouble::Stopped {
                container,
                init,
                reason: "ErrImagePull",
            } => (container, init, "ImagePullBackOff"),
            Trouble::Stopped {
                container,
                init,
                reason: "Error" | "OOMKilled" | "Completed" | "Terminated",
            }
            | Trouble::Running { container, init }
                if has_restarted =>
            {
                (container, init, "CrashLoopBackOff")
            }
            _ => return None,
        };
        Some(Trouble::Stopped {
            container,
            init,
            reason,
        })
    }

    /// Whether every pod passes through this as it starts.
    pub fn is_usual(self) -> bool {
        match self {
            Trouble::Stopped { reason, .. } => is_starting(reason),
            Trouble::Running { init, .. } => init,
            Trouble::Gate(_) | Trouble::Condition(_) => false,
        }
    }

    /// The cause in a word or two.
    pub fn label(self) -> &'a str {
        match self {
            Trouble::Stopped { reason: "", .. } => "starting",
            Trouble::Running { init: true, .. } => "initializing",
            Trouble::Running { .. } => "probe not passing",
            Trouble::Stopped { reason, .. }
            | Trouble::Gate(reason)
            | Trouble::Condition(reason) => reason,
        }
    }

    /// The cause, with what the pods' statuses add to it. There is at least one pod.
    pub fn evidence(self, pods: &[&PodRow]) -> String {
        let pod = pods[0];
        let (container, init, state) = match self {
            Trouble::Gate(gate) => {
                let state = match condition(pod, gate) {
                    None => "has not been set".to_owned(),
                    Some(set) => format!("is {}{}", truth(set.status), quoted(&set.message)),
                };
                return format!("the containers are ready, and the condition {gate} {state}");
            }
            Trouble::Condition(reason) => {
                let Some(ready) = condition(pod, "Ready") else {
                    return "the Ready condition is not set".to_owned();
                };
                let reason = because(reason);
                return format!(
                    "the Ready condition is {}{reason}{}",
                    truth(ready.status),
                    quoted(&ready.message)
                );
            }
            Trouble::Running {
                container,
                init: true,
            } => (container, true, "is still running".to_owned()),
            Trouble::Running { container, init } => {
                let mut state = "runs and has not passed its probe".to_owned();
                if let Some(asks) = probes::evidence(pod, container) {
                    state = format!("{state}, which {asks}");
                }
                (container, init, state)
            }
            Trouble::Stopped {
                container,
                init,
                reason,
            } => (container, init, stopped(pods, container, reason)),
        };
        let restarts = || pods.iter().filter_map(|pod| Some(status_of(pod)?.restarts));
        let restarts = match (restarts().min().unwrap_or(0), restarts().max().unwrap_or(0)) {
            (_, 0) => String::new(),
            (fewest, most) if fewest == most => format!(", {}", count(most as usize, "restart")),
            (fewest, most) => format!(", {fewest} to {most} restarts"),
        };
        let last = exits(pods, |status| {
            status
                .last_exit
                .as_ref()
                .map(|(code, reason)| (*code, &**reason))
        });
        let last = last
            .map(|last| format!("; it last exited with {last}"))
            .unwrap_or_default();
        format!(
            "{}container {container} {state}{restarts}{last}",
            if init { "init " } else { "" }
        )
    }

    /// The next step, shown for one of the pods.
    pub fn fix(self, pod: &PodRow) -> String {
        let logs = |container| kubectl::logs(pod.namespace(), &pod.name, container);
        let describe = describe(pod);
        let last = status_of(pod)
            .and_then(|status| status.last_exit.as_ref())
            .map_or("", |(_, reason)| reason);
        match self {
            Trouble::Stopped { reason, .. } if [reason, last].contains(&"OOMKilled") => {
                format!("Raise the container's memory limit: {describe}")
            }
            Trouble::Stopped {
                container,
                reason: "CrashLoopBackOff",
                ..
            } => {
                format!("Read why it crashes: {} --previous", logs(container))
            }
            Trouble::Stopped { reason, .. } if reason.contains("Image") => {
                format!(
                    "Check the image's name and tag, and the pod's imagePullSecrets: {describe}"
                )
            }
            Trouble::Stopped {
                reason: "CreateContainerConfigError",
                ..
            } => {
                format!("Look for a missing ConfigMap or Secret: {describe}")
            }
            Trouble::Stopped { reason, .. } if is_starting(reason) => {
                format!("If it lasts, look for a volume or network fault in the events: {describe}")
            }
            Trouble::Stopped { container, .. }
            | Trouble::Running {
                container,
                init: true,
            } => {
                format!("Read the container's log: {}", logs(container))
            }
            Trouble::Running { container, .. } if probes::is_suspect(pod, container) => {
                format!("Point the readiness probe at a port that the container serves: {describe}")
            }
            Trouble::Running { .. } => {
                format!("If it lasts, read why the readiness or startup probe fails: {describe}")
            }
            Trouble::Gate(gate) => {
                format!("Check the controller that sets {gate}, or remove it from readinessGates.")
            }
            Trouble::Condition(_) if pod.placement.node.is_empty() => {
                format!("Read the pod's events: {describe}")
            }
            Trouble::Condition(_) => {
                format!(
                    "Check the pod's events, and that Node {} is ready: {describe}",
                    pod.placement.node
                )
            }
        }
    }
}

fn status_of(pod: &PodRow) -> Option<&ContainerStatus<'static>> {
    culprit(pod.trouble.as_ref()?)
}

/// `code 1 (Error) and code 137 (OOMKilled)`: each way in which the pods' containers have ended.
fn exits(
    pods: &[&PodRow],
    exit: for<'s> fn(&'s ContainerStatus<'static>) -> Option<(i32, &'s str)>,
) -> Option<String> {
    let tell = |(code, reason): (i32, &str)| {
        let reason = if reason.is_empty() {
            "Terminated"
        } else {
            reason
        };
        format!("code {code} ({reason})")
    };
    let exits = distinct(pods.iter().filter_map(|pod| exit(status_of(pod)?)));
    if exits.is_empty() {
        return None;
    }
    Some(list(exits.into_iter().map(tell)))
}

fn stopped(pods: &[&PodRow], container: &str, reason: &str) -> String {
    let ended = exits(pods, |status| match status.state {
        ContainerState::Terminated(code) => Some((code, &status.reason)),
        _ => None,
    });
    // Some pods of a crash loop are caught just as they exit, and the loop is still the cause.
    if let Some(ended) = ended
        && reason != "CrashLoopBackOff"
    {
        return format!("exited with {ended}");
    }
    if reason.contains("Image") {
        let specs = pods
            .iter()
            .flat_map(|pod| &pod.spec.containers)
            .filter(|spec| spec.name == container);
        let images = distinct(specs.map(|spec| spec.image.as_str()));
        if !images.is_empty() {
            return format!("is in {reason} for image {}", list(images));
        }
    }
    if reason.is_empty() {
        return "is waiting".to_owned();
    }
    let message = status_of(pods[0]).map_or("", |status| &status.message);
    format!("is in {reason}{}", quoted(message))
}

/// The letters of what the scheduler or the kubelet says. Where they differ, so does the cause; its
/// numbers may vary.
pub(super) fn gist(pod: &PodRow) -> String {
    let messages = [
        complaint(pod, "PodScheduled").1,
        status_of(pod).map_or("", |status| &status.message),
    ];
    messages
        .concat()
        .replace(|c: char| !c.is_ascii_alphabetic(), "")
}

fn truth(status: Option<bool>) -> &'static str {
    match status {
        Some(true) => "True",
        Some(false) => "False",
        None => "Unknown",
    }
}

/// The command that shows a pod's events.
pub(super) fn describe(pod: &PodRow) -> String {
    kubectl::on("describe", "pod", pod.namespace(), &pod.name)
}
