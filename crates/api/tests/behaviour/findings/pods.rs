//! Findings about pods that are selected and not ready.

use super::*;

#[test]
fn five_hundred_pods_with_one_cause_are_one_finding() {
    let mut objects: Vec<_> = (0..500)
        .map(|n| waiting(&format!("web-{n}"), "CrashLoopBackOff", 3 + n % 5))
        .collect();
    objects.extend([web(), waiting("other", "ImagePullBackOff", 0)]);
    let expected = [
        "error pod-not-ready: 500 pods are not ready: container app is in CrashLoopBackOff, 3 to 7 restarts",
        "error pod-not-ready: 1 pod is not ready: container app is in ImagePullBackOff for image app:1",
    ];
    assert_eq!(told(&objects), expected);
    assert_eq!(check(&objects)[0].pods.len(), 500);
}

#[test]
fn the_moments_of_a_crash_loop_are_one_finding_that_tells_how_each_run_ended() {
    let pod = |name, state: Value, code: i32, reason: &str| {
        let last = json!({"terminated": {"exitCode": code, "reason": reason}});
        let container =
            json!({"name": "app", "restartCount": 4, "state": state, "lastState": last});
        with(
            waiting(name, "", 0),
            "status.containerStatuses",
            json!([container]),
        )
    };
    let objects = [
        web(),
        pod(
            "a",
            json!({"waiting": {"reason": "CrashLoopBackOff"}}),
            137,
            "OOMKilled",
        ),
        pod(
            "b",
            json!({"terminated": {"exitCode": 1, "reason": "Error"}}),
            1,
            "Error",
        ),
        pod("c", json!({"running": {}}), 1, "Error"),
    ];
    let expected = "error pod-not-ready: 3 pods are not ready: container app is in CrashLoopBackOff, 4 restarts; \
                    it last exited with code 1 (Error) and code 137 (OOMKilled)";
    assert_eq!(told(&objects), [expected]);
}

#[test]
fn evidence_is_claimed_only_for_the_pods_that_have_it() {
    let unscheduled = |name, message: &str| {
        let condition = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message});
        let pod = with(
            web_pod(name),
            "status",
            json!({"phase": "Pending", "conditions": [condition]}),
        );
        with(pod, "spec.nodeName", Value::Null)
    };
    let pods = [
        ("a", "0/3 nodes: Insufficient cpu"),
        ("b", "0/4 nodes: Insufficient cpu"),
        ("c", "unbound claim"),
    ];
    let found = check(
        &[
            &[web()][..],
            &pods.map(|(name, message)| unscheduled(name, message)),
        ]
        .concat(),
    );
    assert_eq!(
        Vec::from_iter(found.iter().map(|finding| finding.pods.len())),
        [2, 1]
    );

    let other = with(
        waiting("b", "ErrImagePull", 0),
        "spec.containers",
        json!([{"name": "app", "image": "app:2"}]),
    );
    let expected = "error pod-not-ready: 2 pods are not ready: container app is in ImagePullBackOff for image app:1 and app:2";
    assert_eq!(
        told(&[web(), waiting("a", "ImagePullBackOff", 0), other]),
        [expected]
    );
}

#[test]
fn a_waiting_containers_message_is_read_only_where_it_names_what_is_missing() {
    let told = |reason: &str| {
        let state = json!({"waiting": {"reason": reason, "message": "secret db not found"}});
        told(&[
            web(),
            with(
                waiting("a", "", 0),
                "status.containerStatuses",
                json!([{"name": "app", "state": state}]),
            ),
        ])
    };
    assert!(told("CreateContainerConfigError")[0].ends_with(": secret db not found"));
    assert!(told("RunContainerError")[0].ends_with("is in RunContainerError"));
}

#[test]
fn a_finished_pod_hides_no_other_cause() {
    let evicted = with(web_pod("old"), "status.phase", json!("Failed"));
    let codes =
        |objects: &[Value]| Vec::from_iter(check(objects).iter().map(|finding| finding.code));
    assert_eq!(
        codes(&[web(), evicted.clone(), ready_pod("prod/a", "app=web")])[0],
        Code::PodsInOtherNamespace
    );
    assert_eq!(
        codes(&[web(), evicted.clone(), workload("Deployment", "web", 3)])[0],
        Code::NoMatchingPods
    );
    let of_job = with(
        evicted,
        "metadata.ownerReferences",
        json!([{"kind": "Job", "name": "migrate"}]),
    );
    let found = check(&[web(), of_job, workload("Deployment", "web", 3)]);
    assert_eq!((found.len(), found[0].severity), (1, Severity::Info));
}

#[test]
fn a_failing_init_container_is_named_before_the_containers_that_wait_for_it() {
    let done = json!({"name": "copy", "state": {"terminated": {"exitCode": 0}}});
    let failed =
        json!({"name": "migrate", "state": {"terminated": {"exitCode": 2, "reason": "Error"}}});
    let pod = with(
        waiting("a", "PodInitializing", 0),
        "status.initContainerStatuses",
        json!([done, failed]),
    );
    assert_eq!(
        told(&[web(), pod]),
        [
            "error pod-not-ready: 1 pod is not ready: init container migrate exited with code 2 (Error)"
        ]
    );
}

#[test]
fn a_pod_whose_node_has_gone_quiet_is_told_by_its_ready_condition() {
    let ready = json!([{"type": "Ready", "status": "False", "reason": "NodeNotReady"}]);
    let expected =
        ["error pod-not-ready: 1 pod is not ready: the Ready condition is False (NodeNotReady)"];
    assert_eq!(
        told(&[web(), with(web_pod("a"), "status.conditions", ready)]),
        expected
    );
}
