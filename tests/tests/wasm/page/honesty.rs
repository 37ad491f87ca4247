//! The daemon's page claims no more than the daemon knows.

use headcount_tests::{Browser, ControlPlane, Daemon, corpus, objects};
use serde_json::json;

use super::{MARKUP, assert_accessible, assert_markup_is_text, row};

#[test]
fn a_service_that_a_stale_view_lacks_is_not_said_to_be_absent() {
    let mut plane = ControlPlane::start();
    let daemon = Daemon::start(&["--kubeconfig", &plane.kubeconfig()]);
    let page = &mut Browser::open(&daemon.url("/#/services/default/absent"));
    page.wait_for("h1", "Not found");
    assert_eq!(page.texts(".banner, .connection"), ["Live"]);

    plane.stop_api();
    page.wait_for(".connection", "Stale");
    page.act("reload", &[]);
    page.wait_for("h1", "Not in the last known view");
    page.wait_for(".banner", "Stale for ");
    assert_accessible(page);
    page.act("fill", &["#search", "app in ("]);
    page.wait_for("h1", "not a selector");
    assert_eq!(page.texts(".connection"), ["Stale"]);
}

#[test]
fn the_page_says_which_namespaces_and_selectors_it_covers() {
    let plane = ControlPlane::shared();
    let [shop, other] = ["shop", "other"].map(|name| plane.namespace(name));
    other.create(&objects::service("web"));
    let kubeconfig = plane.kubeconfig();
    let daemon = Daemon::start(&["--kubeconfig", &kubeconfig, "-n", shop.name()]);
    let page = &mut Browser::open(&daemon.url(&format!("/#/services/{}/web", other.name())));
    let covers = format!("Covers only the namespace {}.", shop.name());
    page.wait_for("h1", "Not covered");
    assert_eq!(page.texts(".banner"), [&*covers]);
    assert_accessible(page);
    page.act("fill", &["#search", "web"]);
    page.wait_for("h1", "Nothing named like web");
    assert_eq!(page.texts(".banner"), [&*covers]);

    let daemon = Daemon::start(&[
        "--kubeconfig",
        &kubeconfig,
        "--namespace-selector",
        "team=shop",
        "--service-selector",
        "tier=front",
    ]);
    page.act("goto", &[&daemon.url("/")]);
    page.wait_for(
        ".banner",
        "Covers only Services labelled tier=front in the namespaces labelled team=shop.",
    );
}

#[test]
fn a_daemon_on_a_file_is_not_live() {
    let daemon = Daemon::start(&["-f", &corpus("faults.json")]);
    let page = &mut Browser::open(&daemon.url("/"));
    page.wait_for(&row("shop", "big"), "105 of 105");
    assert_eq!(page.texts(".connection"), ["File"]);
    page.act("goto", &[&daemon.url("/#/pods/shop/absent")]);
    page.wait_for("h1", "Not found");
    page.wait_for(".banner", "From a file.");
    assert_eq!(page.texts(".connection"), ["File"]);
}

#[test]
fn a_pod_that_is_not_counted_shows_its_own_reason_and_fix() {
    let plane = ControlPlane::shared();
    let shop = plane.namespace("shop");
    for name in ["web", "checkout"] {
        shop.create(&objects::service(name));
    }
    let unready =
        json!([{"type": "Ready", "status": "False", "reason": "Broken", "message": MARKUP}]);
    for name in ["web-a", "web-b"] {
        shop.run_pod(&objects::pod(name, "web"), true);
        let status = json!({"status": {"conditions": unready}});
        shop.patch("Pod", &format!("{name}/status"), &status);
    }
    shop.run_pod(&objects::pod("slip", "chekout"), true);
    shop.run_pod(&objects::pod("alone", "batch"), true);
    let daemon = Daemon::start(&["--kubeconfig", &plane.kubeconfig(), "-n", shop.name()]);
    let url = |name: &str| daemon.url(&format!("/#/pods/{}/{name}", shop.name()));
    let page = &mut Browser::open(&url("web-b"));
    assert_markup_is_text(page);
    page.wait_for(".findings .message", "1 pod is not ready");
    page.wait_for(".findings .fix", "web-b");
    assert_accessible(page);
    shop.set_ready("web-b", true);
    page.wait_for(".relations", "Counted");
    assert_eq!(page.texts(".fix"), [""; 0]);

    page.act("goto", &[&url("slip")]);
    page.wait_for(".findings .message", "selector wants app=checkout");
    page.act("goto", &[&url("alone")]);
    page.wait_for(".fix", "give it the labels in its Service's selector");
}
