//! The page as the daemon serves it.

use std::fs;

use headcount_tests::{
    Browser, ControlPlane, Daemon, Folder, Proxy, corpus, eventually_eq, headcount_command, http,
    objects, workspace,
};
use serde_json::json;

use super::{MARKUP, assert_accessible, assert_markup_is_text, requests, row};

#[test]
fn a_pod_that_turns_unready_shows_without_a_reload_and_its_message_stays_text() {
    let plane = ControlPlane::shared();
    let shop = plane.namespace("shop");
    shop.create(&objects::service("web"));
    for name in ["web-a", "web-b"] {
        shop.run_pod(&objects::pod(name, "web"), true);
    }
    let daemon = Daemon::start(&[
        "--kubeconfig",
        &plane.kubeconfig(),
        "-n",
        shop.name(),
        "--window",
        "1h",
    ]);
    let page = &mut Browser::open(&daemon.url("/"));
    let web = row(shop.name(), "web");
    page.wait_for(&web, "2 of 2 2");

    let unready =
        json!([{"type": "Ready", "status": "False", "reason": "Broken", "message": MARKUP}]);
    shop.patch(
        "Pod",
        "web-b/status",
        &json!({"status": {"conditions": unready}}),
    );
    page.wait_for(&web, "1 of 2 2 1 in ");
    page.wait_for(&web, "Degraded");
    page.act("click", &[&format!("{web} a")]);
    page.wait_for(".chip[data-state=not-ready]", "web-b");
    page.wait_for(".hold", "Held at 2. Falls to 1 in ");
    assert_markup_is_text(page);
    assert_accessible(page);

    shop.set_ready("web-b", true);
    page.wait_for("main", "No findings about its backends");
    let requests = requests(page);
    assert_eq!(
        requests
            .iter()
            .filter(|request| request.ends_with('/'))
            .count(),
        1,
        "the page was reloaded"
    );
    assert!(
        requests
            .iter()
            .all(|request| request.starts_with(&format!("GET {}", daemon.url("/")))),
        "{requests:?}"
    );
}

#[test]
fn the_page_says_when_it_is_syncing_empty_stale_or_disconnected_and_recovers_from_a_restart() {
    let plane = ControlPlane::shared();
    let shop = plane.namespace("shop");
    let proxy = Proxy::start(plane.port());
    let run = || {
        headcount_command(&[
            "run",
            "--kubeconfig",
            &plane.kubeconfig_through(&proxy),
            "-n",
            shop.name(),
        ])
    };
    proxy.silence();
    let mut daemon = Daemon::spawn(&mut run());
    let page = &mut Browser::open(&daemon.url("/"));
    page.wait_for("h1", "Syncing");
    proxy.resume();
    page.wait_for("h1", "No Services");
    shop.service_with_backends("web", 3);
    let web = row(shop.name(), "web");
    page.wait_for(&web, "3 of 3");

    proxy.cut();
    page.wait_for(".banner", "Stale for ");
    assert_accessible(page);
    proxy.resume();
    page.wait_for(".connection", "Live");

    daemon.kill();
    page.wait_for(".banner", "Disconnected. This is the view of ");
    page.wait_for(&web, "3 of 3");
    assert_accessible(page);
    shop.set_backends("web", 5);
    let _daemon = Daemon::spawn_on(daemon.port(), &mut run());
    page.wait_for(&web, "5 of 5");
    let covers = format!("Covers only the namespace {}.", shop.name());
    assert_eq!(page.texts(".banner, .connection"), ["Live", &covers]);
}

#[test]
fn a_daemon_that_wants_a_token_asks_for_it() {
    let folder = Folder::default();
    let token = "a-token-for-this-test-alone";
    let faults = corpus("faults.json");
    let daemon = Daemon::start(&["-f", &faults, "--token-file", &folder.write("token", token)]);
    let page = &mut Browser::open(&daemon.url("/"));
    page.act("fill", &["text=Token >> input", "another"]);
    page.act("key", &["Enter"]);
    page.wait_for("[role=alert]", "refused that token");
    assert_accessible(page);
    page.act("fill", &["text=Token >> input", token]);
    page.act("key", &["Enter"]);
    page.wait_for(&row("shop", "big"), "105 of 105");
    page.act("reload", &[]);
    page.wait_for(&row("shop", "big"), "105 of 105");
    assert!(
        requests(page)
            .iter()
            .all(|request| !request.contains(token))
    );
}

