//! Measures the first sync of a large cluster on a real control plane, for Headcount and its peers
//! in one run.
//!
//! `cargo xtask bench` starts this. The arguments describe the cluster and go to
//! `tests/tools/populate.py`.

mod chart;
mod cluster;
mod discovery;
mod fleet;
mod growth;
mod helm;
mod idle;
mod impact;
mod load;
mod page;
mod peers;
mod sample;
mod wasm;
mod why;

use cluster::Cluster;
use peers::PEERS;
use sample::Sample;

const ROUNDS: usize = 3;

fn main() {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    match arguments.first().map(String::as_str) {
        Some("dns") => discovery::dns(&arguments[1..]),
        Some("targets") => discovery::targets(&arguments[1..]),
        Some("fleet") => fleet::run(&arguments[1..]),
        Some("growth") => growth::run(&arguments[1..]),
        Some("helm") => helm::run(),
        Some("idle") => idle::run(),
        Some("impact") => impact::run(),
        Some("page") => page::run(&arguments[1..]),
        Some("wasm") => wasm::run(&arguments[1..]),
        Some("why") => why::run(&arguments[1..]),
        _ => first_sync(&arguments),
    }
}

fn first_sync(arguments: &[String]) {
    // The last three peers take most of the time, and many GiB.
    let (alone, shape): (Vec<_>, Vec<_>) = arguments
        .iter()
        .cloned()
        .partition(|argument| argument == "--no-peers");
    let peers = if alone.is_empty() { PEERS } else { &PEERS[..2] };
    let mut cluster = Cluster::generate(&shape);
    // The peers take turns, so that a slow spell of the machine falls on all of them.
    let mut samples = vec![Vec::new(); peers.len()];
    for round in 1..=ROUNDS {
        for (peer, samples) in peers.iter().zip(&mut samples) {
            let sample = (peer.sync)(&cluster);
            eprintln!("round {round}, {}: {sample:.2?}", peer.name);
            samples.push(sample);
        }
    }
    let medians: Vec<_> = samples
        .iter()
        .map(|samples| Sample::median(samples))
        .collect();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    println!("{cluster}. Medians of {ROUNDS}, with client and servers sharing {cores} cores.\n");
    println!(
        "| | Seconds to ready | Against the first row | CPU seconds | Peak MiB |\n|---|--:|--:|--:|--:|"
    );
    for (peer, sample) in peers.iter().zip(&medians) {
        let Sample {
            seconds,
            cpu_seconds,
            peak_mib,
        } = sample;
        let ratio = seconds / medians[0].seconds;
        println!(
            "| {} | {seconds:.2} | {ratio:.2} | {cpu_seconds:.2} | {peak_mib:.1} |",
            peer.name
        );
    }
    let rows: Vec<_> = peers.iter().map(|peer| peer.name).zip(medians).collect();
    let chart = headcount_tests::workspace().join("target/first-sync.svg");
    std::fs::write(
        &chart,
        chart::svg(&format!("The first sync of {cluster}"), &rows),
    )
    .expect("a target folder");
    println!("\nThe chart is in {}.\n", chart.display());
    load::run(&mut cluster);
}
