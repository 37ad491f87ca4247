//! Endpoints exist, and traffic does not arrive.

use serde_json::{Value, json};

use super::{check, told, web, web_pod, workload};
use crate::objects::{endpoint, labels, object, slice, with};
use crate::{call, loaded};

/// A Deployment whose port `web` is 8080, behind the Service's port `http`, which is 80.
fn manifests(policies: &[Value]) -> Vec<Value> {
    let containers = json!([{"name": "app", "ports": [{"name": "web", "containerPort": 8080}]}]);
    let deployment = with(
        workload("Deployment", "web", 2),
        "spec.template.spec.containers",
        containers,
    );
    let service = with(
        web(),
        "spec.ports",
        json!([{"name": "http", "port": 80, "targetPort": 8080}]),
    );
    [&[service, deployment], policies].concat()
}

fn policy(name: &str, spec: Value) -> Value {
    let policy = object("NetworkPolicy", name, json!({"spec": spec}));
    with(policy, "apiVersion", json!("networking.k8s.io/v1"))
}

fn admitting(selector: &str, port: Value) -> Value {
    policy(
        "allow",
        json!({"podSelector": {"matchLabels": labels(selector)}, "ingress": [{"ports": [port]}]}),
    )
}

fn severities(objects: &[Value], code: &str) -> Vec<&'static str> {
    let findings = check(objects).into_iter();
    findings
        .filter(|it| it.code.name() == code)
        .map(|it| it.severity.name())
        .collect()
}

fn node(name: &str, its_labels: &str) -> Value {
    object(
        "Node",
        name,
        json!({"metadata": {"labels": labels(its_labels)}}),
    )
}

#[test]
fn a_rule_admits_the_pods_port_by_number_range_name_or_protocol() {
    for (port, is_open) in [
        (json!({"port": 8080}), true),
        (json!({"port": "web"}), true),
        (json!({"port": 8000, "endPort": 8080}), true),
        (json!({"protocol": "TCP"}), true),
        (json!({"port": "${PORT}"}), true),
        (json!({"port": [1]}), true),
        (json!({"port": 80}), false),
        (json!({"port": "http"}), false),
        (json!({"port": 8000, "endPort": 8079}), false),
        (json!({"port": 8080, "protocol": "UDP"}), false),
        (json!({"protocol": "UDP"}), false),
    ] {
        let found = severities(
            &manifests(&[admitting("app=web", port.clone())]),
            "policy-blocks-port",
        );
        assert_eq!(found, ["warning"][usize::from(is_open)..], "{port}");
    }
    assert_eq!(
        told(&manifests(&[admitting("app=web", json!({"port": 80}))])),
        [
            "warning policy-blocks-port: port http (80/TCP) leads to the pods' port 8080/TCP, and NetworkPolicy allow admits only 80/TCP"
        ]
    );
}

#[test]
fn policies_add_up_and_a_default_deny_is_a_note_until_a_cluster_shows_nothing_else() {
    let deny = policy("deny", json!({"podSelector": {}}));
    let found = |policies: &[Value]| severities(&manifests(policies), "policy-blocks-port");
    let beside_deny = |other: Value| found(&[deny.clone(), other]);
    assert_eq!(
        found(&[policy("out", json!({"policyTypes": ["Egress"]}))]),
        [""; 0]
    );
    assert_eq!(
        beside_deny(policy("all", json!({"ingress": [{}]}))),
        [""; 0]
    );
    assert_eq!(
        beside_deny(admitting("app=web", json!({"port": 8080}))),
        [""; 0]
    );
    assert_eq!(beside_deny(admitting("", json!({"port": 9090}))), ["info"]);
    assert_eq!(beside_deny(admitting("", json!({"port": 80}))), ["warning"]);
    assert_eq!(
        beside_deny(admitting("app=wbe", json!({"port": 8080}))),
        ["warning"]
    );
    assert_eq!(
        beside_deny(admitting("app=web", json!({"port": 15008}))),
        ["info"]
    );

    let mut dump = vec![web(), web_pod("a"), deny.clone()];
    assert_eq!(severities(&dump, "policy-blocks-port"), ["warning"]);
    dump.push(with(
        object("CiliumNetworkPolicy", "allow", json!({})),
        "apiVersion",
        json!("cilium.io/v2"),
    ));
    assert_eq!(severities(&dump, "policy-blocks-port"), ["info"]);
    let on_host = with(web_pod("a"), "spec.hostNetwork", json!(true));
    assert_eq!(
        severities(&[web(), on_host, deny], "policy-blocks-port"),
        [""; 0]
    );
}

