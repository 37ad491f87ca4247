//! What matters in a row of the overview can be read at any width.

use headcount_tests::{Browser, ControlPlane, Daemon, objects};
use serde_json::json;

use super::row;

/// The texts that leave their cell, are cut off within it, or lie over another.
const UNREADABLE: &str = r#"(() => {
  const texts = [...document.querySelectorAll(".services :is(.badge, .ratio, .published, .reason span)")];
  const box = (it) => it.getBoundingClientRect();
  const within = (a, b) => a.left > b.left - 1 && a.right < b.right + 1 && a.top > b.top - 3 && a.bottom < b.bottom + 3;
  const meet = (a, b) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 4 && b.top < a.bottom - 4;
  return texts
    .filter((it) =>
      // An inline element has no client width, and in Firefox alone a scroll width.
      (it.clientWidth > 0 && it.scrollWidth > it.clientWidth + 1) ||
      ![it.parentElement, it.closest(".row")].every((around) => within(box(it), box(around))) ||
      texts.some((other) => other !== it && meet(box(it), box(other))))
    .map((it) => it.textContent);
})()"#;

const NARROWEST_NAMESPACE: &str = "Math.min(...[...document.querySelectorAll('.services .name .muted')].map((it) => it.clientWidth))";

#[test]
fn a_countdown_a_near_miss_and_a_long_name_stay_readable() {
    let plane = ControlPlane::shared();
    let shop = plane.namespace("payments-production");
    shop.service_with_backends("web", 120);
    let name = "checkout-of-the-european-storefront-behind-the-second-gateway";
    let key = "app.kubernetes.io/component";
    let mut service = objects::service(name);
    service["spec"]["selector"] = json!({key: "european-storefront-checkout-gateway-canary"});
    shop.create(&service);
    let mut pod = objects::pod("slip", "slip");
    pod["metadata"]["labels"] = json!({key: "european-storefront-chekout-gateway-canary"});
    shop.run_pod(&pod, true);
    let kubeconfig = plane.kubeconfig();
    let daemon = Daemon::start(&[
        "--kubeconfig",
        &kubeconfig,
        "-n",
        shop.name(),
        "--window",
        "1h",
    ]);
    let page = &mut Browser::open(&daemon.url("/"));
    let web = row(shop.name(), "web");
    page.wait_for(&web, "120 of 120 120");
    shop.set_backends("web", 100);
    page.wait_for(&web, "100 in ");

    for width in [360, 700, 820, 1060, 1280] {
        page.call(&json!(["setViewportSize", {"width": width, "height": 800}]));
        assert_eq!(page.act("evaluate", &[UNREADABLE]), json!([]), "{width}");
        let namespace = page.act("evaluate", &[NARROWEST_NAMESPACE]);
        assert!(namespace.as_u64() > Some(50), "{namespace} at {width}");
    }
    page.wait_for(".reason", "front-checkout-");
    page.wait_for(".reason", "front-chekout-");
}
