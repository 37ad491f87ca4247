//! `cargo xtask bench dns` and `cargo xtask bench targets`: the two ways of discovery, on a
//! generated cluster.

use std::fs;
use std::thread;
use std::time::{Duration, Instant};

use headcount_tests::{
    CoreDns, Daemon, Dig, Folder, Namespace, Output, eventually, free_port, objects, tool,
};
use serde_json::json;

use crate::ROUNDS;
use crate::cluster::Cluster;
use crate::sample::{Usage, median};

const SECONDS: &str = "5";
/// How many Services' answers are compared before the race.
const COMPARED: usize = 20;
/// The pause between two changes under churn.
const PACE: Duration = Duration::from_millis(5);

/// Queries a second against CoreDNS's kubernetes plugin, at rest and under churn. Only headless
/// Services have the same answers in both.
pub fn dns(arguments: &[String]) {
    let cluster = Cluster::generate(arguments);
    let port = free_port();
    let folder = Folder::default();
    let kubeconfig = cluster.plane.kubeconfig();
    let listen = format!("127.0.0.1:{port}");
    let _daemon = Daemon::start(&["--kubeconfig", &kubeconfig, "--dns-listen", &listen]);
    let plugin = format!("kubernetes {{\nkubeconfig {kubeconfig}\n}}");
    let plain = CoreDns::start(&plugin);
    let cached = CoreDns::start(&format!("{plugin}\ncache 30"));
    let servers = [
        ("CoreDNS", plain.port()),
        ("CoreDNS with its cache plugin", cached.port()),
        ("Headcount", port),
    ];

    let headless = cluster
        .expected
        .iter()
        .filter(|(name, ready)| name.ends_with("-headless") && **ready > 0);
    let names: Vec<_> = (headless.filter_map(|(name, _)| name.split_once('/')))
        .map(|(namespace, name)| format!("{name}.{namespace}.svc.headcount.internal"))
        .collect();
    assert!(
        !names.is_empty(),
        "the cluster has no headless Service: give it more --pods"
    );
    for name in names.iter().take(COMPARED) {
        let ours = Dig::ask(port, &format!("A {name}")).data();
        for (server, port) in servers {
            let agrees = |reply: Dig| reply.status == "NOERROR" && reply.data() == ours;
            eventually(&format!("{server} to agree on {name}"), || {
                agrees(Dig::ask(port, &format!("A {name}")))
            });
        }
    }
    let questions = String::from_iter(
        names
            .iter()
            .map(|name| format!("{name} A\n_http._tcp.{name} SRV\n")),
    );
    let questions = folder.write("questions", questions);

    let busy = cluster.plane.namespace("busy");
    busy.service_with_backends("web", 1);
    busy.create(&objects::pod("web", "web"));

    let mut samples = servers.map(|_| [(); 3].map(|()| Vec::new()));
    for _ in 0..ROUNDS {
        for ((_, port), [resting, churned, changes]) in servers.iter().zip(&mut samples) {
            resting.push(dnsperf(*port, &questions));
            thread::scope(|scope| {
                let race = scope.spawn(|| dnsperf(*port, &questions));
                changes.push(churn(&busy, || race.is_finished()));
                churned.push(race.join().expect("dnsperf's rate"));
            });
        }
    }
    let medians = samples.map(|samples| samples.map(median));
    println!(
        "{cluster}. A and SRV of {} headless Services over UDP; medians of {ROUNDS}.\n",
        names.len()
    );
    println!("| | Queries a second | Against the first row | Under churn | Changes a second |");
    println!("|---|--:|--:|--:|--:|");
    for ((server, _), [resting, churned, changes]) in servers.iter().zip(medians) {
        let ratio = resting / medians[0][0];
        println!("| {server} | {resting:.0} | {ratio:.2} | {churned:.0} | {changes:.0} |");
    }
}

/// Changes a pod and a slice in turn. Returns how many changes a second the API server took.
fn churn(namespace: &Namespace, is_over: impl Fn() -> bool) -> f64 {
    let started = Instant::now();
    let mut changes = 0;
    while !is_over() {
        if changes % 2 == 0 {
            let labels = json!({"change": changes.to_string()});
            namespace.patch("Pod", "web", &json!({"metadata": {"labels": labels}}));
        } else {
            namespace.set_backends("web", changes as usize % 4);
        }
        changes += 1;
        thread::sleep((PACE * changes).saturating_sub(started.elapsed()));
    }
    f64::from(changes) / started.elapsed().as_secs_f64()
}

fn dnsperf(port: u16, questions: &str) -> f64 {
    let mut dnsperf = tool("dnsperf");
    dnsperf.args([
        "-s",
        "127.0.0.1",
        "-p",
        &port.to_string(),
        "-d",
        questions,
        "-l",
        SECONDS,
        "-e",
    ]);
    let report = Output::of(&mut dnsperf).success().stdout;
    let figure = |name: &str| {
        report
            .lines()
            .find_map(|line| line.trim().strip_prefix(name))
            .expect("dnsperf's report")
    };
    let codes = figure("Response codes:").trim();
    assert!(
        codes.starts_with("NOERROR") && !codes.contains(','),
        "not every question was answered: {report}"
    );
    figure("Queries per second:")
        .trim()
        .parse()
        .expect("a number")
}

/// The time and the memory that the full list of Prometheus targets takes.
pub fn targets(arguments: &[String]) {
    let cluster = Cluster::generate(arguments);
    let mut daemon = Daemon::start(&["--kubeconfig", &cluster.plane.kubeconfig()]);
    let url = daemon.url("/sd/prometheus");
    let process = daemon.process().id();
    // Lowers the peak to what is resident now, so that the first sync's hides nothing.
    fs::write(format!("/proc/{process}/clear_refs"), "5").expect("Linux's /proc");
    let before = Usage::of(process).peak_mib;

    let mut rows = Vec::new();
    for encoding in ["identity", "gzip"] {
        let fetch = || {
            let mut curl = tool("curl");
            curl.args([
                "--silent",
                "--fail",
                "--output",
                "/dev/null",
                "--write-out",
                "%{time_total} %{size_download}",
            ]);
            let report =
                Output::of(curl.args(["--header", &format!("Accept-Encoding: {encoding}"), &url]))
                    .success();
            let (seconds, bytes) = report.stdout.split_once(' ').expect("two figures");
            [seconds, bytes].map(|figure| figure.parse::<f64>().expect("a number"))
        };
        let samples: Vec<_> = (0..ROUNDS).map(|_| fetch()).collect();
        let seconds = median(samples.iter().map(|s| s[0]).collect());
        let mib = samples[0][1] / f64::from(1 << 20);
        let added = Usage::of(process).peak_mib - before;
        rows.push(format!(
            "| {encoding} | {seconds:.2} | {mib:.1} | {added:.1} |"
        ));
    }
    let listed = daemon
        .get("/sd/prometheus")
        .success()
        .body
        .matches("{\"targets\":")
        .count() as u64;
    assert_eq!(
        listed,
        cluster.expected.values().sum::<u64>(),
        "one target for each ready backend"
    );
    println!(
        "{cluster}: {listed} targets. Medians of {ROUNDS}, fetched by curl from a daemon of {before:.1} MiB.\n"
    );
    println!(
        "| Encoding | Seconds | MiB sent | Peak MiB added |\n|---|--:|--:|--:|\n{}",
        rows.join("\n")
    );
}
