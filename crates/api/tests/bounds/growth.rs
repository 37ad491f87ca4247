//! Input that is large in one dimension gets the right answer in bounded memory, or a refusal.

use std::collections::BTreeMap;

use headcount_api::{Session, ops};
use headcount_core::Debounce;
use serde_json::{Value, json};

use crate::{MIB, peak_of, take_turn};

fn load(session: &mut Session, name: &str, text: String) -> u64 {
    let name = Some(name.to_owned());
    session.call(ops::Load { text, name }).unwrap().objects
}

fn loaded(objects: &[Value]) -> Session {
    let mut session = Session::default();
    load(&mut session, "a.json", json!(objects).to_string());
    session
}

fn ask(session: &mut Session, request: Value) -> Value {
    serde_json::from_slice(&session.call_json(request.to_string().as_bytes())).unwrap()
}

fn findings(session: &mut Session) -> Vec<Value> {
    let answer = ask(session, json!({"op": "check"}));
    answer["ok"]["findings"].as_array().unwrap().clone()
}

fn service(name: &str, selector: Value, ports: Value) -> Value {
    let metadata = json!({"name": name, "labels": {"app": name}});
    json!({"kind": "Service", "metadata": metadata, "spec": {"selector": selector, "ports": ports}})
}

fn workload(kind: &str, replicas: u32, labels: Value) -> Value {
    let spec = json!({"containers": [{"name": "a", "image": "a"}]});
    let template = json!({"metadata": {"labels": labels}, "spec": spec});
    json!({"kind": kind, "metadata": {"name": "w"}, "spec": {"replicas": replicas, "template": template}})
}

fn labels(count: usize) -> Value {
    Value::from_iter((0..count).map(|n| (format!("k{n}"), format!("v{n}"))))
}

#[test]
fn too_much_to_predict_is_refused_until_the_input_shrinks() {
    let _turn = take_turn();
    for (kind, services, labels, words) in [
        ("Deployment", 100, labels(1), "more than 20000000 pods"),
        ("StatefulSet", 1, labels(100), "more than 5000000 labels"),
    ] {
        let ports = json!([{"port": 80}]);
        let each = |n| service(&format!("s{n}"), json!({"k0": "v0"}), ports.clone());
        let mut objects = Vec::from_iter((0..services).map(each));
        objects.push(workload(kind, 500_000, labels.clone()));
        let (mut session, peak) = peak_of(|| {
            let mut session = Session::default();
            let debounce = Debounce::default();
            ask(
                &mut session,
                json!({"op": "configure", "debounce": debounce}),
            );
            load(&mut session, "a.json", json!(objects).to_string());
            let answer = ask(&mut session, json!({"op": "services"}));
            assert_eq!(answer["error"]["code"], "bad-input");
            assert!(answer.to_string().contains(words), "{answer}");
            session
        });
        assert!(peak < 5 * MIB, "{peak}");
        assert_eq!(session.call(ops::Poll::default()).unwrap().changes, []);
        assert!(!session.call(ops::Status {}).unwrap().synced);

        load(
            &mut session,
            "a.json",
            workload(kind, 3, labels).to_string(),
        );
        let answer = ask(&mut session, json!({"op": "services"}));
        assert_eq!(answer["ok"]["items"][0]["ready"], 3);
        assert!(session.call(ops::Status {}).unwrap().synced);
    }
}

/// So many Services, each with a port of its own, and a workload of 10,000 replicas that all select.
fn on_one_workload(services: usize, label_of: fn(usize) -> usize) -> Vec<Value> {
    let each = |n| {
        let selector = json!({format!("k{}", label_of(n)): format!("v{}", label_of(n))});
        service(&format!("s{n}"), selector, json!([{"port": n + 1}]))
    };
    let mut objects = Vec::from_iter((0..services).map(each));
    objects.push(workload("Deployment", 10_000, labels(services)));
    objects
}

#[test]
fn services_that_select_alike_share_their_predicted_endpoints() {
    let _turn = take_turn();
    let objects = on_one_workload(201, |_| 0);
    let ([answer, graph], peak) = peak_of(|| {
        let mut session = loaded(&objects);
        ["services", "graph"].map(|op| ask(&mut session, json!({"op": op})))
    });
    let refusal = graph["error"]["message"].as_str().unwrap();
    assert!(refusal.contains("too many for one graph"), "{refusal}");
    let items = answer["ok"]["items"].as_array().unwrap();
    assert_eq!(items.len(), 201);
    assert!(items.iter().all(|it| it["ports"][0]["ready"] == 10_000));
    assert!(peak < 10 * MIB, "{peak}");
}

