//! The daemon at work on a large cluster: publishing, under changes, and through a relist. Each
//! figure is a table row.

use std::collections::{BTreeMap, HashMap};
use std::io::{BufRead, BufReader};
use std::sync::mpsc::{Receiver, channel};
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use headcount_tests::{Daemon, Etcd, Reply, eventually, eventually_eq, http, objects};
use reqwest::Method;
use reqwest::blocking::RequestBuilder;
use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::sample::Usage;

const CHANGES_A_SECOND: u32 = 200;
const SECONDS: u32 = 15;
/// Enough that each changes less often than the minimum interval allows.
const RISING_SERVICES: usize = 400;
pub const NAMESPACE: &str = "default";

pub fn run(cluster: &mut Cluster) {
    println!("| | |\n|---|--:|");
    let registry = Etcd::start();
    let kubeconfig = cluster.plane.kubeconfig();
    let mut daemon = Daemon::start(&[
        "--kubeconfig",
        &kubeconfig,
        "--registry",
        &registry.registry(),
        "--owner",
        "bench",
    ]);
    first_publication(cluster, &daemon);
    rises(cluster, &daemon, &registry);
    relist(cluster, &daemon);
    let process = daemon.process().id();
    println!(
        "| Peak memory of the first sync, all that, and the relist | {:.1} MiB |",
        Usage::of(process).peak_mib
    );
    large_service(cluster, &mut daemon);
    println!(
        "| Peak memory once that Service's backends have been asked for | {:.1} MiB |",
        Usage::of(process).peak_mib
    );
}

fn percentiles(what: &str, mut times: Vec<Duration>) {
    times.sort();
    let ms = |percent: usize| times[(times.len() - 1) * percent / 100].as_secs_f64() * 1000.0;
    println!(
        "| {what} ({} samples) | median {:.1} ms, p99 {:.1} ms |",
        times.len(),
        ms(50),
        ms(99)
    );
}

fn first_publication(cluster: &Cluster, daemon: &Daemon) {
    let start = Instant::now();
    let services = cluster.expected.len() as u64;
    eventually("every Service in etcd", || {
        daemon.json("/api/v1/status")["registries"][0]["writes"].as_u64() >= Some(services)
    });
    println!(
        "| First publication of {services} Services to etcd | {:.2} s |",
        start.elapsed().as_secs_f64()
    );
}

/// Writes straight into the API server's etcd. Its validation would take more CPU than all that is
/// measured.
pub fn store(cluster: &Cluster, resource: &str, mut object: Value) {
    object["metadata"]["namespace"] = NAMESPACE.into();
    let key = format!(
        "/registry/{resource}/{NAMESPACE}/{}",
        object["metadata"]["name"].as_str().expect("a name")
    );
    cluster.plane.etcd().put(&key, &object.to_string());
}

pub fn create_service(cluster: &Cluster, name: &str) {
    let mut service = objects::service_without_selector(name);
    service["spec"]["clusterIP"] = "None".into();
    store(cluster, "services/specs", service);
}

/// Calls `change` at the set rate, and returns the rate that it reached.
fn paced(mut change: impl FnMut(usize)) -> f64 {
    let start = Instant::now();
    let count = CHANGES_A_SECOND * SECONDS;
    for step in 0..count {
        sleep((Duration::from_secs(1) * step / CHANGES_A_SECOND).saturating_sub(start.elapsed()));
        change(step as usize);
    }
    f64::from(count) / start.elapsed().as_secs_f64()
}

/// The lines of a streamed reply, each with the moment at which it arrived.
fn timed_lines(request: RequestBuilder) -> Receiver<(Instant, String)> {
    let lines = BufReader::new(request.send().expect("a stream")).lines();
    let (sender, receiver) = channel();
    spawn(move || {
        for line in lines.map_while(Result::ok) {
            if sender.send((Instant::now(), line)).is_err() {
                break;
            }
        }
    });
    receiver
}

