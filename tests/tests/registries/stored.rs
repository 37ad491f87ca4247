//! A daemon that starts on the entries of the last release leaves them as they are. See
//! docs/compatibility.md.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use headcount_tests::{
    ConsulAgent, ControlPlane, Daemon, Etcd, Folder, Process, Proxy, eventually, free_port,
    headcount_command, objects, release, tool,
};
use serde_json::{Value, json};

use super::directory::Directory;
use super::{Subject, items, text};

/// A registry's records by name.
type Records = BTreeMap<String, Value>;

/// A fresh registry whose whole content can be saved and put back.
trait Archive {
    fn connect(&self, command: &mut Command);
    /// Leaves out what the server makes up, such as versions and times.
    fn save(&self) -> Records;
    fn restore(&self, records: &Records);
    /// For each record, something that changes when it is deleted and made again.
    fn births(&self) -> BTreeMap<String, String> {
        BTreeMap::new()
    }
    /// Takes out of a record what this version means to write differently.
    fn forgive(&self, _record: &mut Value) {}
}

/// A Service whose count differs in each round. It is written in one job with the others, so its
/// write shows that they have been compared.
const SENTINEL: &str = "sentinel";

fn sentinel(namespace: &str, round: usize) -> String {
    let mut objects = [
        objects::service_without_selector(SENTINEL),
        objects::slice(SENTINEL, SENTINEL, round),
    ];
    for object in &mut objects {
        object["metadata"]["namespace"] = namespace.into();
    }
    json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()
}

fn without_sentinel<T>(mut records: BTreeMap<String, T>) -> BTreeMap<String, T> {
    records.retain(|name, _| !name.contains(SENTINEL));
    records
}

/// Publishes `shop` by its external addresses and `blog` by its pods, and returns how many Services
/// were written.
fn publish(registry: &impl Archive, round: usize) -> u64 {
    let folder = Folder::default();
    let mut writes = 0;
    for (namespace, addresses) in [("shop", "external"), ("blog", "pods")] {
        let mut command = headcount_command(&["run", "-n", namespace, "--addresses", addresses]);
        command.args([
            "--config",
            &release::path("inputs/config.yaml"),
            "-f",
            &release::path("inputs/cluster.yaml"),
        ]);
        command.args([
            "-f",
            &folder.write("sentinel.json", sentinel(namespace, round)),
        ]);
        registry.connect(&mut command);
        let daemon = Daemon::spawn(&mut command).ready();
        let mut status = Value::Null;
        eventually("the sentinel's write", || {
            status = daemon.json("/api/v1/status")["registries"][0].take();
            status["writes"] != 0 && status["pending"] == 0
        });
        assert!(
            status["errors"] == 0 && status["conflicts"] == 0 && status["rejected"] == 0,
            "{status}"
        );
        writes += status["writes"].as_u64().unwrap() - 1;
    }
    writes
}

/// The records that were added, removed, or changed in a way that is not meant.
fn changed(registry: &impl Archive, released: &Records, current: &Records) -> BTreeSet<String> {
    let forgiven = |records: &Records, name: &str| {
        let mut record = records.get(name)?.clone();
        registry.forgive(&mut record);
        Some(record)
    };
    let names = released.keys().chain(current.keys());
    names
        .filter(|name| forgiven(released, name) != forgiven(current, name))
        .cloned()
        .collect()
}

fn assert_opens<A: Archive>(name: &str, start: impl Fn() -> A) {
    let baseline = release::baseline(&format!("entries/{name}.json"), || {
        let registry = start();
        publish(&registry, 1);
        serde_json::to_string_pretty(&without_sentinel(registry.save())).unwrap() + "\n"
    });
    let released: Records = serde_json::from_str(&baseline).unwrap();
    let registry = start();
    registry.restore(&released);
    assert_eq!(registry.save(), released, "the records were not restored");
    let births = registry.births();

    let writes = publish(&registry, 1);
    let mut current = without_sentinel(registry.save());
    let names = changed(&registry, &released, &current);
    assert!(
        names.is_empty(),
        "a restart changed {names:?}; the registry holds {current:#?}"
    );
    assert_eq!(
        without_sentinel(registry.births()),
        births,
        "a record was deleted and made again"
    );
    if current == released {
        assert_eq!(writes, 0, "a restart wrote what was there");
    } else {
        assert_eq!(
            publish(&registry, 2),
            0,
            "a change that is meant must be written only once"
        );
    }

    // Had the restart taken a record away, the check would name it.
    let (taken, _) = current.pop_last().expect("a record");
    assert_eq!(
        changed(&registry, &released, &current),
        BTreeSet::from([taken])
    );
}