#[test]
fn too_many_endpoints_that_are_not_shared_are_refused() {
    let _turn = take_turn();
    let objects = on_one_workload(201, |n| n);
    let (answer, peak) = peak_of(|| ask(&mut loaded(&objects), json!({"op": "services"})));
    let message = answer["error"]["message"].as_str().unwrap();
    assert!(message.contains("more than 2000000 endpoints"), "{answer}");
    assert!(peak < 10 * MIB, "{peak}");
}

#[test]
fn a_replaced_workload_gives_back_its_replicas() {
    let _turn = take_turn();
    let large = workload("Deployment", 400_000, labels(1));
    let mut session = loaded(&[large.clone(), large.clone()]);
    load(&mut session, "a.json", large.to_string());
    let other = workload("StatefulSet", 100_001, labels(1)).to_string();
    let request = json!({"op": "load", "text": other});
    let answer = ask(&mut session, request.clone());
    assert!(answer.to_string().contains("500001 replicas"), "{answer}");
    ask(
        &mut session,
        json!({"op": "apply", "type": "DELETED", "object": large}),
    );
    assert_eq!(ask(&mut session, request)["ok"]["objects"], 1);
}

#[test]
fn a_yaml_list_takes_little_more_than_its_text_wherever_its_kind_is() {
    let _turn = take_turn();
    // Together they are past the limit on one object's values.
    const PODS: u64 = 3_000;
    let arguments = "      - a\n".repeat(400);
    let pods = |kind: &str| {
        String::from_iter((0..PODS).map(|n| {
            format!("- {kind}metadata:\n    name: p{n}\n  spec:\n    containers:\n    - args:\n{arguments}")
        }))
    };
    for text in [
        format!("apiVersion: v1\nitems:\n{}kind: PodList\n", pods("")),
        pods("kind: Pod\n  "),
    ] {
        let length = text.len();
        let (objects, peak) = peak_of(|| load(&mut Session::default(), "a.yaml", text));
        assert_eq!(objects, PODS);
        assert!(peak < 2 * length, "{peak} for {length}");
    }
}

#[test]
fn items_that_wait_for_their_kind_keep_their_aliases_in_each_document() {
    let _turn = take_turn();
    let list = |name: &str| {
        format!(
            "base: &base {{ports: [{{port: 80}}]}}\nitems:\n- metadata: {{name: {name}1}}\n\
             - {{kind: Namespace, metadata: {{name: {name}}}}}\n\
             - {{metadata: {{name: {name}2}}, spec: *base}}\nkind: ServiceList\n...\n"
        )
    };
    let mut session = Session::default();
    assert_eq!(load(&mut session, "a.yaml", list("a") + &list("b")), 6);
    let answer = ask(&mut session, json!({"op": "services"}));
    assert_eq!(answer["ok"]["items"][3]["ports"][0]["port"], 80);
}

#[test]
fn each_of_thousands_of_ports_has_the_backends_of_the_slices_that_list_it() {
    let _turn = take_turn();
    let ports = |step: usize| {
        let port = |n: usize| json!({"name": format!("p{n}"), "port": n + 1});
        Value::from_iter((0..6_000).step_by(step).map(port))
    };
    let slice = |step: usize, ips: &[&str]| {
        let labels = json!({"kubernetes.io/service-name": "a"});
        let endpoints = Value::from_iter(ips.iter().map(|ip| json!({"addresses": [ip]})));
        json!({"kind": "EndpointSlice", "metadata": {"name": format!("a{step}"), "labels": labels},
            "addressType": "IPv4", "ports": ports(step), "endpoints": endpoints})
    };
    let mut session = loaded(&[
        service("a", json!({}), ports(1)),
        slice(2, &["10.0.0.1", "10.0.0.2"]),
        slice(3, &["10.0.0.2", "10.0.0.3", "10.0.0.4"]),
    ]);
    let answer = ask(&mut session, json!({"op": "services"}));
    let counted = answer["ok"]["items"][0]["ports"].as_array().unwrap();
    let ready = Vec::from_iter(counted.iter().map(|it| it["ready"].as_u64().unwrap()));
    assert_eq!(ready, [4, 0, 2, 3, 2, 0].repeat(1_000));
}

#[test]
fn the_one_label_that_is_missing_among_thousands_is_named() {
    let _turn = take_turn();
    let mut session = loaded(&[
        service("a", labels(5_000), json!([{"port": 80}])),
        workload("Deployment", 1, labels(4_999)),
    ]);
    assert_eq!(
        findings(&mut session)[0]["summary"],
        "pods lack k4999=v4999"
    );
}

