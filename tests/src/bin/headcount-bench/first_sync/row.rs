//! The runs of one peer with one setting, and the table that shows them.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::peers::{Peer, Setting};
use super::trial::{Run, Trial};
use crate::sample::{Sample, median};

pub struct Row {
    pub peer: &'static Peer,
    /// With the version.
    pub name: String,
    setting: &'static Setting,
    runs: Vec<Run>,
    failure: Option<String>,
}

impl Row {
    pub fn new(peer: &'static Peer, setting: &'static Setting) -> Self {
        Self {
            peer,
            name: format!("{} {}", peer.name, (peer.version)()),
            setting,
            runs: Vec::new(),
            failure: None,
        }
    }

    /// Syncs once more and prints the outcome, unless an earlier run has failed.
    pub fn run(&mut self, trial: &Trial<'_>, round: usize) {
        if self.failure.is_some() {
            return;
        }
        let outcome = match catch_unwind(AssertUnwindSafe(|| (self.peer.sync)(trial, self.setting)))
        {
            Ok(run) => {
                self.runs.push(run);
                format!(
                    "{:.2} s, {:.2} s of CPU, {:.2} s of the API server's, {:.1} MiB",
                    run.client.seconds,
                    run.client.cpu_seconds,
                    run.server_cpu_seconds,
                    run.client.peak_mib
                )
            }
            Err(panic) => {
                let message = (panic.downcast_ref::<String>().map(String::as_str))
                    .or_else(|| panic.downcast_ref::<&str>().copied());
                let reason = message.and_then(|message| message.lines().next());
                let failure = format!("Failed: {}", reason.unwrap_or("a panic"));
                self.failure.insert(failure).clone()
            }
        };
        eprintln!(
            "round {round}, {} ({}): {outcome}",
            self.name, self.setting.about
        );
    }

    /// The median of each figure, if no run has failed.
    pub fn median(&self) -> Option<Run> {
        let runs = || self.runs.iter();
        self.failure.is_none().then(|| Run {
            client: Sample::median(&Vec::from_iter(runs().map(|run| run.client))),
            server_cpu_seconds: median(runs().map(|run| run.server_cpu_seconds).collect()),
        })
    }

    /// What rows are ranked by. One that failed comes last.
    pub fn seconds(&self) -> f64 {
        self.median()
            .map_or(f64::INFINITY, |run| run.client.seconds)
    }
}

pub fn print_table(rows: &[&Row], yardstick: &Row) {
    println!(
        "| | Settings | Runs | Seconds to ready | Against {} | CPU seconds | API server's CPU seconds | Peak MiB |",
        yardstick.peer.name
    );
    println!("|---|---|--:|--:|--:|--:|--:|--:|");
    for row in rows {
        let figures = match row.median() {
            Some(Run {
                client,
                server_cpu_seconds,
            }) => {
                let ratio = (yardstick.median())
                    .map(|other| format!("{:.2}", client.seconds / other.client.seconds));
                format!(
                    "{:.2} | {} | {:.2} | {server_cpu_seconds:.2} | {:.1}",
                    client.seconds,
                    ratio.unwrap_or_default(),
                    client.cpu_seconds,
                    client.peak_mib
                )
            }
            None => format!("{} | | | |", row.failure.as_deref().unwrap_or_default()),
        };
        let runs = row.runs.len() + usize::from(row.failure.is_some());
        println!(
            "| {} | {} | {runs} | {figures} |",
            row.name, row.setting.about
        );
    }
    println!();
}
