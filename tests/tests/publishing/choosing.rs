//! Flags, labels and annotations choose what is published, and in which form.

use headcount_tests::{ControlPlane, Daemon, Site, eventually, eventually_eq, objects};
use serde_json::{Value, json};

fn label(site: &Site, service: &str, labels: &Value) {
    site.shop
        .patch("Service", service, &json!({"metadata": {"labels": labels}}));
}

fn annotate(site: &Site, service: &str, annotations: &Value) {
    site.shop.patch(
        "Service",
        service,
        &json!({"metadata": {"annotations": annotations}}),
    );
}

/// The `ADDRESS:PORT` of each registered endpoint, sorted.
fn endpoints(site: &Site, service: &str) -> Vec<String> {
    let field = |entry: &str, name| {
        entry
            .lines()
            .find_map(|line| line.strip_prefix(name))
            .unwrap()
            .to_owned()
    };
    let entries = site
        .etcd
        .list(&format!("{}/endpoints/", site.key(service)))
        .into_values();
    let mut sockets: Vec<_> = entries
        .map(|entry| field(&entry, "address: ") + ":" + &field(&entry, "port: "))
        .collect();
    sockets.sort();
    sockets
}

/// A load balancer with two backends and the ingress address 203.0.113.7.
fn balance(site: &Site, service: &str) {
    site.shop.service_with_backends(service, 2);
    site.shop.patch(
        "Service",
        service,
        &json!({"spec": {"type": "LoadBalancer"}}),
    );
    let status = json!({"status": {"loadBalancer": {"ingress": [{"ip": "203.0.113.7"}]}}});
    site.shop
        .patch("Service", &format!("{service}/status"), &status);
}

#[test]
fn every_namespace_is_published_unless_some_are_named() {
    let site = Site::shared();
    let [second, third] = ["second", "third"].map(|name| ControlPlane::shared().namespace(name));
    for namespace in [&site.shop, &second, &third] {
        namespace.service_with_backends("web", 1);
    }
    let [in_second, in_third] =
        [&second, &third].map(|namespace| format!("{}/web", namespace.name()));

    let narrow = site.start(&["-n", second.name()]);
    site.wait_for("web", 1);
    site.wait_for(&in_second, 1);
    site.settle();
    assert_eq!(
        (site.count(&in_third), narrow.service(third.name(), "web")),
        (None, Value::Null)
    );
    drop(narrow);

    let _wide = Daemon::spawn(&mut site.command(Site::OWNER, &[]));
    site.wait_for(&in_third, 1);
}

#[test]
fn a_namespace_is_published_while_it_matches_the_namespace_selector() {
    let site = Site::shared();
    let other = ControlPlane::shared().namespace("other");
    let in_other = format!("{}/web", other.name());
    site.shop.label(&json!({"publish": "yes"}));
    site.shop.service_with_backends("web", 1);
    other.service_with_backends("web", 2);
    let _daemon =
        Daemon::spawn(&mut site.command(Site::OWNER, &["--namespace-selector", "publish=yes"]));
    site.wait_for("web", 1);
    site.settle();
    assert_eq!(site.history(&in_other), []);

    other.label(&json!({"publish": "yes"}));
    site.wait_for(&in_other, 2);
    other.label(&json!({"publish": null}));
    site.wait_for(&in_other, None);
    assert_eq!(site.history("web"), [Some(1)]);
}

#[test]
fn a_service_is_published_while_it_matches_the_service_selector() {
    let site = Site::shared();
    site.shop.service_with_backends("web", 1);
    site.shop.service_with_backends("batch", 2);
    label(&site, "batch", &json!({"tier": "internal"}));
    let _daemon = site.start(&["--service-selector", "tier notin (internal)"]);
    site.wait_for("web", 1);
    site.settle();
    assert_eq!(site.history("batch"), []);

    label(&site, "batch", &json!({"tier": "edge"}));
    label(&site, "web", &json!({"tier": "internal"}));
    site.wait_for("batch", 2);
    site.wait_for("web", None);
}

#[test]
fn the_publish_annotation_withdraws_a_service_that_is_still_counted() {
    let site = Site::shared();
    balance(&site, "web");
    let daemon = site.start(&[]);
    site.wait_for("web", 2);
    annotate(&site, "web", &json!({"headcount.dev/publish": "false"}));
    eventually("the entry and its endpoints to go", || {
        site.etcd.list(&site.key("web")).is_empty()
    });
    assert_eq!(daemon.service(site.shop.name(), "web")["ready"], 2);
    annotate(&site, "web", &json!({"headcount.dev/publish": null}));
    site.wait_for("web", 2);
}

