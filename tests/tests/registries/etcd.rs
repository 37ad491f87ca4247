//! A real etcd.

use std::process::Command;

use headcount_tests::{Etcd, Namespace, Proxy, Reply, http};

use super::{Listing, Subject, Traffic};

fn key(shop: &Namespace, name: &str) -> String {
    format!(
        "/service-registry/namespaces/{}/services/{name}",
        shop.name()
    )
}

fn field(yaml: &str, name: &str) -> String {
    let value = yaml
        .lines()
        .find_map(|line| line.trim().strip_prefix(name)?.strip_prefix(": "));
    value.unwrap_or_default().trim_matches('"').to_owned()
}

impl Subject for Etcd {
    fn start() -> Self {
        Etcd::start()
    }

    fn port(&self) -> u16 {
        Etcd::port(self)
    }

    fn connect(&self, command: &mut Command, proxy: &Proxy) {
        command.args(["--registry", &format!("etcd://127.0.0.1:{}", proxy.port())]);
    }

    fn listing(&self, shop: &Namespace, name: &str) -> Option<Listing> {
        let service = self.get(&key(shop, name))?;
        let endpoints = self.list(&format!("{}/", key(shop, name))).into_values();
        let endpoints =
            endpoints.map(|yaml| format!("{}:{}", field(&yaml, "address"), field(&yaml, "port")));
        let metadata = serde_json::json!({"owner": field(&service, "owner"), "count": field(&service, "count")});
        Some(Listing::new(&metadata, endpoints))
    }

    fn birth(&self, shop: &Namespace, name: &str) -> String {
        self.births(&key(shop, name))[&key(shop, name)].clone()
    }

    fn plant(&self, shop: &Namespace, name: &str, owner: &str) {
        self.put(
            &key(shop, name),
            &format!("name: {name}\nmetadata:\n    count: \"7\"\n    owner: {owner}\n"),
        );
    }

    fn tamper(&self, shop: &Namespace, name: &str) {
        let yaml = self.get(&key(shop, name)).unwrap();
        self.put(
            &key(shop, name),
            &yaml.replace(&format!("\"{}\"", field(&yaml, "count")), "\"99\""),
        );
    }

    fn erase(&self, shop: &Namespace, name: &str) {
        self.ctl(&["del", &key(shop, name), &format!("{}0", key(shop, name))]);
    }

    fn is_empty(&self, _: &Namespace) -> bool {
        self.list("").is_empty()
    }

    fn traffic(&self) -> Traffic {
        let page = Reply::to(http().get(format!("{}/metrics", self.url())))
            .unwrap()
            .body;
        let calls = |method| {
            let start = format!("grpc_server_started_total{{grpc_method=\"{method}\"");
            page.lines()
                .find(|line| line.starts_with(&start))
                .unwrap()
                .rsplit(' ')
                .next()
                .unwrap()
                .parse()
                .unwrap()
        };
        Traffic {
            reads: calls("Range"),
            writes: calls("Txn"),
        }
    }
}