/// An etcd, and the scheme of its layout.
struct Keys(Etcd, &'static str);

impl Archive for Keys {
    fn connect(&self, command: &mut Command) {
        command.args([
            "--registry",
            &format!("{}://127.0.0.1:{}", self.1, self.0.port()),
        ]);
    }

    fn save(&self) -> Records {
        self.0
            .list("")
            .into_iter()
            .map(|(key, value)| (key, value.into()))
            .collect()
    }

    fn restore(&self, records: &Records) {
        for (key, value) in records {
            self.0.put(key, &text(value));
        }
    }

    fn births(&self) -> BTreeMap<String, String> {
        self.0.births("")
    }

    /// PyYAML refuses a bare `=`, so it gets quotes.
    fn forgive(&self, record: &mut Value) {
        *record = text(record).replace(": \"=\"\n", ": =\n").into();
    }
}

/// These fields of an object.
fn pick(object: &Value, fields: &[&str]) -> Value {
    fields
        .iter()
        .map(|&field| (field, object[field].clone()))
        .collect()
}

/// Each instance but Consul's own, with its node and its checks.
fn instances(agent: &ConsulAgent) -> Vec<Value> {
    let names = agent.get("catalog/services");
    let names = names
        .as_object()
        .unwrap()
        .keys()
        .filter(|name| *name != "consul");
    names
        .flat_map(|name| {
            agent
                .get(&format!("health/service/{name}"))
                .as_array()
                .unwrap()
                .clone()
        })
        .collect()
}

impl Archive for ConsulAgent {
    fn connect(&self, command: &mut Command) {
        command.args(["--registry", &format!("consul://127.0.0.1:{}", self.port)]);
    }

    fn save(&self) -> Records {
        let mut records = Records::new();
        for instance in instances(self) {
            let check_fields = ["CheckID", "ServiceID", "Name", "Status", "Output"];
            let registration = json!({
                "Node": instance["Node"]["Node"],
                "Address": instance["Node"]["Address"],
                "NodeMeta": instance["Node"]["Meta"],
                "Service": pick(&instance["Service"], &["ID", "Service", "Tags", "Meta", "Address", "Port", "Weights"]),
                "Checks": Value::from_iter(items(&instance["Checks"]).map(|check| pick(check, &check_fields))),
            });
            records.insert(text(&instance["Service"]["ID"]), registration);
        }
        records
    }

    fn restore(&self, records: &Records) {
        for registration in records.values() {
            self.put("catalog/register", registration);
        }
    }

    fn births(&self) -> BTreeMap<String, String> {
        let instances = instances(self);
        instances
            .iter()
            .map(|each| {
                (
                    text(&each["Service"]["ID"]),
                    text(&each["Service"]["CreateIndex"]),
                )
            })
            .collect()
    }

    /// The weight becomes the count, and an instance with an address gets a check that fails at
    /// zero.
    fn forgive(&self, record: &mut Value) {
        let count = text(&record["Service"]["Meta"]["backends"]);
        if text(&record["Service"]["Weights"]["Passing"]) == count {
            record["Service"]["Weights"]["Passing"] = 1.into();
        }
        let status = if count == "0" { "critical" } else { "passing" };
        if record["Service"]["Address"] != ""
            && items(&record["Checks"]).all(|check| check["Status"] == status)
        {
            record["Checks"] = json!([]);
        }
    }
}

const BACKEND_COUNTS: &str = "/apis/headcount.dev/v1alpha1";

/// It has this version's definition, which drops any field that it does not know.
fn cluster() -> ControlPlane {
    let plane = ControlPlane::start();
    plane.define_backend_counts();
    for name in ["shop", "blog"] {
        plane
            .api()
            .post("/api/v1/namespaces", &json!({"metadata": {"name": name}}));
    }
    plane
}

fn backend_counts(plane: &ControlPlane) -> Records {
    let list = plane.api().get(&format!("{BACKEND_COUNTS}/backendcounts"));
    let path = |metadata: &Value| {
        format!(
            "{}/backendcounts/{}",
            text(&metadata["namespace"]),
            text(&metadata["name"])
        )
    };
    items(&list["items"])
        .map(|object| (path(&object["metadata"]), object.clone()))
        .collect()
}

impl Archive for ControlPlane {
    fn connect(&self, command: &mut Command) {
        command
            .args(["--registry", "kubernetes"])
            .env("KUBECONFIG", self.kubeconfig());
    }

    fn save(&self) -> Records {
        let mut records = backend_counts(self);
        for object in records.values_mut() {
            object["metadata"] = pick(&object["metadata"], &["name", "labels", "ownerReferences"]);
        }
        records
    }

    fn restore(&self, records: &Records) {
        for (path, object) in records {
            let path = format!("{BACKEND_COUNTS}/namespaces/{path}");
            self.api().post(path.rsplit_once('/').unwrap().0, object);
            self.api()
                .patch(&format!("{path}/status"), &pick(object, &["status"]));
        }
    }

    fn births(&self) -> BTreeMap<String, String> {
        backend_counts(self)
            .into_iter()
            .map(|(path, object)| (path, text(&object["metadata"]["uid"])))
            .collect()
    }
}

/// A moto of the test's own, as Cloud Map.
struct Moto {
    port: u16,
    _process: Process,
}

impl Moto {
    fn start() -> Self {
        let port = free_port();
        let mut process =
            Process::spawn(tool("moto_server").args(["-H", "127.0.0.1", "-p", &port.to_string()]));
        process.wait_until(|| {
            super::cloud_map::try_call(port, "us-east-1", "ListNamespaces", &json!({})).is_ok()
        });
        Self {
            port,
            _process: process,
        }
    }

    fn call(&self, operation: &str, body: &Value) -> Value {
        let reply = super::cloud_map::try_call(self.port, "us-east-1", operation, body)
            .unwrap()
            .success();
        serde_json::from_str(&reply.body).unwrap_or_default()
    }

    /// Each record is named `NAMESPACE[/SERVICE[/INSTANCE]]`, and comes with its ID.
    fn walk(&self) -> Vec<(String, String, Value)> {
        let tags = |resource: &Value| {
            let tags = self.call(
                "ListTagsForResource",
                &json!({"ResourceARN": resource["Arn"]}),
            );
            Value::from_iter(
                items(&tags["Tags"]).map(|tag| (text(&tag["Key"]), tag["Value"].clone())),
            )
        };
        let mut found = Vec::new();
        let mut namespaces = BTreeMap::new();
        for namespace in items(&self.call("ListNamespaces", &json!({}))["Namespaces"]) {
            namespaces.insert(text(&namespace["Id"]), text(&namespace["Name"]));
            found.push((
                text(&namespace["Name"]),
                text(&namespace["Id"]),
                tags(namespace),
            ));
        }
        for listed in items(&self.call("ListServices", &json!({}))["Services"]) {
            let service = self.call("GetService", &json!({"Id": listed["Id"]}))["Service"].take();
            let name = format!(
                "{}/{}",
                namespaces[&text(&service["NamespaceId"])],
                text(&service["Name"])
            );
            for instance in items(
                &self.call("ListInstances", &json!({"ServiceId": service["Id"]}))["Instances"],
            ) {
                let id = text(&instance["Id"]);
                found.push((format!("{name}/{id}"), id, instance["Attributes"].clone()));
            }
            found.push((name, text(&service["Id"]), tags(&service)));
        }
        found
    }
}

impl Archive for Moto {
    fn connect(&self, command: &mut Command) {
        command.args(["--registry", "cloudmap://us-east-1"]);
        command.env(
            "AWS_ENDPOINT_URL",
            format!("http://127.0.0.1:{}", self.port),
        );
        command.envs([
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", "test"),
        ]);
    }

    fn save(&self) -> Records {
        self.walk()
            .into_iter()
            .map(|(name, _, record)| (name, record))
            .collect()
    }

    /// In order of name, a parent comes before its children.
    fn restore(&self, records: &Records) {
        for (name, record) in records {
            let pairs = record.as_object().unwrap().iter();
            let tags: Value = pairs
                .map(|(key, value)| json!({"Key": key, "Value": value}))
                .collect();
            let Some((parent, own)) = name.rsplit_once('/') else {
                self.call("CreateHttpNamespace", &json!({"Name": name, "Tags": tags}));
                continue;
            };
            let id = &self.births()[parent];
            if parent.contains('/') {
                self.call(
                    "RegisterInstance",
                    &json!({"ServiceId": id, "InstanceId": own, "Attributes": record}),
                );
            } else {
                self.call(
                    "CreateService",
                    &json!({"NamespaceId": id, "Name": own, "Type": "HTTP", "Tags": tags}),
                );
            }
        }
    }

    fn births(&self) -> BTreeMap<String, String> {
        self.walk()
            .into_iter()
            .map(|(name, id, _)| (name, id))
            .collect()
    }
}

struct Google(Directory, Proxy);

impl Archive for Google {
    fn connect(&self, command: &mut Command) {
        self.0.connect(command, &self.1);
    }

    fn save(&self) -> Records {
        self.0.0.state().resources.clone()
    }

    fn restore(&self, records: &Records) {
        self.0.0.state().resources = records.clone();
    }
}

#[test]
fn etcd() {
    assert_opens("etcd", || Keys(Etcd::start(), "etcd"));
}

#[test]
fn skydns() {
    assert_opens("skydns", || Keys(Etcd::start(), "skydns"));
}

#[test]
fn consul() {
    assert_opens("consul", || ConsulAgent::start(json!({})));
}

#[test]
fn kubernetes() {
    assert_opens("kubernetes", cluster);
}

#[test]
fn cloud_map() {
    assert_opens("cloudmap", Moto::start);
}

#[test]
fn service_directory() {
    assert_opens("servicedirectory", || {
        let directory = Directory::start();
        let proxy = Proxy::start(directory.port());
        Google(directory, proxy)
    });
}
