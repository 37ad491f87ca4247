//! What a cluster gives: a recording, and the same pods in each form of dump.

use headcount_tests::Folder;
use serde_json::{Map, Value, json};

use super::joined;

/// A recording in which a Service with so many ports gains one backend after another.
pub fn rising(folder: &Folder, count: usize) -> String {
    let ports = joined(count, ",", |n| {
        format!(r#"{{"name":"p{n}","port":{}}}"#, n + 1)
    });
    let line = |at, object| format!("{{\"at\":{at},\"type\":\"MODIFIED\",\"object\":{object}}}\n");
    let service =
        format!(r#"{{"kind":"Service","metadata":{{"name":"a"}},"spec":{{"ports":[{ports}]}}}}"#);
    let slice = |backends: usize| {
        let metadata = json!({"name": "a", "labels": {"kubernetes.io/service-name": "a"}});
        let endpoints = joined(backends, ",", |n| {
            format!(r#"{{"addresses":["10.0.0.{n}"]}}"#)
        });
        format!(
            r#"{{"kind":"EndpointSlice","metadata":{metadata},"addressType":"IPv4","ports":[{ports}],"endpoints":[{endpoints}]}}"#
        )
    };
    let rises = joined(20, "", |n| line(n + 1, slice(n + 1)));
    folder.write("a.jsonl", line(0, service) + &rises)
}

/// A pod of 4 KiB with no kind, and `NUMBER` in its name.
fn pod() -> Value {
    let env = (0..8).map(|n| json!({"name": format!("SETTING_{n}"), "value": "a value: quoted"}));
    let container = json!({
        "name": "app",
        "image": "registry.example/shop/web:1.2.3",
        "args": ["--listen=:8080", "--verbose"],
        "env": Vec::from_iter(env),
        "ports": [{"containerPort": 8080, "name": "http", "protocol": "TCP"}],
        "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}, "periodSeconds": 10},
        "resources": {"limits": {"memory": "256Mi"}, "requests": {"cpu": "100m"}},
    });
    let managed = (0..12).map(|n| {
        let key = format!(r#"k:{{"name":"SETTING_{n}"}}"#);
        (key, json!({".": {}, "f:name": {}, "f:value": {}}))
    });
    let conditions = ["Initialized", "Ready", "ContainersReady", "PodScheduled"].map(
        |name| json!({"type": name, "status": "True", "lastTransitionTime": "2025-01-01T00:00:00Z"}),
    );
    json!({
        "metadata": {
            "name": "web-NUMBER",
            "namespace": "shop",
            "uid": "u-NUMBER",
            "labels": {"app": "web", "pod-template-hash": "5d4f8c7b9"},
            "annotations": {"note": "A line that has an escape.\n"},
            "managedFields": [{"manager": "kubelet", "fieldsV1": {"f:env": Map::from_iter(managed)}}],
        },
        "spec": {"containers": [container, container], "nodeName": "node-1"},
        "status": {"conditions": conditions, "phase": "Running", "podIP": "10.0.0.1"},
    })
}

fn typed_pod() -> Value {
    let mut pod = pod();
    pod["apiVersion"] = json!("v1");
    pod["kind"] = json!("Pod");
    pod
}

/// The lines of a value in block style, as kubectl writes it.
fn yaml_lines(value: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            for (key, value) in fields {
                let inner = yaml_lines(value).into_iter();
                let indent = match value {
                    Value::Array(_) => "",
                    Value::Object(fields) if !fields.is_empty() => "  ",
                    _ => {
                        lines.extend(inner.map(|line| format!("{key}: {line}")));
                        continue;
                    }
                };
                lines.push(format!("{key}:"));
                lines.extend(inner.map(|line| format!("{indent}{line}")));
            }
        }
        Value::Array(items) => {
            for (at, line) in items
                .iter()
                .flat_map(|it| yaml_lines(it).into_iter().enumerate())
            {
                lines.push(format!("{} {line}", if at == 0 { '-' } else { ' ' }));
            }
        }
        Value::String(text) if !text.contains(' ') && text != "True" => lines.push(text.clone()),
        scalar => lines.push(scalar.to_string()),
    }
    lines
}

fn copies(pod: &str, count: usize, separator: &str) -> String {
    let parts = Vec::from_iter(pod.split("NUMBER"));
    joined(count, separator, |n| parts.join(&n.to_string()))
}

fn yaml_items(pod: Value, count: usize) -> String {
    copies(&yaml_lines(&json!([pod])).join("\n"), count, "\n")
}

pub fn json(folder: &Folder, count: usize) -> String {
    let items = copies(&format!("{:#}", typed_pod()), count, ",\n");
    let list = format!(r#"{{"apiVersion": "v1", "items": [{items}], "kind": "List"}}"#);
    folder.write("a.json", list)
}

pub fn yaml(folder: &Folder, count: usize) -> String {
    let items = yaml_items(typed_pod(), count);
    folder.write(
        "a.yaml",
        format!("apiVersion: v1\nitems:\n{items}\nkind: List\n"),
    )
}

pub fn kind_last(folder: &Folder, count: usize) -> String {
    let items = yaml_items(pod(), count);
    folder.write(
        "a.yaml",
        format!("apiVersion: v1\nitems:\n{items}\nkind: PodList\n"),
    )
}

pub fn array(folder: &Folder, count: usize) -> String {
    folder.write("a.yaml", yaml_items(typed_pod(), count))
}
