//! The registry is down or frozen while the cluster goes on changing.

use headcount_tests::{Daemon, Etcd, Site, eventually, eventually_eq};

fn raise(site: &Site, daemon: &Daemon, ready: usize) {
    site.shop.set_backends("web", ready);
    eventually_eq("ready backends", ready, || {
        daemon.service(site.shop.name(), "web")["ready"].clone()
    });
}

#[test]
fn while_etcd_is_down_the_daemon_keeps_watching_and_then_writes_only_the_newest_values() {
    let mut site = Site::shared();
    site.shop.service_with_backends("web", 1);
    site.shop.service_with_backends("doomed", 1);
    let daemon = site.start(&[]);
    site.wait_for("web", 1);
    site.wait_for("doomed", 1);

    site.etcd.stop();
    site.shop.delete("Service", "doomed");
    site.shop.service_with_backends("brief", 1);
    for ready in 2..=5 {
        raise(&site, &daemon, ready);
    }
    site.shop.delete("Service", "brief");
    eventually("the deletion to be seen", || {
        daemon.service(site.shop.name(), "brief").is_null()
    });
    eventually_eq("the published value", 5, || {
        daemon.service(site.shop.name(), "web")["published"].clone()
    });
    eventually("an error in the metrics", || {
        daemon.metric("headcount_registry_errors_total", &[]) >= Some(1.0)
    });
    daemon.wait_for_log(&["WARN", &site.etcd.port().to_string()]);
    assert_eq!(daemon.get("/healthz").status, 200);

    site.etcd.restart();
    site.wait_for("web", 5);
    site.wait_for("doomed", None);
    assert_eq!(site.history("web"), [Some(1), Some(5)]);
    assert_eq!(site.history("brief"), []);
}

#[test]
fn a_daemon_that_starts_before_etcd_publishes_when_it_is_up() {
    let mut site = Site::shared();
    site.shop.service_with_backends("web", 2);
    site.etcd.stop();
    let daemon = site.start(&[]);
    raise(&site, &daemon, 3);
    site.etcd.restart();
    site.wait_for("web", 3);
}

#[test]
fn a_frozen_registry_delays_no_other() {
    let site = Site::shared();
    let mut frozen = Etcd::start();
    site.shop.service_with_backends("web", 1);
    let _daemon = site.start(&["--registry", &frozen.registry()]);
    eventually("both registries", || {
        site.count("web").is_some() && frozen.get(&site.key("web")).is_some()
    });
    frozen.pause();
    for ready in 2..=4 {
        site.shop.set_backends("web", ready);
        site.wait_for("web", ready);
    }
    frozen.resume();
    eventually_eq("the thawed registry", site.etcd.list(""), || {
        frozen.list("")
    });
}

#[test]
fn sigterm_does_not_wait_for_a_frozen_registry() {
    let mut site = Site::shared();
    site.shop.service_with_backends("web", 1);
    let mut daemon = site.start(&[]);
    site.wait_for("web", 1);
    site.etcd.pause();
    raise(&site, &daemon, 2);
    assert_eq!(daemon.terminate().code(), Some(0));
}
