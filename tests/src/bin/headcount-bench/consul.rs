//! `consul`: how long a small Service's rise waits while one with 10,000 instances is rewritten.

use std::thread::sleep;
use std::time::{Duration, Instant};

use headcount_tests::{ConsulAgent, ControlPlane, Daemon, objects};
use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::load::store;
use crate::sample::median;

/// The large Service has so many addresses, and so many ports.
const SIDE: usize = 100;
const RISES: usize = 7;
/// The large write is under way by then.
const HEAD_START: Duration = Duration::from_millis(100);
/// Longer than the minimum interval.
const PAUSE: Duration = Duration::from_millis(1500);

pub fn run() {
    let cluster = Cluster {
        plane: ControlPlane::start(),
        expected: Default::default(),
    };
    for (name, side) in [("large", SIDE), ("small", 1)] {
        store(&cluster, "services/specs", service(name, side));
    }
    let consul = ConsulAgent::start(json!({}));
    let daemon = Daemon::start(&[
        "--kubeconfig",
        &cluster.plane.kubeconfig(),
        "--registry",
        &format!("consul://127.0.0.1:{}", consul.port),
        "--owner",
        "bench",
    ]);
    let rise = |name: &str, ready: usize| {
        store(
            &cluster,
            "endpointslices",
            objects::slice(name, name, ready),
        );
        Instant::now()
    };
    // A count is logged once the registry has taken all of it.
    let ms_until_written = |name: &str, ready: usize, start: Instant| {
        daemon.wait_for_log(&[&format!("service={name}"), &format!("count={ready}")]);
        start.elapsed().as_secs_f64() * 1000.0
    };
    ms_until_written("large", 0, Instant::now());
    let mut small_ms = Vec::new();
    let mut large_ms = Vec::new();
    for ready in 1..=RISES {
        sleep(PAUSE);
        let large_rose = rise("large", ready);
        sleep(HEAD_START);
        small_ms.push(ms_until_written("small", ready, rise("small", ready)));
        large_ms.push(ms_until_written("large", ready, large_rose));
    }
    println!("Medians of {RISES} rises, from the cluster's etcd to the daemon's log.\n");
    println!("| Service | ms |\n|---|--:|");
    println!("| {} instances | {:.0} |", SIDE * SIDE, median(large_ms));
    println!("| One instance, meanwhile | {:.0} |", median(small_ms));
}

fn service(name: &str, side: usize) -> Value {
    let port = |n| json!({"name": format!("p{n}"), "port": n + 1});
    let mut service = objects::service_without_selector(name);
    service["spec"]["clusterIP"] = "None".into();
    service["spec"]["externalIPs"] = (1..=side).map(|n| format!("203.0.113.{n}")).collect();
    service["spec"]["ports"] = (0..side).map(port).collect();
    service
}
