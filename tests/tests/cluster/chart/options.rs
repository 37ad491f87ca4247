//! The values and objects that a default install goes without.

use std::fs;

use headcount_tests::{
    ControlPlane, Etcd, Output, Reply, eventually, eventually_eq, http, tool, workspace,
};
use serde_json::{Value, json};

use super::{CHART, NAME, RELEASED_CHART, Release, items, text};

impl Release<'_> {
    /// The release's objects of any kind that the server knows, by name.
    fn objects(&self, kind: &str) -> Vec<Value> {
        let arguments = ["get", kind, "-n", self.home.name(), "-o=json"];
        let selector = format!("-l=app.kubernetes.io/instance={NAME}");
        let list = self.plane.kubectl(&[&arguments[..], &[&selector]].concat());
        items(&list.success().json()["items"]).cloned().collect()
    }

    /// Defines a kind of the Prometheus Operator, with any content.
    fn define(&self, kind: &str) {
        let plural = format!("{}s", kind.to_lowercase());
        let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        let definition = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.monitoring.coreos.com")},
            "spec": {
                "group": "monitoring.coreos.com",
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural},
                "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
            },
        });
        let file = self.folder.write("definition.json", definition.to_string());
        self.plane.kubectl(&["create", "-f", &file]).success();
        eventually(kind, || {
            self.plane.kubectl(&["get", &plural]).code == Some(0)
        });
    }
}

fn selects(selector: &Value, object: &Value) -> bool {
    let wanted = selector["matchLabels"].as_object().expect("labels");
    wanted
        .iter()
        .all(|(key, value)| object["metadata"]["labels"][key] == *value)
}

fn source(path: &str) -> String {
    fs::read_to_string(workspace().join(path)).unwrap()
}

