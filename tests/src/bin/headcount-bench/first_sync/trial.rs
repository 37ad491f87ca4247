//! One cold start of a peer, measured together with the API server.

use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use headcount_tests::Process;

use crate::cluster::Cluster;
use crate::sample::{Sample, Until, Usage, available_mib};

/// A peer is stopped with this much memory left, before the kernel picks a victim.
const RESERVE_MIB: f64 = 400.0;
/// The API server is at rest when it uses less than a fifth of a core for this long.
const REST: Duration = Duration::from_millis(300);
const LONGEST_WAIT_FOR_REST: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub struct Run {
    pub client: Sample,
    pub server_cpu_seconds: f64,
}

pub struct Trial<'a> {
    pub cluster: &'a Cluster,
    server: u32,
    limit: Duration,
}

impl<'a> Trial<'a> {
    pub fn new(cluster: &'a mut Cluster, limit: Duration) -> Self {
        let server = cluster.plane.api_process().id();
        Self {
            cluster,
            server,
            limit,
        }
    }

    /// Panics if the program fails, takes too long or uses up the machine's memory.
    pub fn measure(&self, command: &mut Command, until: Until<'_>) -> (Run, Process) {
        self.wait_for_rest();
        let before = self.server_cpu_seconds();
        let start = Instant::now();
        let (client, process) = Sample::measure_guarded(command, until, |usage| {
            assert!(
                available_mib() > RESERVE_MIB,
                "out of memory at {:.0} MiB, after {:.0?}",
                usage.peak_mib,
                start.elapsed()
            );
            assert!(
                start.elapsed() < self.limit,
                "not ready after {:?}",
                self.limit
            );
        });
        let run = Run {
            client,
            server_cpu_seconds: self.server_cpu_seconds() - before,
        };
        (run, process)
    }

    /// The server goes on collecting garbage after a list, which the next peer must not pay for.
    fn wait_for_rest(&self) {
        let start = Instant::now();
        while start.elapsed() < LONGEST_WAIT_FOR_REST {
            let before = self.server_cpu_seconds();
            sleep(REST);
            if self.server_cpu_seconds() - before < REST.as_secs_f64() / 5.0 {
                return;
            }
        }
    }

    fn server_cpu_seconds(&self) -> f64 {
        Usage::of(self.server).cpu_seconds
    }
}
