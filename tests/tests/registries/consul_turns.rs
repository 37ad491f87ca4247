//! A large Service in a real Consul, where a new count rewrites every instance.

use std::collections::BTreeSet;

use headcount_core::publish::Write;
use headcount_tests::{ConsulAgent, ControlPlane, Daemon, eventually_eq};
use serde_json::{Value, json};

use super::adapter::{Adapter, options, put, remove};
use super::server::{Handler, Request, Server};
use super::{items, text};

/// Notes the service of each transaction's first operation.
struct Front {
    port: u16,
    transactions: Vec<String>,
}

impl Handler for Front {
    fn answer(&mut self, request: &Request) -> (u16, Value) {
        if request.url.path() == "/v1/txn" {
            let name = &request.body[0]["Service"]["Service"]["Service"];
            self.transactions.push(text(name));
        }
        request.forward(self.port)
    }
}

fn start() -> (ConsulAgent, Server<Front>, String) {
    let agent = ConsulAgent::start(json!({}));
    let front = Server::start(Front {
        port: agent.port,
        transactions: Vec::new(),
    });
    let address = format!("consul://127.0.0.1:{}", front.port);
    (agent, front, address)
}

/// The count on each instance.
fn counts(agent: &ConsulAgent, name: &str) -> Vec<String> {
    let instances = agent.get(&format!("catalog/service/{name}"));
    Vec::from_iter(items(&instances).map(|it| text(&it["ServiceMeta"]["count"])))
}

/// Returns whether the write is unfinished.
fn turn(adapter: &mut Adapter, write: Write) -> bool {
    let Adapter { registry, runtime } = adapter;
    runtime.block_on(registry.write_in_turns(&[write]));
    !registry.take_remarks().unfinished.is_empty()
}

#[test]
fn a_small_service_does_not_wait_for_all_of_a_large_one() {
    let (agent, front, address) = start();
    let plane = ControlPlane::shared();
    let shop = plane.namespace("shop");
    shop.service_with_backends("large", 1);
    shop.service_with_backends("small", 1);
    let addresses = Vec::from_iter((1..=160).map(|host| format!("203.0.113.{host}")));
    let mut ports = Vec::from_iter((1..10).map(|it| json!({"name": format!("p{it}"), "port": it})));
    ports.push(json!({"name": "http", "port": 80}));
    let spec = json!({"externalIPs": addresses, "ports": ports});
    shop.patch("Service", "large", &json!({"spec": spec}));
    let daemon = Daemon::start(&[
        "--kubeconfig",
        &plane.kubeconfig(),
        "-n",
        shop.name(),
        "--registry",
        &address,
        "--owner",
        "prod-eu",
        "--min-interval",
        "10ms",
        "--reconcile-interval",
        "1h",
    ]);
    let [large, small] = ["large", "small"].map(|name| format!("{name}-{}", shop.name()));
    let wait_for = |count: &str| {
        for (name, instances) in [(&large, 1600), (&small, 1)] {
            eventually_eq(name, instances, || {
                counts(&agent, name)
                    .iter()
                    .filter(|it| *it == count)
                    .count()
            });
        }
    };
    wait_for("1");
    // The last write ends with a request that leaves no trace in Consul.
    eventually_eq("the first writes", Some(2.0), || {
        daemon.metric("headcount_registry_writes_total", &[])
    });

    // Consul answers nothing until the daemon has both changes.
    let mut held = front.state();
    held.transactions.clear();
    for name in ["large", "small"] {
        shop.set_backends(name, 2);
        let route = format!("/api/v1/services/{}/{name}", shop.name());
        eventually_eq(name, json!(2), || daemon.json(&route)["published"].take());
    }
    drop(held);
    wait_for("2");
    let transactions = front.state().transactions.clone();
    let waited = transactions.iter().position(|name| *name == small);
    assert_eq!(waited, Some(512 / 64), "{transactions:?}");
    assert_eq!(transactions.len(), 1600 / 64 + 1);
}

#[test]
fn while_the_count_keeps_changing_addresses_go_first_and_no_instance_starves() {
    let (agent, _front, address) = start();
    let mut adapter = Adapter::open(&address, &options());
    adapter.write(&[put("web", 1, 1200)]);
    for (count, endpoints) in [(2, 1300), (3, 1250), (4, 1250), (5, 1250)] {
        assert!(turn(&mut adapter, put("web", count, endpoints)));
        assert_eq!(counts(&agent, "web-shop").len(), endpoints as usize);
    }
    let left = BTreeSet::from_iter(counts(&agent, "web-shop"));
    assert_eq!(Vec::from_iter(left), ["3", "4", "5"]);

    let turns = [(); 3].map(|()| turn(&mut adapter, remove("web")));
    assert_eq!(turns, [true, true, false]);
    assert!(counts(&agent, "web-shop").is_empty());
}
