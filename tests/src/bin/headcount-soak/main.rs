//! Takes two daemons through the [`ordeal`], and then kills and pauses real servers and daemons in
//! turn, under churn. `cargo xtask soak` starts this.
//!
//! After each fault the registry must come to equal the cluster, with no lasting entry ever
//! deleted. One daemon is never killed, so that its use of memory, tasks and files can be followed
//! from start to end.

mod churn;
mod usage;

use std::process::ExitCode;
use std::thread::sleep;
use std::time::{Duration, Instant};

use churn::Churn;
use headcount_tests::ordeal::{self, Ordeal};
use headcount_tests::{ControlPlane, Daemon, Site};
use usage::Usage;

/// Longer than any silence that a watch puts up with.
const OUTAGE: Duration = Duration::from_secs(23);
const CALM: Duration = Duration::from_secs(2);

struct Soak {
    plane: ControlPlane,
    site: Site,
    /// The survivor and the victim, each with a namespace of its own.
    daemons: [Daemon; 2],
    churns: [Churn; 2],
}

type Fault = (&'static str, fn(&mut Soak));

const FAULTS: [Fault; 8] = [
    ("API server killed", |soak| {
        soak.plane.stop_api();
        sleep(OUTAGE);
        soak.plane.restart_api();
    }),
    ("etcd killed", |soak| {
        soak.site.etcd.stop();
        soak.churn(OUTAGE);
        soak.site.etcd.restart();
    }),
    ("the control plane's etcd killed", |soak| {
        soak.plane.etcd_mut().stop();
        sleep(OUTAGE);
        soak.plane.etcd_mut().restart();
        soak.plane.wait_until_ready();
    }),
    ("the control plane's etcd restored", |soak| {
        soak.plane.etcd().save();
        for churn in &soak.churns {
            churn.stray();
        }
        sleep(CALM);
        soak.plane.stop_api();
        soak.plane.etcd_mut().restore();
        soak.plane.restart_api();
    }),
    ("daemon killed", |soak| {
        soak.daemons[1].kill();
        soak.churn(OUTAGE);
        soak.daemons[1] = start(&soak.site, &soak.churns[1]);
    }),
    ("API server paused", |soak| {
        soak.plane.api_process().signal("STOP");
        sleep(OUTAGE);
        soak.plane.api_process().signal("CONT");
    }),
    ("etcd paused", |soak| {
        soak.site.etcd.pause();
        soak.churn(OUTAGE);
        soak.site.etcd.resume();
    }),
    ("daemons paused", |soak| {
        for daemon in &mut soak.daemons {
            daemon.process().signal("STOP");
        }
        soak.churn(OUTAGE);
        for daemon in &mut soak.daemons {
            daemon.process().signal("CONT");
        }
    }),
];

fn start(site: &Site, churn: &Churn) -> Daemon {
    let arguments = [
        "-n",
        churn.namespace.name(),
        "--window",
        "2s",
        "--reconcile-interval",
        "5s",
    ];
    Daemon::spawn(&mut site.command(Site::OWNER, &arguments)).ready()
}

impl Soak {
    fn churn(&mut self, period: Duration) {
        let start = Instant::now();
        while start.elapsed() < period {
            for churn in &mut self.churns {
                churn.step();
            }
            sleep(Duration::from_millis(20));
        }
    }
}

fn endure_the_ordeal() {
    println!("| Fault | Seconds |\n|---|--:|");
    let mut scene = Ordeal::start();
    for (name, strike) in ordeal::FAULTS {
        println!("| {name} | {:.1} |", strike(&mut scene).as_secs_f64());
    }
    println!();
}

fn main() -> ExitCode {
    let minutes = match &Vec::from_iter(std::env::args().skip(1))[..] {
        [] => Some(10),
        [flag, minutes] if flag == "--minutes" => minutes.parse::<u32>().ok(),
        _ => None,
    };
    let Some(minutes) = minutes else {
        eprintln!("Usage: cargo xtask soak [--minutes N]");
        return ExitCode::from(2);
    };
    endure_the_ordeal();
    let plane = ControlPlane::start();
    let site = Site::on(&plane);
    let mut churns = [
        Churn::new(site.shop.clone(), 1),
        Churn::new(plane.namespace("victim"), 2),
    ];
    let daemons = [start(&site, &churns[0]), start(&site, &churns[1])];
    for churn in &mut churns {
        churn.check(&site);
    }
    let mut soak = Soak {
        plane,
        site,
        daemons,
        churns,
    };

    println!(
        "| Seconds | Fault | Changes so far | Resident MiB | Tasks | Threads | Open files |\n|--:|---|--:|--:|--:|--:|--:|"
    );
    let began = Instant::now();
    let mut samples = Vec::new();
    for (name, strike) in FAULTS.iter().cycle() {
        // However short the run, every fault strikes once.
        if samples.len() >= FAULTS.len() && began.elapsed() >= Duration::from_secs(60) * minutes {
            break;
        }
        soak.churn(CALM);
        strike(&mut soak);
        soak.churn(CALM);
        for churn in &mut soak.churns {
            churn.check(&soak.site);
        }
        let usage = Usage::of(&mut soak.daemons[0]);
        let changes = soak.churns[0].steps + soak.churns[1].steps;
        println!(
            "| {} | {name} | {changes} | {usage} |",
            began.elapsed().as_secs()
        );
        samples.push(usage);
    }
    Usage::check_flat(&samples);
    println!(
        "\nNothing was lost in {} faults, and the daemon's usage stayed flat.",
        samples.len()
    );
    ExitCode::SUCCESS
}
