//! Time, CPU and memory of one process, from Linux's /proc.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use headcount_tests::Process;

/// Linux reports CPU time in these ticks on every common architecture.
const TICKS_PER_SECOND: f64 = 100.0;
const LIMIT: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub peak_mib: f64,
}

/// The end of a measurement.
#[derive(Clone, Copy)]
pub enum Until<'a> {
    Exit,
    Ready(&'a dyn Fn(&Process) -> bool),
}

impl Sample {
    /// Starts a program and measures it. The process is returned so that its result can be checked.
    pub fn measure(command: &mut Command, until: Until<'_>) -> (Self, Process) {
        let start = Instant::now();
        Self::measure_guarded(command, until, |_| {
            assert!(start.elapsed() < LIMIT, "not done after {LIMIT:?}");
        })
    }

    /// The same, where `guard` panics when the program must be given up.
    pub fn measure_guarded(
        command: &mut Command,
        until: Until<'_>,
        guard: impl Fn(&Usage),
    ) -> (Self, Process) {
        let start = Instant::now();
        let process = Process::spawn(command);
        let mut peak_mib = 0.0;
        loop {
            let ready = matches!(until, Until::Ready(ready) if ready(&process));
            let seconds = start.elapsed().as_secs_f64();
            let usage = Usage::of(process.id());
            peak_mib = usage.peak_mib.max(peak_mib);
            assert!(
                !usage.exited || matches!(until, Until::Exit),
                "it exited before it was ready"
            );
            if ready || usage.exited {
                let sample = Self {
                    seconds,
                    cpu_seconds: usage.cpu_seconds,
                    peak_mib,
                };
                return (sample, process);
            }
            guard(&usage);
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// The median of each figure.
    pub fn median(samples: &[Self]) -> Self {
        let median = |figure: fn(&Self) -> f64| median(samples.iter().map(figure).collect());
        Self {
            seconds: median(|s| s.seconds),
            cpu_seconds: median(|s| s.cpu_seconds),
            peak_mib: median(|s| s.peak_mib),
        }
    }
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

/// What a process has used so far.
pub struct Usage {
    pub cpu_seconds: f64,
    /// A process that has exited and is not yet reaped still shows its CPU time, but this is zero.
    pub peak_mib: f64,
    exited: bool,
}

impl Usage {
    pub fn of(process: u32) -> Self {
        let read =
            |file| fs::read_to_string(format!("/proc/{process}/{file}")).expect("Linux's /proc");
        let peak_mib = read_mib(&read("status"), "VmHWM:").unwrap_or(0.0);
        let stat = read("stat");
        let fields: Vec<_> = stat
            .rsplit_once(") ")
            .expect("a name in brackets")
            .1
            .split(' ')
            .collect();
        // Counted from the state, which follows the name, these are `utime` and `stime`.
        let ticks: f64 = fields[11..13]
            .iter()
            .map(|ticks| ticks.parse::<f64>().expect("a number"))
            .sum();
        Self {
            cpu_seconds: ticks / TICKS_PER_SECOND,
            peak_mib,
            exited: fields[0] == "Z",
        }
    }
}

/// The memory that the machine could still give out.
pub fn available_mib() -> f64 {
    let memory = fs::read_to_string("/proc/meminfo").expect("Linux's /proc");
    read_mib(&memory, "MemAvailable:").expect("Linux 3.14 or later")
}

fn read_mib(text: &str, field: &str) -> Option<f64> {
    let kib = text
        .lines()
        .find_map(|line| line.strip_prefix(field))?
        .split_whitespace()
        .next()?;
    Some(kib.parse::<f64>().ok()? / 1024.0)
}
