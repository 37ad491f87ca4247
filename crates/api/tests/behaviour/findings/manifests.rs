//! In manifests, an error is proved by the input, and no guess excuses what the input proves.

use headcount_api::answer::Finding;
use headcount_api::ops;
use serde_json::{Value, json};

use super::{check, managed};
use crate::objects::{endpoint, labels, object, ready_pod, selecting, service, slice, with};
use crate::{call, loaded};

/// A Deployment whose one container has these fields.
pub(super) fn deployment(name: &str, its_labels: &str, mut container: Value) -> Value {
    container["name"] = json!("app");
    container["image"] = json!("app:1");
    let template =
        json!({"metadata": {"labels": labels(its_labels)}, "spec": {"containers": [container]}});
    let spec = json!({"selector": {"matchLabels": labels(its_labels)}, "template": template});
    with(
        object("Deployment", name, json!({"spec": spec})),
        "apiVersion",
        json!("apps/v1"),
    )
}

pub(super) fn serving(name: &str, its_labels: &str) -> Value {
    deployment(
        name,
        its_labels,
        json!({"ports": [{"name": "http", "containerPort": 80}]}),
    )
}

fn custom(kind: &str, name: &str, spec: Value) -> Value {
    with(
        object(kind, name, json!({"spec": spec})),
        "apiVersion",
        json!("example.com/v1"),
    )
}

pub(super) fn targeting(target: Value) -> Value {
    with(
        selecting("web", "app=web"),
        "spec.ports",
        json!([{"port": 80, "targetPort": target}]),
    )
}

pub(super) fn verdicts(findings: &[Finding]) -> String {
    let each = findings
        .iter()
        .map(|it| format!("{} {}", it.severity.name(), it.code.name()));
    Vec::from_iter(each).join(", ")
}

fn verdict(objects: &[Value]) -> String {
    verdicts(&check(objects))
}

#[test]
fn a_selector_that_misses_is_an_error_only_beside_the_services_own_workload() {
    for (name, selector, workload, its_labels, expected) in [
        ("web", "app=zebra", "web", "app=front", "error"),
        ("web-svc", "app=web", "web", "app=front", "error"),
        ("web", "run=nginx", "web", "app=web", "error"),
        ("web-public", "app=zebra", "web", "app=web", "error"),
        ("entry", "app=zebra", "web", "app=web", "error"),
        ("web-public", "app=wbb", "web", "app=web", "error"),
        ("web-agent", "app=web-agent", "web", "app=web", "warning"),
        ("web-metrics", "app=web-agent", "web", "app=web", "warning"),
        ("exporter", "app=exporter", "web", "app=web", "warning"),
        (
            "db",
            "app=db,role=primary",
            "db",
            "app=db,role=replica",
            "warning",
        ),
        ("web", "example.com/hook=a", "web", "app=web", "warning"),
    ] {
        assert_eq!(
            verdict(&[selecting(name, selector), serving(workload, its_labels)]),
            format!("{expected} no-matching-pods"),
            "{name} with {selector}"
        );
    }
}

#[test]
fn a_missing_label_is_an_error_unless_pods_set_such_labels_as_they_run() {
    for (missing, expected) in [
        ("tier=front", "error"),
        ("app.kubernetes.io/part-of=shop", "error"),
        ("role=leader", "warning"),
        ("serving=true", "warning"),
        ("operator.example.com/state=up", "warning"),
    ] {
        let service = selecting("web", &format!("app=web,{missing}"));
        assert_eq!(
            verdict(&[service, serving("web", "app=web")]),
            format!("{expected} selector-near-miss"),
            "{missing}"
        );
    }
}

#[test]
fn no_fix_takes_a_leaders_label_out_of_a_selector() {
    let primary = selecting("db", "app=db,role=primary");
    for pods in [serving("db", "app=db"), ready_pod("db-0", "app=db")] {
        let found = check(&[primary.clone(), pods]);
        assert!(found[0].fix.starts_with("Keep role=primary"), "{found:?}");
    }
}

#[test]
fn neither_a_custom_resource_nor_a_neighbour_excuses_a_near_miss() {
    let operator = custom("Database", "checkout", json!({"replicas": 1}));
    let neighbour = selecting("zone", "app=checkout");
    for selector in ["app=chekout", "ap=checkout", "app=checkout,stack=shop"] {
        for pods in [
            serving("main", "app=checkout"),
            ready_pod("a", "app=checkout"),
        ] {
            let objects = [
                selecting("checkout-lb", selector),
                operator.clone(),
                neighbour.clone(),
                pods,
            ];
            assert_eq!(verdict(&objects), "error selector-near-miss", "{selector}");
        }
    }
}

