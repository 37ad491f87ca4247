//! `cargo xtask bench fleet [CLUSTERS]`: `steer` on a large fleet in a real etcd, and on a tenth of
//! it.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use headcount_tests::{Daemon, Etcd, free_port, headcount_command};
use serde_json::Value;

use crate::sample::Usage;

const SERVICES: usize = 1000;
const CHANGES: usize = 200;
/// Every record starts with this count, and a change lowers it.
const COUNT: usize = 40;

pub fn run(arguments: &[String]) {
    let clusters = arguments.first().map_or(100, |text| {
        text.parse::<usize>().expect("a number of clusters")
    });
    assert!(clusters >= 20, "a tenth must have at least two clusters");
    let tenth = clusters / 10;
    let [small, large] = [tenth, clusters].map(measure);
    println!(
        "Clusters of {SERVICES} Services each, and {CHANGES} changes, seen through the agent check.\n"
    );
    println!(
        "| | {tenth} clusters | {clusters} clusters | Ratio | Target |\n|---|--:|--:|--:|--:|"
    );
    for ((what, small, _), (_, large, target)) in small.into_iter().zip(large) {
        let ratio = large / small;
        println!("| {what} | {small:.2} | {large:.2} | {ratio:.1} | {target} |");
    }
}

/// Each figure, with its name and its target.
fn measure(clusters: usize) -> Vec<(&'static str, f64, &'static str)> {
    // The default election timeout, since a loaded member would miss the harness's short one.
    let etcd = Etcd::start_with(None, &["--max-txn-ops=2000", "--election-timeout=1000"]);
    for cluster in 0..clusters {
        let mut pairs = Vec::from_iter((0..SERVICES).map(|it| record(cluster, it, COUNT)));
        let heartbeat = format!("/headcount/heartbeats/{}", owner(cluster));
        pairs.push((heartbeat, r#"{"version":1,"stale":false}"#.to_owned()));
        etcd.put_all(&pairs);
    }
    let url = format!("fleet://127.0.0.1:{}", etcd.port());
    let agent = format!("127.0.0.1:{}", free_port());
    let started = Instant::now();
    let mut command = headcount_command(&["steer", &url, "--agent-listen", &agent]);
    let mut steer = Daemon::spawn(&mut command).ready();
    let list_seconds = started.elapsed().as_secs_f64();
    let process = steer.process().id();
    let listed = Usage::of(process);

    let (mut whole, mut after_reply): (Vec<_>, Vec<_>) = (0..CHANGES)
        .map(|service| time_change(&etcd, &agent, service % clusters, service))
        .unzip();
    let changed = Usage::of(process);
    let body = steer.get("/api/v1/fleet").success().body;
    assert_eq!(body.matches("\"published\":").count(), clusters * SERVICES);
    let served = Usage::of(process);

    let status = etcd.ctl(&["endpoint", "status", "--write-out=json"]);
    let status: Value = serde_json::from_str(&status).expect("etcd's status");
    let etcd_bytes = status[0]["Status"]["dbSize"].as_f64().expect("a size");
    vec![
        ("Seconds to list", list_seconds, "ratio 12"),
        ("CPU seconds to list", listed.cpu_seconds, "ratio 12"),
        ("Peak MiB", changed.peak_mib, "64"),
        (
            "Peak MiB, once all of /api/v1/fleet is sent",
            served.peak_mib,
            "64",
        ),
        (
            "From sending a put to the answer, median ms",
            rank(&mut whole, 50),
            "",
        ),
        ("The same, p99", rank(&mut whole, 99), "20"),
        (
            "From etcd's reply to the answer, p99 ms",
            rank(&mut after_reply, 99),
            "20",
        ),
        ("etcd's database, MiB", etcd_bytes / f64::from(1 << 20), ""),
    ]
}

/// The time until the answer changes: from sending the put, and from its reply.
fn time_change(etcd: &Etcd, agent: &str, cluster: usize, service: usize) -> (Duration, Duration) {
    let question = format!("{} {}\n", name(service), owner(cluster));
    let before = ask(agent, &question);
    let (key, value) = record(cluster, service, COUNT / 2);
    let sent = Instant::now();
    etcd.put(&key, &value);
    let stored = Instant::now();
    while ask(agent, &question) == before {
        assert!(sent.elapsed().as_secs() < 10, "{key} was never seen");
    }
    (sent.elapsed(), stored.elapsed())
}

fn ask(agent: &str, question: &str) -> String {
    let mut stream = TcpStream::connect(agent).expect("the agent listens");
    stream.write_all(question.as_bytes()).expect("it reads");
    let mut reply = String::new();
    let mut reader = BufReader::new(stream);
    reader.read_line(&mut reply).expect("it answers");
    assert!(reply.starts_with("up "), "{question:?} got {reply:?}");
    reply
}

/// A percentile, in milliseconds.
fn rank(times: &mut [Duration], percent: usize) -> f64 {
    times.sort_unstable();
    times[(times.len() * percent).div_ceil(100) - 1].as_secs_f64() * 1000.0
}

fn owner(cluster: usize) -> String {
    format!("cluster-{cluster}")
}

fn name(service: usize) -> String {
    format!("team-{}/service-{service}", service % 50)
}

/// A Service with one load-balancer address and two ports.
fn record(cluster: usize, service: usize, count: usize) -> (String, String) {
    let address = format!(
        "10.{}.{}.{}",
        cluster % 256,
        service / 250,
        service % 250 + 1
    );
    let [http, https] = [("http", 80), ("https", 443)].map(|(name, port)| {
        let common = format!(r#""port":{port},"protocol":"TCP""#);
        (
            format!(r#"{{"address":"{address}",{common},"portName":"{name}"}}"#),
            format!(r#"{{"name":"{name}",{common}}}"#),
        )
    });
    let key = format!("/headcount/services/{}/{}", owner(cluster), name(service));
    let value = format!(
        r#"{{"version":1,"count":{count},"weight":1,"endpoints":[{},{}],"ports":[{},{}]}}"#,
        http.0, https.0, http.1, https.1
    );
    (key, value)
}
