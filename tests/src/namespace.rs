//! A test's own namespace, and the objects in it. A `kind` is spelled as in a manifest:
//! `EndpointSlice`.

use std::collections::BTreeSet;

use reqwest::Method;
use serde_json::{Value, json};

use crate::control_plane::unique;
use crate::{Api, answers, eventually, objects};

/// A namespace on a control plane. It is never removed: the control plane does not outlive the test
/// binary.
#[derive(Clone)]
pub struct Namespace {
    pub(crate) api: Api,
    name: String,
}

impl Namespace {
    pub(crate) fn create_in(api: &Api, name: String) -> Self {
        api.post("/api/v1/namespaces", &json!({"metadata": {"name": name}}));
        Self {
            api: api.clone(),
            name,
        }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Merges labels into the namespace's own; `null` removes one.
    pub fn label(&self, labels: &Value) {
        self.api.patch(
            &format!("/api/v1/namespaces/{}", self.name),
            &json!({"metadata": {"labels": labels}}),
        );
    }

    /// The path of a kind's collection.
    pub fn path(&self, kind: &str) -> String {
        let group = match kind {
            "EndpointSlice" => "apis/discovery.k8s.io/v1",
            "Deployment" | "ReplicaSet" | "StatefulSet" | "DaemonSet" => "apis/apps/v1",
            "Job" => "apis/batch/v1",
            "PodDisruptionBudget" => "apis/policy/v1",
            "NetworkPolicy" => "apis/networking.k8s.io/v1",
            "Lease" => "apis/coordination.k8s.io/v1",
            "BackendCount" => "apis/headcount.dev/v1alpha1",
            "Role" | "RoleBinding" => "apis/rbac.authorization.k8s.io/v1",
            _ => "api/v1",
        };
        let plural = match kind {
            "Endpoints" => "endpoints".to_owned(),
            "NetworkPolicy" => "networkpolicies".to_owned(),
            _ => kind.to_lowercase() + "s",
        };
        format!("/{group}/namespaces/{}/{plural}", self.name)
    }

    /// Creates an object, and returns it as stored.
    pub fn create(&self, object: &Value) -> Value {
        self.api
            .post(&self.path(object["kind"].as_str().expect("a kind")), object)
    }

    /// Reads an object.
    pub fn get(&self, kind: &str, name: &str) -> Value {
        self.api.get(&format!("{}/{name}", self.path(kind)))
    }

    /// Reads every object of a kind.
    pub fn list(&self, kind: &str) -> Vec<Value> {
        serde_json::from_value(self.api.get(&self.path(kind))["items"].take()).expect("a list")
    }

    /// Waits until the API server's cache has the pods as they are. A daemon's first list of pods
    /// comes from there.
    pub fn wait_for_cached_pods(&self) {
        let cached = format!("{}?resourceVersion=0", self.path("Pod"));
        let versions = |path: &str| {
            let list = self.api.get(path);
            let pods = list["items"].as_array().expect("a list").iter();
            BTreeSet::from_iter(pods.map(|pod| pod["metadata"]["resourceVersion"].to_string()))
        };
        eventually("the cache to have the pods", || {
            versions(&cached) == versions(&self.path("Pod"))
        });
    }

    /// Applies a JSON merge patch. `name` may end in a subresource: `web/status`.
    pub fn patch(&self, kind: &str, name: &str, patch: &Value) -> Value {
        self.api
            .patch(&format!("{}/{name}", self.path(kind)), patch)
    }

    /// Deletes an object at once, even a pod.
    pub fn delete(&self, kind: &str, name: &str) {
        self.api
            .delete(&format!("{}/{name}?gracePeriodSeconds=0", self.path(kind)));
    }

    /// Creates a Service and a slice of the same name with this many ready backends. No controller
    /// is needed.
    pub fn service_with_backends(&self, name: &str, ready: usize) {
        // The slice goes first, so that a watcher does not see the Service at zero.
        self.create(&objects::slice(name, name, ready));
        self.create(&objects::service_without_selector(name));
    }

    /// Changes the number of backends of a Service made by [`Namespace::service_with_backends`], in
    /// one event.
    pub fn set_backends(&self, name: &str, ready: usize) {
        self.patch(
            "EndpointSlice",
            name,
            &json!({"endpoints": objects::endpoints(ready)}),
        );
    }

    /// Sets a Deployment's replicas.
    pub fn scale(&self, deployment: &str, replicas: usize) {
        self.patch(
            "Deployment",
            deployment,
            &json!({"spec": {"replicas": replicas}}),
        );
    }

    /// Creates a pod (see [`objects::pod`]), reports it as running, and returns it with its
    /// address.
    pub fn run_pod(&self, pod: &Value, ready: bool) -> Value {
        let created = self.create(pod);
        self.report_running(created["metadata"]["name"].as_str().expect("a name"), ready)
    }

    /// Reports an existing pod as running, and returns it with its address.
    pub fn report_running(&self, pod: &str, ready: bool) -> Value {
        self.patch("Pod", &format!("{pod}/status"), &objects::running(ready))
    }

    /// Makes a running pod ready or not ready.
    pub fn set_ready(&self, pod: &str, ready: bool) {
        self.patch(
            "Pod",
            &format!("{pod}/status"),
            &json!({"status": {"conditions": objects::conditions(ready)}}),
        );
    }

    /// Starts a pod's termination, which lasts until it is deleted.
    pub fn terminate(&self, pod: &str) {
        self.api.delete(&format!(
            "{}/{pod}?gracePeriodSeconds=3600",
            self.path("Pod")
        ));
    }

    /// The token of a new ServiceAccount that has these RBAC rules in this namespace alone.
    pub fn token(&self, rules: &Value) -> String {
        self.grant("Role", rules)
    }

    /// A token of an existing ServiceAccount.
    pub fn token_of(&self, account: &str) -> String {
        let reply = self.api.post(
            &format!("{}/{account}/token", self.path("ServiceAccount")),
            &json!({"spec": {}}),
        );
        reply["status"]["token"]
            .as_str()
            .expect("a token")
            .to_owned()
    }

    pub(crate) fn grant(&self, role_kind: &str, rules: &Value) -> String {
        let name = unique("account");
        let roles = match role_kind {
            "Role" => self.path("Role"),
            _ => "/apis/rbac.authorization.k8s.io/v1/clusterroles".to_owned(),
        };
        let bindings = format!("{}bindings", roles.trim_end_matches('s'));
        // The authoriser learns of new rules a moment later. One more rule, for the role itself,
        // shows when.
        let mut rules = rules.as_array().expect("a list of rules").clone();
        rules.push(json!({"apiGroups": ["rbac.authorization.k8s.io"], "resources": ["*"], "resourceNames": [name], "verbs": ["get"]}));
        self.create(&json!({"kind": "ServiceAccount", "metadata": {"name": name}}));
        self.api
            .post(&roles, &json!({"metadata": {"name": name}, "rules": rules}));
        let binding = json!({
            "metadata": {"name": name},
            "roleRef": {"kind": role_kind, "name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": self.name, "name": name}],
        });
        self.api.post(&bindings, &binding);
        let account = Api {
            token: self.token_of(&name),
            ..self.api.clone()
        };
        eventually("the role to apply", || {
            answers(account.request(Method::GET, &format!("{roles}/{name}")))
        });
        account.token
    }
}
