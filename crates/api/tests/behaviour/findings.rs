//! What `why` and `check` find, and how gravely.

mod dependents;
mod folders;
mod manifests;
mod pods;
mod traffic;
mod workloads;

use std::collections::BTreeSet;

use fastrand::Rng;
use headcount_api::answer::{Code, Finding, Severity};
use headcount_api::ops;
use serde_json::{Value, json};

use crate::corpus::corpus;
use crate::objects::{endpoint, labels, object, ready_pod, selecting, service, slice, with};
use crate::{call, loaded};

pub fn check(objects: &[Value]) -> Vec<Finding> {
    loaded(objects)
        .call(ops::Check::default())
        .unwrap()
        .body
        .findings
}

/// Each finding as `SEVERITY CODE: MESSAGE`.
fn told(objects: &[Value]) -> Vec<String> {
    let tell = |finding: &Finding| {
        format!(
            "{} {}: {}",
            finding.severity.name(),
            finding.code.name(),
            finding.message
        )
    };
    check(objects).iter().map(tell).collect()
}

fn dump(name: &str) -> Vec<Value> {
    serde_json::from_value(corpus(name)["items"].take()).unwrap()
}

fn web() -> Value {
    selecting("web", "app=web")
}

fn web_pod(name: &str) -> Value {
    ready_pod(name, "app=web")
}

fn waiting(name: &str, reason: &str, restarts: u32) -> Value {
    let container =
        json!({"name": "app", "restartCount": restarts, "state": {"waiting": {"reason": reason}}});
    let pod = with(
        web_pod(name),
        "status.conditions",
        json!([{"type": "Ready", "status": "False"}]),
    );
    with(pod, "status.containerStatuses", json!([container]))
}

fn workload(kind: &str, name: &str, replicas: u32) -> Value {
    let template = json!({"metadata": {"labels": labels("app=web")}, "spec": {"containers": [{"name": "app"}]}});
    let spec = json!({"replicas": replicas, "selector": {"matchLabels": labels("app=web")}, "template": template});
    with(
        object(kind, name, json!({"spec": spec})),
        "apiVersion",
        json!(if kind == "Job" { "batch/v1" } else { "apps/v1" }),
    )
}

/// A slice of `web` that the controller made.
fn managed(endpoints: impl IntoIterator<Item = Value>) -> Value {
    let mut slice = slice("web-x", "web", endpoints);
    slice["metadata"]["labels"]["endpointslice.kubernetes.io/managed-by"] =
        json!("endpointslice-controller.k8s.io");
    slice
}

#[test]
fn each_fault_in_the_corpus_gets_its_code_and_a_healthy_service_no_warning() {
    let findings = check(&dump("faults.json"));
    for (name, expected) in corpus("faults.expected.json").as_object().unwrap() {
        let Some(codes) = expected.get("findings") else {
            continue;
        };
        let its = findings
            .iter()
            .filter(|finding| format!("{}/{}", finding.namespace, finding.service) == *name);
        let grave: Value = its
            .filter(|finding| finding.severity > Severity::Info)
            .map(|f| f.code.name())
            .collect();
        assert_eq!(grave, *codes, "{name}");
    }
}

#[test]
fn whatever_is_missing_from_a_dump_a_service_without_ready_backends_has_a_reason() {
    for seed in 0..12 {
        let mut random = Rng::with_seed(seed);
        let mut items = dump(["faults.json", "mixed.json"][seed as usize % 2]);
        let gone = ["Pod", "EndpointSlice", "Node"][seed as usize % 3];
        items.retain(|item| {
            (item["kind"] != gone || (seed < 6 && random.bool())) && random.u8(..10) > 0
        });
        let mut session = loaded(&items);
        let findings = check(&items);
        let mut each = Vec::new();
        for item in &session.call(ops::Services::default()).unwrap().items {
            let why = ops::Why {
                namespace: Some(item.namespace.to_string()),
                name: item.name.to_string(),
            };
            let found = session.call(why).unwrap().body.findings;
            assert!(
                item.ready > 0 || item.name == "partner" || !found.is_empty(),
                "seed {seed}: {item:?}"
            );
            each.extend(found);
        }
        assert_eq!(each, findings, "why and check agree, seed {seed}");
        random.shuffle(&mut items);
        assert_eq!(
            check(&items),
            findings,
            "the order of the input does not matter, seed {seed}"
        );
    }
}

#[test]
fn a_real_controllers_slices_are_never_called_stale() {
    assert_eq!(
        check(&dump("mixed.json"))
            .iter()
            .find(|finding| finding.code == Code::StaleSlice),
        None
    );
}

