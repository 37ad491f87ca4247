//! Which Prometheus targets and DNS records exist.

use std::collections::BTreeSet;

use headcount_api::Session;
use serde_json::{Value, json};

use crate::objects::{backends, endpoint, object, service, slice, with};
use crate::{call, configured};

fn load(session: &mut Session, objects: &[Value]) {
    call(
        session,
        json!({"op": "load", "text": json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()}),
    );
}

fn holding(objects: &[Value]) -> Session {
    let mut session = configured(json!({}));
    load(&mut session, objects);
    session
}

fn groups(session: &mut Session, query: Value) -> Vec<Value> {
    serde_json::from_value(call(session, with(query, "op", json!("targets")))["items"].take())
        .unwrap()
}

fn targets(session: &mut Session, query: Value) -> Vec<String> {
    groups(session, query)
        .iter()
        .map(|group| group["targets"][0].as_str().unwrap().to_owned())
        .collect()
}

/// A name that ends in a dot is in the default zone.
fn resolve(session: &mut Session, kind: &str, name: &str) -> Value {
    let name = if name.ends_with('.') {
        format!("{name}headcount.internal")
    } else {
        name.to_owned()
    };
    call(
        session,
        json!({"op": "resolve", "type": kind, "name": name}),
    )
}

fn data(session: &mut Session, kind: &str, name: &str) -> Vec<Value> {
    let answers = resolve(session, kind, name)["answers"].take();
    answers
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|a| a["data"].as_object().unwrap().values().cloned())
        .collect()
}

fn v6(name: &str, endpoints: impl IntoIterator<Item = Value>) -> Value {
    with(slice(name, "web", endpoints), "addressType", json!("IPv6"))
}

fn at(address: &str, endpoint: Value) -> Value {
    with(endpoint, "addresses", json!([address]))
}

/// The ready pod of `endpoint(number)`.
fn pod(number: u32, app: &str) -> Value {
    let fields = json!({
        "metadata": {"uid": format!("uid-{number}"), "labels": {"app": app}},
        "spec": {"containers": [{"name": "app", "image": "app:1", "ports": [{"name": "web", "containerPort": 8080}]}]},
        "status": {"phase": "Running", "podIP": format!("10.0.0.{number}"), "conditions": [{"type": "Ready", "status": "True"}]},
    });
    object("Pod", &format!("p{number}"), fields)
}

#[test]
fn a_backend_is_one_target_in_the_first_family_that_lists_it() {
    let slices = [
        slice("a", "web", [endpoint(1), endpoint(2)]),
        slice(
            "b",
            "web",
            [endpoint(2), json!({"addresses": ["10.0.0.1"]})],
        ),
        v6(
            "c",
            [at("fd00::1", endpoint(1)), at("fd00::3", endpoint(3))],
        ),
    ];
    let mut session = holding(&[&slices[..], &[service("web")]].concat());
    assert_eq!(
        targets(&mut session, json!({})),
        ["10.0.0.1:8080", "10.0.0.2:8080", "[fd00::3]:8080"]
    );
    assert_eq!(
        targets(&mut session, json!({"family": "IPv6"})),
        ["[fd00::1]:8080", "[fd00::3]:8080"]
    );
    assert_eq!(
        data(&mut session, "SRV", "_http._tcp.web.shop.svc.").len(),
        3
    );
    load(
        &mut session,
        &[with(
            service("web"),
            "spec.ipFamilies",
            json!(["IPv6", "IPv4"]),
        )],
    );
    assert_eq!(
        targets(&mut session, json!({})),
        ["[fd00::1]:8080", "10.0.0.2:8080", "[fd00::3]:8080"]
    );
}

#[test]
fn of_addresses_without_a_reference_the_larger_family_is_listed() {
    let bare = |address| at(address, json!({}));
    let slices = [
        slice("a", "web", [bare("10.0.0.1")]),
        v6("b", [bare("fd00::1"), bare("fd00::2")]),
    ];
    let mut session = holding(&[&slices[..], &[service("web")]].concat());
    assert_eq!(
        targets(&mut session, json!({})),
        ["[fd00::1]:8080", "[fd00::2]:8080"]
    );
    assert_eq!(
        targets(&mut session, json!({"family": "ipv4"})),
        ["10.0.0.1:8080"]
    );
    assert_eq!(data(&mut session, "A", "web.shop.svc."), ["10.0.0.1"]);
}

