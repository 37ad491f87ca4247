//! Templates and support bundles are read, and what is not read is named.

use headcount_api::{Session, ops};
use serde_json::{Value, json};

use crate::call;

/// Each Service as `NAMESPACE/NAME READY`.
pub fn services(session: &mut Session) -> Vec<String> {
    let answer = call(session, json!({"op": "services"}));
    let line =
        |it: &Value| format!("{}/{} {}", it["namespace"], it["name"], it["ready"]).replace('"', "");
    answer["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

/// Fails unless the lines of what was left out have these words, one each.
#[track_caller]
pub fn assert_left_out(session: &mut Session, expected: &[&str]) {
    let lines = session.call(ops::LeftOut {}).unwrap();
    let agrees = lines
        .iter()
        .zip(expected)
        .all(|(line, words)| line.contains(words));
    assert!(agrees && lines.len() == expected.len(), "{lines:#?}");
}

fn load(files: &[(&str, &str)]) -> Session {
    let mut session = Session::default();
    for (name, text) in files {
        call(
            &mut session,
            json!({"op": "load", "name": name, "text": text}),
        );
    }
    session
}

#[test]
fn a_slip_in_a_kind_or_its_group_is_named_and_a_real_neighbour_is_not() {
    for (api_version, kind, meant) in [
        ("v1", "Servce", Some("Service?")),
        ("v1", "services", Some("Service?")),
        ("v1", "Endpoint", Some("Endpoints?")),
        ("v1", "endpoints", Some("Endpoints?")),
        ("apps/v1", "Deploymnet", Some("Deployment?")),
        ("app/v1", "Deployment", Some("apps/v1?")),
        (
            "discovery.k8s.oi/v1",
            "EndpointSlice",
            Some("discovery.k8s.io/v1?"),
        ),
        ("v1", "Ｓｅｒｖｉｃｅ", Some("only ASCII")),
        ("v1", "Secret", None),
        ("v1", "Role", None),
        ("batch/v1", "CronJob", None),
        ("example.dev/v1", "Servce", None),
        ("serving.knative.dev/v1", "Service", None),
    ] {
        let text =
            format!("# one\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: web}}");
        let session = &mut load(&[("app.yaml", &text)]);
        assert_left_out(session, meant.as_slice());
        if meant.is_some() {
            assert_left_out(session, &[&format!("app.yaml:2: {kind} web")]);
        }
    }
}

#[test]
fn what_kubectl_drops_for_want_of_a_separator_is_named() {
    let block = "kind: Service\nmetadata: {name: a}\nkind: Service\nmetadata: {name: b}";
    let flow = "{kind: Service, metadata: {name: c}}\n{kind: Service, metadata: {name: d}}";
    let session = &mut load(&[("block", block), ("flow", flow)]);
    assert_eq!(services(session), ["default/b 0", "default/c 0"]);
    assert_left_out(
        session,
        &["block:2: an object that the next one", "flow:2: the rest"],
    );
}

#[test]
fn a_templates_parameters_are_filled_in_and_those_without_values_prove_nothing() {
    let service = |name, app, port| {
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name},
               "spec": {"selector": {"app": app}, "ports": [{"port": 80, "targetPort": port}]}})
    };
    let pods = json!({"metadata": {"labels": {"app": "${NAME}-${ID}"}},
                      "spec": {"containers": [{"name": "main", "ports": [{"containerPort": "${{PORT}}"}]}]}});
    let template = json!({
        "apiVersion": "template.openshift.io/v1", "kind": "Template", "metadata": {"name": "shop"},
        "parameters": [{"name": "NAME", "value": "web"}, {"name": "PORT", "value": "8080"},
                       {"name": "COUNT", "value": "3"}, {"name": "ID", "generate": "expression"}, {"name": "OPEN"}],
        "objects": [
            service("${NAME}", "web-${ID}", "${{PORT}}"),
            service("port", "web-${ID}", "${{OPEN}}"),
            service("selector", "${OPEN}", "${{PORT}}"),
            {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "${NAME}"},
             "spec": {"replicas": "${{COUNT}}", "template": pods}},
        ],
    });
    for text in [
        format!("{template:#}"),
        format!("kind: List\nitems:\n- {template}"),
    ] {
        let session = &mut load(&[("shop", &text)]);
        assert_eq!(services(session), ["default/web 3"]);
        assert_left_out(
            session,
            &[
                "Service port, which needs a value for the parameter OPEN",
                "Service selector",
            ],
        );
    }
}

fn saved(name: &str, mut fields: Value) -> Value {
    fields["metadata"] =
        json!({"name": name, "namespace": "shop", "uid": name, "labels": {"app": "web"}});
    fields
}

fn pod(name: &str, ip: &str) -> Value {
    let status = json!({"phase": "Running", "podIP": ip, "conditions": [{"type": "Ready", "status": "True"}]});
    saved(
        name,
        json!({"spec": {"containers": [{"name": "main"}]}, "status": status}),
    )
}

fn web(ip: &str) -> Value {
    saved(
        "web",
        json!({"spec": {"selector": {"app": "web"}, "ports": [{"port": 80}], "clusterIP": ip}}),
    )
}

#[test]
fn the_items_of_a_list_without_kinds_are_known_by_their_fields_or_the_files_path() {
    let items = json!([web("10.96.0.1"), pod("a", "10.1.0.1"), pod("b", "10.1.0.2")]);
    for text in [
        items.to_string(),
        json!({"items": items, "metadata": {}}).to_string(),
        format!(r#"{{"kind": "List", "items": {items}}}"#),
        format!("apiVersion: v1\nitems: {items}"),
        format!("items: {items}").replace("\"10.1.0.1\"", " ***HIDDEN***"),
    ] {
        assert_eq!(
            services(&mut load(&[("dump", &text)])),
            ["shop/web 2"],
            "{text}"
        );
    }
    let plain = json!([saved("a", json!({})), saved("b", json!({}))]).to_string();
    let session = &mut load(&[("services/jobs.json", &plain), ("events/shop.json", &plain)]);
    assert_eq!(services(session), ["shop/a 0", "shop/b 0"]);
    assert_left_out(
        session,
        &["events/shop.json:1: the items of a list without kinds"],
    );
}

#[test]
fn backends_with_redacted_addresses_count_and_a_mistyped_address_is_still_an_error() {
    for mark in [
        "***HIDDEN***",
        "x.x.x.x",
        "10.1.xx.xx",
        "<redacted>",
        "REDACTED",
        "x-ipv4-0000000001-x",
    ] {
        let dump = json!([web(mark), pod("a", mark), pod("b", mark)]).to_string();
        let session = &mut load(&[("dump", &dump)]);
        assert_eq!(services(session), ["shop/web 2"], "{mark}");
        assert_left_out(session, &["dump: redacted addresses"]);
        let slice = json!({
            "kind": "EndpointSlice", "addressType": "IPv4", "ports": [{"port": 80}],
            "metadata": {"name": "web-1", "namespace": "shop", "labels": {"kubernetes.io/service-name": "web"}},
            "endpoints": [{"addresses": [mark]}, {"addresses": [mark]}, {"addresses": [mark]}],
        });
        call(session, json!({"op": "load", "text": slice.to_string()}));
        assert_eq!(services(session), ["shop/web 3"], "{mark}");
    }
    for slip in ["10.96.0.300", "none"] {
        let text = json!([web(slip)]).to_string();
        assert!(
            Session::default()
                .call(ops::Load { text, name: None })
                .is_err()
        );
    }
}