#[test]
fn a_dump_with_pods_shows_that_an_operator_has_made_none() {
    let mut objects = vec![
        selecting("db", "app=db"),
        custom("Database", "db", json!({"replicas": 1})),
    ];
    assert_eq!(verdict(&objects), "info no-matching-pods");
    objects.push(ready_pod("other", "app=other"));
    assert_eq!(verdict(&objects), "error no-matching-pods");
}

#[test]
fn a_workload_without_replicas_still_shows_a_slip() {
    let idle = with(serving("main", "app=checkout"), "spec.replicas", json!(0));
    assert_eq!(
        verdict(&[selecting("pay", "app=chekout"), idle]),
        "error selector-near-miss"
    );
}

#[test]
fn a_probe_is_weighed_by_what_else_asks_its_port() {
    let probed = |probes: Value| {
        let mut container = probes;
        container["ports"] = json!([{"name": "http", "containerPort": 80}]);
        verdict(&[
            selecting("web", "app=web"),
            deployment("web", "app=web", container),
        ])
    };
    let asks = |port: Value| json!({"httpGet": {"port": port}});
    assert_eq!(probed(json!({"readinessProbe": asks(json!("http"))})), "");
    assert_eq!(probed(json!({"readinessProbe": asks(json!(80))})), "");
    assert_eq!(
        probed(json!({"readinessProbe": asks(json!("htp"))})),
        "error probe-port-missing"
    );
    assert_eq!(
        probed(json!({"readinessProbe": {"grpc": {"port": 81}}})),
        "warning probe-port-missing"
    );
    assert_eq!(
        probed(json!({"readinessProbe": asks(json!(81)), "livenessProbe": asks(json!(81))})),
        "info probe-port-missing"
    );
}

#[test]
fn an_injected_proxy_may_bring_a_named_port_and_excuses_no_slip() {
    let meshed = with(
        serving("web", "app=web"),
        "spec.template.metadata.annotations",
        labels("linkerd.io/inject=enabled"),
    );
    let admin = targeting(json!("linkerd-admin"));
    assert_eq!(
        verdict(&[admin.clone(), serving("web", "app=web")]),
        "error named-port-missing"
    );
    assert_eq!(
        verdict(&[admin, meshed.clone()]),
        "warning named-port-missing"
    );
    assert_eq!(
        verdict(&[targeting(json!("htp")), meshed]),
        "error named-port-missing"
    );
}

#[test]
fn a_second_workload_without_the_port_takes_traffic_that_it_cannot_serve() {
    let worker = deployment("worker", "app=web", json!({}));
    let objects = [targeting(json!(80)), serving("web", "app=web"), worker];
    assert_eq!(verdict(&objects), "warning selects-several-workloads");
    assert!(
        check(&objects)[0]
            .message
            .contains("Deployment worker takes traffic for port 80/TCP")
    );
}

#[test]
fn hand_written_endpoints_count_unless_a_selector_overwrites_them() {
    let subset = json!({
        "addresses": [{"ip": "192.0.2.1"}, {"ip": "192.0.2.2"}],
        "notReadyAddresses": [{"ip": "192.0.2.3"}],
        "ports": [{"name": "http", "port": 5432}],
    });
    let endpoints = object("Endpoints", "web", json!({"subsets": [subset]}));
    let mut session = loaded(&[service("web"), endpoints.clone()]);
    let item = &session.call(ops::Services::default()).unwrap().items[0];
    assert_eq!((item.ready, item.total), (2, 3));
    let mut objects = vec![selecting("web", "app=web"), endpoints];
    assert_eq!(verdict(&objects), "error endpoints-overwritten");
    objects.push(serving("web", "app=web"));
    assert_eq!(verdict(&objects), "warning endpoints-overwritten");
}

#[test]
fn a_hand_written_slice_leaves_the_rest_predicted_and_a_controllers_does_not() {
    let ready = |slice: Value| {
        let mut session = loaded(&[
            selecting("api", "app=api"),
            serving("api", "app=api"),
            service("web"),
            slice,
        ]);
        let services = session.call(ops::Services::default()).unwrap();
        Vec::from_iter(services.items.iter().map(|item| item.ready))
    };
    assert_eq!(ready(slice("web", "web", [endpoint(1)])), [1, 1]);
    assert_eq!(ready(managed([endpoint(1)])), [0, 1]);
}

