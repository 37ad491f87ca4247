//! A real Consul agent.

use std::process::Command;
use std::sync::LazyLock;

use headcount_tests::{ConsulAgent, Namespace, Proxy};
use serde_json::{Value, json};

use super::server::{Handler, Request, Server};
use super::{Listing, Subject, Traffic, items, text};

pub static AGENT: LazyLock<ConsulAgent> = LazyLock::new(|| ConsulAgent::start(json!({})));

/// The shared agent, behind a front that counts one test's requests.
pub struct Consul(Server<Front>);

#[derive(Default)]
struct Front {
    traffic: Traffic,
    /// The services that a transaction has left without an instance.
    vanished: Vec<String>,
}

impl Handler for Front {
    fn answer(&mut self, request: &Request) -> (u16, Value) {
        self.traffic.reads += usize::from(request.url.path().starts_with("/v1/health/node/"));
        self.traffic.writes += usize::from(request.method != "GET");
        let answer = request.forward(AGENT.port);
        let deletions = items(&request.body)
            .map(|step| &step["Service"])
            .filter(|step| step["Verb"] == "delete-cas");
        for name in deletions.map(|step| text(&step["Service"]["Service"])) {
            if AGENT.get(&format!("catalog/service/{name}")) == json!([]) {
                self.vanished.push(name);
            }
        }
        answer
    }
}

fn instances(shop: &Namespace, name: &str) -> Vec<Value> {
    items(&AGENT.get(&format!("health/service/{name}-{}", shop.name())))
        .cloned()
        .collect()
}

impl Subject for Consul {
    fn start() -> Self {
        LazyLock::force(&AGENT);
        Self(Server::start(Front::default()))
    }

    fn port(&self) -> u16 {
        self.0.port
    }

    fn connect(&self, command: &mut Command, proxy: &Proxy) {
        command.args([
            "--registry",
            &format!("consul://127.0.0.1:{}", proxy.port()),
        ]);
    }

    fn listing(&self, shop: &Namespace, name: &str) -> Option<Listing> {
        let instances = instances(shop, name);
        let meta = &instances.first()?["Service"]["Meta"];
        let addressed = instances
            .iter()
            .filter(|instance| instance["Service"]["Address"] != "");
        let endpoints = addressed.map(|i| {
            format!(
                "{}:{}",
                text(&i["Service"]["Address"]),
                i["Service"]["Port"]
            )
        });
        let agreed = instances
            .iter()
            .all(|instance| instance["Service"]["Meta"] == *meta);
        Some(Listing::new(
            if agreed { meta } else { &Value::Null },
            endpoints,
        ))
    }

    fn birth(&self, shop: &Namespace, name: &str) -> String {
        let service = format!("{name}-{}", shop.name());
        self.0
            .state()
            .vanished
            .iter()
            .filter(|vanished| **vanished == service)
            .count()
            .to_string()
    }

    fn plant(&self, shop: &Namespace, name: &str, owner: &str) {
        let meta = json!({"owner": owner, "count": "7"});
        let service = json!({"Service": format!("{name}-{}", shop.name()), "Meta": meta});
        AGENT.put(
            "catalog/register",
            &json!({"Node": owner, "Address": "192.0.2.1", "Service": service}),
        );
    }

    fn tamper(&self, shop: &Namespace, name: &str) {
        for mut instance in instances(shop, name) {
            instance["Service"]["Meta"]["count"] = "99".into();
            let node = &instance["Node"]["Node"];
            let service = &instance["Service"];
            AGENT.put(
                "catalog/register",
                &json!({"Node": node, "SkipNodeUpdate": true, "Service": service}),
            );
        }
    }

    fn erase(&self, shop: &Namespace, name: &str) {
        for instance in instances(shop, name) {
            let node = &instance["Node"]["Node"];
            let id = &instance["Service"]["ID"];
            AGENT.put(
                "catalog/deregister",
                &json!({"Node": node, "ServiceID": id}),
            );
        }
    }

    fn is_empty(&self, shop: &Namespace) -> bool {
        !items(&AGENT.get("catalog/nodes")).any(|node| node["Meta"]["owner"] == shop.name())
    }

    fn traffic(&self) -> Traffic {
        self.0.state().traffic
    }
}
