//! The objects that depend on Services.

use headcount_api::answer::Finding;
use headcount_api::ops;
use serde_json::{Value, json};

use super::manifests::{serving, verdicts};
use super::{check, managed, web};
use crate::objects::{endpoint, labels, object, ready_pod, selecting, with};
use crate::{call, loaded};

fn of_version(version: &str, kind: &str, name: &str, spec: Value) -> Value {
    with(
        object(kind, name, json!({"spec": spec})),
        "apiVersion",
        json!(version),
    )
}

fn gateway_api(kind: &str, name: &str, spec: Value) -> Value {
    of_version("gateway.networking.k8s.io/v1", kind, name, spec)
}

fn route(backends: Value) -> Value {
    gateway_api(
        "HTTPRoute",
        "front",
        json!({"rules": [{"backendRefs": backends}]}),
    )
}

fn ingress(service: &str, port: Value) -> Value {
    let backend = json!({"service": {"name": service, "port": port}});
    let paths = json!([{"path": "/", "backend": backend}, {"path": "/b", "backend": backend}]);
    of_version(
        "networking.k8s.io/v1",
        "Ingress",
        "front",
        json!({"rules": [{"http": {"paths": paths}}]}),
    )
}

fn admission(mut webhook: Value) -> Value {
    webhook["clientConfig"] = json!({"service": {"namespace": "shop", "name": "web", "port": 80}});
    webhook["rules"] = json!([{"operations": ["*"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"]}]);
    let version = "admissionregistration.k8s.io/v1";
    with(
        of_version(version, "MutatingWebhookConfiguration", "guard", json!({})),
        "webhooks",
        json!([webhook]),
    )
}

fn about_objects(mut objects: Vec<Value>, beside: &[Value]) -> Vec<Finding> {
    objects.extend_from_slice(beside);
    let mut findings = check(&objects);
    findings.retain(|finding| finding.object.is_some());
    findings
}

/// The findings about these objects, beside a sound `web`.
fn beside_web(objects: &[Value]) -> Vec<Finding> {
    about_objects(vec![web(), serving("web", "app=web")], objects)
}

/// The same in a dump in which `web` has no backend.
fn beside_outage(objects: &[Value]) -> Vec<Finding> {
    about_objects(
        vec![with(web(), "metadata.uid", json!("1")), managed([])],
        objects,
    )
}

#[test]
fn every_kind_of_dependent_is_listed_with_its_port_and_drawn() {
    let client = json!({"service": {"namespace": "shop", "name": "web", "port": 80}});
    let conversion =
        json!({"conversion": {"strategy": "Webhook", "webhook": {"clientConfig": client}}});
    let set = with(serving("db", "app=db"), "kind", json!("StatefulSet"));
    let old = json!({"backend": {"serviceName": "web", "servicePort": "http"}});
    let monitor = json!({"selector": {}, "endpoints": [{"port": "http"}]});
    let mirror = json!({"rules": [{"filters": [{"requestMirror": {"backendRef": {"name": "web", "port": 80}}}]}]});
    let mut session = loaded(&[
        web(),
        admission(json!({})),
        gateway_api("GRPCRoute", "copy", mirror),
        ingress("web", json!({"name": "http"})),
        of_version(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            "things",
            conversion,
        ),
        of_version(
            "apiregistration.k8s.io/v1",
            "APIService",
            "v1.things",
            client,
        ),
        of_version("extensions/v1beta1", "Ingress", "old", old),
        of_version("monitoring.coreos.com/v1", "ServiceMonitor", "all", monitor),
        of_version(
            "gateway.networking.k8s.io/v1alpha2",
            "TCPRoute",
            "raw",
            route(json!([{"name": "web", "port": 80}]))["spec"].take(),
        ),
        with(set, "spec.serviceName", json!("web")),
        route(json!([{"name": "other", "port": 80}])),
    ]);
    let expected = [
        ("APIService", "", "v1.things", Some(80)),
        ("CustomResourceDefinition", "", "things", Some(80)),
        ("GRPCRoute", "shop", "copy", Some(80)),
        ("Ingress", "shop", "front", Some(80)),
        ("Ingress", "shop", "old", Some(80)),
        ("MutatingWebhookConfiguration", "", "guard", Some(80)),
        ("ServiceMonitor", "shop", "all", Some(80)),
        ("StatefulSet", "shop", "db", None),
        ("TCPRoute", "shop", "raw", Some(80)),
    ]
    .map(|(kind, namespace, name, port)| json!({"kind": kind, "namespace": namespace, "name": name, "port": port}));
    let service = call(&mut session, json!({"op": "service", "name": "web"}));
    assert_eq!(service["dependents"], json!(expected));
    let graph = call(&mut session, json!({"op": "graph", "service": "web"}));
    let edges = graph["edges"].as_array().unwrap().iter();
    assert_eq!(
        edges.filter(|edge| edge["relation"] == "depends").count(),
        expected.len()
    );
}

#[test]
fn a_changed_or_deleted_dependent_leaves_its_old_service() {
    let mut session = loaded(&[
        web(),
        selecting("api", "app=api"),
        ingress("web", json!({"number": 80})),
    ]);
    let mut counts_after = |event: &str| {
        let object = ingress("api", json!({"number": 80}));
        call(
            &mut session,
            json!({"op": "apply", "type": event, "object": object}),
        );
        ["web", "api"].map(|name| {
            let service = call(&mut session, json!({"op": "service", "name": name}));
            service["dependents"].as_array().unwrap().len()
        })
    };
    assert_eq!(counts_after("MODIFIED"), [0, 1]);
    assert_eq!(counts_after("DELETED"), [0, 0]);
}

#[test]
fn a_missing_service_is_an_error_after_a_slip_or_in_a_dump() {
    let to = |name| [ingress(name, json!({"number": 80}))];
    assert_eq!(verdicts(&beside_web(&to("web"))), "");
    assert_eq!(verdicts(&check(&to("web"))), "info service-not-found");
    assert_eq!(verdicts(&beside_web(&to("wbe"))), "error service-not-found");
    assert_eq!(
        verdicts(&beside_web(&to("grafana"))),
        "warning service-not-found"
    );
    assert_eq!(
        verdicts(&beside_web(&to("${NAME}"))),
        "info service-not-found"
    );
    assert_eq!(
        verdicts(&beside_outage(&to("grafana"))),
        "error service-not-found"
    );
    assert!(
        beside_web(&to("rel-web"))[0]
            .message
            .contains("though web does")
    );
}

#[test]
fn a_number_is_the_services_port_and_never_its_target() {
    let service = with(
        web(),
        "spec.ports",
        json!([{"port": 80, "targetPort": 8080}]),
    );
    let found = about_objects(vec![service], &[ingress("web", json!({"number": 8080}))]);
    assert_eq!(verdicts(&found), "error service-port-not-found");
    assert!(
        found[0].fix.ends_with("the Service's own port, 80."),
        "{found:?}"
    );
    let udp = with(
        route(json!([{"name": "web", "port": 80}])),
        "kind",
        json!("UDPRoute"),
    );
    assert_eq!(
        beside_web(&[udp])[0].reason.as_deref(),
        Some("UnsupportedProtocol")
    );
}

#[test]
fn a_finding_tells_the_share_of_a_route_that_fails() {
    let split = |weight| {
        let backends = json!([{"name": "web", "port": 80, "weight": weight}, {"name": "db", "port": 80, "weight": 30}]);
        let alias = with(
            selecting("db", ""),
            "spec",
            json!({"type": "ExternalName", "externalName": "db.example"}),
        );
        beside_outage(&[route(backends), alias])
    };
    assert_eq!(verdicts(&split(10)), "error dependent-has-no-backend");
    assert!(split(10)[0].message.ends_with("25% of its traffic fails"));
    assert_eq!(split(0), []);
    // An operator may yet make the pods.
    assert_eq!(
        about_objects(vec![web()], &[route(json!([{"name": "web", "port": 80}]))]),
        []
    );
}

#[test]
fn another_namespace_takes_a_grant_there() {
    let far = with(
        route(json!([{"namespace": "shop", "name": "web", "port": 80}])),
        "metadata.namespace",
        json!("edge"),
    );
    let from =
        |kind| json!([{"group": "gateway.networking.k8s.io", "kind": kind, "namespace": "edge"}]);
    for (name, kind, to, is_permitted) in [
        ("shop/a", "HTTPRoute", json!(null), true),
        ("shop/a", "HTTPRoute", json!("web"), true),
        ("shop/a", "HTTPRoute", json!("db"), false),
        ("shop/a", "GRPCRoute", json!(null), false),
        ("edge/a", "HTTPRoute", json!(null), false),
    ] {
        let spec =
            json!({"from": from(kind), "to": [{"group": "", "kind": "Service", "name": to}]});
        let found = beside_web(&[far.clone(), gateway_api("ReferenceGrant", name, spec)]);
        let expected = if is_permitted {
            ""
        } else {
            "warning reference-not-permitted"
        };
        assert_eq!(verdicts(&found), expected, "{name} {kind} {to}");
    }
    let only_edge = ops::Check {
        namespace: Some("edge".into()),
        ignore: Vec::new(),
    };
    let found = loaded(&[web(), far]).call(only_edge).unwrap().body.findings;
    assert_eq!(verdicts(&found), "warning reference-not-permitted");
}

#[test]
fn a_route_that_is_not_attached_has_the_gateway_apis_reason() {
    let selected =
        json!({"namespaces": {"from": "Selector", "selector": {"matchLabels": {"open": "yes"}}}});
    let listeners = json!([
        {"name": "web", "port": 80, "protocol": "HTTP", "hostname": "*.example.com"},
        {"name": "raw", "port": 9000, "protocol": "TCP"},
        {"name": "picky", "port": 81, "protocol": "HTTP", "allowedRoutes": selected},
    ]);
    let gateway = gateway_api("Gateway", "public", json!({"listeners": listeners}));
    for (parent, host, expected) in [
        (json!({"name": "public"}), "a.b.example.com", ""),
        (json!({"name": "public", "port": 80}), "*.com", ""),
        (
            json!({"name": "web", "kind": "Service", "group": ""}),
            "a",
            "",
        ),
        (
            json!({"name": "public", "port": 80}),
            "example.com",
            "error NoMatchingListenerHostname",
        ),
        (
            json!({"name": "public", "sectionName": "web", "port": 81}),
            "a",
            "error NoMatchingParent",
        ),
        (
            json!({"name": "public", "sectionName": "raw"}),
            "a",
            "error NotAllowedByListeners",
        ),
        (
            json!({"name": "public", "sectionName": "picky"}),
            "a",
            "error NotAllowedByListeners",
        ),
        (json!({"name": "pubilc"}), "a", "error NoMatchingParent"),
        (json!({"name": "platform"}), "a", "info "),
    ] {
        let route = gateway_api(
            "HTTPRoute",
            "front",
            json!({"parentRefs": [parent], "hostnames": [host]}),
        );
        let found = beside_web(&[
            gateway.clone(),
            route,
            object("Namespace", "shop", json!({})),
        ]);
        let told = found.iter().map(|it| {
            format!(
                "{} {}",
                it.severity.name(),
                it.reason.clone().unwrap_or_default()
            )
        });
        assert_eq!(String::from_iter(told), expected, "{parent}");
    }
}

#[test]
fn a_webhook_blocks_writes_only_if_it_fails_closed_and_has_no_backend() {
    assert_eq!(beside_web(&[admission(json!({}))]), []);
    let open = beside_outage(&[admission(json!({"failurePolicy": "Ignore"}))]);
    assert_eq!(verdicts(&open), "warning dependent-has-no-backend");
    for (webhook, words) in [
        (json!({}), "it blocks its own pods"),
        (
            json!({"matchConditions": [{"name": "a"}]}),
            "it may block its own pods",
        ),
        (
            json!({"namespaceSelector": {"matchLabels": {"team": "a"}}}),
            "it may block its own pods",
        ),
        (
            json!({"objectSelector": {"matchLabels": {"app": "db"}}}),
            "where its selectors match",
        ),
    ] {
        let found = beside_outage(&[admission(webhook)]);
        assert_eq!(verdicts(&found), "error webhook-blocks-writes");
        assert!(found[0].message.contains(words), "{found:?}");
    }
}

#[test]
fn a_malformed_route_is_named_and_an_annotation_silences_a_sound_one() {
    let annotations = labels("headcount.dev/ignore=service-not-found");
    let silenced = with(
        ingress("wbe", json!({"number": 80})),
        "metadata.annotations",
        annotations,
    );
    let malformed = route(json!([{"name": "web", "port": [80]}]));
    let mut session = loaded(&[web(), serving("web", "app=web"), silenced, malformed]);
    let answer = session.call(ops::Check::default()).unwrap().body;
    assert_eq!(
        (
            answer.findings.len(),
            answer.checked,
            answer.coverage.ignored
        ),
        (0, 1, 1)
    );
    assert!(answer.coverage.input_left_out[0].contains("HTTPRoute shop/front"));
}

#[test]
fn a_route_that_no_server_would_take_or_that_has_no_weight_does_not_pass() {
    for backend in [
        json!({"name": "web"}),
        json!({"name": "web", "port": "http"}),
    ] {
        let answer = loaded(&[web(), route(json!([backend]))]).call(ops::Check::default());
        assert!(answer.unwrap().coverage.input_left_out[0].contains("needs a port by number"));
    }
    let drained = route(json!([{"name": "web", "port": 80, "weight": 0}]));
    assert_eq!(
        verdicts(&beside_web(&[drained])),
        "warning dependent-has-no-backend"
    );
}

#[test]
fn impact_doubts_a_partial_dump_and_spares_a_route_that_only_mirrors() {
    let impact = |objects: &[Value], target| {
        call(
            &mut loaded(objects),
            json!({"op": "impact", "targets": [target]}),
        )
    };
    let pod = with(ready_pod("p1", "app=web"), "metadata.uid", json!("uid-1"));
    let partial = [web(), pod.clone(), managed([1, 2].map(endpoint))];
    assert_eq!(impact(&partial, "pod/p1")["unplaced"], json!(["shop/web"]));
    let mirror = json!([{"requestMirror": {"backendRef": {"name": "web", "port": 80}}}]);
    let mirror = gateway_api("HTTPRoute", "copy", json!({"rules": [{"filters": mirror}]}));
    let whole = [
        web(),
        selecting("api", "app=web"),
        pod,
        managed([endpoint(1)]),
        mirror,
    ];
    let answer = impact(&whole, "pod/p1");
    assert_eq!(answer["items"][0]["dependents"], json!([]));
    assert_eq!(answer["unplaced"], json!(["shop/api"]));
}
