//! BackendCounts on the real API server.

use std::process::Command;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use headcount_tests::{ControlPlane, Namespace, Proxy, Reply};
use reqwest::Method;
use serde_json::json;

use super::{Listing, Subject, Traffic};

const KIND: &str = "BackendCount";

/// The server's request counters are not kept by namespace, so these tests take turns.
pub struct Kubernetes {
    _turn: MutexGuard<'static, ()>,
}

impl Subject for Kubernetes {
    const HOLDS_ENDPOINTS: bool = false;

    fn start() -> Self {
        static INSTALL: Once = Once::new();
        static TURN: Mutex<()> = Mutex::new(());
        INSTALL.call_once(|| ControlPlane::shared().define_backend_counts());
        Self {
            _turn: TURN.lock().unwrap_or_else(PoisonError::into_inner),
        }
    }

    fn port(&self) -> u16 {
        ControlPlane::shared().port()
    }

    fn connect(&self, command: &mut Command, proxy: &Proxy) {
        command.args(["--registry", "kubernetes"]).env(
            "KUBECONFIG",
            ControlPlane::shared().kubeconfig_through(proxy),
        );
    }

    fn listing(&self, shop: &Namespace, name: &str) -> Option<Listing> {
        let object = shop
            .list(KIND)
            .into_iter()
            .find(|object| object["metadata"]["name"] == name)?;
        Some(Listing::new(
            &json!({"owner": object["spec"]["owner"], "count": object["status"]["published"]}),
            [],
        ))
    }

    fn birth(&self, shop: &Namespace, name: &str) -> String {
        shop.get(KIND, name)["metadata"]["uid"].to_string()
    }

    fn plant(&self, shop: &Namespace, name: &str, owner: &str) {
        let version = "headcount.dev/v1alpha1";
        let spec = json!({"owner": owner});
        shop.create(
            &json!({"apiVersion": version, "kind": KIND, "metadata": {"name": name}, "spec": spec}),
        );
        shop.patch(
            KIND,
            &format!("{name}/status"),
            &json!({"status": {"published": 7}}),
        );
    }

    fn tamper(&self, shop: &Namespace, name: &str) {
        shop.patch(
            KIND,
            &format!("{name}/status"),
            &json!({"status": {"published": 99}}),
        );
    }

    fn erase(&self, shop: &Namespace, name: &str) {
        shop.delete(KIND, name);
    }

    fn is_empty(&self, shop: &Namespace) -> bool {
        shop.list(KIND).is_empty()
    }

    fn traffic(&self) -> Traffic {
        let page = Reply::to(
            ControlPlane::shared()
                .api()
                .request(Method::GET, "/metrics"),
        )
        .unwrap()
        .success()
        .body;
        let ours = |line: &&str| {
            line.starts_with("apiserver_request_total{") && line.contains("\"backendcounts\"")
        };
        let requests = |verbs: &[&str]| -> usize {
            let lines = page
                .lines()
                .filter(ours)
                .filter(|line| verbs.iter().any(|verb| line.contains(verb)));
            lines
                .map(|line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap())
                .sum()
        };
        Traffic {
            reads: requests(&["LIST"]),
            writes: requests(&["POST", "PUT", "PATCH", "APPLY", "DELETE"]),
        }
    }
}
