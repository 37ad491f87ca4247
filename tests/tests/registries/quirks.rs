//! What only one registry does.

use headcount_core::publish::Outcome;
use headcount_tests::{
    Certificates, ConsulAgent, ControlPlane, Daemon, Output, eventually, eventually_eq, free_port,
};
use headcount_tests::{headcount_command, objects};
use serde_json::json;

use super::adapter::{Adapter, options, put, remove, with_metadata};
use super::cloud_map::CloudMap;
use super::consul::{AGENT, Consul};
use super::directory::{self, Directory};
use super::kubernetes::Kubernetes;
use super::{Stage, Subject, items, text};

/// With its hash, the name of an endpoint is longer than either cloud allows.
const LONG_NAME: &str = "a-name-of-fifty-four-characters-which-is-one-too-many1";

fn a_long_name_is_rejected_alone(stage: &Stage<impl Subject>) {
    stage.expose(LONG_NAME, 1);
    stage.expose("web", 1);
    let daemon = stage.run("100ms");
    daemon.wait_for_log(&[LONG_NAME, "ID"]);
    stage.wait_for("web", 1);
    assert_eq!(stage.listing(LONG_NAME), None);
}

#[test]
fn consul_takes_more_instances_than_fit_one_transaction() {
    let stage = Stage::<Consul>::new();
    stage.shop.service_with_backends("web", 150);
    let _daemon = Daemon::spawn(
        stage
            .run_command("100ms", "1h")
            .args(["--addresses", "pods"]),
    );
    for ready in [150, 151, 2] {
        stage.shop.set_backends("web", ready);
        let seen = || {
            stage
                .listing("web")
                .map(|listing| (listing.count, listing.endpoints.len()))
        };
        eventually_eq("every instance", Some((ready.to_string(), ready)), seen);
    }
}

#[test]
fn consul_never_merges_two_services_with_one_name() {
    let stage = Stage::<Consul>::new();
    // `web` in `x-shop` and `web-x` in `shop` are both `web-x-shop`.
    let api = ControlPlane::shared().api();
    let other = format!("x-{}", stage.shop.name());
    api.post("/api/v1/namespaces", &json!({"metadata": {"name": other}}));
    stage.expose("web-x", 3);
    let start = || Daemon::spawn(stage.run_command("100ms", "1s").args(["-n", &other]));
    let daemon = start();
    stage.wait_for("web-x", 3);
    api.post(
        &format!("/api/v1/namespaces/{other}/services"),
        &objects::service_without_selector("web"),
    );
    daemon.wait_for_log(&[&format!("{other}/web"), "is taken by"]);
    drop(daemon);
    start().wait_for_log(&[&format!("{other}/web"), "is taken by"]);
    stage.wait_for("web-x", 3);
}

#[test]
fn consul_keeps_a_stranger_on_our_node_and_out_of_our_way() {
    let stage = Stage::<Consul>::new();
    stage.expose("web", 1);
    let daemon = stage.run_unaware();
    stage.wait_for("web", 1);
    stage.registry.plant(&stage.shop, "cart", "latecomer");
    let theirs = stage.listing("cart");
    let node = format!("headcount-{}", stage.shop.name());
    stage.expose("cart", 2);
    daemon.wait_for_log(&["cart", "another owner"]);
    AGENT.put(
        "catalog/register",
        &json!({"Node": node, "SkipNodeUpdate": true, "Service": {"Service": "guest"}}),
    );
    drop(daemon);
    stage.purge().success();
    let services = AGENT.get(&format!("catalog/node/{node}"))["Services"].take();
    assert_eq!(
        services.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["guest"]
    );
    assert_eq!(stage.listing("cart"), theirs);
}

#[test]
fn consul_gives_up_a_name_that_a_prior_owner_took_at_the_same_moment_or_after_our_last_instance() {
    let agent = ConsulAgent::start(json!({}));
    let mut adapter = Adapter::open(&format!("consul://127.0.0.1:{}", agent.port), &options());
    let join = |name: &str, node: &str| {
        let service = json!({"Service": format!("{name}-shop"), "Tags": [node]});
        agent.put(
            "catalog/register",
            &json!({"Node": node, "Address": "192.0.2.1", "Service": service}),
        );
    };
    let all = [put("lost", 1, 1), put("kept", 1, 1), put("back", 1, 1)];
    adapter.write(&all);
    join("lost", "headcount-a");
    join("kept", "headcount-z");
    adapter.read().unwrap();
    adapter.write(&[remove("back")]);
    join("back", "stranger");
    let outcomes = adapter.write(&all);
    assert!(
        outcomes
            .iter()
            .all(|outcome| matches!(outcome, Outcome::Conflict(_))),
        "{outcomes:?}"
    );
    assert_eq!(adapter.read().unwrap(), ["shop/kept=1"]);
}

