//! `cargo xtask bench`: the first sync of Headcount and of its peers, side by side.

mod options;
mod peers;
mod row;
mod trial;

use headcount_tests::workspace;

use crate::cluster::Cluster;
use crate::{ROUNDS, chart, load};
use options::Options;
use peers::{HEADCOUNT, version_of};
use row::Row;
use trial::Trial;

pub fn run(arguments: &[String]) {
    let options = Options::parse(arguments).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        std::process::exit(2)
    });
    let mut rows =
        Vec::from_iter((options.chosen.iter()).map(|&(peer, setting)| Row::new(peer, setting)));
    let mut cluster = Cluster::generate_on(options.etcd, &options.shape);
    let size = cluster.to_string();
    let trial = Trial::new(&mut cluster, options.limit);
    // The peers take turns, so that a slow spell of the machine falls on all of them.
    for round in 1..=options.rounds.max(ROUNDS) {
        for row in &mut rows {
            let rounds = if row.peer.heavy {
                options.rounds
            } else {
                ROUNDS
            };
            if round <= rounds {
                row.run(&trial, round);
            }
        }
    }

    println!(
        "\n{size}, on Kubernetes {} and etcd {}. Medians, with client and servers sharing {} cores.\n",
        version_of("kube-apiserver"),
        version_of(options.etcd),
        std::thread::available_parallelism().map_or(1, usize::from)
    );
    report(&size, &rows);
    let failed = |row: &Row| row.peer.key == HEADCOUNT && row.median().is_none();
    assert!(!rows.iter().any(failed), "Headcount failed");
    if options.at_work {
        load::run(&mut cluster);
    }
}

/// Prints and draws each peer with its fastest settings, and lists the other settings below.
fn report(size: &str, rows: &[Row]) {
    let (mut best, mut others) = (Vec::new(), Vec::new());
    for settings in rows.chunk_by(|a, b| a.peer.key == b.peer.key) {
        let mut settings = Vec::from_iter(settings);
        settings.sort_by(|a, b| a.seconds().total_cmp(&b.seconds()));
        best.push(settings.remove(0));
        others.extend(settings);
    }
    row::print_table(&best, best[0]);
    if !others.is_empty() {
        println!("The other settings:\n");
        row::print_table(&others, best[0]);
    }
    let bars = Vec::from_iter(
        (best.iter()).filter_map(|row| Some((row.name.clone(), row.median()?.client))),
    );
    let path = workspace().join("target/first-sync.svg");
    let svg = chart::svg(&format!("The first sync of {size}"), &bars);
    std::fs::write(&path, svg).expect("a target folder");
    println!("The chart is in {}.\n", path.display());
}
