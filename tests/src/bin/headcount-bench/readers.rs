//! `readers`: what fifty clients that ask for a large answer, and do not read it, cost everyone else.

use std::fs;
use std::io::Write;
use std::net::TcpStream;
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use headcount_tests::{Daemon, Etcd, Reply, eventually, http, objects};

use crate::cluster::Cluster;
use crate::load::{NAMESPACE, create_service, store};
use crate::sample::Usage;

const CLIENTS: usize = 50;
/// How long they stall on each route.
const STALL: Duration = Duration::from_secs(6);
/// Enough that none rises twice within the minimum interval.
const RISING_SERVICES: usize = 50;
const PAUSE: Duration = Duration::from_millis(40);
/// The first row has no clients, and shows what the servers and the measuring add.
const ROUTES: [&str; 13] = [
    "",
    "/api/v1/graph",
    "/api/v1/pods",
    "/api/v1/services",
    "/api/v1/check",
    "/api/v1/overview?limit=1000000",
    "/api/v1/overview?search=env%3Dprod&podLimit=1000000",
    "/api/v1/impact",
    // A small answer, for which every pod's name is compared.
    "/api/v1/pods/-/api-1-vv8wvrllpk-mistyped",
    "/metrics",
    "/sd/prometheus",
    "/api/v1/watch/pods",
    "/api/v1/watch/services",
];

pub fn run(arguments: &[String]) {
    let cluster = Cluster::generate(arguments);
    for service in 0..RISING_SERVICES {
        create_service(&cluster, &format!("rising-{service}"));
    }
    let registry = Etcd::start();
    let (kubeconfig, address) = (cluster.plane.kubeconfig(), registry.registry());
    let mut daemon = Daemon::start(&[
        "--kubeconfig",
        &kubeconfig,
        "--registry",
        &address,
        "--owner",
        "bench",
    ]);
    let services = (cluster.expected.len() + RISING_SERVICES) as u64;
    eventually("every Service in etcd", || {
        daemon.json("/api/v1/status")["registries"][0]["writes"].as_u64() >= Some(services)
    });
    // Or the first rise would wait for the minimum interval after the first publication.
    sleep(Duration::from_secs(2));
    let process = daemon.process().id();
    // Lowers the peak to what is resident now.
    let forget_peak =
        || fs::write(format!("/proc/{process}/clear_refs"), "5").expect("Linux's /proc");
    forget_peak();
    let mut idle_mib = Usage::of(process).peak_mib;

    println!(
        "{cluster}, in a daemon of {idle_mib:.1} MiB. {CLIENTS} clients stall for {STALL:?} and hang up. \
         A rise is timed from the cluster's etcd to the registry.\n"
    );
    println!(
        "| Route | Peak MiB added | Worst `/healthz`, ms | Worst rise, ms | CPU ms after the hang-up |"
    );
    println!("|---|--:|--:|--:|--:|");
    let mut steps = 0..;
    for route in ROUTES {
        forget_peak();
        // What earlier clients left behind counts as added, and what was freed since does not.
        idle_mib = idle_mib.min(Usage::of(process).peak_mib);
        let count = if route.is_empty() { 0 } else { CLIENTS };
        let clients = Vec::from_iter((0..count).map(|_| ask(daemon.port(), route)));
        let healthz = daemon.url("/healthz");
        let (probe_ms, rise_ms) = scope(|scope| {
            let probes = scope.spawn(|| worst_ms(|| probe(&healthz)));
            let rises = worst_ms(|| rise(&cluster, &registry, steps.next().expect("a number")));
            (probes.join().expect("the probes"), rises)
        });
        drop(clients);
        let stalled = Usage::of(process);
        sleep(Duration::from_secs(1));
        let late_ms = (Usage::of(process).cpu_seconds - stalled.cpu_seconds) * 1000.0;
        let added = stalled.peak_mib - idle_mib;
        let route = if route.is_empty() { "None" } else { route };
        println!("| {route} | {added:.1} | {probe_ms:.0} | {rise_ms:.0} | {late_ms:.0} |");
    }
}

fn ask(port: u16, route: &str) -> TcpStream {
    let mut client = TcpStream::connect(("127.0.0.1", port)).expect("the daemon listens");
    let request = format!("GET {route} HTTP/1.1\r\nHost: localhost\r\n\r\n");
    client.write_all(request.as_bytes()).expect("it reads");
    client
}

/// The longest that `act` takes, of many times during a stall.
fn worst_ms(mut act: impl FnMut()) -> f64 {
    let end = Instant::now() + STALL;
    let mut worst = Duration::ZERO;
    while Instant::now() < end {
        let start = Instant::now();
        act();
        worst = worst.max(start.elapsed());
        sleep(PAUSE);
    }
    worst.as_secs_f64() * 1000.0
}

fn probe(url: &str) {
    let reply = Reply::to(http().get(url));
    reply.expect("the daemon answers").success();
}

/// Gives a Service one more backend, and waits until the registry has it.
fn rise(cluster: &Cluster, registry: &Etcd, step: usize) {
    let name = format!("rising-{}", step % RISING_SERVICES);
    let ready = step / RISING_SERVICES + 1;
    store(
        cluster,
        "endpointslices",
        objects::slice(&name, &name, ready),
    );
    let key = format!("/service-registry/namespaces/{NAMESPACE}/services/{name}");
    let count = format!("count: \"{ready}\"");
    let start = Instant::now();
    while !registry.get(&key).is_some_and(|it| it.contains(&count)) {
        assert!(
            start.elapsed() < Duration::from_secs(120),
            "{name} never rises"
        );
        sleep(Duration::from_millis(5));
    }
}
