//! What a daemon holds on to, from Linux's /proc and its own metrics.

use std::{fmt, fs};

use headcount_tests::Daemon;

/// Each figure's name, and how far it may rise. Requests come and go, and the allocator keeps some
/// freed memory.
const FIGURES: [(&str, f64); 4] = [
    ("resident MiB", 3.0),
    ("tasks", 4.0),
    ("threads", 2.0),
    ("open files", 4.0),
];

pub struct Usage([f64; 4]);

impl Usage {
    pub fn of(daemon: &mut Daemon) -> Self {
        let folder = format!("/proc/{}", daemon.process().id());
        let status = fs::read_to_string(format!("{folder}/status")).expect("Linux's /proc");
        let field = |name| {
            let value = status
                .lines()
                .find_map(|line| line.strip_prefix(name)?.split_whitespace().next());
            value
                .and_then(|value| value.parse::<f64>().ok())
                .expect(name)
        };
        let files = fs::read_dir(format!("{folder}/fd"))
            .expect("Linux's /proc")
            .count();
        let tasks = daemon
            .metric("headcount_tasks", &[])
            .expect("a count of tasks");
        Usage([
            field("VmRSS:") / 1024.0,
            tasks,
            field("Threads:"),
            files as f64,
        ])
    }

    /// Compares the highest figures of the last third with those of the first.
    pub fn check_flat(samples: &[Usage]) {
        let third = samples.len().div_ceil(3);
        for (at, (name, slack)) in FIGURES.into_iter().enumerate() {
            let highest =
                |samples: &[Usage]| samples.iter().map(|usage| usage.0[at]).fold(0.0, f64::max);
            let early = highest(&samples[..third]);
            let late = highest(&samples[samples.len() - third..]);
            assert!(
                late <= early + slack,
                "{name} rose from {early:.1} to {late:.1}"
            );
        }
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Usage([mib, tasks, threads, files]) = self;
        write!(f, "{mib:.1} | {tasks} | {threads} | {files}")
    }
}
