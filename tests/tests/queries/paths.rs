//! `why URL` on a real control plane: what it fetches, and whether a real proxy agrees.

mod fetching;
mod traefik;

use headcount_tests::{ControlPlane, Namespace, answers, eventually};
use reqwest::Method;
use serde_json::{Value, json};

const GROUP: &str = "gateway.networking.k8s.io";
const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

fn plural(kind: &str) -> String {
    match kind {
        "GatewayClass" => "gatewayclasses".into(),
        "BackendTLSPolicy" => "backendtlspolicies".into(),
        _ => kind.to_lowercase() + "s",
    }
}

/// Installs a kind of the Gateway API, with a schema that keeps every field and fills in none.
fn define(plane: &ControlPlane, kind: &str, versions: &[&str]) {
    let plural = plural(kind);
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let served = Vec::from_iter(versions.iter().map(|name| {
        json!({
            "name": name,
            "served": true,
            "storage": *name == versions[0],
            "schema": {"openAPIV3Schema": schema},
            "subresources": {"status": {}},
        })
    }));
    let annotations = json!({"api-approved.kubernetes.io": "unapproved, for tests"});
    let scope = if kind == "GatewayClass" {
        "Cluster"
    } else {
        "Namespaced"
    };
    let definition = json!({
        "metadata": {"name": format!("{plural}.{GROUP}"), "annotations": annotations},
        "spec": {"group": GROUP, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": served},
    });
    plane.api().post(DEFINITIONS, &definition);
    let list = format!("/apis/{GROUP}/{}/{plural}", versions[0]);
    eventually("the kind to be served", || {
        answers(plane.api().request(Method::GET, &list))
    });
}

/// `kind` is given with its version, as `v1/Gateway`.
fn create(plane: &ControlPlane, namespace: &Namespace, kind: &str, name: &str, spec: &Value) {
    let (version, kind) = kind.split_once('/').unwrap();
    let (group, plural) = match kind {
        "Ingress" => ("networking.k8s.io", "ingresses".into()),
        _ => (GROUP, plural(kind)),
    };
    plane.api().post(
        &format!("/apis/{group}/{version}/namespaces/{}/{plural}", namespace.name()),
        &json!({"apiVersion": format!("{group}/{version}"), "kind": kind, "metadata": {"name": name}, "spec": spec}),
    );
}

/// The names on an answer's path.
fn names(answer: &Value) -> Vec<String> {
    let hops = answer["path"]
        .as_array()
        .unwrap_or_else(|| panic!("no path: {answer}"));
    hops.iter()
        .map(|hop| hop["name"].as_str().unwrap().to_owned())
        .collect()
}
