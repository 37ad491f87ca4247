//! `cargo xtask bench dns` and `cargo xtask bench targets`: the two ways of discovery, on a
//! generated cluster.

use std::fs;

use headcount_tests::{CoreDns, Daemon, Dig, Folder, Output, eventually, free_port, tool};

use crate::ROUNDS;
use crate::cluster::Cluster;
use crate::sample::{Usage, median};

const SECONDS: &str = "5";
/// How many Services' answers are compared before the race.
const COMPARED: usize = 20;

/// Queries a second against CoreDNS's kubernetes plugin. Only headless Services have the same
/// answers in both.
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

    let mut rates = servers.map(|_| Vec::new());
    for _ in 0..ROUNDS {
        for ((_, port), rates) in servers.iter().zip(&mut rates) {
            rates.push(dnsperf(*port, &questions));
        }
    }
    let rates = rates.map(median);
    println!(
        "{cluster}. A and SRV of {} headless Services over UDP; medians of {ROUNDS}.\n",
        names.len()
    );
    println!("| | Queries a second | Against the first row |\n|---|--:|--:|");
    for ((server, _), rate) in servers.iter().zip(rates) {
        println!("| {server} | {rate:.0} | {:.2} |", rate / rates[0]);
    }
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
