//! `/probe`, as a load balancer sees it.

use headcount_tests::modules::without_probes;
use headcount_tests::{Daemon, Folder, Reply, http};
use serde_json::{Value, json};

/// A Service with three ready backends.
fn service(name: &str, annotations: &Value) -> [Value; 2] {
    let endpoints = [1, 2, 3].map(|host| json!({"addresses": [format!("10.0.0.{host}")]}));
    [
        json!({
            "apiVersion": "v1", "kind": "Service",
            "metadata": {"namespace": "shop", "name": name, "annotations": annotations},
            "spec": {"ports": [{"port": 80}]},
        }),
        json!({
            "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "addressType": "IPv4",
            "metadata": {"namespace": "shop", "name": name, "labels": {"kubernetes.io/service-name": name}},
            "ports": [{"name": "", "port": 80}], "endpoints": endpoints,
        }),
    ]
}

fn serve(folder: &Folder, flags: &[&str]) -> Daemon {
    let items = [
        service("web", &json!({})),
        service("half", &json!({"headcount.dev/weight": "0.5"})),
        service("drained", &json!({"headcount.dev/weight": "0"})),
        service("private", &json!({"headcount.dev/publish": "false"})),
    ];
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items.concat()});
    let file = folder.write("cluster.json", list.to_string());
    Daemon::start(&[&["-f", &file], flags].concat())
}

#[test]
fn a_probe_passes_with_enough_backends_unless_the_service_is_drained() {
    check_probes(&serve(&Folder::default(), &[]));
}

#[test]
fn a_module_that_lacks_the_request_gives_the_same_probes() {
    let folder = Folder::default();
    let module = without_probes(&folder);
    check_probes(&serve(&folder, &["--wasm-module", &module]));
}

fn check_probes(daemon: &Daemon) {
    for (path, status, weight) in [
        ("web", 200, "3"),
        ("web?min=3", 200, "3"),
        ("web?min=4", 503, "3"),
        ("half", 200, "3"),
        ("drained?min=0", 503, "0"),
        ("private", 503, "0"),
        ("missing?min=0", 503, "0"),
    ] {
        let url = daemon.url(&format!("/probe/shop/{path}"));
        for request in [http().get(&url), http().head(&url)] {
            let reply = Reply::to(request).unwrap();
            assert_eq!(reply.status, status, "{path}");
            assert_eq!(reply.headers["X-Load-Balancing-Endpoint-Weight"], weight);
        }
    }
    for query in ["min=-1", "min=some", "minimum=4"] {
        assert_eq!(daemon.get(&format!("/probe/shop/web?{query}")).status, 400);
    }
}

#[test]
fn a_probe_needs_the_token_unless_that_route_alone_is_opened() {
    let folder = Folder::default();
    let token = folder.write("token", "a-token-that-is-long-enough");
    let closed = serve(&folder, &["--token-file", &token]);
    assert_eq!(closed.get("/probe/shop/web").status, 401);
    let open = serve(&folder, &["--token-file", &token, "--anonymous-probes"]);
    assert_eq!(open.get("/probe/shop/web").status, 200);
    assert_eq!(open.get("/api/v1/services/shop/web").status, 401);
    assert!(!open.get("/probe/shop/wbe").body.contains("web"));
}
