//! Pods that were never made, or never saved.

use headcount_api::ops;
use serde_json::{Value, json};

use super::{check, managed, told, waiting, web, web_pod, workload};
use crate::loaded;
use crate::objects::{endpoint, with};

fn saved(kind: &str, replicas: u32, status: Value) -> Value {
    let workload = with(workload(kind, "web", replicas), "metadata.uid", json!("1"));
    with(workload, "status", status)
}

fn quota() -> Value {
    json!([{"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": "exceeded quota: pods"}])
}

#[test]
fn a_saved_workload_stands_for_the_pods_that_its_status_calls_ready() {
    for ready in [0, 2] {
        let deployment = saved(
            "Deployment",
            3,
            json!({"replicas": 3, "readyReplicas": ready}),
        );
        let objects = [web(), deployment];
        let services = loaded(&objects).call(ops::Services::default()).unwrap();
        assert_eq!(services.items[0].ready, ready);
        let severity = if ready == 0 { "error" } else { "warning" };
        let message =
            format!("{severity} pod-not-ready: Deployment web has {ready} of 3 pods ready");
        assert_eq!(told(&objects), [message]);
    }
}

#[test]
fn a_quota_is_quoted_while_some_backends_remain() {
    let status = json!({"replicas": 1, "readyReplicas": 1, "conditions": quota()});
    let dump = [
        web(),
        saved("Deployment", 3, status),
        web_pod("p1"),
        managed([endpoint(1)]),
    ];
    assert_eq!(
        told(&dump),
        [
            "warning pods-not-created: Deployment web has 1 of 3 pods (FailedCreate): exceeded quota: pods"
        ]
    );
}

#[test]
fn a_replica_set_speaks_for_its_deployment() {
    let revision = saved(
        "ReplicaSet",
        1,
        json!({"replicas": 0, "conditions": quota()}),
    );
    let owner = json!([{"kind": "Deployment", "name": "web", "controller": true}]);
    let revision = with(revision, "metadata.ownerReferences", owner);
    let deployment = saved("Deployment", 1, json!({"replicas": 1, "readyReplicas": 1}));
    assert_eq!(
        told(&[web(), deployment, revision]),
        [
            "warning pods-not-created: Deployment web cannot make new pods (FailedCreate): exceeded quota: pods"
        ]
    );
}

#[test]
fn a_stateful_set_that_waits_for_a_member_is_not_the_cause() {
    let members = saved("StatefulSet", 3, json!({"replicas": 1}));
    let found = told(&[web(), members, waiting("web-0", "CrashLoopBackOff", 3)]);
    assert!(found[0].starts_with("error pod-not-ready"), "{found:?}");
    assert_eq!(
        found[1],
        "info pods-not-created: StatefulSet web has 1 of 3 pods"
    );
}

#[test]
fn a_daemon_set_wants_a_pod_for_each_of_its_nodes() {
    let status = |running| json!({"desiredNumberScheduled": 4, "currentNumberScheduled": running, "numberReady": running});
    assert_eq!(check(&[web(), saved("DaemonSet", 1, status(4))]), []);
    assert_eq!(
        told(&[web(), saved("DaemonSet", 1, status(3))]),
        ["warning pods-not-created: DaemonSet web has 3 of 4 pods"]
    );
}
