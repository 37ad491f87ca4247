//! The overview, its search, the map and what-if edits, on the dump with a fault of each kind.

use headcount_api::Session;
use serde_json::{Value, json};

use crate::{call, configured};

const FAULTS: &str = include_str!("../../../../tests/corpus/faults.json");

fn loaded(text: &str) -> Session {
    let mut session = configured(json!({"debounce": {}}));
    call(&mut session, json!({"op": "load", "text": text}));
    call(&mut session, json!({"op": "poll", "now": 0}));
    session
}

fn each(list: &Value, field: &str) -> Vec<Value> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item.pointer(field).cloned().unwrap_or_default())
        .collect()
}

fn search(session: &mut Session, text: &str) -> Value {
    call(session, json!({"op": "overview", "search": text}))
}

fn map(session: &mut Session, name: &str) -> Value {
    call(session, json!({"op": "service-map", "name": name}))
}

/// Makes an edit at `at`, and lets it take effect.
fn suppose(session: &mut Session, at: u64, mut edit: Value) {
    edit["at"] = json!(at);
    call(session, edit);
    call(session, json!({"op": "poll", "now": at}));
}

fn refusal(session: &mut Session, request: Value) -> Value {
    serde_json::from_slice::<Value>(&session.call_json(request.to_string().as_bytes())).unwrap()["error"].take()
}

#[test]
fn broken_services_come_first_with_their_reasons() {
    let overview = search(&mut loaded(FAULTS), "");
    let mut order = each(&overview["items"], "/health");
    order.dedup();
    assert_eq!(order, ["down", "degraded", "idle", "ok"]);
    let row = |name| {
        overview["items"]
            .as_array()
            .unwrap()
            .iter()
            .find(|item| item["name"] == name)
            .unwrap()
    };
    assert_eq!(
        row("checkout")["reason"],
        "wants app=checkout, pods have app=chekout"
    );
    let healths = ["checkout", "billing", "drained", "big"].map(|name| &row(name)["health"]);
    assert_eq!(healths, ["down", "degraded", "idle", "ok"]);
    assert_eq!(overview["pods"], json!([]));
}

#[test]
fn the_parts_of_an_overview_add_up_to_the_whole() {
    let session = &mut loaded(FAULTS);
    let whole = search(session, "");
    let all = whole["items"].as_array().unwrap();
    for (part, expected) in all.chunks(7).enumerate() {
        assert_eq!(
            call(
                session,
                json!({"op": "overview", "offset": part * 7, "limit": 7})
            )["items"],
            json!(expected)
        );
    }
    let beyond = call(
        session,
        json!({"op": "overview", "offset": u32::MAX, "limit": 2}),
    );
    assert_eq!(beyond["items"], json!(all[all.len() - 2..]));
    let down = call(session, json!({"op": "overview", "only": "down"}));
    assert_eq!(
        (&down["tally"], &down["matched"]),
        (&whole["tally"], &whole["tally"]["down"])
    );
}

#[test]
fn one_box_takes_a_name_a_selector_an_address_or_an_owner() {
    let session = &mut loaded(FAULTS);
    let pod = search(session, "app=billing")["pods"][0].take();
    let ip = pod["ips"][0].as_str().unwrap();
    let cluster_ip = map(session, "billing")["service"]["clusterIPs"][0].take();
    for (text, kind, services, pods) in [
        (" BILL ", "name", &["billing"][..], 1),
        ("shop/bill", "name", &["billing"], 1),
        ("hop/bill", "name", &[], 0),
        ("app in (billing)", "selector", &["billing"], 1),
        ("app=checkout", "selector", &["checkout"], 0),
        (ip, "ip", &["billing"], 1),
        (&format!("{ip}:8080"), "ip", &["billing"], 1),
        (cluster_ip.as_str().unwrap(), "ip", &["billing"], 0),
        ("Deployment/shop/absent", "object", &[], 0),
    ] {
        let found = search(session, text);
        assert_eq!(each(&found["items"], "/name"), services, "{text}");
        assert_eq!(
            (&found["searchedBy"], &found["podsMatched"]),
            (&json!(kind), &json!(pods)),
            "{text}"
        );
    }
    let on_node = search(session, &format!("Node/{}", pod["node"].as_str().unwrap()));
    assert!(each(&on_node["items"], "/name").contains(&json!("billing")));
    assert_eq!(
        refusal(session, json!({"op": "overview", "search": "app in (a"}))["code"],
        "bad-selector"
    );
}