#[test]
fn what_cannot_be_seen_in_a_manifest_is_named_in_the_fix() {
    let pasted = with(web(), "spec.selector", json!({"app": "web\u{a0}"}));
    assert!(
        check(&[pasted, web_pod("a")])[0]
            .fix
            .contains(r#""web\u{a0}" is not a label value"#)
    );
    let quoted = with(
        web(),
        "spec.ports",
        json!([{"port": 80, "targetPort": "8080"}]),
    );
    assert!(
        check(&[quoted, web_pod("a")])[0]
            .fix
            .starts_with("Remove the quotes")
    );
}

#[test]
fn a_stateful_set_starts_at_its_first_ordinal_and_keeps_running_as_a_hook() {
    let members = with(
        workload("StatefulSet", "db", 2),
        "spec.ordinals",
        json!({"start": 1}),
    );
    let members = with(
        members,
        "metadata.annotations",
        labels("helm.sh/hook=pre-install"),
    );
    assert_eq!(
        told(&[
            selecting("second", "statefulset.kubernetes.io/pod-name=db-2"),
            members
        ]),
        [""; 0]
    );
}

#[test]
fn a_rollout_in_progress_gets_no_warning() {
    let of_revision = |pod: Value, hash: &str| {
        let owner =
            json!([{"kind": "ReplicaSet", "name": format!("web-{hash}"), "controller": true}]);
        with(
            with(pod, "metadata.ownerReferences", owner),
            "metadata.labels.pod-template-hash",
            json!(hash),
        )
    };
    let leaving = with(
        web_pod("b"),
        "metadata.deletionTimestamp",
        json!("2026-01-01T00:00:00Z"),
    );
    let starting = with(
        waiting("c", "ContainerCreating", 0),
        "status.podIP",
        Value::Null,
    );
    let objects = [
        web(),
        of_revision(web_pod("a"), "old"),
        of_revision(leaving, "old"),
        of_revision(starting, "new"),
    ];
    let expected = [
        "info pod-no-ip: 1 pod has no IP address yet: container app is in ContainerCreating",
        "info pod-terminating: 1 pod is terminating and still serving",
    ];
    assert_eq!(told(&objects), expected);
}

#[test]
fn scaling_to_zero_is_no_error_even_while_pods_drain() {
    let leaving = with(
        web_pod("a"),
        "metadata.deletionTimestamp",
        json!("2026-01-01T00:00:00Z"),
    );
    let found = check(&[web(), workload("Deployment", "web", 0), leaving]);
    let found: Vec<_> = found
        .iter()
        .map(|finding| (finding.severity, finding.code))
        .collect();
    assert_eq!(
        found,
        [
            (Severity::Warning, Code::ScaledToZero),
            (Severity::Info, Code::PodTerminating)
        ]
    );
}

#[test]
fn a_workload_that_cannot_make_its_pods_is_named() {
    let deployment = with(workload("Deployment", "web", 3), "metadata.uid", json!("1"));
    let expected = [
        "error no-matching-pods: Deployment web, which wants 3 replicas, matches the selector and has no pods",
    ];
    assert_eq!(told(&[web(), deployment, managed([])]), expected);
}

#[test]
fn a_jobs_pods_behind_a_service_are_a_warning_and_a_canary_is_not() {
    let with_other = |other| {
        let found = check(&[web(), workload("Deployment", "web", 2), other]);
        Vec::from_iter(found.iter().map(|finding| (finding.code, finding.severity)))
    };
    assert_eq!(
        with_other(workload("Deployment", "canary", 1)),
        [(Code::SelectsSeveralWorkloads, Severity::Info)]
    );
    assert_eq!(
        with_other(workload("Job", "migrate", 1)),
        [(Code::SelectsSeveralWorkloads, Severity::Warning)]
    );
    assert_eq!(
        with_other(with(
            workload("Job", "migrate", 1),
            "metadata.annotations",
            labels("helm.sh/hook=pre-install")
        )),
        []
    );
}

#[test]
fn the_members_of_a_headless_service_may_be_published_before_they_are_ready() {
    let peers = with(
        with(web(), "spec.clusterIP", json!("None")),
        "spec.publishNotReadyAddresses",
        json!(true),
    );
    let found = check(&[peers, web_pod("a"), waiting("b", "", 0)]);
    assert_eq!(
        (found.len(), found[0].code, found[0].severity),
        (1, Code::PublishingNotReady, Severity::Info)
    );
}

#[test]
fn a_dual_stack_service_with_one_empty_family_is_warned_about() {
    let dual = with(web(), "spec.ipFamilies", json!(["IPv6", "IPv4"]));
    assert_eq!(
        told(&[dual, web_pod("a")]),
        ["warning ip-family-mismatch: the Service is dual-stack; 1 pod has no IPv6 address"]
    );
}

#[test]
fn slices_that_disagree_with_the_pods_or_the_service_are_stale() {
    let summaries = |objects: &[Value]| {
        Vec::from_iter(check(objects).into_iter().map(|finding| finding.summary))
    };
    assert_eq!(
        summaries(&[web(), web_pod("p1"), managed([endpoint(1)])]),
        [""; 0]
    );
    assert_eq!(
        summaries(&[web(), web_pod("p1"), managed([])]),
        ["slices lag behind the pods"]
    );
    assert_eq!(
        summaries(&[web(), web_pod("p1"), managed([1, 2].map(endpoint))]),
        ["slices list pods that are gone"]
    );
    assert_eq!(
        summaries(&[service("web"), managed([endpoint(1)])]),
        ["1 slice left over"]
    );
    // A dump without any pod says nothing about them.
    assert_eq!(summaries(&[web(), managed([endpoint(1)])]), [""; 0]);
}

#[test]
fn manifests_whose_backends_come_from_elsewhere_raise_no_alarm() {
    let rollout = with(
        object("Rollout", "web", json!({"spec": {"replicas": 2}})),
        "apiVersion",
        json!("argoproj.io/v1alpha1"),
    );
    let custom = |version: &str, mut object: Value, kind: &str| {
        object["kind"] = json!(kind);
        with(object, "apiVersion", json!(version))
    };
    let templated = |name| {
        custom(
            "argoproj.io/v1alpha1",
            workload("Deployment", name, 1),
            "Rollout",
        )
    };
    let kafka = custom(
        "kafka.strimzi.io/v1",
        object("", "main", json!({})),
        "Kafka",
    );
    let cases = [
        vec![web(), templated("other")],
        vec![selecting("metrics", "strimzi.io/cluster=main"), kafka],
        vec![
            selecting("replicas", "app=web,role=replica"),
            workload("StatefulSet", "db", 3),
        ],
        vec![selecting("web-canary", "role=canary"), rollout],
        vec![service("db"), object("Endpoints", "db", json!({}))],
        vec![selecting("kube-system/dns-metrics", "k8s-app=kube-dns")],
        vec![
            selecting("api", "app=web"),
            workload("Deployment", "web", 1),
            service("web"),
            with(
                slice("web", "web", [endpoint(1)]),
                "metadata.uid",
                json!("1"),
            ),
        ],
    ];
    for objects in cases {
        assert_eq!(
            Vec::from_iter(check(&objects).iter().map(|finding| finding.severity)),
            [Severity::Info],
            "{objects:?}"
        );
    }
    assert_eq!(
        check(&[selecting("web", "app=wbe"), templated("web")])[0].severity,
        Severity::Error
    );
    let monitor = with(
        object("ServiceMonitor", "web", json!({"spec": {"selector": {}}})),
        "apiVersion",
        json!("a.io/v1"),
    );
    assert_eq!(
        told(&[web(), monitor]),
        ["warning no-matching-pods: no pod or pod template in shop matches app=web"]
    );
}

#[test]
fn another_copy_of_the_application_is_not_where_the_pods_went() {
    let stray = ready_pod("prod/a", "app=web");
    let found = &check(&[web(), stray.clone()])[0];
    assert_eq!(
        (found.code, found.pod_namespace.as_deref()),
        (Code::PodsInOtherNamespace, Some("prod"))
    );
    assert_eq!(
        check(&[web(), stray, selecting("prod/web", "app=web")])[0].code,
        Code::NoMatchingPods
    );
}

#[test]
fn every_code_has_one_name_can_be_ignored_and_is_in_the_manual() {
    let manual = std::fs::read_to_string(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../docs/findings.md"
    ))
    .unwrap();
    let mut session = loaded(&dump("faults.json"));
    let mut codes = |ignore: Value| {
        let answer = call(&mut session, json!({"op": "check", "ignore": ignore}));
        BTreeSet::from_iter(
            answer["findings"]
                .as_array()
                .unwrap()
                .iter()
                .map(|finding| finding["code"].to_string()),
        )
    };
    let all = codes(json!([]));
    for code in Code::ALL {
        assert_eq!(json!(code), code.name());
        assert!(
            manual.contains(&format!("### `{}`", code.name())),
            "{code:?}"
        );
        let mut rest = all.clone();
        rest.remove(&json!(code).to_string());
        assert_eq!(codes(json!([code])), rest);
    }
}

#[test]
fn a_graph_shows_what_is_selected_listed_ready_and_owned() {
    let owned = with(
        web_pod("p1"),
        "metadata.ownerReferences",
        json!([{"kind": "StatefulSet", "name": "web"}]),
    );
    let draining = json!({"addresses": ["10.9.9.9"], "conditions": {"ready": false}});
    let mut session = loaded(&[
        web(),
        owned,
        web_pod("p2"),
        ready_pod("lone", ""),
        managed([endpoint(1), draining]),
    ]);
    let graph = call(&mut session, json!({"op": "graph", "service": "web"}));
    let edges = json!([
        {"from": "Service/shop/web", "to": "Address/shop/10.9.9.9", "relation": "listed"},
        {"from": "Service/shop/web", "to": "Pod/shop/p1", "relation": "ready"},
        {"from": "Service/shop/web", "to": "Pod/shop/p2", "relation": "selected"},
        {"from": "StatefulSet/shop/web", "to": "Pod/shop/p1", "relation": "owns"},
    ]);
    assert_eq!(
        (&graph["edges"], graph["nodes"].as_array().unwrap().len()),
        (&edges, 5)
    );
    assert_eq!(session.call(ops::Graph::default()).unwrap().nodes.len(), 6);
}
