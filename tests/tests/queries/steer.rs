//! `headcount steer`, and the configurations of docs/fleet.md.

mod answers;
mod consumers;
mod traffic;

use headcount_tests::{Daemon, free_port, headcount_command};

/// A `steer` with all three listeners, on ports that outlast a restart.
struct Steer {
    daemon: Daemon,
    arguments: Vec<String>,
    agent_port: u16,
    dns_port: u16,
}

impl Steer {
    /// Does not wait for the first list.
    fn spawn(url: &str, more: &[&str]) -> Self {
        let (agent_port, dns_port) = (free_port(), free_port());
        let agent = format!("--agent-listen=127.0.0.1:{agent_port}");
        let dns = format!("--dns-listen=127.0.0.1:{dns_port}");
        let own = [url, &agent, &dns, "--allow-host=steer"];
        let arguments = Vec::from_iter(own.iter().chain(more).map(ToString::to_string));
        Steer {
            daemon: Daemon::spawn(headcount_command(&["steer"]).args(&arguments)),
            arguments,
            agent_port,
            dns_port,
        }
    }

    fn start(url: &str, more: &[&str]) -> Self {
        let steer = Self::spawn(url, more);
        steer.daemon.wait_for_log(&["synced"]);
        steer
    }

    fn restart(&mut self) {
        self.daemon.kill();
        let mut command = headcount_command(&["steer"]);
        self.daemon = Daemon::spawn_on(self.daemon.port(), command.args(&self.arguments));
    }
}
