//! The smallest valid Kubernetes objects, as JSON that a test can change before it creates them.
//!
//! Pods carry the label `app=APP` and listen on the port `http`, 8080, which Services offer as 80.
//! Every address is made up: nothing may connect to one.

use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

/// The Node that every control plane has, and on which pods run.
pub const NODE: &str = "node-1";

/// A Node in a zone.
pub fn node(name: &str, zone: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": {"topology.kubernetes.io/zone": zone}}})
}

/// A Service that selects `app=NAME`.
pub fn service(name: &str) -> Value {
    let mut service = service_without_selector(name);
    service["spec"]["selector"] = json!({"app": name});
    service
}

/// A Service whose slices the controllers leave to the test.
pub fn service_without_selector(name: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": name},
        "spec": {"ports": [{"name": "http", "port": 80, "targetPort": 8080}]},
    })
}

/// An EndpointSlice of `service` with this many [`endpoints`].
pub fn slice(name: &str, service: &str, ready: usize) -> Value {
    json!({
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": {"name": name, "labels": {"kubernetes.io/service-name": service}},
        "addressType": "IPv4",
        "ports": [{"name": "http", "port": 8080, "protocol": "TCP"}],
        "endpoints": endpoints(ready),
    })
}

/// Ready endpoints, at the addresses from 10.1.0.1 up.
pub fn endpoints(ready: usize) -> Value {
    let addresses = Ipv4Addr::new(10, 1, 0, 1)..Ipv4Addr::new(10, 2, 0, 0);
    addresses
        .take(ready)
        .map(|address| json!({"addresses": [address], "conditions": {"ready": true}}))
        .collect()
}

/// A pod on [`NODE`].
pub fn pod(name: &str, app: &str) -> Value {
    let mut pod = pod_template(app);
    pod["apiVersion"] = json!("v1");
    pod["kind"] = json!("Pod");
    pod["metadata"]["name"] = json!(name);
    pod
}

/// A Deployment of pods with `app=NAME`.
pub fn deployment(name: &str, replicas: usize) -> Value {
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name},
        "spec": {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": pod_template(name)},
    })
}

/// The RBAC rules to read what Headcount watches: Pods, Services and EndpointSlices.
pub fn reader_rules() -> Value {
    let verbs = ["get", "list", "watch"];
    json!([
        {"apiGroups": [""], "resources": ["pods", "services"], "verbs": verbs},
        {"apiGroups": ["discovery.k8s.io"], "resources": ["endpointslices"], "verbs": verbs},
    ])
}

fn pod_template(app: &str) -> Value {
    let container = json!({"name": "app", "image": "app.invalid/app", "ports": [{"name": "http", "containerPort": 8080}]});
    json!({"metadata": {"labels": {"app": app}}, "spec": {"nodeName": NODE, "containers": [container]}})
}

/// The status patch with which a kubelet reports a running pod, at an address that no other pod
/// has.
pub(crate) fn running(ready: bool) -> Value {
    static NEXT: AtomicU32 = AtomicU32::new(Ipv4Addr::new(10, 64, 0, 1).to_bits());
    let address = Ipv4Addr::from_bits(NEXT.fetch_add(1, Ordering::Relaxed));
    json!({"status": {"phase": "Running", "podIP": address, "podIPs": [{"ip": address}], "conditions": conditions(ready)}})
}

pub(crate) fn conditions(ready: bool) -> Value {
    let status = if ready { "True" } else { "False" };
    json!([{"type": "ContainersReady", "status": status}, {"type": "Ready", "status": status}])
}
