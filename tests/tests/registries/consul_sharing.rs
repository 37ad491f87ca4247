//! `--share-names`: what a real Consul's DNS makes of several owners' counts.

use headcount_tests::{
    ConsulAgent, ControlPlane, Daemon, Dig, Namespace, eventually_eq, free_port, headcount,
};
use serde_json::json;

/// One owner's daemon, which follows `shop` closely.
fn owner(agent: &ConsulAgent, shop: &Namespace, name: &str, flags: &[&str]) -> Daemon {
    let registry = format!("consul://127.0.0.1:{}", agent.port);
    let kubeconfig = ControlPlane::shared().kubeconfig();
    let cluster = ["--kubeconfig", &kubeconfig, "-n", shop.name()];
    let timing = [
        "--window=100ms",
        "--min-interval=10ms",
        "--reconcile-interval=200ms",
    ];
    let registry = ["--registry", &registry, "--owner", name];
    Daemon::start(&[&cluster[..], &timing, &registry, flags].concat())
}

/// The weights of a service's SRV records, sorted.
fn weights(dns: u16, shop: &Namespace) -> Vec<u32> {
    let records = Dig::ask(dns, &format!("web-{}.service.consul SRV +tcp", shop.name())).answer;
    let weight = |record: &String| record.split(' ').nth(3).unwrap().parse().unwrap();
    let mut weights = Vec::from_iter(records.iter().map(weight));
    weights.sort_unstable();
    weights
}

fn expose(shop: &Namespace, ready: usize, addresses: &[&str]) {
    shop.service_with_backends("web", ready);
    shop.patch(
        "Service",
        "web",
        &json!({"spec": {"externalIPs": addresses}}),
    );
}

#[test]
fn srv_weights_follow_each_owners_count_and_weight() {
    let dns = free_port();
    let agent = ConsulAgent::start(json!({"ports": {"dns": dns}}));
    let shop = ControlPlane::shared().namespace("shop");
    expose(&shop, 30, &["203.0.113.7", "203.0.113.8"]);
    // The other cluster stands still, so it publishes and is gone.
    let mut first = owner(&agent, &shop, "us", &["--share-names"]);
    eventually_eq("two halves", [1500, 1500], || weights(dns, &shop));
    first.kill();

    shop.delete("Service", "web");
    shop.delete("EndpointSlice", "web");
    expose(&shop, 10, &["203.0.113.9"]);
    let second = owner(&agent, &shop, "eu", &["--share-names"]);
    eventually_eq("three to one", [1000, 1500, 1500], || weights(dns, &shop));
    shop.set_backends("web", 30);
    eventually_eq("even", [1500, 1500, 3000], || weights(dns, &shop));
    for (weight, expected) in [
        ("0.5", vec![1500, 1500, 1500]),
        ("0", vec![1500, 1500]),
        ("0.00001", vec![1, 1500, 1500]),
        ("1000", vec![1500, 1500, 65_535]),
    ] {
        let annotations = json!({"metadata": {"annotations": {"headcount.dev/weight": weight}}});
        shop.patch("Service", "web", &annotations);
        eventually_eq(weight, expected, || weights(dns, &shop));
    }
    shop.set_backends("web", 0);
    eventually_eq("no backend", [1500, 1500], || weights(dns, &shop));
    assert!(!second.log().contains("another owner"), "{}", second.log());
}

#[test]
fn a_name_is_shared_only_if_every_owner_asks_for_it() {
    let dns = free_port();
    let agent = ConsulAgent::start(json!({"ports": {"dns": dns}}));
    let shares: &[&str] = &["--share-names"];
    for (first, second, weight) in [(&[][..], shares, 3), (shares, &[][..], 300)] {
        let shop = ControlPlane::shared().namespace("shop");
        expose(&shop, 3, &["203.0.113.7"]);
        let _first = owner(&agent, &shop, "us", first);
        eventually_eq("the first", [weight], || weights(dns, &shop));
        owner(&agent, &shop, "eu", second).wait_for_log(&["web", "another owner"]);
        assert_eq!(weights(dns, &shop), [weight]);
    }
    headcount(&["run", "--share-names"]).failure(2, &["--share-names is for Consul"]);
}
