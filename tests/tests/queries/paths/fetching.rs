//! Kinds that come and go, older versions, other namespaces and missing rights.

use headcount_tests::{ControlPlane, Daemon, eventually_eq, headcount, objects};
use serde_json::json;

use super::{DEFINITIONS, GROUP, create, define, names};

#[test]
fn routes_are_followed_across_namespaces_and_versions_as_their_kinds_come_and_go() {
    let mut plane = ControlPlane::start();
    let [edge, shop, store] = ["edge", "shop", "store"].map(|name| plane.namespace(name));
    store.service_with_backends("cart", 2);
    shop.label(&json!({"public": "yes"}));
    let admin = plane.kubeconfig();
    let ask = |command: &str| {
        let flags = ["--kubeconfig", &admin, "-o", "json"];
        headcount(&Vec::from_iter(command.split(' ').chain(flags)))
    };
    let why = "why http://shop.example/cart/1";
    let route = "/api/v1/why?target=http://shop.example/cart/1";
    let daemon = Daemon::start(&["--kubeconfig", &admin, "--watch-related"]);
    let plain = Daemon::start(&["--kubeconfig", &admin]);

    let none = ask(why).failure(1, &[]);
    assert_eq!(none.stderr, "");
    for answer in [none.json(), daemon.json(route)] {
        assert_eq!(answer["path"], json!([]));
        assert!(
            answer["omitted"]
                .as_array()
                .unwrap()
                .contains(&json!("HTTPRoute"))
        );
        assert_eq!(answer["omitted"], answer["unserved"]);
    }
    assert!(
        plain.json(route)["notes"][0]
            .as_str()
            .unwrap()
            .contains("--watch-related")
    );

    for kind in ["Gateway", "HTTPRoute", "ReferenceGrant"] {
        define(&plane, kind, &["v1beta1"]);
    }
    let namespaces = json!({"from": "Selector", "selector": {"matchLabels": {"public": "yes"}}});
    let listener = json!({"name": "http", "port": 80, "protocol": "HTTP", "allowedRoutes": {"namespaces": namespaces}});
    create(
        &plane,
        &edge,
        "v1beta1/Gateway",
        "public",
        &json!({"listeners": [listener]}),
    );
    let rule = json!({"backendRefs": [{"namespace": store.name(), "name": "cart", "port": 80}]});
    let spec =
        json!({"parentRefs": [{"namespace": edge.name(), "name": "public"}], "rules": [rule]});
    create(&plane, &shop, "v1beta1/HTTPRoute", "site", &spec);
    let in_shop = |command: &str| ask(&format!("{command} -n {}", shop.name()));
    for command in [why, "why httproute/site", "check"] {
        let answer = in_shop(command).json();
        assert_eq!(
            answer["findings"][0]["code"], "reference-not-permitted",
            "{answer}"
        );
    }

    let grant = json!({
        "from": [{"group": GROUP, "kind": "HTTPRoute", "namespace": shop.name()}],
        "to": [{"group": "", "kind": "Service"}],
    });
    create(&plane, &store, "v1beta1/ReferenceGrant", "shop", &grant);
    let whole = ["public", "site", "cart"];
    for answer in [
        ask(why),
        in_shop(why),
        ask(&format!("why gtw/{}/public", edge.name())),
    ] {
        let answer = answer.success().json();
        assert_eq!(names(&answer), whole);
        assert_eq!(
            (&answer["path"][2]["ready"], &answer["findings"]),
            (&json!(2), &json!([]))
        );
    }
    let cart = ask(&format!("service {}/cart", store.name())).json();
    assert_eq!(cart["dependents"][0]["name"], "site");
    assert_eq!(
        ask(&format!("why cart.{}", store.name())).json()["service"]["ready"],
        2
    );
    eventually_eq("the new kinds", whole, || names(&daemon.json(route)));
    // Each kind is tried again in its own time.
    eventually_eq("the grant", 2, || {
        daemon.json(route)["path"][2]["ready"].clone()
    });
    let remote = headcount(&["why", "shop.example", "--daemon", &daemon.url("")]).success();
    assert!(
        remote.stdout.contains("port 80: 2 ready"),
        "{}",
        remote.stdout
    );

    shop.label(&json!({"public": null}));
    let refused = in_shop(why).failure(1, &[]).json();
    assert_eq!(refused["findings"][0]["reason"], "NotAllowedByListeners");

    let reader = plane.kubeconfig_for(&shop.token(&objects::reader_rules()));
    headcount(&["why", "http://shop.example", "--kubeconfig", &reader])
        .failure(1, &["left out", "httproutes"]);

    plane
        .api()
        .delete(&format!("{DEFINITIONS}/httproutes.{GROUP}"));
    eventually_eq("the kind to be dropped", true, || {
        let answer = daemon.json(route);
        answer["stale"].is_null()
            && answer["unserved"]
                .as_array()
                .unwrap()
                .contains(&json!("HTTPRoute"))
    });
    assert_eq!(
        daemon.json("/api/v1/status")["objects"]["HTTPRoute"]
            .as_u64()
            .unwrap_or(0),
        0
    );

    plane.stop_api();
    ask(why).failure(3, &[]);
}

#[test]
fn a_daemon_without_the_rights_for_related_kinds_still_publishes() {
    let plane = ControlPlane::shared();
    let shop = plane.namespace("unrelated");
    shop.service_with_backends("web", 1);
    let reader = plane.kubeconfig_for(&shop.token(&objects::reader_rules()));
    let daemon = Daemon::start(&[
        "--kubeconfig",
        &reader,
        "-n",
        shop.name(),
        "--watch-related",
    ]);
    shop.set_backends("web", 3);
    eventually_eq("the rise", 3, || {
        daemon.service(shop.name(), "web")["published"].take()
    });
}
