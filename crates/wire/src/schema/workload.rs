//! The specs of controllers and policies. They have no protobuf numbers, since they are always
//! fetched as JSON.

use headcount_core::object::{Expression, LabelSelector, Template, Workload};
use headcount_core::resource::{Field, WorkloadDetails, WorkloadStatus};
use headcount_core::{Kind, Text};

use super::{pod, policy};
use crate::source::{Value, fields, sort};

fn is_policy(kind: Kind) -> bool {
    matches!(kind, Kind::PodDisruptionBudget | Kind::NetworkPolicy)
}

/// A workload with nothing but the server's defaults.
pub(super) fn blank<'a>(kind: Kind) -> Workload<'a> {
    let selector = (kind == Kind::NetworkPolicy).then(LabelSelector::default);
    Workload {
        selector,
        replicas: u32::from(!is_policy(kind)),
        first_ordinal: 0,
        template: None,
    }
}

pub(super) fn spec<'a>(
    value: Value<'_, 'a>,
    kind: Kind,
    workload: &mut Workload<'a>,
    details: &mut WorkloadDetails<'a>,
) {
    value.fields(&mut |key, value| match (key.name.as_str(), kind) {
        ("podSelector", Kind::NetworkPolicy) => {
            workload.selector = Some(selector(value).unwrap_or_default())
        }
        (name, Kind::NetworkPolicy) => policy::field(name, value, &mut details.admission),
        ("selector", Kind::ReplicationController) => {
            let mut labels = Vec::new();
            value.pairs(&mut labels);
            sort(&mut labels);
            workload.selector = (!labels.is_empty()).then_some(LabelSelector {
                labels,
                expressions: Vec::new(),
            });
        }
        ("selector", _) => workload.selector = selector(value),
        (_, Kind::PodDisruptionBudget) | ("replicas", Kind::Job | Kind::DaemonSet) => {}
        ("replicas", _) | ("parallelism", Kind::Job) => {
            value.mark(Field::Replicas);
            workload.replicas = value.number().unwrap_or(1);
        }
        ("ordinals", Kind::StatefulSet) => {
            fields!(value {
                "start" => workload.first_ordinal = value.number().unwrap_or(0),
            });
        }
        ("serviceName", Kind::StatefulSet) => {
            value.mark(Field::Backend(0));
            details.service_name = value.text();
        }
        ("template", _) => {
            value.mark(Field::Template);
            workload.template = template(value, details);
        }
        _ => {}
    });
    // A template without labels must not turn into the empty selector, which selects everything.
    if matches!(kind, Kind::ReplicationController | Kind::Job)
        && workload.selector.is_none()
        && let Some(template) = &workload.template
        && !template.labels.is_empty()
    {
        workload.selector = Some(LabelSelector {
            labels: template.labels.clone(),
            expressions: Vec::new(),
        });
    }
}

/// A controller's status. The server does not check one, so a fault in it is passed over.
pub(super) fn status(value: Value<'_, '_>, kind: Kind) -> Option<WorkloadStatus> {
    if is_policy(kind) {
        return None;
    }
    let mut status = WorkloadStatus::default();
    let mut present = false;
    value.leniently(|value| {
        present = value.fields(&mut |key, value| match key.name.as_str() {
            "observedGeneration" => status.is_observed = value.number::<u64>() > Some(0),
            "desiredNumberScheduled" => status.desired = value.number(),
            "replicas" | "currentNumberScheduled" | "active" => {
                status.existing = value.number().unwrap_or(0);
            }
            "readyReplicas" | "numberReady" | "ready" => status.ready = value.number().unwrap_or(0),
            "conditions" => value.items(&mut |value| condition(value, &mut status)),
            _ => {}
        });
    });
    present.then_some(status)
}

fn condition(value: Value<'_, '_>, status: &mut WorkloadStatus) {
    let mut name = Text::default();
    let mut truth = Text::default();
    let mut reason = Text::default();
    let mut message = Text::default();
    fields!(value {
        "type" => name = value.text(),
        "status" => truth = value.text(),
        "reason" => reason = value.text(),
        "message" => message = value.text(),
    });
    match (name.as_str(), truth.as_str()) {
        ("ReplicaFailure", "True") => status.failure = Some((reason.to_str(), message.to_str())),
        ("Progressing", "False") => status.stall = Some((reason.to_str(), message.to_str())),
        _ => {}
    }
}

/// What can be told from the spec of a kind that Headcount does not read.
#[derive(Default)]
pub(super) struct Foreign<'a> {
    pub has_pods: bool,
    pub template: Option<Template<'a>>,
    pub details: WorkloadDetails<'a>,
}

impl<'a> Foreign<'a> {
    /// A CronJob's spec holds a Job's, which is not `outermost`.
    pub fn read(&mut self, value: Value<'_, 'a>, outermost: bool) {
        value.fields(&mut |key, value| match key.name.as_str() {
            "replicas" | "replicaCount" | "instances" | "numberOfInstances" | "members"
            | "nodeSets" | "workloadRef" => self.has_pods = true,
            "jobTemplate" if outermost => {
                fields!(value {
                    "spec" => self.read(value, false),
                });
            }
            // Secrets and certificates have templates too.
            "template" => {
                if let Some(template) = template(value, &mut self.details)
                    && !template.spec.containers.is_empty()
                {
                    self.has_pods = true;
                    self.template = Some(template);
                }
            }
            _ => {}
        });
    }
}

fn template<'a>(value: Value<'_, 'a>, details: &mut WorkloadDetails<'a>) -> Option<Template<'a>> {
    let mut labels = Vec::new();
    let mut pod = pod::blank();
    let present = fields!(value {
        "metadata" => fields!(value {
            "labels" => value.pairs(&mut labels),
            "annotations" => value.pairs(&mut details.pod_annotations),
        }),
        "spec" => pod::spec(value, &mut pod, &mut details.probes),
    });
    sort(&mut labels);
    present.then_some(Template {
        labels,
        spec: pod.spec,
    })
}

pub(super) fn selector<'a>(value: Value<'_, 'a>) -> Option<LabelSelector<'a>> {
    let mut selector = LabelSelector::default();
    let present = fields!(value {
        "matchLabels" => value.pairs(&mut selector.labels),
        "matchExpressions" => value.items(&mut |value| selector.expressions.push(expression(value))),
    });
    sort(&mut selector.labels);
    present.then_some(selector)
}

fn expression<'a>(value: Value<'_, 'a>) -> Expression<'a> {
    let mut expression = Expression::default();
    fields!(value {
        "key" => expression.key = value.text(),
        "operator" => expression.operator = value.text(),
        "values" => value.texts(&mut expression.values),
    });
    expression
}
