//! `fleet://`: what a record holds, and when the heartbeat is there.

use std::time::Duration;

use headcount_tests::{
    ControlPlane, Daemon, Etcd, Proxy, Site, eventually, eventually_eq, eventually_some,
    headcount_command, never, objects,
};
use serde_json::{Value, json};

const HEARTBEAT: &str = "/headcount/heartbeats/prod-eu";
const LIVE: &str = r#"{"version":1,"stale":false}"#;

/// A daemon that reconciles only when it has a reason to.
fn start_on(site: &Site, ports: &[u16], flags: &[&str]) -> Daemon {
    let members = Vec::from_iter(ports.iter().map(|port| format!("127.0.0.1:{port}")));
    let mut run = headcount_command(&["run", "--owner", Site::OWNER, "-n", site.shop.name()]);
    run.args(["--registry", &format!("fleet://{}", members.join(","))]);
    run.args(["--kubeconfig", &site.kubeconfig, "--reconcile-interval=1h"]);
    Daemon::spawn(run.args(["--min-interval=10ms", "--window=1h"]).args(flags)).ready()
}

fn start(site: &Site, flags: &[&str]) -> Daemon {
    start_on(site, &[site.etcd.port()], flags)
}

fn key(site: &Site, name: &str) -> String {
    format!("/headcount/services/prod-eu/{}/{name}", site.shop.name())
}

fn record(site: &Site, name: &str) -> Value {
    let value = site.etcd.get(&key(site, name));
    value.map_or(Value::Null, |value| serde_json::from_str(&value).unwrap())
}

/// The revision at which the heartbeat appeared, once it is there.
fn heartbeat_birth(site: &Site) -> u64 {
    let birth = || site.etcd.births(HEARTBEAT).remove(HEARTBEAT);
    eventually_some("the heartbeat", birth).parse().unwrap()
}

/// Waits for the heartbeat, which must not have come before this count of `web`.
#[track_caller]
fn assert_heartbeat_follows(site: &Site, count: usize) {
    let then = site.etcd.get_at(&key(site, "web"), heartbeat_birth(site));
    let then: Value = serde_json::from_str(&then.expect("a record")).unwrap();
    assert_eq!(then["count"], count);
}

fn set_count(site: &Site, count: usize) {
    site.shop.set_backends("web", count);
    eventually_eq("the count", count, || record(site, "web")["count"].take());
}

fn site_with(ready: usize) -> Site {
    let site = Site::shared();
    site.shop.service_with_backends("web", ready);
    site
}

#[test]
fn a_record_holds_the_weight_the_addresses_and_the_ports() {
    let site = site_with(3);
    let ports =
        json!([{"name": "http", "port": 80}, {"name": "dns", "port": 53, "protocol": "UDP"}]);
    let spec =
        json!({"type": "LoadBalancer", "allocateLoadBalancerNodePorts": false, "ports": ports});
    site.shop.patch("Service", "web", &json!({"spec": spec}));
    let ingress = json!([{"ip": "203.0.113.7"}, {"hostname": "lb.example.com"}]);
    let status = json!({"status": {"loadBalancer": {"ingress": ingress}}});
    site.shop.patch("Service", "web/status", &status);
    let daemon = start(&site, &[]);
    let expected = json!({
        "version": 1, "count": 3, "weight": 1, "hostnames": ["lb.example.com"],
        "endpoints": [
            {"address": "203.0.113.7", "port": 53, "protocol": "UDP", "portName": "dns"},
            {"address": "203.0.113.7", "port": 80, "protocol": "TCP", "portName": "http"},
        ],
        "ports": [
            {"name": "http", "port": 80, "protocol": "TCP"},
            {"name": "dns", "port": 53, "protocol": "UDP"},
        ],
    });
    eventually_eq("the record", expected, || record(&site, "web"));
    for (text, weight) in [("0.5", 0.5), ("-1", 1.0), ("0", 0.0), ("1000000.1", 1.0)] {
        let patch = json!({"metadata": {"annotations": {"headcount.dev/weight": text}}});
        site.shop.patch("Service", "web", &patch);
        eventually_eq(text, weight, || record(&site, "web")["weight"].take());
    }
    set_count(&site, 4);
    let reports = || daemon.log().matches("weight is invalid").count();
    eventually_eq("one report of each", 2, reports);
}

#[test]
fn renewals_write_nothing_and_only_the_heartbeat_runs_out() {
    let site = site_with(3);
    let dry = start(&site, &["--dry-run", "--heartbeat=2s"]);
    let mut daemon = start(&site, &["--heartbeat=6s"]);
    assert_heartbeat_follows(&site, 3);
    let revision = site.etcd.revision();
    never("a write", Duration::from_secs(8), || {
        site.etcd.revision() != revision
    });
    assert!(daemon.terminate().success());
    assert_eq!(site.etcd.get(HEARTBEAT).unwrap(), LIVE);
    eventually_eq("silence", None, || site.etcd.get(HEARTBEAT));
    assert_eq!(record(&site, "web")["count"], 3);
    drop(dry);

    // No window holds this fall, since the old count may be of any age.
    site.shop.set_backends("web", 2);
    let _daemon = start(&site, &["--rate-limit=1"]);
    assert_heartbeat_follows(&site, 2);
}