#[test]
fn each_parameter_narrows_or_widens_the_list() {
    let not_ready = with(endpoint(3), "conditions.ready", json!(false));
    let mut session = holding(&[
        with(
            with(service("web"), "spec.selector.app", json!("web")),
            "metadata.labels.tier",
            json!("front"),
        ),
        slice("web", "web", [endpoint(1), not_ready]),
        service("lab/db"),
        slice("lab/db", "db", [endpoint(2)]),
        pod(1, "web"),
        pod(4, "batch"),
        with(pod(5, "batch"), "status.conditions", json!([])),
        with(pod(6, "batch"), "status.phase", json!("Succeeded")),
        with(pod(7, "bare"), "spec.containers", json!([{"name": "app"}])),
    ]);
    for (query, numbers) in [
        (json!({}), "2 1"),
        (json!({"namespace": "shop"}), "1"),
        (json!({"namespace": "lab,shop"}), "2 1"),
        (json!({"service": "db"}), "2"),
        (json!({"service": "shop/db,shop/web"}), "1"),
        (json!({"port": "http"}), "2 1"),
        (json!({"port": "80"}), "2 1"),
        (json!({"port": "8080"}), "2 1"),
        (json!({"port": "web"}), ""),
        (json!({"labelSelector": "app=web"}), "1"),
        (json!({"labelSelector": "!app"}), "2"),
        (json!({"serviceSelector": "tier=front"}), "1"),
        (json!({"includeNotReady": true}), "2 1 3"),
        (json!({"role": "pod"}), "4 7"),
        (json!({"role": "pod", "port": "web"}), "4"),
        (json!({"role": "pod", "family": "ipv6"}), ""),
        (
            json!({"role": "pod", "includeNotReady": true, "labelSelector": "app=batch"}),
            "4 5",
        ),
        (json!({"role": "all-pods"}), "1 4 7"),
    ] {
        let listed = targets(&mut session, query.clone()).join(" ");
        assert_eq!(
            listed.replace("10.0.0.", "").replace(":8080", ""),
            numbers,
            "{query}"
        );
    }
}

#[test]
fn labels_have_the_names_of_prometheus_and_only_allowed_annotations() {
    let annotations = json!({"prometheus.io/scrape": "true", "team.example/secret": "x"});
    let mut session = holding(&[
        with(service("web"), "metadata.annotations", annotations.clone()),
        slice("web-1", "web", [with(endpoint(1), "zone", json!("a"))]),
        with(pod(1, "say \"hi\""), "metadata.annotations", annotations),
    ]);
    let expected = [
        "endpointslice_address_target_kind=Pod endpointslice_address_target_name=p1 endpointslice_address_type=IPv4",
        "endpointslice_endpoint_conditions_ready=true endpointslice_endpoint_conditions_serving=true",
        "endpointslice_endpoint_conditions_terminating=false endpointslice_endpoint_zone=a endpointslice_name=web-1",
        "endpointslice_port=8080 endpointslice_port_name=http endpointslice_port_protocol=TCP namespace=shop",
        "pod_annotation_prometheus_io_scrape=true pod_annotationpresent_prometheus_io_scrape=true",
        "pod_container_image=app:1 pod_container_init=false pod_container_name=app pod_container_port_name=web",
        "pod_container_port_number=8080 pod_container_port_protocol=TCP pod_ip=10.0.0.1 pod_label_app=say \"hi\"",
        "pod_labelpresent_app=true pod_name=p1 pod_phase=Running pod_ready=true pod_uid=uid-1",
        "service_annotation_prometheus_io_scrape=true service_annotationpresent_prometheus_io_scrape=true",
        "service_name=web",
    ];
    let labels = groups(&mut session, json!({})).remove(0)["labels"].take();
    let pair = |(name, value): (&String, &Value)| {
        format!(
            "{}={}",
            name.strip_prefix("__meta_kubernetes_").unwrap(),
            value.as_str().unwrap()
        )
    };
    assert_eq!(
        Vec::from_iter(labels.as_object().unwrap().iter().map(pair)).join(" "),
        expected.join(" ")
    );

    load(
        &mut session,
        &[with(pod(1, "newer"), "metadata.uid", json!("another"))],
    );
    assert_eq!(
        groups(&mut session, json!({}))[0]["labels"].get("__meta_kubernetes_pod_name"),
        None
    );
}

