//! Small Kubernetes objects, and ways to give them to an engine.

use headcount_core::{Engine, Name, Time};
use headcount_wire::read_object;
use serde_json::{Value, json};

/// `NAMESPACE/NAME`, or `NAME` in `shop`.
pub fn name(text: &str) -> Name {
    let (namespace, name) = text.split_once('/').unwrap_or(("shop", text));
    Name::new(namespace, name)
}

pub fn object(kind: &str, text: &str, mut fields: Value) -> Value {
    fields["apiVersion"] = json!(if kind == "EndpointSlice" {
        "discovery.k8s.io/v1"
    } else {
        "v1"
    });
    fields["kind"] = json!(kind);
    fields["metadata"]["namespace"] = json!(name(text).namespace);
    fields["metadata"]["name"] = json!(name(text).name);
    fields
}

/// An object with the value at a dotted path replaced.
pub fn with(mut object: Value, path: &str, value: Value) -> Value {
    *path
        .split('.')
        .fold(&mut object, |object, key| &mut object[key]) = value;
    object
}

/// A Service with the port `http`.
pub fn service(name: &str) -> Value {
    object(
        "Service",
        name,
        json!({"spec": {"ports": [{"name": "http", "port": 80}]}}),
    )
}

/// `a=1,b=2` as a map.
pub fn labels(text: &str) -> Value {
    Value::Object(
        text.split(',')
            .filter_map(|pair| pair.split_once('='))
            .map(|(key, value)| (key.into(), value.into()))
            .collect(),
    )
}

/// A [`service`] with a selector.
pub fn selecting(name: &str, selector: &str) -> Value {
    with(service(name), "spec.selector", labels(selector))
}

/// A ready pod at 10.0.0.1.
pub fn ready_pod(name: &str, its_labels: &str) -> Value {
    let fields = json!({
        "metadata": {"labels": labels(its_labels)},
        "spec": {"nodeName": "node-a", "containers": [{"name": "app", "image": "app:1"}]},
        "status": {"phase": "Running", "podIP": address(1), "conditions": [{"type": "Ready", "status": "True"}]},
    });
    object("Pod", name, fields)
}

/// An IPv4 slice with the port `http`.
pub fn slice(name: &str, service: &str, endpoints: impl IntoIterator<Item = Value>) -> Value {
    let fields = json!({
        "metadata": {"labels": {"kubernetes.io/service-name": service}},
        "addressType": "IPv4",
        "ports": [{"name": "http", "port": 8080}],
        "endpoints": Vec::from_iter(endpoints),
    });
    object("EndpointSlice", name, fields)
}

pub fn address(number: u32) -> String {
    std::net::Ipv4Addr::from(0x0a00_0000 + number).to_string()
}

/// The ready endpoint of the pod with this number.
pub fn endpoint(number: u32) -> Value {
    let target =
        json!({"kind": "Pod", "name": format!("p{number}"), "uid": format!("uid-{number}")});
    json!({"addresses": [address(number)], "targetRef": target})
}

/// The only slice of a Service, with so many ready backends.
pub fn backends(service: &str, ready: u32) -> Value {
    slice(service, &name(service).name, (0..ready).map(endpoint))
}

pub fn apply(engine: &mut Engine, now: u64, object: &Value) {
    let text = object.to_string();
    engine
        .apply(Time(now), read_object(text.as_bytes()).unwrap().unwrap())
        .unwrap();
}

/// A line of a recording.
pub fn line(at: u64, event_type: &str, object: Value) -> String {
    json!({"at": at, "type": event_type, "object": object}).to_string()
}

/// A listed Service's counts, in the shape of the corpus.
pub fn counts(item: &Value) -> Value {
    let ports = item["ports"].as_array().unwrap().iter();
    let ports: Value = ports
        .map(|port| (port["name"].as_str().unwrap(), port["ready"].clone()))
        .collect();
    let totals = ["ready", "serving", "terminating", "total"].map(|key| (key, item[key].clone()));
    totals.into_iter().chain([("ports", ports)]).collect()
}
