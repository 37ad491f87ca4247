//! Backends come and go on a real control plane, and the count in a real etcd follows.

use std::time::Duration;

use headcount_tests::{Site, eventually_eq, never, objects, scaling};
use serde_json::json;

#[test]
fn the_count_follows_a_deployment() {
    scaling::the_count_follows_a_deployment(&[]);
}

#[test]
fn a_dip_shorter_than_the_window_is_never_published() {
    let site = Site::shared();
    site.shop.service_with_backends("web", 5);
    let daemon = site.start(&["--window", "1h"]);
    site.wait_for("web", 5);
    for ready in [2, 3, 5] {
        site.shop.set_backends("web", ready);
        eventually_eq("ready backends", ready, || {
            daemon.service(site.shop.name(), "web")["ready"].clone()
        });
    }
    site.shop.set_backends("web", 6);
    site.wait_for("web", 6);
    assert_eq!(site.history("web"), [Some(5), Some(6)]);
}

#[test]
fn zero_skips_the_window_and_forgets_the_peak() {
    let site = Site::shared();
    site.shop.service_with_backends("web", 5);
    let _daemon = site.start(&["--window", "1h"]);
    site.wait_for("web", 5);
    for ready in [0, 1] {
        site.shop.set_backends("web", ready);
        site.wait_for("web", ready);
    }
}

#[test]
fn hold_zero_makes_zero_wait_like_any_fall() {
    let site = Site::shared();
    site.shop.service_with_backends("web", 5);
    let daemon = site.start(&["--window", "1h", "--hold-zero"]);
    site.wait_for("web", 5);
    site.shop.set_backends("web", 0);
    eventually_eq("ready backends", 0, || {
        daemon.service(site.shop.name(), "web")["ready"].clone()
    });
    site.settle();
    assert_eq!(site.history("web"), [Some(5)]);
}

#[test]
fn unready_and_terminating_pods_are_listed_but_not_counted() {
    let site = Site::shared();
    let shop = &site.shop;
    shop.create(&objects::service("web"));
    for name in ["a", "b", "c"] {
        shop.run_pod(&objects::pod(name, "web"), true);
    }
    let daemon = site.start(&["--window", "100ms"]);
    site.wait_for("web", 3);
    shop.set_ready("a", false);
    shop.terminate("b");
    eventually_eq(
        "ready, serving, terminating and total",
        [1, 2, 1, 3],
        || {
            let web = daemon.service(shop.name(), "web");
            ["ready", "serving", "terminating", "total"].map(|state| web[state].clone())
        },
    );
    site.wait_for("web", 1);
}

#[test]
fn updates_that_change_no_count_write_nothing() {
    let site = Site::shared();
    site.shop.create(&objects::service("web"));
    site.shop.run_pod(&objects::pod("a", "web"), true);
    let _daemon = site.start(&["--reconcile-interval", "100ms"]);
    site.wait_for("web", 1);
    let revision = site.etcd.revision();
    site.shop.patch(
        "Pod",
        "a/status",
        &json!({"status": {"message": "still here"}}),
    );
    site.shop.patch(
        "Service",
        "web",
        &json!({"metadata": {"annotations": {"note": "hello"}}}),
    );
    never("a write", Duration::from_millis(1500), || {
        site.etcd.revision() != revision
    });
}

#[test]
fn the_late_delete_of_an_old_slice_leaves_a_recreated_service_its_count() {
    let site = Site::shared();
    let shop = &site.shop;
    shop.service_with_backends("web", 2);
    let _daemon = site.start(&["--window", "100ms"]);
    site.wait_for("web", 2);
    shop.delete("Service", "web");
    site.wait_for("web", None);
    shop.create(&objects::slice("web-new", "web", 3));
    shop.create(&objects::service_without_selector("web"));
    site.wait_for("web", 3);
    shop.delete("EndpointSlice", "web");
    site.settle();
    assert_eq!(site.history("web").last(), Some(&Some(3)));
}

#[test]
fn a_slice_that_moves_to_another_service_is_recounted_for_both() {
    let site = Site::shared();
    site.shop.service_with_backends("old", 2);
    site.shop.create(&objects::service_without_selector("new"));
    let _daemon = site.start(&[]);
    site.wait_for("old", 2);
    site.shop.patch(
        "EndpointSlice",
        "old",
        &json!({"metadata": {"labels": {"kubernetes.io/service-name": "new"}}}),
    );
    site.wait_for("old", 0);
    site.wait_for("new", 2);
}