#[test]
fn the_ports_of_a_kind_that_we_do_not_read_are_checked() {
    let rollout = custom("Rollout", "web", serving("web", "app=web")["spec"].take());
    assert_eq!(
        verdict(&[targeting(json!("http")), rollout.clone()]),
        "info no-matching-pods"
    );
    assert_eq!(
        verdict(&[targeting(json!("grpc")), rollout]),
        "error named-port-missing"
    );
}

#[test]
fn what_a_controller_may_fill_in_later_is_no_error() {
    assert_eq!(
        verdict(&[service("db"), slice("db", "db", [])]),
        "warning no-selector-no-slices"
    );
    let rollout = custom(
        "Rollout",
        "web-trial",
        serving("web", "app=web-trial")["spec"].take(),
    );
    assert_eq!(
        verdict(&[selecting("web-trial", "app=trial"), rollout]),
        "warning no-matching-pods"
    );
    let hook = with(
        targeting(json!("http")),
        "spec.selector",
        labels("example.com/hook=on"),
    );
    assert_eq!(
        verdict(&[hook, serving("manager", "app=manager")]),
        "info no-matching-pods"
    );
}

#[test]
fn the_members_of_a_stateful_set_may_have_any_word_for_their_leader() {
    let members = with(serving("db", "app=db"), "kind", json!("StatefulSet"));
    let saved = with(
        members.clone(),
        "status",
        json!({"replicas": 1, "readyReplicas": 1}),
    );
    for label in ["leader=yes", "role=Primary", "role=rw", "db-state=up"] {
        for members in [&members, &saved] {
            let objects = [selecting("db", &format!("app=db,{label}")), members.clone()];
            assert_eq!(verdict(&objects), "info no-matching-pods", "{label}");
        }
    }
}

#[test]
fn a_job_with_the_right_labels_hides_no_slip_and_a_cron_job_takes_traffic() {
    let job = with(
        deployment("migrate", "app=web", json!({})),
        "apiVersion",
        json!("batch/v1"),
    );
    let schedule = json!({"jobTemplate": {"spec": job["spec"]}});
    let cron_job = with(
        custom("CronJob", "clean", schedule),
        "apiVersion",
        json!("batch/v1"),
    );
    let web = selecting("web", "app=web");
    for batch in [with(job, "kind", json!("Job")), cron_job] {
        let slipped = [web.clone(), serving("web", "app=wbe"), batch.clone()];
        assert_eq!(verdict(&slipped), "error selector-near-miss");
        let sound = [web.clone(), serving("web", "app=web"), batch];
        assert_eq!(verdict(&sound), "warning selects-several-workloads");
    }
}

#[test]
fn the_idle_half_of_blue_and_green_and_a_placeholder_are_no_errors() {
    let objects = [
        selecting("web", "app=web,color=blue"),
        selecting("web-preview", "app=web,color=green"),
        serving("web-blue", "app=web,color=blue"),
    ];
    assert_eq!(verdict(&objects), "warning no-matching-pods");
    let unfilled = [targeting(json!("${PORT}")), serving("web", "app=web")];
    assert_eq!(verdict(&unfilled), "warning named-port-missing");
}

#[test]
fn saved_endpoints_count_where_the_dump_has_no_pods_and_malformed_ones_are_named() {
    let endpoints = |ip: &str| {
        let subset = json!({"addresses": [{"ip": ip}], "ports": [{"name": "http", "port": 80}]});
        object(
            "Endpoints",
            "web",
            json!({"metadata": {"uid": "1"}, "subsets": [subset]}),
        )
    };
    let mut session = loaded(&[selecting("web", "app=web"), endpoints("192.0.2.1")]);
    assert_eq!(
        session.call(ops::Services::default()).unwrap().items[0].ready,
        1
    );
    let mut session = loaded(&[service("web"), endpoints("db.example.com")]);
    let left_out = session
        .call(ops::Check::default())
        .unwrap()
        .body
        .coverage
        .input_left_out;
    assert!(left_out[0].contains("db.example.com"), "{left_out:?}");
}

#[test]
fn an_annotation_silences_a_code_in_check_and_not_in_why() {
    let annotated = |codes| {
        let annotations = json!({"headcount.dev/ignore": codes});
        with(
            selecting("web", "app=web"),
            "metadata.annotations",
            annotations,
        )
    };
    assert_eq!(
        verdict(&[annotated("scaled-to-zero")]),
        "warning no-matching-pods"
    );
    let silenced = [annotated("scaled-to-zero, no-matching-pods")];
    assert_eq!(verdict(&silenced), "");
    let why = call(&mut loaded(&silenced), json!({"op": "why", "name": "web"}));
    assert_eq!(why["findings"][0]["code"], "no-matching-pods");
}