#[test]
fn the_window_annotation_overrides_the_flag_for_one_service() {
    let site = Site::shared();
    for (service, window) in [
        ("slow", Value::Null),
        ("garbled", json!("soon")),
        ("quick", json!("100ms")),
    ] {
        site.shop.service_with_backends(service, 3);
        annotate(&site, service, &json!({"headcount.dev/window": window}));
    }
    let _daemon = site.start(&["--window", "1h"]);
    for service in ["slow", "garbled", "quick"] {
        site.wait_for(service, 3);
        site.shop.set_backends(service, 1);
    }
    site.wait_for("quick", 1);
    assert_eq!([site.count("slow"), site.count("garbled")], [Some(3); 2]);
}

#[test]
fn entries_have_the_layout_that_cnwan_reads() {
    let site = Site::shared();
    balance(&site, "web");
    let _daemon = site.start(&[]);
    let shop = site.shop.name();
    let web = site.key("web");
    let owner = "    owner: prod-eu\n";
    let endpoint = format!(
        "name: web-970cde8619\nserviceName: web\nnamespaceName: {shop}\nmetadata:\n{owner}"
    );
    let expected = [
        (
            format!("/service-registry/namespaces/{shop}"),
            format!("name: {shop}\nmetadata:\n{owner}"),
        ),
        (
            web.clone(),
            format!("name: web\nnamespaceName: {shop}\nmetadata:\n    count: \"2\"\n{owner}"),
        ),
        (
            format!("{web}/endpoints/web-970cde8619"),
            endpoint + "address: 203.0.113.7\nport: 80\n",
        ),
    ];
    eventually_eq("the whole registry", expected, || {
        Vec::from_iter(site.etcd.list(""))
    });
}

#[test]
fn external_addresses_are_crossed_with_the_ports_and_follow_the_service() {
    let site = Site::shared();
    balance(&site, "web");
    let _daemon = site.start(&[]);
    let ports = json!([{"name": "http", "port": 80}, {"name": "https", "port": 443}]);
    site.shop.patch(
        "Service",
        "web",
        &json!({"spec": {"externalIPs": ["198.51.100.1"], "ports": ports}}),
    );
    let all = [
        "198.51.100.1:443",
        "198.51.100.1:80",
        "203.0.113.7:443",
        "203.0.113.7:80",
    ];
    eventually_eq("endpoints", all, || endpoints(&site, "web"));
    site.shop
        .patch("Service", "web", &json!({"spec": {"externalIPs": null}}));
    eventually_eq("endpoints", &all[2..], || endpoints(&site, "web"));
}

#[test]
fn a_restart_with_other_addresses_replaces_the_endpoints() {
    let site = Site::shared();
    balance(&site, "web");
    let choices: [(_, &[&str]); 3] = [
        ("external", &["203.0.113.7:80"]),
        ("pods", &["10.1.0.1:8080", "10.1.0.2:8080"]),
        ("none", &[]),
    ];
    for (addresses, expected) in choices {
        let _daemon = site.start(&["--addresses", addresses]);
        eventually_eq(addresses, expected, || endpoints(&site, "web"));
    }
    assert_eq!(site.history("web"), [Some(2)]);
}

#[test]
fn pod_addresses_follow_readiness_while_the_count_is_held() {
    let site = Site::shared();
    site.shop.service_with_backends("web", 2);
    let _daemon = site.start(&["--addresses", "pods", "--window", "1h"]);
    site.wait_for("web", 2);
    let mut backends = objects::endpoints(2);
    backends[1]["conditions"]["ready"] = json!(false);
    site.shop
        .patch("EndpointSlice", "web", &json!({"endpoints": backends}));
    eventually_eq("endpoints", ["10.1.0.1:8080"], || endpoints(&site, "web"));
    assert_eq!(site.count("web"), Some(2));
}

#[test]
fn the_count_key_can_be_renamed_and_a_second_registry_can_have_a_prefix() {
    let site = Site::shared();
    site.shop.service_with_backends("web", 4);
    let _daemon = site.start(&[
        "--count-key",
        "pods",
        "--registry",
        &format!("{}/edge", site.etcd.registry()),
    ]);
    let entry = format!(
        "name: web\nnamespaceName: {}\nmetadata:\n    owner: prod-eu\n    pods: \"4\"\n",
        site.shop.name()
    );
    for key in [
        site.key("web"),
        site.key("web").replace("/service-registry/", "/edge/"),
    ] {
        eventually_eq(&key, Some(entry.clone()), || site.etcd.get(&key));
    }
}

#[test]
fn a_dry_run_prints_its_writes_and_makes_none() {
    let site = Site::shared();
    site.shop.service_with_backends("web", 3);
    let revision = site.etcd.revision();
    let mut daemon = site.start(&["--dry-run"]);
    let mut prints = |line: String| eventually(&line, || daemon.process().stdout().contains(&line));
    prints(format!("put {} count=3", site.key("web")));
    site.shop.set_backends("web", 4);
    prints(format!("put {} count=4", site.key("web")));
    site.shop.delete("Service", "web");
    prints(format!("delete {}", site.key("web")));
    assert_eq!(site.etcd.revision(), revision);
}
