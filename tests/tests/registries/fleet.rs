//! A fleet's records in a real etcd. The publishing tests have its heartbeat.

use std::process::Command;

use headcount_tests::{Etcd, Namespace, Proxy};
use serde_json::{Value, json};

use super::{Listing, Subject, Traffic, items, text};

const ROOT: &str = "/headcount/services/";

pub struct Fleet(Etcd);

fn key(owner: &str, shop: &Namespace, name: &str) -> String {
    format!("{ROOT}{owner}/{}/{name}", shop.name())
}

impl Fleet {
    /// The owner and the record of a Service: the test's own, or else another's.
    fn find(&self, shop: &Namespace, name: &str) -> Option<(String, Value)> {
        let records = self.0.list(ROOT).into_iter().filter_map(|(key, value)| {
            let owner = key[ROOT.len()..].strip_suffix(&format!("/{}/{name}", shop.name()))?;
            Some((owner.to_owned(), serde_json::from_str(&value).unwrap()))
        });
        records.max_by_key(|(owner, _)| owner == shop.name())
    }
}

impl Subject for Fleet {
    const KEEPS_OWNERS_APART: bool = true;

    fn start() -> Self {
        Fleet(Etcd::start())
    }

    fn port(&self) -> u16 {
        self.0.port()
    }

    fn connect(&self, command: &mut Command, proxy: &Proxy) {
        command.args(["--registry", &format!("fleet://127.0.0.1:{}", proxy.port())]);
        // A heartbeat's reads would pass for reconciles.
        if command.get_args().any(|argument| argument == "run") {
            command.args(["--heartbeat", "1h"]);
        }
    }

    fn listing(&self, shop: &Namespace, name: &str) -> Option<Listing> {
        let (owner, record) = self.find(shop, name)?;
        let endpoints = items(&record["endpoints"])
            .map(|endpoint| format!("{}:{}", text(&endpoint["address"]), endpoint["port"]));
        let metadata = json!({"owner": owner, "count": record["count"]});
        Some(Listing::new(&metadata, endpoints))
    }

    /// A takeover moves the key, so this is the revision since which some owner has always had one.
    fn birth(&self, shop: &Namespace, name: &str) -> String {
        let owners = [shop.name().to_owned(), format!("former-{}", shop.name())];
        let keys = owners.map(|owner| key(&owner, shop, name));
        let is_missing = |at: &u64| keys.iter().all(|key| self.0.get_at(key, *at).is_none());
        format!("{:?}", (1..=self.0.revision()).rfind(is_missing))
    }

    fn plant(&self, shop: &Namespace, name: &str, owner: &str) {
        self.0
            .put(&key(owner, shop, name), r#"{"version":1,"count":7}"#);
    }

    fn tamper(&self, shop: &Namespace, name: &str) {
        let (owner, mut record) = self.find(shop, name).unwrap();
        record["count"] = json!(99);
        self.0.put(&key(&owner, shop, name), &record.to_string());
    }

    fn erase(&self, shop: &Namespace, name: &str) {
        self.0.delete(&key(shop.name(), shop, name));
    }

    /// A heartbeat goes by itself.
    fn is_empty(&self, _: &Namespace) -> bool {
        self.0.count(ROOT) == 0
    }

    fn traffic(&self) -> Traffic {
        self.0.traffic()
    }
}
