//! Dependents, URLs and impact, which both back ends must show alike.

use headcount_tests::{Browser, ControlPlane, Daemon, Folder, StaticSite, objects};
use serde_json::{Value, json};

use super::{MARKUP, assert_accessible, requests};

/// `/cart` leads to `web`, and `/old` to a Service that does not exist.
fn ingress() -> Value {
    let path = |path: &str, name: &str| json!({"path": path, "pathType": "Prefix", "backend": {"service": {"name": name, "port": {"number": 80}}}});
    let mut marked = path(&format!("/{MARKUP}"), "gone");
    marked["pathType"] = json!("ImplementationSpecific");
    let paths = [path("/cart", "web"), path("/old", "gone"), marked];
    json!({
        "apiVersion": "networking.k8s.io/v1",
        "kind": "Ingress",
        "metadata": {"name": "front"},
        "spec": {"rules": [{"host": "shop.example", "http": {"paths": paths}}]},
    })
}

fn follow_a_url_and_lose_a_node(page: &mut Browser, namespace: &str) {
    let [front, web] = [("Ingress", "front"), ("Service", "web")]
        .map(|(kind, name)| format!("{kind} {namespace}/{name}"));
    let search = |page: &mut Browser, text: &str| page.act("fill", &["#search", text]);
    search(page, "https://me:secret@shop.example/cart?id=1");
    page.wait_for(".hops li[data-state=ready]", &web);
    assert_eq!(page.texts(".hops h3 > :first-child"), [&*front, &*web]);
    assert_eq!(page.texts("h1"), ["https://shop.example/cart?id=1"]);
    page.wait_for("main", "Not checked: ");
    assert_accessible(page);

    page.act("click", &[".hops li[data-state=ready] a"]);
    page.wait_for(".dependents", &front);
    let live_wires = "document.querySelectorAll('.wires path[data-live]').length";
    assert_eq!(page.act("evaluate", &[live_wires]), 3);
    assert_accessible(page);
    page.act("click", &[".dependents a"]);
    page.wait_for(".hops", MARKUP);
    assert_eq!(page.texts("main img, main script, .hops b"), [""; 0]);

    search(page, "shop.example/old");
    page.wait_for("h1", "shop.example/old");
    page.wait_for(".findings", "service-not-found");
    page.wait_for(".findings .wrap", &front);
    assert_accessible(page);
    search(page, "shop.exampel");
    page.wait_for(
        "main",
        "No Ingress or route that was read takes this request",
    );

    search(page, "Node/node-1");
    page.act("click", &["text=What if this Node went?"]);
    page.wait_for("h2", "1 of 1 Service would be emptied");
    page.wait_for(".losses", "0 of 1 left");
    page.wait_for(".losses", &front);
    assert_accessible(page);
    page.act("fill", &[".view form input", ""]);
    page.act("key", &["Enter"]);
    page.wait_for(".losses", "node/node-1");
    page.act("fill", &[".view form input", "node/nowhere"]);
    page.act("key", &["Enter"]);
    page.wait_for("h1", "Not found");
    let requests = requests(page);
    let is_harmless =
        |it: &String| it.starts_with("GET http://127.0.0.1:") && !it.contains("secret");
    assert!(requests.iter().all(is_harmless), "{requests:?}");
}

#[test]
fn the_daemons_page_follows_a_url_and_says_what_a_node_takes_down() {
    let plane = ControlPlane::shared();
    let shop = plane.namespace("shop");
    shop.create(&objects::service("web"));
    shop.run_pod(&objects::pod("web-a", "web"), true);
    let path = format!(
        "/apis/networking.k8s.io/v1/namespaces/{}/ingresses",
        shop.name()
    );
    plane.api().post(&path, &ingress());
    let daemon = Daemon::start(&[
        "--kubeconfig",
        &plane.kubeconfig(),
        "-n",
        shop.name(),
        "--watch-related",
    ]);
    follow_a_url_and_lose_a_node(&mut Browser::open(&daemon.url("/")), shop.name());
}

#[test]
fn the_static_site_does_the_same_on_files() {
    let site = StaticSite::serve();
    let folder = Folder::default();
    let objects = json!([
        objects::service("web"),
        objects::pod("web-a", "web"),
        ingress()
    ]);
    let page = &mut Browser::open(&site.url);
    page.wait_for("main", "Nothing leaves this browser");
    page.act("drop", &[&folder.write("shop.json", objects.to_string())]);
    page.wait_for("h1", "1 Service");
    follow_a_url_and_lose_a_node(page, "default");
}