#[test]
fn a_monitor_follows_its_selector_and_its_namespaces_as_they_change() {
    let _turn = take_turn();
    let mut session = loaded(&[service(
        "a",
        json!({}),
        json!([{"name": "http", "port": 80}]),
    )]);
    for (app, namespaces, is_monitored) in [
        ("a", json!({"matchNames": ["default", "default"]}), true),
        ("a", json!({}), false),
        ("a", json!({"any": true}), true),
        ("b", json!({"any": true}), false),
    ] {
        let spec = json!({"selector": {"matchLabels": {"app": app}}, "namespaceSelector": namespaces,
            "endpoints": [{"port": "http"}]});
        let object = json!({"apiVersion": "monitoring.coreos.com/v1", "kind": "ServiceMonitor",
            "metadata": {"name": "m", "namespace": "metrics"}, "spec": spec});
        ask(&mut session, json!({"op": "apply", "object": object}));
        let answer = ask(&mut session, json!({"op": "service", "name": "a"}));
        let dependents = answer["ok"]["dependents"].as_array().map_or(0, Vec::len);
        assert_eq!(dependents, usize::from(is_monitored), "{object}");
        let is_blamed = findings(&mut session)
            .iter()
            .any(|it| it["object"]["name"] == "m");
        assert_eq!(is_blamed, !is_monitored, "{object}");
    }
}

/// So many of each of two things that work on their product would stand out.
const MANY: usize = 5_000;
const GATEWAY_API: &str = "gateway.networking.k8s.io/v1";

fn object(api_version: &str, kind: &str, (namespace, name): (&str, &str), spec: Value) -> Value {
    let metadata = json!({"namespace": namespace, "name": name});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
}

/// The findings with this code, each under the last number in its message before `mark`.
fn numbered(session: &mut Session, code: &str, mark: &str) -> BTreeMap<usize, Value> {
    let coded = findings(session)
        .into_iter()
        .filter(|it| it["code"] == code);
    let number = |finding: &Value| {
        let (before, _) = finding["message"].as_str()?.split_once(mark)?;
        let mut runs = before.rsplit(|c: char| !c.is_ascii_digit());
        runs.find_map(|digits| digits.parse().ok())
    };
    coded.map(|it| (number(&it).unwrap(), it)).collect()
}

#[test]
fn each_of_thousands_of_routes_is_told_the_gateway_that_it_misses() {
    let _turn = take_turn();
    let mut objects = Vec::new();
    for n in 0..MANY {
        let name = format!("public-{n}");
        objects.push(object(GATEWAY_API, "Gateway", ("edge", &name), json!({})));
        let (home, wanted) = match n % 2 {
            0 => ("edge", format!("pubilc-{n}")),
            _ => ("shop", name.clone()),
        };
        let spec = json!({"parentRefs": [{"name": wanted}]});
        objects.push(object(GATEWAY_API, "HTTPRoute", (home, &name), spec));
    }
    let found = numbered(&mut loaded(&objects), "route-not-attached", " is not");
    assert_eq!(found.len(), MANY);
    for (n, finding) in found {
        let hint = format!("though edge/public-{n} does");
        assert!(
            finding["message"].as_str().unwrap().ends_with(&hint),
            "{finding}"
        );
        assert_eq!(finding["severity"], ["error", "warning"][n % 2]);
    }
}

#[test]
fn of_thousands_of_monitors_those_without_a_service_or_a_port_are_named() {
    let _turn = take_turn();
    let mut objects = Vec::new();
    for n in 0..MANY {
        let name = format!("a{n}");
        objects.push(service(
            &name,
            json!({}),
            json!([{"name": "http", "port": 80}]),
        ));
        let (app, port) = [("none", "http"), (&name, "web"), (&name, "http")][n % 3];
        let spec =
            json!({"selector": {"matchLabels": {"app": app}}, "endpoints": [{"port": port}]});
        objects.push(object(
            "monitoring.coreos.com/v1",
            "ServiceMonitor",
            ("default", &name),
            spec,
        ));
    }
    let mut session = loaded(&objects);
    for (first, code) in [(0, "service-not-found"), (1, "service-port-not-found")] {
        let found = numbered(&mut session, code, " s");
        assert!(found.into_keys().eq((first..MANY).step_by(3)), "{code}");
    }
}

