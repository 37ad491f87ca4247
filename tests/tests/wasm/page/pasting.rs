//! What people paste into the search box finds its object.

use headcount_tests::{Browser, ControlPlane, Daemon, Kubelet, corpus, eventually_eq, objects};
use serde_json::json;

use super::{assert_accessible, requests, row};

/// Waits for the results of a search, and returns their names without the namespace.
fn find(page: &mut Browser, text: &str, shown_as: &str) -> Vec<String> {
    page.act("fill", &["#search", text]);
    page.wait_for("h1", shown_as);
    let titles = "[...document.querySelectorAll('.row .name')].map((it) => it.title.split('/')[1])";
    serde_json::from_value(page.act("evaluate", &[titles])).unwrap()
}

#[test]
fn names_from_kubectl_hosts_urls_and_labels_from_a_manifest_are_found() {
    let plane = ControlPlane::shared();
    let shop = plane.namespace("shop");
    for name in ["web", "web-cache"] {
        shop.create(&objects::service(name));
    }
    let _kubelet = Kubelet::start(&shop);
    shop.create(&objects::deployment("web", 1));
    let daemon = Daemon::start(&["--kubeconfig", &plane.kubeconfig(), "-n", shop.name()]);
    let page = &mut Browser::open(&daemon.url("/"));
    let namespace = shop.name();
    page.wait_for(&row(namespace, "web"), "1 of 1");
    let pods = shop.list("Pod");
    let pod = pods[0]["metadata"]["name"].as_str().unwrap();

    for (text, expected) in [
        ("svc/web", &["web"][..]),
        (&format!("pod/{pod}"), &[pod]),
        (&format!("web.{namespace}"), &["web"]),
        ("web:80", &["web"]),
        (&format!("http://web.{namespace}.svc/x?a=1"), &["web"]),
        ("deployment.apps/web", &["web", pod]),
        ("app: web", &["web", pod]),
        (&format!("node/{}", objects::NODE), &["web", pod]),
    ] {
        assert_eq!(find(page, text, text), expected, "{text}");
    }
    page.act("click", &["text=What if this Node went?"]);
    page.wait_for(".losses", "0 of 1 left");
    let found = find(page, "amqp://me:secret@web:5672", "amqp://web:5672");
    assert_eq!(found, ["web"]);
    assert!(requests(page).iter().all(|it| !it.contains("secret")));
}

#[test]
fn a_pasted_manifest_reaches_neither_the_daemon_nor_the_history_and_pasted_labels_do() {
    let daemon = Daemon::start(&["-f", &corpus("faults.json")]);
    let page = &mut Browser::open(&daemon.url("/"));
    page.wait_for("h1", "Services");
    let state = "[location.hash, search.value, search.validationMessage]";
    for manifest in [
        "apiVersion: v1\nkind: Secret\nstringData: {password: hunter2}\n",
        r#"{"kind":"Secret","data":{"password":"hunter2"}}"#,
        "stringData:\n  password: hunter2",
    ] {
        for way in ["paste", "insert"] {
            page.act("click", &["#search"]);
            page.act(way, &[manifest]);
            let state = page.act("evaluate", &[state]);
            assert_eq!([&state[0], &state[1]], ["", ""], "{way} {manifest}");
            assert!(state[2].as_str().unwrap().contains("manifest"), "{state}");
        }
    }
    page.act("paste", &["data: hot\ntier: front"]);
    page.wait_for("h1", "tier: front");
    assert_eq!(page.act("evaluate", &[state])[2], "");
    assert!(requests(page).iter().all(|it| !it.contains("hunter2")));
}

#[test]
fn of_two_pods_with_one_address_the_live_one_is_marked() {
    let plane = ControlPlane::shared();
    let shop = plane.namespace("shop");
    let service = shop.create(&objects::service("web"));
    let status = shop.run_pod(&objects::pod("web-a", "web"), true)["status"].take();
    shop.create(&objects::pod("backup", "batch"));
    let finished =
        json!({"phase": "Succeeded", "podIP": status["podIP"], "podIPs": status["podIPs"]});
    shop.patch("Pod", "backup/status", &json!({"status": finished}));
    let daemon = Daemon::start(&["--kubeconfig", &plane.kubeconfig(), "-n", shop.name()]);
    eventually_eq("the slice", 1, || {
        daemon.service(shop.name(), "web")["ready"].clone()
    });
    let page = &mut Browser::open(&daemon.url("/"));
    let ip = status["podIP"].as_str().unwrap();
    assert_eq!(find(page, ip, ip), ["web-a", "backup", "web"]);
    assert_eq!(
        page.texts(".row .owner"),
        ["Has it now, as pod IP", "Former IP of a finished pod"]
    );
    assert_accessible(page);

    let ip = service["spec"]["clusterIP"].as_str().unwrap();
    assert_eq!(find(page, ip, ip), ["web"]);
    assert_eq!(page.texts(".owner"), ["Has it now, as cluster IP"]);
}