#[test]
fn a_change_between_pages_neither_loses_nor_repeats_the_other_targets() {
    let mut session = holding(&[service("web"), backends("web", 9)]);
    let first = call(&mut session, json!({"op": "targets", "limit": 6}));
    assert_eq!(first["items"].as_array().unwrap().len(), 3);
    load(&mut session, &[slice("web", "web", (3..9).map(endpoint))]);
    let rest = targets(&mut session, json!({"continue": first["continue"]}));
    assert_eq!(
        rest,
        Vec::from_iter((3..9).map(|number| format!("10.0.0.{number}:8080")))
    );
}

#[test]
fn on_real_clusters_pages_targets_and_records_all_agree_with_the_counts() {
    for file in ["mixed", "faults"] {
        let path = format!(
            "{}/../../tests/corpus/{file}.json",
            env!("CARGO_MANIFEST_DIR")
        );
        let mut session = configured(json!({}));
        call(
            &mut session,
            json!({"op": "load", "text": std::fs::read_to_string(path).unwrap()}),
        );
        for role in ["endpointslice", "all-pods"] {
            let mut paged = Vec::new();
            let mut query = json!({"op": "targets", "role": role, "limit": 5});
            while paged.is_empty() || !query["continue"].is_null() {
                let mut page = call(&mut session, query.clone());
                paged.append(page["items"].as_array_mut().unwrap());
                query["continue"] = page["continue"].take();
            }
            assert_eq!(paged, groups(&mut session, json!({"role": role})));
        }
        let services = call(&mut session, json!({"op": "services"}))["items"].take();
        for item in services.as_array().unwrap() {
            let [namespace, name] = ["namespace", "name"].map(|key| item[key].as_str().unwrap());
            let ready = item["ports"]
                .as_array()
                .unwrap()
                .iter()
                .map(|port| port["ready"].as_u64().unwrap());
            let listed = targets(
                &mut session,
                json!({"namespace": namespace, "service": name}),
            );
            assert_eq!(
                listed.len() as u64,
                ready.sum::<u64>(),
                "{namespace}/{name}"
            );
            let records = data(&mut session, "SRV", &format!("{name}.{namespace}.svc."));
            let mut resolved = BTreeSet::new();
            for srv in &records {
                let target = srv["target"].as_str().unwrap();
                let v4 = data(&mut session, "A", target)
                    .into_iter()
                    .map(|ip| ip.as_str().unwrap().to_owned());
                let v6 = data(&mut session, "AAAA", target)
                    .into_iter()
                    .map(|ip| format!("[{}]", ip.as_str().unwrap()));
                resolved.extend(v4.chain(v6).map(|host| format!("{host}:{}", srv["port"])));
            }
            assert!(
                listed.iter().all(|target| resolved.contains(target)),
                "{namespace}/{name}: {resolved:?}"
            );
            assert!(records.len() <= listed.len(), "{namespace}/{name}");
        }
    }
}

#[test]
fn backends_that_share_a_hostname_stay_apart_in_srv_and_reverse_records() {
    for size in [2, 20] {
        let endpoints = (1..=size).map(|number| with(endpoint(number), "hostname", json!("same")));
        let mut session = holding(&[service("web"), slice("web", "web", endpoints)]);
        assert_eq!(
            data(&mut session, "SRV", "_http._tcp.web.shop.svc.").len(),
            size as usize
        );
        assert_eq!(
            data(&mut session, "A", "same.web.shop.svc.").len(),
            size as usize
        );
        assert_eq!(
            data(&mut session, "PTR", "2.0.0.10.in-addr.arpa"),
            ["10-0-0-2.web.shop.svc.headcount.internal"]
        );
    }
}

