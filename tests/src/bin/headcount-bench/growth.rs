//! `cargo xtask bench growth [WORD]`: each dimension of the input at two sizes, ten apart. A word
//! picks the rows that have it. A daemon, which answers in parts, checks the same manifests.

mod dumps;
mod manifests;

use headcount_tests::{Daemon, Folder, headcount_command};

use crate::sample::{Sample, Until, Usage};

/// What grows, its larger size, the command, and what writes the input and returns its path.
type Row = (&'static str, usize, &'static [&'static str], Generator);
type Generator = fn(&Folder, usize) -> String;

const CHECK: &[&str] = &["check", "-f"];
const SERVICES: &[&str] = &["services", "-f"];

#[rustfmt::skip]
const ROWS: &[Row] = &[
    ("Ports of a Service that gains 20 backends, one by one", 10_000, &["replay"], dumps::rising),
    ("Ports of a Service and of its 1,000 replicas", 10_000, CHECK, manifests::ports),
    ("The same by name", 10_000, CHECK, manifests::named_ports),
    ("Ports that its 10 replicas do not declare", 10_000, CHECK, manifests::undeclared_ports),
    ("Labels of a selector that misses by one", 5_000, CHECK, manifests::labels),
    ("Files in a folder", 10_000, CHECK, manifests::files),
    ("Workloads behind one Service", 10_000, CHECK, manifests::workloads),
    ("Replicas that 100 Services select", 10_000, CHECK, manifests::replicas),
    ("The same, past the limit", 500_000, CHECK, manifests::replicas),
    ("Services that select 10,000 replicas", 1_000, CHECK, manifests::services_alike),
    ("Services behind one Ingress", 10_000, CHECK, manifests::ingress),
    ("Services with a ServiceMonitor each", 10_000, CHECK, manifests::monitors),
    ("Services with a route and a ReferenceGrant each", 10_000, CHECK, manifests::grants),
    ("Services with a slip in the selector", 10_000, CHECK, manifests::slips),
    ("Routes that each miss a Gateway by a slip", 10_000, CHECK, manifests::missed_gateways),
    ("Services, and as many ServiceMonitors that select none", 10_000, CHECK, manifests::idle_monitors),
    ("Ports of a Service that its policy's rules each miss", 10_000, CHECK, manifests::blocked_ports),
    ("Paths of one Ingress to Services that are missing", 10_000, CHECK, manifests::missing_services),
    ("Services that `why` reaches from one Ingress", 10_000, &["why", "ingress/a", "-f"], manifests::ingress),
    ("Pods in a JSON dump", 30_000, SERVICES, dumps::json),
    ("Pods in a YAML dump", 30_000, SERVICES, dumps::yaml),
    ("Pods in a YAML `PodList` whose kind comes last", 30_000, SERVICES, dumps::kind_last),
    ("Pods in a bare YAML array", 30_000, SERVICES, dumps::array),
];

pub fn run(arguments: &[String]) {
    println!("| What grows | From, to | CPU seconds | Peak MiB | A daemon's check and overview |");
    println!("|---|--:|--:|--:|--:|");
    for &(name, size, command, generate) in ROWS {
        if arguments.first().is_some_and(|word| !name.contains(word)) {
            continue;
        }
        let [(small, _, before), (large, note, after)] = [size / 10, size].map(|size| {
            let folder = Folder::default();
            let path = generate(&folder, size);
            let (sample, note) = measure(command, &path);
            let in_parts = (command == CHECK && note.is_empty()).then(|| ask_daemon(&path));
            (sample, note, in_parts)
        });
        let in_parts = before.zip(after).map(|(a, b)| format!("{a:.2}, {b:.2}"));
        println!(
            "| {name} | {}, {size} | {:.2}, {:.2}{note} | {:.0}, {:.0} | {} |",
            size / 10,
            small.cpu_seconds,
            large.cpu_seconds,
            small.peak_mib,
            large.peak_mib,
            in_parts.unwrap_or_default()
        );
    }
}

/// The CPU seconds of the two answers, without the reading.
fn ask_daemon(path: &str) -> f64 {
    let mut daemon = Daemon::start(&["-f", path]);
    let process = daemon.process().id();
    let before = Usage::of(process).cpu_seconds;
    daemon.get("/api/v1/check").success();
    daemon.get("/api/v1/overview").success();
    Usage::of(process).cpu_seconds - before
}

fn measure(command: &[&str], path: &str) -> (Sample, &'static str) {
    let (sample, mut process) = Sample::measure(headcount_command(command).arg(path), Until::Exit);
    match process.wait().code() {
        // `check` exits with 1 when it finds a fault.
        Some(0 | 1) => (sample, ""),
        _ if process.stderr().contains("too many") => (sample, " (refused)"),
        _ => panic!("{}", process.stderr()),
    }
}

/// What `each` makes of the numbers below `count`, joined by `separator`.
fn joined(count: usize, separator: &str, each: impl Fn(usize) -> String) -> String {
    Vec::from_iter((0..count).map(each)).join(separator)
}
