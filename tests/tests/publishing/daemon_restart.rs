//! The daemon is stopped or killed, and starts again on a registry that it filled.

use std::time::Duration;

use headcount_tests::{ControlPlane, Daemon, Proxy, Site, eventually_eq, never};

/// Publishes `web` with three backends and `api` with two.
fn fill(site: &Site) -> Daemon {
    site.shop.service_with_backends("web", 3);
    site.shop.service_with_backends("api", 2);
    let daemon = site.start(&["--addresses", "pods"]);
    eventually_eq("a namespace, two entries and five endpoints", 8, || {
        site.etcd.count("")
    });
    daemon
}

#[test]
fn after_kill_9_a_restart_on_an_unchanged_cluster_writes_nothing() {
    let site = Site::shared();
    fill(&site).kill();
    let before = site.etcd.versions("");
    let _daemon = site.start(&["--addresses", "pods", "--reconcile-interval", "100ms"]);
    site.settle();
    assert_eq!(site.etcd.versions(""), before);
}

#[test]
fn sigterm_and_sigint_exit_cleanly_and_leave_the_entries() {
    for signal in ["TERM", "INT"] {
        let site = Site::shared();
        let mut daemon = fill(&site);
        let revision = site.etcd.revision();
        daemon.process().signal(signal);
        assert_eq!(daemon.process().wait().code(), Some(0), "after SIG{signal}");
        assert_eq!(site.etcd.revision(), revision);
    }
}

#[test]
fn a_restart_catches_up_but_holds_a_fall_from_the_registrys_value() {
    let site = Site::shared();
    fill(&site).kill();
    site.shop.set_backends("web", 1);
    site.shop.delete("Service", "api");
    site.shop.service_with_backends("new", 4);
    let daemon = site.start(&["--window", "1h"]);
    site.wait_for("api", None);
    site.wait_for("new", 4);
    site.settle();
    assert_eq!(site.history("web"), [Some(3)]);
    assert_eq!(daemon.service(site.shop.name(), "web")["published"], 3);
}

#[test]
fn nothing_is_written_or_answered_until_the_cluster_has_been_listed() {
    let plane = ControlPlane::shared();
    let mut site = Site::shared();
    fill(&site).kill();
    let before = site.etcd.versions("");
    let proxy = Proxy::start(plane.port());
    site.kubeconfig = plane.kubeconfig_through(&proxy);
    proxy.silence();
    let daemon = site.spawn(&["--addresses", "pods", "--reconcile-interval", "100ms"]);
    // The lists time out, and an error is not an empty list.
    daemon.wait_for_log(&["WARN", "cannot reach the API server"]);
    never("a write", Duration::from_millis(500), || {
        site.etcd.versions("") != before
    });
    assert_eq!(daemon.get("/readyz").status, 503);
    let services = daemon.get("/api/v1/services");
    assert_eq!(services.status, 503);
    assert!(services.json()["error"]["message"].is_string());
    assert_eq!(daemon.metric("headcount_service_backends", &[]), None);

    proxy.resume();
    let _daemon = daemon.ready();
    site.settle();
    assert_eq!(site.etcd.versions(""), before);
}
