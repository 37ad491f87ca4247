//! A running `headcount run` or `headcount demo`, seen through HTTP and its log.

use std::process::{Command, ExitStatus};

use serde_json::Value;

use crate::{Process, Reply, answers, eventually, free_port, headcount_command, http};

/// The daemon, listening on a loopback port of its own.
pub struct Daemon {
    process: Process,
    port: u16,
}

impl Daemon {
    /// Starts `headcount run ARGUMENTS` and waits until it is ready.
    pub fn start(arguments: &[&str]) -> Self {
        Self::spawn(headcount_command(&["run"]).args(arguments)).ready()
    }

    /// Starts any [`headcount_command`] that takes `--listen`, and waits only until it is alive.
    pub fn spawn(command: &mut Command) -> Self {
        Self::spawn_on(free_port(), command)
    }

    /// The same on a given port, such as that of an earlier daemon.
    pub fn spawn_on(port: u16, command: &mut Command) -> Self {
        let process = Process::spawn(command.args(["--listen", &format!("127.0.0.1:{port}")]));
        Self { process, port }.answering("/healthz")
    }

    /// Like [`Daemon::spawn`], with all output read by the second process, which a test can stop.
    pub fn spawn_piped(command: &mut Command) -> (Self, Process) {
        let port = free_port();
        let (process, reader) =
            Process::spawn_piped(command.args(["--listen", &format!("127.0.0.1:{port}")]));
        (Self { process, port }.answering("/healthz"), reader)
    }

    /// Waits until `/readyz` says so.
    pub fn ready(self) -> Self {
        self.answering("/readyz")
    }

    fn answering(mut self, path: &str) -> Self {
        let url = self.url(path);
        self.process.wait_until(|| answers(http().get(&url)));
        self
    }

    /// The HTTP port.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The URL of a path.
    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// The reply to a GET, whatever its status.
    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        Reply::to(http().get(self.url(path))).expect("the daemon answers")
    }

    /// The body of a GET that must succeed.
    #[track_caller]
    pub fn json(&self, path: &str) -> Value {
        self.get(path).success().json()
    }

    /// A Service as the API shows it, or null when the daemon does not know it.
    #[track_caller]
    pub fn service(&self, namespace: &str, name: &str) -> Value {
        let reply = self.get(&format!("/api/v1/services/{namespace}/{name}"));
        if reply.status == 404 {
            Value::Null
        } else {
            reply.success().json()
        }
    }

    /// The sum of a metric's samples that have these labels, or `None` when there is no such
    /// sample.
    pub fn metric(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        let page = self.get("/metrics").success().body;
        let samples = page
            .lines()
            .filter_map(|line| line.strip_prefix(name))
            .filter(|rest| rest.starts_with(['{', ' ']));
        samples
            .filter(|sample| {
                labels
                    .iter()
                    .all(|(label, value)| sample.contains(&format!("{label}=\"{value}\"")))
            })
            .map(|sample| {
                sample
                    .rsplit(' ')
                    .next()
                    .and_then(|value| value.parse::<f64>().ok())
                    .expect("a number")
            })
            .reduce(|sum, value| sum + value)
    }

    /// The log so far.
    pub fn log(&self) -> String {
        self.process.stderr()
    }

    /// Waits for a line in the log that has all these words.
    #[track_caller]
    pub fn wait_for_log(&self, words: &[&str]) {
        let logged = || {
            self.log()
                .lines()
                .any(|line| words.iter().all(|word| line.contains(word)))
        };
        eventually(&format!("a log line with {words:?}"), logged);
    }

    /// The process, for its standard output and for other signals.
    pub fn process(&mut self) -> &mut Process {
        &mut self.process
    }

    /// Sends SIGTERM and waits for the exit.
    pub fn terminate(&mut self) -> ExitStatus {
        self.process.signal("TERM");
        self.process.wait()
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        self.process.kill();
    }
}
