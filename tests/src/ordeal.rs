//! A leader and a standby publish a control plane to etcd and Consul, while the faults that could
//! wipe or freeze a registry strike. The tests take each fault alone, and the soak all in turn.

mod faults;

use std::collections::BTreeMap;

use serde_json::{Value, json};

pub use self::faults::*;
use crate::site::count_in;
use crate::{
    ConsulAgent, ControlPlane, Daemon, Etcd, Namespace, Process, Proxy, eventually, eventually_eq,
    eventually_some, headcount_command, objects,
};

/// More than the guard against mass deletion lets a list delete.
const SERVICES: usize = 24;
const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/headcount-prod";

struct Replica {
    daemon: Daemon,
    /// Reads its output.
    shipper: Process,
    etcd_proxy: Proxy,
}

/// The servers, the daemons, and what the registries should hold.
pub struct Ordeal {
    replicas: Vec<Replica>,
    plane: ControlPlane,
    /// The address that the daemons know the cluster by.
    front: Proxy,
    shop: Namespace,
    lab: Namespace,
    etcd: Etcd,
    consul: ConsulAgent,
    /// By `NAME-NAMESPACE`, as Consul names them.
    counts: BTreeMap<String, usize>,
    /// When each registry created the entries that must never be deleted.
    births: Option<Value>,
}

