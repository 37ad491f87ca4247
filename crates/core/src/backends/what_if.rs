//! Edits that stand in for the API server or ask "what if". A dump's slices do not follow its pods,
//! so after a what-if they are made again as the controller would.

use std::sync::Arc;

use super::Prediction;
use super::predict::predict_slices_of;
use crate::model::object::{Condition, Pairs, PodStatus};
use crate::model::{Kind, Labels, Millis, Name};
use crate::store::{Cluster, Editor, InvalidObject, Origin, Row, ServiceRow, SliceRow};

/// Writes a pod's status, and its labels and annotations if they are given. Returns whether there
/// is such a pod.
pub(crate) fn write_pod_status(
    editor: &mut Editor<'_>,
    prediction: &mut Prediction,
    name: &Name,
    metadata: Option<(Pairs<'_>, Pairs<'_>)>,
    status: &PodStatus<'_>,
) -> Result<bool, InvalidObject> {
    let Cluster {
        config,
        pool,
        store,
        ..
    } = &mut *editor.cluster;
    let Some(mut pod) = store.pods.table.get(&name.namespace, &name.name).cloned() else {
        return Ok(false);
    };
    pod.set_status(status, pool)
        .map_err(|reason| InvalidObject {
            kind: Kind::Pod,
            name: name.clone(),
            reason,
        })?;
    if let Some((labels, mut annotations)) = metadata {
        annotations.retain(|(key, _)| config.pod_annotations.allows(key));
        let annotations = pool.labels(&annotations);
        pod.labels = pool.labels(&labels);
        pod.origin = pool.origin(&Origin {
            annotations,
            ..(*pod.origin).clone()
        });
    }
    prediction.rewrite_pod(editor, pod);
    Ok(true)
}

pub(crate) fn suppose_selector(
    editor: &mut Editor<'_>,
    prediction: &mut Prediction,
    name: &Name,
    selector: Labels,
) {
    let Some(service) = editor.cluster.store.services.get(name).cloned() else {
        return;
    };
    prediction.prepare_for_change(editor, Kind::Service);
    editor.put(Row::Service(
        ServiceRow {
            selector,
            ..service
        }
        .into(),
    ));
    slice_again(editor, prediction, name);
}

pub(crate) fn suppose_pod(
    editor: &mut Editor<'_>,
    prediction: &mut Prediction,
    name: &Name,
    labels: Option<Labels>,
    ready: Option<bool>,
) {
    let Cluster { pool, store, .. } = &mut *editor.cluster;
    let Some(before) = store.pods.table.get(&name.namespace, &name.name) else {
        return;
    };
    let mut pod = before.clone();
    if let Some(labels) = labels {
        let pairs = labels
            .iter()
            .map(|(key, value)| (key.as_str().into(), value.as_str().into()));
        pod.labels = pool.labels(&pairs.collect());
    }
    if let Some(ready) = ready
        && ready != pod.is_ready()
    {
        pod.ready = Some(ready);
        pod.trouble = if ready {
            None
        } else {
            Some(Arc::new(supposed_trouble()))
        };
    }
    let selecting = store
        .services
        .selecting(before)
        .chain(store.services.selecting(&pod));
    let services: Vec<_> = selecting.map(|service| service.name.clone()).collect();
    prediction.rewrite_pod(editor, pod);
    for service in &services {
        slice_again(editor, prediction, service);
    }
}

pub(crate) fn suppose_window(editor: &mut Editor<'_>, window_ms: Millis) {
    if let Some(rule) = &mut editor.cluster.config.debounce {
        rule.window_ms = window_ms;
    }
    editor.touch_all_services();
}

fn supposed_trouble() -> PodStatus<'static> {
    let not_ready = Condition {
        name: "Ready".into(),
        status: Some(false),
        message: "marked not ready in a what-if".into(),
        ..Condition::default()
    };
    PodStatus {
        conditions: vec![not_ready],
        ..PodStatus::default()
    }
}

/// Replaces the controller's slices of a Service. Like the controller, it leaves one without a
/// selector alone.
fn slice_again(editor: &mut Editor<'_>, prediction: &Prediction, name: &Name) {
    // Where all slices are predicted, they are about to be predicted again.
    if prediction.is_on() {
        return;
    }
    let Cluster { pool, store, .. } = &mut *editor.cluster;
    let Some(service) = store
        .services
        .get(name)
        .filter(|service| service.pod_selector().is_some())
    else {
        return;
    };
    let new = predict_slices_of(store, pool, service);
    let mut old = Vec::new();
    for slice in store.slices.of(name) {
        if slice.managed_by == SliceRow::CONTROLLER {
            old.push(slice.name.clone());
        }
    }
    for slice in &old {
        editor.remove(Kind::EndpointSlice, slice);
    }
    for slice in new {
        editor.put(Row::Slice(slice));
    }
}