#[test]
fn a_local_policy_is_ordinary_over_a_daemon_set_and_behind_a_health_check() {
    let internal = with(web(), "spec.internalTrafficPolicy", json!("Local"));
    let external = |kind: &str| {
        let service = with(web(), "spec.externalTrafficPolicy", json!("Local"));
        with(service, "spec.type", json!(kind))
    };
    let headless = with(internal.clone(), "spec.clusterIP", json!("None"));
    let found = |objects: &[Value]| severities(objects, "local-traffic-dropped").join(" ");
    // In manifests, and then on one of two Nodes.
    for (service, kind, expected) in [
        (&internal, "StatefulSet", ["warning", "warning"]),
        (&internal, "DaemonSet", ["", "info"]),
        (&headless, "StatefulSet", ["", ""]),
        (&external("LoadBalancer"), "StatefulSet", ["", ""]),
        (&external("NodePort"), "StatefulSet", ["info", "warning"]),
    ] {
        let pod = with(
            web_pod("a"),
            "metadata.ownerReferences",
            json!([{"kind": kind, "name": "web"}]),
        );
        let written = found(&[service.clone(), workload(kind, "web", 2)]);
        let running = found(&[service.clone(), pod, node("node-a", ""), node("node-b", "")]);
        assert_eq!([written, running], expected, "{kind} behind {service}");
    }
    let mut dump = vec![internal, web_pod("a"), node("node-a", "")];
    assert_eq!(found(&dump), "");
    dump.push(node("control", "node-role.kubernetes.io/control-plane="));
    assert_eq!(found(&dump), "info");
}

#[test]
fn one_ready_endpoint_without_a_hint_turns_them_all_off() {
    let service = with(web(), "spec.trafficDistribution", json!("PreferClose"));
    let hinted = with(endpoint(1), "hints.forZones", json!([{"name": "a"}]));
    let found = |service: &Value, other: Value| {
        let slice = with(
            slice("web", "web", [hinted.clone(), other]),
            "metadata.uid",
            json!("1"),
        );
        severities(&[service.clone(), slice], "hints-withheld").join(" ")
    };
    assert_eq!(found(&service, endpoint(2)), "info");
    assert_eq!(found(&web(), endpoint(2)), "");
    assert_eq!(
        found(
            &service,
            with(endpoint(2), "conditions.ready", json!(false))
        ),
        ""
    );
    assert_eq!(
        found(
            &service,
            with(endpoint(2), "hints.forNodes", json!([{"name": "n"}]))
        ),
        ""
    );
    assert_eq!(told(&[service, workload("Deployment", "web", 1)]), [""; 0]);
}

#[test]
fn an_all_clear_claims_policies_and_nodes_only_where_they_were_seen() {
    let examined = |objects: &[Value]| {
        let answer = call(&mut loaded(objects), json!({"op": "check"}));
        ["examined", "unexamined"].map(|list| answer["coverage"][list].to_string())
    };
    let [yes, no] = examined(&manifests(&[admitting("app=web", json!({"port": 8080}))]));
    assert!(
        yes.contains("network-policies") && !no.contains("local-traffic"),
        "{yes} {no}"
    );
    let [_, no] = examined(&manifests(&[admitting(
        "app=web",
        json!({"port": "${PORT}"}),
    )]));
    assert!(no.contains("network-policies"), "{no}");
    let local = with(web(), "spec.internalTrafficPolicy", json!("Local"));
    let [_, no] = examined(&[local, workload("DaemonSet", "web", 1)]);
    assert!(
        no.contains("network-policies") && no.contains("local-traffic"),
        "{no}"
    );
}