#[test]
fn consul_is_reached_with_the_token_and_tls_of_its_usual_variables() {
    let files = Certificates::issue("server.dc1.consul");
    let port = free_port();
    let agent = ConsulAgent::start(json!({
        "ports": {"https": port},
        "ca_file": files.ca, "cert_file": files.cert, "key_file": files.key, "verify_incoming_https": true,
        "primary_datacenter": "dc1",
        "acl": {"enabled": true, "default_policy": "deny", "tokens": {"master": ConsulAgent::ROOT_TOKEN}},
    }));
    let rules = r#"node "headcount-prod" { policy = "write" }
        service_prefix "" { policy = "read" }
        service_prefix "web-" { policy = "write" }"#;
    agent.put("acl/policy", &json!({"Name": "headcount", "Rules": rules}));
    let token =
        text(&agent.put("acl/token", &json!({"Policies": [{"Name": "headcount"}]}))["SecretID"]);
    let plane = ControlPlane::shared();
    let address = format!("consul://127.0.0.1:{port}");
    let shop = plane.namespace("shop");
    shop.service_with_backends("web", 3);
    shop.service_with_backends("forbidden", 1);
    let command = |arguments: &[&str]| {
        let mut command = headcount_command(arguments);
        command.args(["--registry", &address, "--owner", "prod", "-n", shop.name()]);
        command
            .env("KUBECONFIG", plane.kubeconfig())
            .env("CONSUL_HTTP_TOKEN", &token);
        command
            .env("CONSUL_CACERT", &files.ca)
            .env("CONSUL_TLS_SERVER_NAME", "server.dc1.consul");
        command
            .env("CONSUL_CLIENT_CERT", &files.cert)
            .env("CONSUL_CLIENT_KEY", &files.key);
        command
    };
    let daemon = Daemon::spawn(&mut command(&["run"]));
    let counts = || -> Vec<_> {
        items(&agent.get(&format!("catalog/service/web-{}", shop.name())))
            .map(|i| text(&i["ServiceMeta"]["count"]))
            .collect()
    };
    eventually_eq("the count", ["3"], counts);
    daemon.wait_for_log(&["forbidden", "Permission denied"]);
    assert!(!daemon.log().contains(&token));
    drop(daemon);

    let purge = |name, value| Output::of(command(&["purge", "--yes"]).env(name, value));
    purge("CONSUL_HTTP_TOKEN", "00000000-0000-4000-8000-000000000001")
        .failure(3, &["CONSUL_HTTP_TOKEN"]);
    purge("CONSUL_HTTP_TOKEN", "").failure(3, &["CONSUL_HTTP_TOKEN"]);
    agent.put(
        "acl/policy",
        &json!({"Name": "no-node", "Rules": r#"service_prefix "" { policy = "write" }"#}),
    );
    let blind =
        text(&agent.put("acl/token", &json!({"Policies": [{"Name": "no-node"}]}))["SecretID"]);
    purge("CONSUL_HTTP_TOKEN", &blind).failure(3, &["node:write"]);
    purge("CONSUL_TLS_SERVER_NAME", "").failure(3, &["certificate"]);
    purge("CONSUL_CLIENT_KEY", "").failure(2, &["key"]);
    purge("CONSUL_HTTP_SSL", "true").success();
    assert_eq!(counts(), [""; 0]);
}

#[test]
fn cloud_map_rides_out_throttling_and_waits_for_its_operations() {
    let stage = Stage::<CloudMap>::new();
    stage.expose("web", 1);
    let daemon = stage.run_unaware();
    stage.wait_for("web", 1);
    eventually("the end of every operation", || stage.registry.is_settled());
    drop(daemon);
    stage.registry.throttle_next(2);
    stage.purge().success();
    assert!(stage.registry.is_settled() && stage.registry.is_empty(&stage.shop));
}

#[test]
fn cloud_map_tells_apart_services_of_one_name_in_two_namespaces() {
    let stage = Stage::<CloudMap>::new();
    let other = ControlPlane::shared().namespace("other");
    stage.registry.plant(&other, "web", stage.shop.name());
    stage.registry.plant(&stage.shop, "cart", "stranger");
    stage.expose("web", 3);
    let _daemon = stage.run("100ms");
    stage.wait_for("web", 3);
    assert_eq!(stage.registry.listing(&other, "web").unwrap().count, "7");
}

#[test]
fn cloud_map_rejects_a_long_name_alone() {
    a_long_name_is_rejected_alone(&Stage::<CloudMap>::new());
}

#[test]
fn service_directory_rejects_a_long_name_alone_without_sending_it() {
    let stage = Stage::<Directory>::new();
    a_long_name_is_rejected_alone(&stage);
    assert_eq!(stage.registry.0.state().invalid, 0);
}

#[test]
fn service_directory_never_deletes_a_parent_that_a_stranger_has_just_joined() {
    let stage = Stage::<Directory>::new();
    ["web", "cart", "last"]
        .into_iter()
        .for_each(|name| stage.expose(name, 1));
    let _daemon = stage.run_unaware();
    ["web", "cart", "last"]
        .into_iter()
        .for_each(|name| stage.wait_for(name, 1));
    let endpoint = format!("{}/endpoints/theirs", directory::path(&stage.shop, "web"));
    stage
        .registry
        .0
        .state()
        .resources
        .insert(endpoint, json!({"address": "192.0.2.1", "port": 1}));
    stage.registry.plant(&stage.shop, "cart", "stranger");
    stage.registry.0.state().throttle_next = 2;
    ["web", "cart", "last"]
        .into_iter()
        .for_each(|name| stage.shop.delete("Service", name));
    eventually_eq("the last removal", None, || stage.listing("last"));
    let left = |name| {
        stage
            .listing(name)
            .map(|listing| (listing.count, listing.endpoints))
    };
    eventually_eq(
        "a service without its count",
        Some((String::new(), vec!["192.0.2.1:1".into()])),
        || left("web"),
    );
    assert_eq!(left("cart").unwrap().0, "7");
}

#[test]
fn an_owner_or_count_key_that_a_registry_cannot_hold_is_a_usage_error() {
    let run =
        |mut command: std::process::Command, key| Output::of(command.args(["--count-key", key]));
    run(
        Stage::<Consul>::new().command(&["run"]),
        "example.com/count",
    )
    .failure(2, &["--count-key", "Consul"]);
    run(Stage::<Directory>::new().command(&["run"]), "a b")
        .failure(2, &["--count-key", "Service Directory"]);
}

#[test]
fn a_backend_count_belongs_to_its_service_and_works_with_kubectl_and_namespaced_rights() {
    let stage = Stage::<Kubernetes>::new();
    let plane = ControlPlane::shared();
    let shop = &stage.shop;
    let mut rules = objects::reader_rules();
    rules.as_array_mut().unwrap().extend([
        json!({"apiGroups": ["headcount.dev"], "resources": ["backendcounts"], "verbs": ["list", "create", "delete"]}),
        json!({"apiGroups": ["headcount.dev"], "resources": ["backendcounts/status"], "verbs": ["patch"]}),
    ]);
    let kubeconfig = plane.kubeconfig_for(&shop.token(&rules));
    let start = || {
        Daemon::spawn(
            stage
                .run_command("100ms", "1h")
                .env("KUBECONFIG", &kubeconfig),
        )
    };
    let kubectl = |arguments: &[&str]| {
        plane
            .kubectl(&[arguments, &["-n", shop.name()]].concat())
            .success()
            .stdout
    };
    let check_owner = || {
        let object = shop.get("BackendCount", "web");
        assert_eq!(
            object["metadata"]["ownerReferences"][0]["uid"],
            shop.get("Service", "web")["metadata"]["uid"]
        );
        assert_eq!(
            object["metadata"]["generation"], 1,
            "the spec is never written"
        );
    };
    stage.expose("web", 0);
    let daemon = start();
    stage.wait_for("web", 0);
    kubectl(&[
        "wait",
        "--for=condition=Available=False",
        "--timeout=2m",
        "backendcount/web",
    ]);
    shop.set_backends("web", 3);
    kubectl(&[
        "wait",
        "--for=condition=Available",
        "--timeout=2m",
        "backendcount/web",
    ]);
    let table = kubectl(&["get", "backendcounts"]);
    let cells: Vec<_> = table.split_whitespace().take(9).collect();
    assert_eq!(
        cells,
        [
            "NAME",
            "PUBLISHED",
            "AVAILABLE",
            "OWNER",
            "AGE",
            "web",
            "3",
            "True",
            shop.name()
        ]
    );
    check_owner();

    drop(daemon);
    shop.delete("Service", "web");
    shop.set_backends("web", 4);
    shop.create(&objects::service_without_selector("web"));
    let _daemon = start();
    stage.wait_for("web", 4);
    check_owner();
}

#[test]
fn backend_counts_survive_two_starts_with_the_wrong_selector() {
    let stage = Stage::<Kubernetes>::new();
    for number in 0..24 {
        let mut service = objects::service_without_selector(&format!("s{number}"));
        service["metadata"]["labels"] = json!({"right": (number < 11).to_string()});
        stage.shop.create(&service);
    }
    for (selector, objects) in [("right=true", 11), ("right=false", 24), ("right=false", 24)] {
        let daemon = Daemon::spawn(
            stage
                .run_command("100ms", "1h")
                .args(["--service-selector", selector]),
        );
        if objects > 11 {
            daemon.wait_for_log(&["refusing to delete 11"]);
        }
        let counted = || {
            stage
                .shop
                .list("BackendCount")
                .iter()
                .filter(|it| it["status"]["published"] == 0)
                .count()
        };
        eventually_eq("the objects", objects, counted);
    }
}

#[test]
fn a_registered_service_keeps_a_current_count_when_its_endpoints_are_rejected() {
    let stage = Stage::<Directory>::new();
    stage.shop.service_with_backends(LONG_NAME, 1);
    let daemon = stage.run("100ms");
    stage.wait_for_endpoints(LONG_NAME, 1, &[]);
    stage.set_addresses(LONG_NAME, &["203.0.113.7"]);
    daemon.wait_for_log(&[LONG_NAME, "cannot hold"]);
    stage.shop.set_backends(LONG_NAME, 2);
    stage.wait_for_endpoints(LONG_NAME, 2, &[]);
}

#[test]
fn consul_rejects_a_key_and_keeps_the_rest_of_a_registered_service_current() {
    let consul = Consul::start();
    let mut adapter = Adapter::open(&format!("consul://127.0.0.1:{}", consul.port()), &options());
    let annotated = |name, count| {
        with_metadata(
            with_metadata(put(name, count, 1), "a.b/c", "x"),
            "tier",
            "gold",
        )
    };
    assert_eq!(adapter.write(&[put("web", 1, 1)]), [Outcome::Written]);
    let outcomes = adapter.write(&[annotated("web", 2), annotated("new", 1)]);
    assert!(
        outcomes
            .iter()
            .all(|o| matches!(o, Outcome::Rejected(why) if why.contains("a.b/c"))),
        "{outcomes:?}"
    );
    let meta = AGENT.get("catalog/service/web-shop")[0]["ServiceMeta"].take();
    assert_eq!(
        meta,
        json!({"owner": "prod-eu", "count": "2", "tier": "gold"})
    );
    assert_eq!(adapter.read().unwrap(), ["shop/web=2"]);
    assert_eq!(adapter.operations(&[annotated("web", 2)]), [""; 0]);

    // An instance that has changed hands since the read is not deleted.
    let taken =
        json!({"ID": "shop.web.970cde8619", "Service": "web-shop", "Meta": {"owner": "prod-us"}});
    AGENT.put(
        "catalog/register",
        &json!({"Node": "headcount-prod-eu", "SkipNodeUpdate": true, "Service": taken}),
    );
    assert_eq!(adapter.write(&[remove("web")]), [Outcome::Unchanged]);
    assert_eq!(
        AGENT.get("catalog/service/web-shop")[0]["ServiceMeta"]["owner"],
        "prod-us"
    );
}