#[test]
fn the_window_the_addresses_and_the_key_reach_the_registry() {
    let release = Release::new();
    let etcd = Etcd::start();
    let shop = release.plane.namespace("shop");
    shop.service_with_backends("web", 3);
    let values = json!({
        "owner": "prod-eu",
        "registries": [etcd.registry()],
        "namespaces": [shop.name()],
        "window": "1h",
        "addresses": "pods",
        "countKey": "backends",
    });
    release.helm("install", &values).success();
    let daemon = release.start_pod();
    let key = format!("/service-registry/namespaces/{}/services/web", shop.name());
    let endpoints = || etcd.count(&format!("{key}/endpoints/"));
    eventually_eq("an endpoint for each pod", 3, endpoints);
    shop.set_backends("web", 1);
    eventually_eq("the endpoint that is left", 1, endpoints);
    let entry = etcd.get(&key).unwrap();
    assert!(entry.contains(r#"backends: "3""#), "{entry}");

    let web = release.get(&daemon, &format!("/api/v1/services/{}/web", shop.name()));
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let left = web["hold"]["until"].as_u64().unwrap() / 1000 - now;
    assert!(left > 60, "the default window holds: {web}");
}

#[test]
fn a_bad_or_contradicted_value_is_refused() {
    let release = Release::new();
    for (mut values, words) in [
        (json!({"addresses": "all"}), "'pods'"),
        (json!({"window": 60}), "/window"),
        (
            json!({"window": "1m", "extraArgs": ["--window=2m"]}),
            "window is set, and extraArgs has --window",
        ),
        (
            json!({"serviceMonitor": {"enabled": true}, "api": {"tlsSecret": "tls"}}),
            "set serviceMonitor.tlsConfig",
        ),
    ] {
        values["owner"] = json!("a");
        release.helm("template", &values).failure(1, &[words]);
    }
}

#[test]
fn the_monitor_can_scrape_and_the_rules_and_dashboard_arrive_whole() {
    // Its own, because the definitions would change what the other tests' daemons find.
    let plane = ControlPlane::start();
    let release = Release::on(&plane);
    release.define("ServiceMonitor");
    release.define("PrometheusRule");
    let on = json!({"enabled": true, "labels": {"release": "prometheus"}});
    let values = json!({"registries": [], "dns": {"enabled": true}, "serviceMonitor": on, "alerts": on, "dashboard": on});
    release.helm("install", &values).success();

    let monitor = release.objects("servicemonitors").remove(0);
    let endpoint = &monitor["spec"]["endpoints"][0];
    let scraped: Vec<_> = release
        .objects("services")
        .into_iter()
        .filter(|service| selects(&monitor["spec"]["selector"], service))
        .filter(|service| items(&service["spec"]["ports"]).any(|it| it["name"] == endpoint["port"]))
        .map(|service| service["metadata"]["name"].clone())
        .collect();
    assert_eq!(scraped, [NAME]);
    assert_eq!(endpoint["honorLabels"], true);
    let credentials = &endpoint["authorization"]["credentials"];
    let token = release.secret(text(&credentials["name"]), text(&credentials["key"]));
    let daemon = release.start_pod();
    let path = text(&endpoint["path"]);
    assert_eq!(daemon.get(path).status, 401);
    let page = Reply::to(http().get(daemon.url(path)).bearer_auth(token)).unwrap();
    assert!(page.success().body.contains("headcount_synced 1"));

    let rules = release.objects("prometheusrules").remove(0);
    release
        .folder
        .write("alerts.yml", rules["spec"].to_string());
    let cases = source("examples/prometheus/alerts_test.yml");
    let cases = release.folder.write("alerts_test.yml", cases);
    Output::of(tool("promtool").args(["test", "rules", &cases])).success();

    let dashboard = release.objects("configmaps").remove(0);
    assert_eq!(dashboard["metadata"]["labels"]["grafana_dashboard"], "1");
    assert_eq!(
        dashboard["data"]["headcount.json"],
        source("host/chart/files/dashboard.json")
    );
    for object in [monitor, rules, dashboard] {
        assert_eq!(object["metadata"]["labels"]["release"], "prometheus");
    }

    let tls = json!({"serverName": "headcount.example"});
    let values = json!({
        "registries": [],
        "api": {"allowAnonymous": true, "tlsSecret": "tls"},
        "serviceMonitor": {"enabled": true, "interval": "15s", "tlsConfig": tls},
    });
    release.helm("upgrade", &values).success();
    assert_eq!(
        release.objects("servicemonitors")[0]["spec"]["endpoints"],
        json!([{"port": "http", "path": "/metrics", "honorLabels": true, "interval": "15s", "scheme": "https", "tlsConfig": tls}])
    );
    assert!(release.objects("prometheusrules,configmaps").is_empty());
}

#[test]
fn each_deployment_gets_a_policy_for_its_own_ports_and_a_spread_of_its_own_pods() {
    let release = Release::new();
    let monitoring = json!([{"namespaceSelector": {"matchLabels": {"team": "monitoring"}}}]);
    let zones = json!({"topologyKey": "topology.kubernetes.io/zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"});
    let mut values = json!({
        "registries": [],
        "dns": {"enabled": true},
        "steer": {"enabled": true, "url": "fleet://127.0.0.1:1", "agent": true},
        "networkPolicy": {"enabled": true, "apiFrom": monitoring},
        "topologySpreadConstraints": [zones],
    });
    release.helm("install", &values).success();
    let port = |number: u16, protocol: &str| json!({"port": number, "protocol": protocol});
    let neighbours = json!([{"podSelector": {}}]);
    let api = json!({"from": monitoring, "ports": [port(8470, "TCP")]});
    let dns = json!({"from": neighbours, "ports": [port(8053, "UDP"), port(8053, "TCP")]});
    let agent = json!({"from": neighbours, "ports": [port(8471, "TCP")]});
    let policies = release.objects("networkpolicies");
    for (name, rules) in [(NAME, [&api, &dns]), ("headcount-steer", [&api, &agent])] {
        let deployment = release.home.get("Deployment", name)["spec"].take();
        let applied: Vec<_> = policies
            .iter()
            .filter(|policy| selects(&policy["spec"]["podSelector"], &deployment["template"]))
            .map(|policy| policy["spec"]["ingress"].clone())
            .collect();
        assert_eq!(applied, [json!(rules)], "{name}");
        let mut spread = zones.clone();
        spread["labelSelector"] = deployment["selector"].clone();
        let found = &deployment["template"]["spec"]["topologySpreadConstraints"];
        assert_eq!(*found, json!([spread]), "{name}");
    }

    // To Kubernetes a rule from nobody is a rule from everybody.
    values["networkPolicy"] =
        json!({"enabled": true, "apiFrom": [], "dnsFrom": [], "agentFrom": []});
    release.helm("upgrade", &values).success();
    let closed = release.objects("networkpolicies");
    assert_eq!(closed.len(), 2);
    for policy in closed {
        assert_eq!(policy["spec"]["policyTypes"], json!(["Ingress"]));
        assert_eq!(items(&policy["spec"]["ingress"]).count(), 0, "{policy}");
    }
}

#[test]
fn an_option_works_with_values_that_are_reused_from_the_released_chart() {
    let release = Release::new();
    release.switch_dns(RELEASED_CHART, super::SERVER_SIDE, false);
    let on = json!({"enabled": true});
    let values = json!({"networkPolicy": on, "dashboard": on});
    release
        .helm_with(&["upgrade", NAME, CHART, "--reuse-values"], &values)
        .success();
    let policy = release.objects("networkpolicies").remove(0);
    let peers = &policy["spec"]["ingress"][0]["from"];
    assert_eq!(*peers, json!([{"podSelector": {}}]));
    let dashboard = release.objects("configmaps").remove(0);
    assert_eq!(dashboard["metadata"]["labels"]["grafana_dashboard"], "1");
}