#[test]
fn an_emptied_or_restored_etcd_gets_the_records_and_then_the_heartbeat() {
    let mut site = site_with(3);
    let _daemon = start(&site, &["--heartbeat=5s"]);
    assert_heartbeat_follows(&site, 3);
    site.etcd.restart_empty();
    assert_heartbeat_follows(&site, 3);

    site.etcd.ctl(&["del", "--prefix", "/headcount/"]);
    assert_heartbeat_follows(&site, 3);

    // The snapshot has the lease and the key, so only the revision tells.
    site.etcd.save();
    set_count(&site, 5);
    site.etcd.run_past(site.etcd.revision() + 20);
    let renewed = Duration::from_secs(3);
    never("silence", renewed, || site.etcd.get(HEARTBEAT).is_none());
    site.etcd.restore();
    eventually_eq("the repair", 5, || record(&site, "web")["count"].take());
}

#[test]
fn the_heartbeat_says_when_the_view_is_stale() {
    let mut site = site_with(3);
    let proxy = Proxy::start(ControlPlane::shared().port());
    site.kubeconfig = ControlPlane::shared().kubeconfig_through(&proxy);
    let _daemon = start(&site, &["--heartbeat=10s"]);
    heartbeat_birth(&site);
    let heartbeat = || site.etcd.get(HEARTBEAT).unwrap_or_default();
    proxy.cut();
    eventually_eq("stale", LIVE.replace("false", "true"), heartbeat);
    proxy.resume();
    eventually_eq("live", LIVE, heartbeat);
}

#[test]
fn one_forbidden_namespace_makes_the_heartbeat_stale_and_does_not_withhold_it() {
    let mut site = site_with(3);
    let token = site.shop.token(&objects::reader_rules());
    site.kubeconfig = ControlPlane::shared().kubeconfig_for(&token);
    let _daemon = start(&site, &["-n", "kube-system"]);
    assert_heartbeat_follows(&site, 3);
    let stale = LIVE.replace("false", "true");
    assert_eq!(site.etcd.get(HEARTBEAT), Some(stale));
}

#[test]
fn a_standby_takes_the_heartbeat_over_and_a_deposed_leader_lets_it_go() {
    let site = site_with(3);
    let namespace = format!("--lease-namespace={}", site.shop.name());
    // A failover takes longer than this heartbeat alone.
    let flags = [
        "--leader-elect",
        &namespace,
        "--lease-duration=8s",
        "--heartbeat=7s",
    ];
    let mut leader = start(&site, &flags);
    let birth = heartbeat_birth(&site);
    let standby = start(&site, &flags);
    standby.wait_for_log(&["standing by"]);
    leader.kill();
    standby.wait_for_log(&["holding the heartbeat"]);
    assert_eq!(heartbeat_birth(&site), birth);

    let taken = json!({"spec": {"holderIdentity": "other", "leaseDurationSeconds": 3600}});
    site.shop.patch("Lease", "headcount-prod-eu", &taken);
    eventually_eq("silence", None, || site.etcd.get(HEARTBEAT));
}

#[test]
fn the_guard_spares_records_and_an_unreadable_one_is_mended() {
    let site = site_with(3);
    for number in 0..12 {
        let old = key(&site, &format!("old-{number}"));
        site.etcd.put(&old, r#"{"version":1,"count":7}"#);
    }
    site.shop.service_with_backends("cart", 2);
    site.etcd.put(&key(&site, "cart"), "not JSON");
    let daemon = start(&site, &[]);
    daemon.wait_for_log(&["refusing to delete 12"]);
    assert_heartbeat_follows(&site, 3);
    assert_eq!(record(&site, "web")["metadata"]["unconfirmed"], "true");
    assert_eq!(record(&site, "cart")["count"], 2);
    assert_eq!(site.etcd.count(&key(&site, "old-")), 12);
}

#[test]
fn the_records_and_the_heartbeat_go_on_when_one_of_three_members_stops() {
    let [mut first, second, third] = Etcd::three_members();
    let ports = [first.port(), second.port(), third.port()];
    let mut site = site_with(3);
    site.etcd = third;
    let daemon = start_on(&site, &ports, &["--heartbeat=10s"]);
    let birth = heartbeat_birth(&site);
    first.stop();
    site.shop.set_backends("web", 5);
    // Until then the others may have no leader, and refuse the test's own reads.
    eventually("the write", || {
        let web = daemon.service(site.shop.name(), "web");
        web["published"] == 5 && web["registries"][0]["state"] == "written"
    });
    assert_eq!(record(&site, "web")["count"], 5);
    never("silence", Duration::from_secs(13), || {
        site.etcd.get(HEARTBEAT).is_none()
    });
    assert_eq!(heartbeat_birth(&site), birth);
}