/// An object whose `MARK` is a list of these, each on a line of its own from the second on.
fn with_lines(object: &Value, items: impl Iterator<Item = Value>) -> String {
    let lines = Vec::from_iter(items.map(|it| it.to_string())).join(",\n");
    object
        .to_string()
        .replace(r#""MARK""#, &format!("[\n{lines}]"))
}

#[test]
fn each_of_thousands_of_closed_ports_is_told_the_rule_that_was_meant_for_it() {
    let _turn = take_turn();
    let port = |n| json!({"name": format!("p{n}"), "port": n, "targetPort": 30_000 + n});
    let mut session = loaded(&[
        service("a", labels(1), (1..=MANY).map(port).collect()),
        workload("StatefulSet", 3, labels(1)),
    ]);
    let rules = (1..=MANY).map(|n| match n % 4 {
        0 => json!({"port": 30_000 + n}),
        1 => json!({"port": n}),
        2 => json!({"port": format!("p{n}")}),
        _ => json!({"port": 30_000 + n, "protocol": "UDP"}),
    });
    let spec = json!({"podSelector": {}, "ingress": [{"ports": "MARK"}]});
    let policy = object(
        "networking.k8s.io/v1",
        "NetworkPolicy",
        ("default", "a"),
        spec,
    );
    load(&mut session, "b.json", with_lines(&policy, rules));
    let found = numbered(&mut session, "policy-blocks-port", " leads");
    assert!(found.keys().copied().eq((1..=MANY).filter(|n| n % 4 > 0)));
    for (n, finding) in found {
        assert_eq!(finding["fixAt"]["line"], n + 1);
        assert_eq!(finding["pods"], json!(["w-0", "w-1", "w-2"]));
        let fix = finding["fix"].as_str().unwrap();
        assert_eq!(fix.contains("another protocol"), n % 4 == 3, "{fix}");
    }
}

#[test]
fn each_of_thousands_of_findings_about_one_object_has_its_line() {
    let _turn = take_turn();
    let port = |n| json!({"name": format!("p{n}"), "port": n});
    let ports = (1..=MANY).step_by(2).map(port).collect();
    let mut session = loaded(&[
        service("a", labels(1), ports),
        workload("Deployment", 1, labels(1)),
    ]);
    let paths =
        (1..=MANY).map(|n| json!({"backend": {"service": {"name": "a", "port": {"number": n}}}}));
    let spec = json!({"rules": [{"http": {"paths": "MARK"}}]});
    let ingress = object("networking.k8s.io/v1", "Ingress", ("default", "a"), spec);
    load(&mut session, "b.json", with_lines(&ingress, paths));
    let found = numbered(&mut session, "service-port-not-found", " of Service");
    assert!(found.keys().copied().eq((2..=MANY).step_by(2)));
    for (n, finding) in found {
        assert_eq!(finding["fixAt"]["line"], n + 1);
    }
}

#[test]
fn a_url_is_traced_through_thousands_of_gateways_and_grants() {
    let _turn = take_turn();
    let mut objects = vec![workload("Deployment", 1, labels(1))];
    for n in 0..MANY {
        let name = format!("a{n}");
        objects.push(service(&name, labels(1), json!([{"port": 80}])));
        let listeners = json!({"listeners": [{"name": "a", "port": 80, "protocol": "HTTP"}]});
        objects.push(object(GATEWAY_API, "Gateway", ("edge", &name), listeners));
        let backends = json!([{"namespace": "default", "name": name, "port": 80}]);
        let route = json!({"parentRefs": [{"name": name}], "rules": [{"backendRefs": backends}]});
        objects.push(object(GATEWAY_API, "HTTPRoute", ("edge", &name), route));
        let from =
            json!({"group": "gateway.networking.k8s.io", "kind": "HTTPRoute", "namespace": "edge"});
        let grant = json!({"from": [from], "to": [{"group": "", "kind": "Service", "name": name}]});
        if n != 77 {
            objects.push(object(
                GATEWAY_API,
                "ReferenceGrant",
                ("default", &name),
                grant,
            ));
        }
    }
    let answer = ask(
        &mut loaded(&objects),
        json!({"op": "trace", "target": "http://shop.example/"}),
    );
    assert_eq!(answer["ok"]["path"].as_array().unwrap().len(), 3 * MANY);
    let [finding] = &answer["ok"]["findings"].as_array().unwrap()[..] else {
        panic!("{}", answer["ok"]["findings"]);
    };
    assert_eq!(finding["code"], "reference-not-permitted");
    assert_eq!(finding["service"], "a77");
}

#[test]
fn any_of_many_custom_resources_may_make_a_missing_service() {
    let _turn = take_turn();
    let custom =
        |name| json!({"apiVersion": "x.io/v1", "kind": "Thing", "metadata": {"name": name}});
    let mut objects = Vec::from_iter((0..2500).map(|n| custom(format!("a{n}"))));
    let backend = json!({"service": {"name": "grafana-service", "port": {"number": 80}}});
    objects.extend([
        custom("grafana".to_owned()),
        json!({"kind": "Service", "metadata": {"name": "grafana"}, "spec": {"type": "ExternalName", "externalName": "a.example"}}),
        json!({"kind": "Ingress", "metadata": {"name": "i"}, "spec": {"defaultBackend": backend}}),
    ]);
    let findings = findings(&mut loaded(&objects));
    assert_eq!(findings.len(), 1, "{findings:?}");
    assert_eq!(findings[0]["code"], "service-not-found");
    assert_eq!(findings[0]["severity"], "info");
}
