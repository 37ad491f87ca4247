//! Policies and topology hints on a real cluster, whose controller decides about the hints.

use headcount_tests::{ControlPlane, Namespace, Site, eventually_eq, headcount, objects};
use serde_json::{Value, json};

use super::each;

/// A control plane with two zones of one size, and the Service `web` with a pod in each.
fn two_zones(plane: &ControlPlane, shop: &Namespace) {
    let status =
        json!({"allocatable": {"cpu": "4"}, "conditions": [{"type": "Ready", "status": "True"}]});
    shop.create(&objects::service("web"));
    for zone in ["a", "b"] {
        let mut node = objects::node(zone, zone);
        node["status"] = status.clone();
        plane.api().post("/api/v1/nodes", &node);
        run_on(shop, zone, zone);
    }
}

fn run_on(shop: &Namespace, name: &str, node: &str) {
    let mut pod = objects::pod(name, "web");
    pod["spec"]["nodeName"] = json!(node);
    shop.run_pod(&pod, true);
}

/// How many ready endpoints `web` has, and how many of them the controller gave a hint.
fn hinted(shop: &Namespace) -> (usize, usize) {
    let slices = shop.list("EndpointSlice");
    let ready: Vec<_> = slices
        .iter()
        .filter(|slice| slice["metadata"]["labels"]["kubernetes.io/service-name"] == "web")
        .flat_map(|slice| slice["endpoints"].as_array().into_iter().flatten())
        .filter(|endpoint| endpoint["conditions"]["ready"] == true)
        .collect();
    (
        ready.len(),
        ready.iter().filter(|it| it["hints"].is_object()).count(),
    )
}

fn why(kubeconfig: &str, shop: &Namespace) -> Value {
    headcount(&[
        "why",
        "web",
        "--kubeconfig",
        kubeconfig,
        "-n",
        shop.name(),
        "-o",
        "json",
    ])
    .json()
}

#[test]
fn hints_are_called_withheld_when_the_controller_withholds_them_and_cause_no_write() {
    let mut plane = ControlPlane::start();
    plane.start_controllers("endpointslice-controller");
    let site = Site::on(&plane);
    let shop = &site.shop;
    two_zones(&plane, shop);
    run_on(shop, "third", "a");
    let _daemon = site.start(&["--window", "1h"]);
    site.wait_for("web", 3);
    let written = site.history("web");
    let expect = |counts: (usize, usize), codes: &[&str]| {
        eventually_eq("the controller's hints", counts, || hinted(shop));
        assert_eq!(
            each(&why(&plane.kubeconfig(), shop)["findings"], "/code"),
            codes
        );
    };
    let ask = |distribution: Value, mode: Value| {
        let annotations = json!({"service.kubernetes.io/topology-mode": mode});
        let patch = json!({"metadata": {"annotations": annotations}, "spec": {"trafficDistribution": distribution}});
        shop.patch("Service", "web", &patch);
    };
    expect((3, 0), &[]);
    ask(json!("PreferClose"), Value::Null);
    expect((3, 3), &[]);
    // Three pods do not divide between two zones.
    ask(Value::Null, json!("Auto"));
    expect((3, 0), &["hints-withheld"]);
    site.settle();
    assert_eq!(site.history("web"), written);

    run_on(shop, "fourth", "b");
    expect((4, 4), &[]);
    plane
        .api()
        .post("/api/v1/nodes", &json!({"metadata": {"name": "zoneless"}}));
    ask(json!("PreferClose"), Value::Null);
    run_on(shop, "fifth", "zoneless");
    expect((5, 4), &["hints-withheld"]);
}

#[test]
fn why_fetches_policies_and_nodes_and_says_when_it_may_not() {
    let mut plane = ControlPlane::start();
    plane.start_controllers("endpointslice-controller");
    let shop = &plane.namespace("shop");
    two_zones(&plane, shop);
    eventually_eq("two backends", (2, 0), || hinted(shop));
    let spec = json!({"type": "NodePort", "internalTrafficPolicy": "Local", "externalTrafficPolicy": "Local"});
    shop.patch("Service", "web", &json!({"spec": spec}));
    let policy = json!({"metadata": {"name": "web"}, "spec": {"podSelector": {}, "ingress": [{"ports": [{"port": 80}]}]}});
    let path = format!(
        "/apis/networking.k8s.io/v1/namespaces/{}/networkpolicies",
        shop.name()
    );
    plane.api().post(&path, &policy);

    let answer = why(&plane.kubeconfig(), shop);
    let [policy, local] = ["policy-blocks-port", "local-traffic-dropped"];
    assert_eq!(each(&answer["findings"], "/code"), [policy, local, local]);
    assert!(
        each(&answer["findings"], "/message")[1].ends_with("node-1 (1 of 3 Nodes)"),
        "{answer}"
    );

    let answer = why(
        &plane.kubeconfig_for(&shop.token(&objects::reader_rules())),
        shop,
    );
    assert_eq!(each(&answer["findings"], "/code"), [local, local]);
    let unexamined = each(&answer["coverage"]["unexamined"], "");
    for aspect in ["network-policies", "local-traffic"] {
        assert!(unexamined.iter().any(|it| it == aspect), "{answer}");
    }
}