/// From a slice's event reaching a second watcher of the API server, to the new count reaching a
/// watcher of etcd.
fn rises(cluster: &Cluster, daemon: &Daemon, registry: &Etcd) {
    let name = |step: usize| format!("rising-{}", step % RISING_SERVICES);
    for service in 0..RISING_SERVICES {
        create_service(cluster, &name(service));
    }
    eventually_eq("the last new Service", 0, || {
        daemon.service(NAMESPACE, &name(RISING_SERVICES - 1))["published"].clone()
    });
    sleep(Duration::from_secs(2));
    let slices = format!(
        "/apis/discovery.k8s.io/v1/namespaces/{NAMESPACE}/endpointslices?watch=true&resourceVersion=0"
    );
    let events = timed_lines(cluster.plane.api().request(Method::GET, &slices));
    let key = |end: &str| {
        STANDARD.encode(format!(
            "/service-registry/namespaces/{NAMESPACE}/services/rising{end}"
        ))
    };
    let range = json!({"create_request": {"key": key("-"), "range_end": key(".")}});
    let writes = timed_lines(
        http()
            .post(format!("{}/v3/watch", registry.url()))
            .json(&range),
    );
    let rate = paced(|step| {
        store(
            cluster,
            "endpointslices",
            objects::slice(&name(step), &name(step), step / RISING_SERVICES + 1),
        )
    });
    sleep(Duration::from_secs(2));

    let parsed = |(at, line): (Instant, String)| {
        (
            at,
            serde_json::from_str::<Value>(&line).expect("a line of JSON"),
        )
    };
    let mut arrived = HashMap::new();
    for (at, event) in events.try_iter().map(parsed) {
        let slice = &event["object"]["metadata"]["name"];
        let ready = event["object"]["endpoints"].as_array().map_or(0, Vec::len);
        arrived.insert(
            (
                slice.as_str().expect("a name").to_owned(),
                format!("\"{ready}\""),
            ),
            at,
        );
    }
    let mut delays = Vec::new();
    for (at, reply) in writes.try_iter().map(parsed) {
        for event in reply["result"]["events"].as_array().into_iter().flatten() {
            let value = STANDARD
                .decode(event["kv"]["value"].as_str().expect("a value"))
                .expect("base64");
            let value = String::from_utf8(value).expect("text");
            let fields: BTreeMap<_, _> = value
                .lines()
                .filter_map(|line| line.trim().split_once(": "))
                .collect();
            delays.push(at.saturating_duration_since(
                arrived[&(fields["name"].to_owned(), fields["count"].to_owned())],
            ));
        }
    }
    assert_eq!(
        delays.len(),
        (CHANGES_A_SECOND * SECONDS) as usize,
        "every rise is written"
    );
    percentiles(
        &format!("A rise, from its event to its value in etcd, at {rate:.0} changes a second"),
        delays,
    );
}

/// One Service with 100 slices of 100 endpoints, of which one changes its readiness at every step.
fn large_service(cluster: &Cluster, daemon: &mut Daemon) {
    let write = |number: usize, first_is_ready: bool| {
        let endpoint = |index: usize| {
            let uid = format!(
                "{:032x}",
                ((number * 100 + index + 1) as u128)
                    .wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835)
            );
            let uid = [
                &uid[..8],
                &uid[8..12],
                &uid[12..16],
                &uid[16..20],
                &uid[20..],
            ]
            .join("-");
            json!({
                "addresses": [format!("10.1.{number}.{index}")],
                "conditions": {"ready": index > 0 || first_is_ready},
                "targetRef": {"kind": "Pod", "namespace": NAMESPACE, "name": format!("large-{number}-{index}"), "uid": uid},
            })
        };
        let mut slice = objects::slice(&format!("large-{number}"), "large", 0);
        slice["endpoints"] = (0..100).map(endpoint).collect();
        store(cluster, "endpointslices", slice);
    };
    create_service(cluster, "large");
    for number in 0..100 {
        write(number, true);
    }
    eventually_eq("the large Service", 10_000, || {
        daemon.service(NAMESPACE, "large")["ready"].clone()
    });
    let before = Usage::of(daemon.process().id()).cpu_seconds;
    let rate = paced(|step| write(step % 100, step / 100 % 2 == 1));
    let each = (Usage::of(daemon.process().id()).cpu_seconds - before) * 1000.0
        / f64::from(CHANGES_A_SECOND * SECONDS);
    println!(
        "| CPU per change of a Service with 10,000 endpoints, at {rate:.0} changes a second | {each:.2} ms |"
    );
}

/// A restarted API server has no history, so every watch gets 410 and lists again.
fn relist(cluster: &mut Cluster, daemon: &Daemon) {
    cluster.plane.stop_api();
    create_service(cluster, "while-down");
    // The relist may be over before the server calls itself ready.
    let url = daemon.url("");
    let plane = &mut cluster.plane;
    let times = spawn(move || queries_during_relist(&url));
    plane.restart_api();
    percentiles(
        "A Service query over HTTP during a relist",
        times.join().expect("the queries"),
    );
}

fn queries_during_relist(daemon: &str) -> Vec<Duration> {
    let get = |path: &str| {
        Reply::to(http().get(format!("{daemon}/api/v1/{path}")))
            .expect("an answer")
            .success()
    };
    let mut times = Vec::new();
    let start = Instant::now();
    let pods = |status: &Value| {
        status["watches"]
            .as_array()?
            .iter()
            .find(|watch| watch["kind"] == "Pod")
            .cloned()
    };
    loop {
        let pods = pods(&get("status").json()).expect("a watch of pods");
        let has_relisted = pods["relists"].as_u64() > Some(0);
        if !has_relisted {
            assert!(
                start.elapsed() < Duration::from_secs(600),
                "the daemon never lists again"
            );
        } else if pods["staleForMs"].is_null() {
            return times;
        } else {
            let asked = Instant::now();
            get(&format!("services/{NAMESPACE}/rising-0"));
            times.push(asked.elapsed());
        }
        sleep(Duration::from_millis(5));
    }
}