#[test]
fn every_map_agrees_with_its_count_and_stays_within_its_limit() {
    let session = &mut loaded(FAULTS);
    for service in search(session, "")["items"].as_array().unwrap() {
        for by in ["workload", "zone"] {
            let map = call(
                session,
                json!({"op": "service-map", "name": service["name"], "groupBy": by, "limit": 3}),
            );
            assert_eq!(&map["service"], service);
            let states = each(&map["groups"], "/states");
            let ready = states
                .iter()
                .flat_map(|states| states.as_array().unwrap())
                .filter(|s| s["state"] == "ready");
            assert_eq!(
                service["ready"],
                ready
                    .map(|state| state["count"].as_u64().unwrap())
                    .sum::<u64>(),
                "{map}"
            );
            assert!(
                each(&map["groups"], "/members/3")
                    .iter()
                    .all(Value::is_null)
            );
        }
    }
    let zones = call(
        session,
        json!({"op": "service-map", "name": "big", "groupBy": "zone"}),
    );
    assert_eq!(each(&zones["groups"], "/name"), ["zone-a"]);
    assert_eq!(
        map(session, "checkout")["findings"][0]["nearMiss"]["app"],
        "chekout"
    );
}

#[test]
fn what_is_pasted_finds_what_its_plain_form_does() {
    let session = &mut loaded(FAULTS);
    let pod = search(session, "app=billing")["pods"][0].take();
    let [name, node, ip] =
        [&pod["name"], &pod["node"], &pod["ips"][0]].map(|it| it.as_str().unwrap());
    for text in [
        "svc/billing",
        "Services/billing",
        "billing.shop",
        "billing:80",
        "billing.shop.svc:http",
        "http://billing.shop.svc/x?a=1,2",
        "postgres://billing:5432",
    ] {
        let found = search(session, text);
        assert_eq!(each(&found["items"], "/name"), ["billing"], "{text}");
        assert_eq!(found["podsMatched"], 0, "{text}");
    }
    for (pasted, plain) in [
        (&*format!("pod/{name}"), name),
        (&format!("{name}.billing.shop.svc"), name),
        (&format!("node/{node}"), &format!("Node/{node}")),
        (&format!("http://{ip}:8080/healthz"), ip),
        ("app: billing", "app=billing"),
        ("selector:   matchLabels: app: 'billing'", "app=billing"),
        (r#"{"labels": {"app":"billing"}}"#, "app=billing"),
    ] {
        let found = search(session, pasted);
        assert_ne!(found["podsMatched"], 0, "{pasted}");
        assert_eq!(found, search(session, plain), "{pasted}");
    }
    for text in ["svc/bill", "billing.other", "pod/", "http://", ":", "a: b:"] {
        let found = search(session, text);
        assert_eq!([&found["matched"], &found["podsMatched"]], [0, 0], "{text}");
    }
}

#[test]
fn a_pod_has_a_reason_for_each_service_that_does_not_count_it() {
    let session = &mut loaded(FAULTS);
    let mut codes = Vec::new();
    for pod in call(session, json!({"op": "pods"}))["items"]
        .as_array()
        .unwrap()
    {
        let request = json!({"op": "why-pod", "namespace": pod["namespace"], "name": pod["name"]});
        let why = call(session, request);
        let findings = why["findings"].as_array().map_or(&[][..], Vec::as_slice);
        for service in why["services"].as_array().unwrap() {
            let has_reason = findings.iter().any(|it| it["service"] == service["name"]);
            assert_eq!(service["ready"], !has_reason, "{why}");
        }
        for finding in findings {
            assert_eq!(finding["pods"], json!([pod["name"]]));
            codes.push(finding["code"].clone());
        }
    }
    for code in [
        "selector-near-miss",
        "pods-in-other-namespace",
        "pod-not-ready",
    ] {
        assert!(codes.contains(&json!(code)), "{code}");
    }
}

#[test]
fn a_corrected_selector_brings_the_backends_into_a_dump() {
    let session = &mut loaded(FAULTS);
    suppose(
        session,
        5000,
        json!({"op": "suppose-service", "name": "checkout", "selector": "app=chekout"}),
    );
    let after = map(session, "checkout");
    assert_eq!(after["findings"], json!([]));
    assert_eq!(
        after["history"],
        json!([{"at": 0, "ready": 0, "published": 0}, {"at": 5000, "ready": 2, "published": 2}])
    );
    for selector in ["app!=a", "app=a,app=b", "app in (a,b)", "app=("] {
        let error = refusal(
            session,
            json!({"op": "suppose-service", "name": "checkout", "selector": selector}),
        );
        assert_eq!(error["code"], "bad-selector", "{selector}");
    }
    assert_eq!(map(session, "checkout"), after);
}

#[test]
fn an_unready_replica_of_a_manifest_is_held_for_the_window_that_is_set() {
    let session = &mut loaded(
        "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}\n---\n\
         {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 3, \
          selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}}}}",
    );
    for text in [
        "Deployment/default/web",
        "deploy/default/web",
        "deployment.apps/web",
    ] {
        assert_eq!(search(session, text)["podsMatched"], 3, "{text}");
    }
    suppose(
        session,
        5000,
        json!({"op": "suppose-pod", "name": "web-1", "ready": false}),
    );
    assert_eq!(
        call(session, json!({"op": "pod", "name": "web-1"}))["services"][0]["ready"],
        false
    );
    let held = map(session, "web");
    assert_eq!(held["service"]["hold"], json!({"until": 65_000, "next": 2}));
    assert_eq!(
        each(&held["groups"][0]["members"], "/state"),
        ["not-ready", "ready", "ready"]
    );
    assert_eq!(each(&held["findings"], "/finding/code"), ["pod-not-ready"]);
    suppose(
        session,
        6000,
        json!({"op": "suppose-window", "window": "10s"}),
    );
    call(session, json!({"op": "poll", "now": 20_000}));
    assert_eq!(
        map(session, "web")["history"][2],
        json!({"at": 15_000, "ready": 2, "published": 2})
    );
}

#[test]
fn a_session_that_follows_a_cluster_supposes_nothing() {
    let session = &mut configured(json!({"debounce": {}}));
    call(session, json!({"op": "follow"}));
    let error = refusal(session, json!({"op": "suppose-window", "window": "1s"}));
    assert!(
        error["message"]
            .as_str()
            .unwrap()
            .contains("follows a cluster"),
        "{error}"
    );
}

#[test]
fn nothing_that_is_supposed_reaches_a_registry() {
    let publishing = json!({"op": "configure", "debounce": {}, "registries": [{}]});
    let edits = [
        json!({"op": "suppose-service", "namespace": "shop", "name": "checkout", "selector": "app=chekout"}),
        json!({"op": "suppose-pod", "namespace": "shop", "name": "checkout-0", "labels": "app=checkout"}),
        json!({"op": "suppose-window", "window": "1s"}),
    ];
    let session = &mut loaded(FAULTS);
    for edit in &edits {
        call(session, edit.clone());
    }
    call(session, publishing);
    assert_eq!(call(session, json!({"op": "services"}))["items"], json!([]));
    call(session, json!({"op": "load", "text": FAULTS}));
    for edit in edits {
        let error = refusal(session, edit);
        assert!(
            error["message"]
                .as_str()
                .unwrap()
                .contains("publishes to a registry"),
            "{error}"
        );
    }
}

#[test]
fn kept_verdicts_equal_fresh_ones_after_any_change() {
    let session = &mut loaded(FAULTS);
    let objects = serde_json::from_str::<Value>(FAULTS).unwrap()["items"].take();
    let objects = objects
        .as_array()
        .unwrap()
        .iter()
        .filter(|object| object["metadata"]["labels"]["app"] != "big");
    let objects = Vec::from_iter(objects);
    let mut random = fastrand::Rng::with_seed(7);
    for step in 0..300 {
        let mut object = objects[random.usize(..objects.len())].clone();
        let kind = ["MODIFIED", "DELETED"][step % 3 / 2];
        if object["kind"] == "Pod" {
            let other = objects[random.usize(..objects.len())];
            let part = ["/status", "/metadata/labels"][random.usize(..2)];
            if other["kind"] == "Pod"
                && let Some(value) = other.pointer(part)
                && let Some(own) = object.pointer_mut(part)
            {
                *own = value.clone();
            }
        }
        call(
            session,
            json!({"op": "apply", "type": kind, "object": object}),
        );
        for kept in search(session, "")["items"].as_array().unwrap() {
            let request = json!({"op": "service-map", "name": kept["name"], "limit": 0});
            assert_eq!(kept, &call(session, request)["service"], "step {step}");
        }
    }
}

#[test]
fn a_service_is_found_by_its_dns_name_and_with_its_kind() {
    let mut session = loaded(FAULTS);
    for text in ["cart.shop.svc.cluster.local", "service/shop/cart"] {
        assert_eq!(
            each(&search(&mut session, text)["items"], "/name"),
            ["cart"],
            "{text}"
        );
    }
}

#[test]
fn a_selector_cannot_be_tried_on_a_dump_without_pods() {
    let objects = [
        crate::objects::selecting("web", "app=web"),
        crate::objects::backends("web", 3),
    ];
    let edit = json!({"op": "suppose-service", "name": "web", "selector": "app=web"});
    assert_eq!(
        refusal(&mut crate::loaded(&objects), edit)["code"],
        "bad-request"
    );
}
