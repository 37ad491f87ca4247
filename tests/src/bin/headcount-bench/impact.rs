//! `impact`: how soon a daemon says what a loss would do, at 150,000 pods and 10,000 routes.

use std::net::Ipv4Addr;
use std::time::Instant;

use headcount_tests::{Daemon, Folder, objects};
use serde_json::{Value, json};

use crate::sample::median;

const SERVICES: usize = 10_000;
const PODS_EACH: usize = 15;
const NODES: usize = 1500;
const REQUESTS: usize = 21;

pub fn run() {
    let folder = Folder::default();
    let daemon = Daemon::start(&["-f", &folder.write("cluster.json", cluster())]);
    println!("Medians of {REQUESTS} requests, each read to its end.\n");
    println!("| Target | Services that lose a backend | ms |\n|---|--:|--:|");
    for target in ["zone/zone-0", "node/node-0", "pod/app-1-15", ""] {
        let path = format!("/api/v1/impact?target={target}");
        let items = daemon.json(&path)["items"].as_array().map_or(0, Vec::len);
        let ms = median_ms(&daemon, &path, 200);
        println!("| {target} | {items} | {ms:.1} |");
    }
    for target in ["node/nose-1234", "pod/app-1234-7654321"] {
        let ms = median_ms(&daemon, &format!("/api/v1/impact?target={target}"), 404);
        println!("| {target} | Mistyped | {ms:.1} |");
    }
}

fn median_ms(daemon: &Daemon, path: &str, status: u16) -> f64 {
    let time = |_| {
        let start = Instant::now();
        assert_eq!(daemon.get(path).status, status);
        start.elapsed().as_secs_f64() * 1000.0
    };
    median((0..REQUESTS).map(time).collect())
}

/// JSON lines. Each Service has a route and spans three zones, but one in ten keeps to the first.
fn cluster() -> String {
    let mut lines = String::new();
    for node in 0..NODES {
        let node = objects::node(&format!("node-{node}"), &format!("zone-{}", node % 3));
        lines += &format!("{node}\n");
    }
    let mut addresses = (Ipv4Addr::new(10, 128, 0, 1)..Ipv4Addr::BROADCAST).enumerate();
    for number in 0..SERVICES {
        let namespace = format!("team-{}", number % 300);
        let mut add = |mut object: Value| {
            object["metadata"]["namespace"] = json!(namespace);
            lines += &format!("{object}\n");
        };
        let app = format!("app-{number}");
        let stride = if number % 10 == 0 { 3 } else { 1 };
        let mut endpoints = Vec::new();
        for (index, address) in addresses.by_ref().take(PODS_EACH) {
            let name = format!("{app}-{index}");
            let uid = format!("{index:08x}-0000-4000-8000-000000000001");
            let node = index * stride % NODES;
            let mut pod = objects::pod(&name, &app);
            pod["metadata"]["uid"] = json!(uid);
            pod["spec"]["nodeName"] = json!(format!("node-{node}"));
            pod["status"] = json!({"phase": "Running", "podIP": address});
            endpoints.push(json!({
                "addresses": [address],
                "nodeName": pod["spec"]["nodeName"],
                "zone": format!("zone-{}", node % 3),
                "targetRef": {"kind": "Pod", "namespace": namespace, "name": name, "uid": uid},
            }));
            add(pod);
        }
        let mut slice = objects::slice(&app, &app, 0);
        slice["endpoints"] = json!(endpoints);
        add(slice);
        add(objects::service(&app));
        add(json!({
            "apiVersion": "gateway.networking.k8s.io/v1",
            "kind": "HTTPRoute",
            "metadata": {"name": app},
            "spec": {"rules": [{"backendRefs": [{"name": app, "port": 80}]}]},
        }));
    }
    lines
}
