//! The demo's kubelets and EndpointSlice controller. A second core, given the pods and their status
//! writes, predicts the slices as the real controller would make them.

use std::collections::BTreeMap;
use std::sync::Arc;

use headcount_api::answer::BackendItem;
use headcount_api::ops::{self, EventType};
use headcount_api::{Error, Session};
use headcount_core::Time;
use serde_json::{Value, json};

use super::api_server::Simulated;

const ZONES: [&str; 3] = ["a", "b", "c"];

/// What a pod is doing.
#[derive(Clone, Copy)]
pub enum Health {
    Starting,
    Ready,
    CrashLoop { restarts: u64 },
}

pub struct ControlPlane {
    server: Arc<Simulated>,
    controller: Session,
    pods: BTreeMap<String, Value>,
    created: usize,
}

impl ControlPlane {
    pub fn new(server: Arc<Simulated>) -> Result<Self, Error> {
        let node = |zone| {
            let labels = json!({"topology.kubernetes.io/zone": format!("zone-{zone}")});
            let metadata = json!({"name": format!("node-{zone}"), "labels": labels});
            json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata})
        };
        let mut controller = Session::default();
        controller.call(ops::Load {
            text: json!(ZONES.map(node)).to_string(),
            name: None,
        })?;
        Ok(ControlPlane {
            server,
            controller,
            pods: BTreeMap::new(),
            created: 0,
        })
    }

    fn write(&mut self, event_type: EventType, object: Value) -> Result<(), Error> {
        self.server
            .write(object.clone(), event_type == EventType::Deleted);
        self.controller.call(ops::Apply {
            at: Time(0),
            event_type,
            object,
        })
    }

    pub fn create_service(&mut self, namespace: &str, name: &str) -> Result<(), Error> {
        self.created += 1;
        let metadata =
            json!({"namespace": namespace, "name": name, "uid": format!("demo-{}", self.created)});
        let ports = json!([{"name": "http", "port": 80, "targetPort": "http"}]);
        let cluster_ip = format!("192.0.2.{}", self.created % 250 + 1);
        let spec = json!({"selector": {"app": name}, "clusterIP": cluster_ip, "ports": ports});
        self.write(
            EventType::Added,
            json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec}),
        )
    }

    /// Creates a pod of a ReplicaSet, and returns its name.
    pub fn create_pod(
        &mut self,
        namespace: &str,
        app: &str,
        version: u64,
        health: Health,
    ) -> Result<String, Error> {
        self.created += 1;
        let owner = format!("{app}-v{version}");
        let serial = self.created;
        let name = format!("{owner}-{serial:04x}");
        let is_free = |ip: &String| self.pods.values().all(|pod| pod["status"]["podIP"] != **ip);
        let ip = (serial..serial + 250)
            .map(|host| format!("198.51.100.{}", host % 250 + 1))
            .find(is_free);
        let pod = json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {
                "namespace": namespace,
                "name": name,
                "uid": format!("demo-{serial}"),
                "labels": {"app": app, "version": format!("v{version}")},
                "ownerReferences": [{"kind": "ReplicaSet", "name": owner, "controller": true}],
            },
            "spec": {
                "nodeName": format!("node-{}", ZONES[serial % ZONES.len()]),
                "containers": [{
                    "name": "app",
                    "image": format!("example.com/{app}:{version}"),
                    "ports": [{"name": "http", "containerPort": 8080}],
                }],
            },
            "status": {"phase": "Pending", "podIP": ip},
        });
        self.pods.insert(name.clone(), pod.clone());
        self.write(EventType::Added, pod)?;
        self.set_health(&name, health)?;
        Ok(name)
    }

    /// Writes a pod's status, as its kubelet would.
    pub fn set_health(&mut self, name: &str, health: Health) -> Result<(), Error> {
        let Some(pod) = self.pods.get_mut(name) else {
            return Ok(());
        };
        let (ready, restarts, state) = match health {
            Health::Starting => (false, 0, json!({"running": {}})),
            Health::Ready => (true, 0, json!({"running": {}})),
            Health::CrashLoop { restarts } => (
                false,
                restarts,
                json!({"waiting": {"reason": "CrashLoopBackOff"}}),
            ),
        };
        pod["status"]["phase"] = "Running".into();
        pod["status"]["conditions"] =
            json!([{"type": "Ready", "status": if ready { "True" } else { "False" }}]);
        pod["status"]["containerStatuses"] =
            json!([{"name": "app", "ready": ready, "restartCount": restarts, "state": state}]);
        self.server.write(pod.clone(), false);
        self.controller.call(ops::WriteStatus {
            at: Time(0),
            namespace: None,
            name: name.to_owned(),
            pod: pod.clone(),
        })?;
        Ok(())
    }

    /// Starts a pod's grace period.
    pub fn terminate(&mut self, name: &str) -> Result<(), Error> {
        let Some(pod) = self.pods.get_mut(name) else {
            return Ok(());
        };
        pod["metadata"]["deletionTimestamp"] = "2000-01-01T00:00:00Z".into();
        let pod = pod.clone();
        self.write(EventType::Modified, pod)
    }

    pub fn delete(&mut self, name: &str) -> Result<(), Error> {
        let Some(pod) = self.pods.remove(name) else {
            return Ok(());
        };
        self.write(EventType::Deleted, pod)
    }

    /// Brings every Service's slice up to date.
    pub fn reconcile(&mut self) -> Result<(), Error> {
        for service in self.controller.call(ops::Services::default())?.body.items {
            let namespace = service.namespace.to_string();
            let name = service.name.to_string();
            let backends = self
                .controller
                .call(ops::Service {
                    namespace: Some(namespace.clone()),
                    name: name.clone(),
                })?
                .body
                .backends;

            let labels = json!({
                "kubernetes.io/service-name": name,
                "endpointslice.kubernetes.io/managed-by": "endpointslice-controller.k8s.io",
            });
            let slice = json!({
                "apiVersion": "discovery.k8s.io/v1",
                "kind": "EndpointSlice",
                "metadata": {"namespace": namespace, "name": format!("{name}-1"), "labels": labels},
                "addressType": "IPv4",
                "ports": backends.first().map(|backend| &backend.ports),
                "endpoints": backends.iter().map(endpoint).collect::<Vec<_>>(),
            });
            self.server.write(slice, false);
        }
        Ok(())
    }
}

fn endpoint(backend: &BackendItem) -> Value {
    json!({
        "addresses": backend.addresses,
        "conditions": {
            "ready": backend.ready,
            "serving": backend.serving,
            "terminating": backend.terminating,
        },
        "targetRef": backend.target_ref,
        "nodeName": backend.node,
        "zone": backend.zone,
    })
}
