//! SkyDNS records in a real etcd. `discovery.rs` has what CoreDNS makes of them.

use std::process::Command;

use headcount_tests::{Etcd, Namespace, Proxy};
use serde_json::{Value, json};

use super::{Listing, Subject, Traffic};

pub struct SkyDns(Etcd);

fn key(shop: &Namespace, name: &str) -> String {
    format!("/skydns/internal/headcount/svc/{}/{name}", shop.name())
}

impl SkyDns {
    fn message(&self, shop: &Namespace, name: &str) -> Option<Value> {
        self.0
            .get(&key(shop, name))
            .map(|value| serde_json::from_str(&value).unwrap())
    }
}

impl Subject for SkyDns {
    const HOLDS_ENDPOINTS: bool = false;
    const IS_DNS: bool = true;

    fn start() -> Self {
        SkyDns(Etcd::start())
    }

    fn port(&self) -> u16 {
        self.0.port()
    }

    fn connect(&self, command: &mut Command, proxy: &Proxy) {
        command.args([
            "--registry",
            &format!("skydns://127.0.0.1:{}", proxy.port()),
        ]);
    }

    fn listing(&self, shop: &Namespace, name: &str) -> Option<Listing> {
        Some(Listing::new(&self.message(shop, name)?["metadata"], []))
    }

    fn birth(&self, shop: &Namespace, name: &str) -> String {
        self.0.births(&key(shop, name))[&key(shop, name)].clone()
    }

    fn plant(&self, shop: &Namespace, name: &str, owner: &str) {
        self.0.put(
            &key(shop, name),
            &json!({"host": "203.0.113.1", "metadata": {"owner": owner, "count": "7"}}).to_string(),
        );
    }

    fn tamper(&self, shop: &Namespace, name: &str) {
        let mut message = self.message(shop, name).unwrap();
        message["metadata"]["count"] = json!("99");
        self.0.put(&key(shop, name), &message.to_string());
    }

    fn erase(&self, shop: &Namespace, name: &str) {
        self.0
            .ctl(&["del", &key(shop, name), &format!("{}0", key(shop, name))]);
    }

    fn is_empty(&self, shop: &Namespace) -> bool {
        self.0.is_empty(shop)
    }

    fn traffic(&self) -> Traffic {
        self.0.traffic()
    }
}
