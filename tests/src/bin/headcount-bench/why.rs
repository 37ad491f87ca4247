//! `why [SERVICES]`: how long a daemon takes to follow a URL, with a route to each Service.

use std::time::Instant;

use headcount_tests::{Daemon, Folder};
use serde_json::json;

use crate::page::cluster;
use crate::sample::median;

const REQUESTS: usize = 500;
const VERSION: &str = "gateway.networking.k8s.io/v1";

pub fn run(arguments: &[String]) {
    let services = arguments
        .first()
        .map_or(10_000, |text| text.parse().expect("a number of Services"));
    let folder = Folder::default();
    let file = folder.write("cluster.json", cluster(services) + &routes(services));
    let daemon = Daemon::start(&["-f", &file]);
    println!("{services} Services and routes. {REQUESTS} URLs each, over HTTP on loopback.\n");
    println!("| | Median, ms | 99th percentile, ms |\n|---|--:|--:|");
    let mut random = fastrand::Rng::with_seed(1);
    for (name, domain, hops) in [("A match", "example", 3), ("No match", "exmaple", 0)] {
        let mut samples = Vec::from_iter((0..REQUESTS).map(|_| {
            let number = random.usize(..services);
            let url = format!("https://app-{number}.{domain}/app-{number}/1");
            let start = Instant::now();
            let answer = daemon.json(&format!("/api/v1/why?target={url}"));
            assert_eq!(answer["path"].as_array().map(Vec::len), Some(hops));
            start.elapsed().as_secs_f64() * 1e3
        }));
        samples.sort_by(f64::total_cmp);
        let slow = samples[REQUESTS * 99 / 100];
        println!("| {name} | {:.2} | {slow:.2} |", median(samples));
    }
}

/// JSON lines: one Gateway, and a route with a host and a path for each Service.
fn routes(services: usize) -> String {
    let listener = json!({"name": "https", "port": 443, "protocol": "HTTPS", "allowedRoutes": {"namespaces": {"from": "All"}}});
    let metadata = json!({"namespace": "edge", "name": "public"});
    let gateway = json!({"apiVersion": VERSION, "kind": "Gateway", "metadata": metadata, "spec": {"listeners": [listener]}});
    let mut lines = format!("{gateway}\n");
    for number in 0..services {
        let app = format!("app-{number}");
        let rule = json!({"matches": [{"path": {"value": format!("/{app}")}}], "backendRefs": [{"name": app, "port": 80}]});
        let route = json!({
            "apiVersion": VERSION,
            "kind": "HTTPRoute",
            "metadata": {"namespace": format!("team-{}", number % 300), "name": app},
            "spec": {"parentRefs": [metadata], "hostnames": [format!("{app}.example")], "rules": [rule]},
        });
        lines += &format!("{route}\n");
    }
    lines
}