#[test]
fn the_keyboard_reaches_every_view_and_the_back_button_returns() {
    let daemon = Daemon::start(&["-f", &corpus("faults.json")]);
    let page = &mut Browser::open(&daemon.url("/"));
    page.wait_for(&row("shop", "checkout"), "pods have app=chekout");
    assert_accessible(page);
    page.act("type", &["/app in ("]);
    page.wait_for("h1", "not a selector");
    page.act("type", &["checkout)"]);
    page.wait_for("h1", "1 Service matching");
    page.act("key", &["Enter"]);
    page.act("key", &["Enter"]);
    page.wait_for(".apart mark", "app=chekout");
    assert_eq!(page.texts(":focus"), ["checkout"]);
    assert_accessible(page);

    page.act("press", &[".apart .chip", "Enter"]);
    page.wait_for("main", "No Service selects or lists this pod");
    assert_accessible(page);
    let pod = page.texts("h1").remove(0);
    page.act("reload", &[]);
    page.act("press", &[".facts .mono a", "Enter"]);
    page.wait_for("h1", "1 pod for the address");
    for heading in [&pod, "checkout", "1 Service matching"] {
        page.act("goBack", &[]);
        page.wait_for("h1", heading);
    }
    assert_eq!(
        page.act("evaluate", &["document.getElementById('search').value"]),
        "app in (checkout)"
    );
    page.act("goBack", &[]);
    page.wait_for(&row("shop", "big"), "105 of 105");
    page.act("goto", &[&daemon.url("/#/services/shop/chekout")]);
    page.wait_for("main", "did you mean shop/checkout?");
}

#[test]
fn a_long_list_is_fetched_as_it_scrolls_and_a_large_service_in_part() {
    let folder = Folder::default();
    let services = (0..2000).map(|number| objects::service(&format!("app-{number:04}")));
    let objects = services
        .chain([objects::deployment("app-1999", 5000)])
        .map(|object| object.to_string());
    let daemon = Daemon::start(&[
        "-f",
        &folder.write("many.json", Vec::from_iter(objects).join("\n")),
    ]);
    let page = &mut Browser::open(&daemon.url("/"));
    page.wait_for("h1", "2,000 Services");
    page.act("key", &["End"]);
    let last = row("default", "app-1999");
    page.wait_for(&last, "5,000 of 5,000");
    assert!(page.texts(".row").len() < 200);
    page.act("click", &[&format!("{last} a")]);
    page.wait_for(".map", "Show more of the other 4,880");
    // A busy browser reports the last scroll late, when the history has moved and the view has not.
    let late = "addEventListener('popstate', () => dispatchEvent(new Event('scroll')))";
    page.act("evaluate", &[late]);
    page.act("goBack", &[]);
    page.wait_for(&last, "5,000 of 5,000");
    page.act("goForward", &[]);
    page.act("click", &["text=Show more"]);
    eventually_eq("the pods on the map", 1200, || page.texts(".dots a").len());
    assert!(
        requests(page)
            .iter()
            .all(|request| !request.contains("/pods"))
    );
}

#[test]
fn every_file_of_the_page_is_served_under_the_policy() {
    let daemon = Daemon::start(&["-f", &corpus("faults.json")]);
    for entry in fs::read_dir(workspace().join("web/page"))
        .unwrap()
        .map(Result::unwrap)
    {
        let path = match entry.file_name().to_str().unwrap() {
            // The one has no code, and the other is the fleet's front page.
            "types.js" | "fleet.html" => continue,
            "index.html" => "/".to_owned(),
            name => format!("/page/{name}"),
        };
        let response = http().get(daemon.url(&path)).send().unwrap();
        let policy = response.headers()["content-security-policy"]
            .to_str()
            .unwrap()
            .to_owned();
        assert!(
            policy.starts_with("default-src 'none';") && !policy.contains("unsafe"),
            "{path}: {policy}"
        );
        assert_eq!(
            response.text().unwrap(),
            fs::read_to_string(entry.path()).unwrap(),
            "{path}"
        );
    }
}