#[test]
fn one_backends_name_follows_the_verdict_of_all_its_listings() {
    let leaving = with(
        at("fd00::1", endpoint(1)),
        "conditions",
        json!({"ready": true, "terminating": true}),
    );
    let staying = with(endpoint(1), "conditions.ready", json!(false));
    let mut session = holding(&[
        service("web"),
        slice("a", "web", [staying, endpoint(2)]),
        v6("b", [leaving]),
    ]);
    assert_eq!(
        resolve(&mut session, "AAAA", "fd00--1.web.shop.svc.")["verdict"],
        "no-such-name"
    );
}

#[test]
fn no_name_exists_under_one_that_does_not() {
    let sctp = json!([{"name": "sig", "port": 80, "protocol": "SCTP"}]);
    let mut session = holding(&[
        service("web"),
        backends("web", 2),
        service("empty"),
        with(service("ss7"), "spec.ports", sctp.clone()),
        with(backends("ss7", 1), "ports", sctp),
    ]);
    let labels =
        "svc shop web empty ss7 _tcp _udp _sctp _http _sig _dns-sd _services b dns ns 10-0-0-0";
    let mut names = vec![String::new()];
    let mut found = 0;
    while let Some(parent) = names.pop() {
        for name in labels.split(' ').map(|label| format!("{label}.{parent}")) {
            let mut exists =
                |kind, name: &str| resolve(&mut session, kind, name)["verdict"] == "found";
            let is_found = exists("A", &name);
            assert_eq!(
                [exists("PTR", &name), exists("SRV", &name)],
                [is_found; 2],
                "{name}"
            );
            assert!(
                is_found
                    || !labels
                        .split(' ')
                        .any(|label| exists("A", &format!("{label}.{name}"))),
                "{name}"
            );
            found += usize::from(is_found);
            if is_found {
                names.push(name);
            }
        }
    }
    assert!(found > 30);
}

#[test]
fn aliases_in_a_cycle_or_to_nowhere_end() {
    let alias = |name, target: &str| {
        object(
            "Service",
            name,
            json!({"spec": {"type": "ExternalName", "externalName": target}}),
        )
    };
    let inside = |name| format!("{name}.shop.svc.headcount.internal");
    let aliases = [
        alias("a", &inside("b")),
        alias("b", &inside("a")),
        alias("c", &inside("d")),
        alias("bad", "a b"),
    ];
    let mut session = holding(&aliases);
    for (name, verdict, followed) in [
        ("a", "found", 2),
        ("c", "no-such-name", 1),
        ("bad", "no-such-name", 0),
    ] {
        let answer = resolve(&mut session, "A", &inside(name));
        assert_eq!(
            (
                &answer["verdict"],
                answer["aliases"].as_array().unwrap().len()
            ),
            (&json!(verdict), followed)
        );
    }
}

#[test]
fn a_backend_is_given_out_only_where_it_is_ready() {
    let leaving = with(
        endpoint(1),
        "conditions",
        json!({"ready": false, "serving": true, "terminating": true}),
    );
    let old = slice("old", "web", [at("10.0.0.0", leaving)]);
    let mut session = holding(&[service("web"), old, v6("new", [at("fd00::1", endpoint(1))])]);
    assert_eq!(targets(&mut session, json!({})), ["[fd00::1]:8080"]);
    assert_eq!(targets(&mut session, json!({"family": "ipv4"})), [""; 0]);
    assert_eq!(data(&mut session, "A", "web.shop.svc."), [""; 0]);
    assert_eq!(data(&mut session, "AAAA", "web.shop.svc."), ["fd00::1"]);
    assert_eq!(
        resolve(&mut session, "PTR", "0.0.0.10.in-addr.arpa")["verdict"],
        "no-such-name"
    );
}