/// Makes the two namespaces, and lets the daemons read them and hold their Lease.
fn create_namespaces(plane: &ControlPlane) -> [Namespace; 2] {
    let leases = json!([{"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["get", "create", "update"]}]);
    grant(plane, "kube-system", &leases);
    ["shop", "lab"].map(|name| {
        let namespace = Namespace::create_in(plane.api(), name.to_owned());
        grant(plane, name, &objects::reader_rules());
        namespace
    })
}

fn grant(plane: &ControlPlane, namespace: &str, rules: &Value) {
    let roles = format!("/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}/roles");
    plane.api().post(
        &roles,
        &json!({"metadata": {"name": "headcount"}, "rules": rules}),
    );
    bind(plane, namespace);
}

fn bind(plane: &ControlPlane, namespace: &str) {
    let binding = json!({
        "metadata": {"name": "headcount"},
        "roleRef": {"kind": "Role", "name": "headcount"},
        "subjects": [{"kind": "User", "name": "user"}],
    });
    plane.api().post(
        &format!("/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}/rolebindings"),
        &binding,
    );
}

impl Ordeal {
    /// Starts everything, and waits until the registries are right.
    pub fn start() -> Self {
        let plane = ControlPlane::start();
        let [shop, lab] = create_namespaces(&plane);
        let mut counts = BTreeMap::new();
        for (namespace, services) in [(&shop, SERVICES), (&lab, 2)] {
            for name in (0..services).map(|number| format!("live{number}")) {
                namespace.service_with_backends(&name, 3);
                counts.insert(format!("{name}-{}", namespace.name()), 3);
            }
        }
        let front = Proxy::start(plane.port());
        let etcd = Etcd::start();
        let consul = ConsulAgent::start(json!({}));
        let mut ordeal = Ordeal {
            replicas: Vec::new(),
            plane,
            front,
            shop,
            lab,
            etcd,
            consul,
            counts,
            births: None,
        };
        ordeal.add_replica();
        ordeal.check();
        ordeal.add_replica();
        ordeal
    }

    /// No reconcile comes of its own accord, so whatever is repaired was noticed.
    fn add_replica(&mut self) {
        let version = "client.authentication.k8s.io/v1";
        let credential = json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": self.plane.user_token()}});
        let exec = json!({"apiVersion": version, "command": "echo", "args": [credential.to_string()], "interactiveMode": "Never"});
        let kubeconfig = self
            .plane
            .kubeconfig_with(self.front.port(), &json!({"exec": exec}));
        let etcd_proxy = Proxy::start(self.etcd.port());
        let mut run = headcount_command(&[
            "run",
            "--kubeconfig",
            &kubeconfig,
            "-n",
            "shop",
            "-n",
            "lab",
        ]);
        run.args([
            "--owner=prod",
            "--leader-elect",
            "--lease-namespace=kube-system",
            "--log-level=debug",
        ]);
        run.args([
            "--window=1s",
            "--min-interval=0s",
            "--reconcile-interval=1h",
        ]);
        run.arg(format!("--registry=etcd://127.0.0.1:{}", etcd_proxy.port()));
        run.arg(format!(
            "--registry=consul://127.0.0.1:{}",
            self.consul.port
        ));
        let (daemon, shipper) = Daemon::spawn_piped(&mut run);
        self.replicas.push(Replica {
            daemon: daemon.ready(),
            shipper,
            etcd_proxy,
        });
    }

    fn leader(&self) -> usize {
        let leads = |replica: &Replica| replica.daemon.metric("headcount_leader", &[]) == Some(1.0);
        eventually_some("a leader", || self.replicas.iter().position(leads))
    }

    /// Stops a daemon, and starts a fresh one as the last.
    fn replace(&mut self, index: usize) {
        assert!(self.replicas.remove(index).daemon.terminate().success());
        self.add_replica();
    }

    /// Waits until a metric of whichever daemon leads has this value.
    fn wait_for_metric(&self, name: &str, value: usize) {
        eventually_eq(name, Some(value as f64), || {
            self.replicas[self.leader()].daemon.metric(name, &[])
        });
    }

    fn scale(&mut self, service: &str, ready: usize) {
        self.shop.set_backends(service, ready);
        self.counts.insert(format!("{service}-shop"), ready);
    }

    /// Raises one count, so that there is something to write.
    fn raise(&mut self) {
        self.scale("live0", self.counts["live0-shop"] + 1);
    }

    fn etcd_counts(&self) -> BTreeMap<String, usize> {
        let entries = self
            .etcd
            .list("/service-registry/namespaces/")
            .into_iter()
            .filter_map(|(key, entry)| {
                let (namespace, name) = key
                    .strip_prefix("/service-registry/namespaces/")?
                    .split_once("/services/")?;
                Some((format!("{name}-{namespace}"), count_in(&entry)))
            });
        entries.collect()
    }

    /// One field of each of our instances in Consul, by its service.
    fn consul_column(&self, pointer: &str) -> BTreeMap<String, Value> {
        let nodes = self.consul.get("catalog/nodes");
        let nodes = nodes
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|node| node["Node"].as_str());
        let mut column = BTreeMap::new();
        for node in nodes.filter(|node| *node != "agent") {
            let instances = self.consul.get(&format!("catalog/node/{node}"));
            for instance in instances["Services"]
                .as_object()
                .into_iter()
                .flat_map(|all| all.values())
            {
                let service = instance["Service"].as_str().expect("a name").to_owned();
                column.insert(
                    service,
                    instance.pointer(pointer).cloned().expect("the field"),
                );
            }
        }
        column
    }

    /// Waits until both registries have the right counts, and checks that no lasting entry was
    /// deleted on the way.
    #[track_caller]
    pub fn check(&mut self) {
        eventually_eq("etcd's counts", self.counts.clone(), || self.etcd_counts());
        let as_text = self
            .counts
            .iter()
            .map(|(name, count)| (name.clone(), json!(count.to_string())));
        eventually_eq("Consul's counts", BTreeMap::from_iter(as_text), || {
            self.consul_column("/Meta/count")
        });
        let mut in_etcd = self.etcd.births("/service-registry/");
        let mut in_consul = self.consul_column("/CreateIndex");
        in_etcd.retain(|key, _| key.contains("live"));
        in_consul.retain(|name, _| name.contains("live"));
        let births = json!([in_etcd, in_consul]);
        assert_eq!(
            *self.births.get_or_insert(births.clone()),
            births,
            "a live entry was deleted"
        );
    }

    fn wait_until_current(&self) {
        for Replica { daemon, .. } in &self.replicas {
            eventually("a current view", || {
                daemon.metric("headcount_stale_seconds", &[]) == Some(0.0)
            });
        }
    }
}
