//! The way to the API server: kubeconfigs as kubectl reads them, credentials that change, proxies
//! and poor links.

mod credentials;
mod flags;
mod kubeconfig;
mod links;
mod relay;

use headcount_tests::{ControlPlane, Output};
use serde_json::{Value, json};

/// The `cluster` section that leads to the shared control plane.
fn cluster() -> Value {
    let plane = ControlPlane::shared();
    json!({"server": format!("https://127.0.0.1:{}", plane.port()), "certificate-authority": plane.certificate()})
}

/// The `user` section of its administrator.
fn admin() -> Value {
    json!({"token": ControlPlane::shared().admin_token()})
}

/// A section with more fields.
fn with(mut section: Value, fields: Value) -> Value {
    section
        .as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    section
}

fn config(cluster: Value, user: Value) -> Value {
    json!({
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": user}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    })
}

fn plugin(command: &str, arguments: &[&str]) -> Value {
    let version = "client.authentication.k8s.io/v1";
    json!({"exec": {"apiVersion": version, "command": command, "args": arguments, "interactiveMode": "Never"}})
}

fn exec_credential(status: Value) -> String {
    json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status}).to_string()
}

/// Whether a command has listed the Services of the namespace `default`.
fn has_listed(output: &Output) -> bool {
    output.code == Some(0) && output.stdout.contains("kubernetes")
}
