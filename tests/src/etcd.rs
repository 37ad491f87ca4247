//! A real etcd, read and written through its JSON gateway.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::{Folder, Output, Process, Reply, answers, eventually_some, free_port, http, tool};

/// One etcd member that keeps its ports and data across restarts.
pub struct Etcd {
    process: Process,
    program: &'static str,
    flags: Vec<String>,
    port: u16,
    peer: String,
    data: Folder,
}

impl Etcd {
    /// Starts an empty etcd and waits until it serves.
    pub fn start() -> Self {
        Self::start_with(None, &[])
    }

    /// Starts with more flags, such as `--cert-file`. With `tls_port` it serves TLS there, beside
    /// the plain port that the methods of this type use.
    pub fn start_with(tls_port: Option<u16>, extra_flags: &[&str]) -> Self {
        Self::start_program("etcd", tls_port, extra_flags)
    }

    pub(crate) fn start_program(
        program: &'static str,
        tls_port: Option<u16>,
        extra_flags: &[&str],
    ) -> Self {
        let port = free_port();
        let data = Folder::default();
        let peer = format!("http://127.0.0.1:{}", free_port());
        let secure = tls_port
            .map(|port| format!(",https://127.0.0.1:{port}"))
            .unwrap_or_default();
        let mut flags = vec![
            format!("--data-dir={}", data.path("etcd")),
            format!("--listen-client-urls=http://127.0.0.1:{port}{secure}"),
            format!("--advertise-client-urls=http://127.0.0.1:{port}{secure}"),
            format!("--listen-peer-urls={peer}"),
            format!("--initial-advertise-peer-urls={peer}"),
            format!("--initial-cluster=default={peer}"),
        ];
        // A lone member still waits out one election, which takes a second by default.
        let quick = ["--heartbeat-interval=10", "--election-timeout=100"];
        flags.extend(quick.iter().chain(extra_flags).map(ToString::to_string));
        Self {
            process: launch(program, &flags, port),
            program,
            flags,
            port,
            peer,
            data,
        }
    }

    /// Starts the three members of one cluster.
    pub fn three_members() -> [Self; 3] {
        let peers = ["a", "b", "c"].map(|name| (name, format!("http://127.0.0.1:{}", free_port())));
        let cluster = peers.clone().map(|(name, url)| format!("{name}={url}"));
        let member = |(name, url): &(&str, String)| {
            let flags = [
                &format!("--name={name}"),
                &format!("--listen-peer-urls={url}"),
                &format!("--initial-advertise-peer-urls={url}"),
                &format!("--initial-cluster={}", cluster.join(",")),
                "--heartbeat-interval=100",
                "--election-timeout=1000",
            ];
            Self::start_with(None, &flags)
        };
        // None serves before it has a leader.
        std::thread::scope(|scope| {
            let starting = peers
                .each_ref()
                .map(|peer| scope.spawn(move || member(peer)));
            starting.map(|member| member.join().expect("a member"))
        })
    }

    /// The plain client port.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// `http://127.0.0.1:PORT`.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// The value for `--registry`.
    pub fn registry(&self) -> String {
        format!("etcd://127.0.0.1:{}", self.port)
    }

    /// Kills the server.
    pub fn stop(&mut self) {
        self.process.kill();
    }

    /// Starts the server again on the same ports and data, killing it first if it runs.
    pub fn restart(&mut self) {
        self.stop();
        self.process = launch(self.program, &self.flags, self.port);
    }

    /// Starts the server again with no data.
    pub fn restart_empty(&mut self) {
        self.stop();
        std::fs::remove_dir_all(self.data.path("etcd")).expect("its data");
        self.restart();
    }

    /// Saves a snapshot, for [`restore`](Self::restore).
    pub fn save(&self) {
        self.ctl(&["snapshot", "save", &self.data.path("snapshot")]);
    }

    /// Starts the server again from the last snapshot.
    pub fn restore(&mut self) {
        self.stop();
        std::fs::remove_dir_all(self.data.path("etcd")).expect("its data");
        self.ctl(&[
            "snapshot",
            "restore",
            &self.data.path("snapshot"),
            &format!("--data-dir={}", self.data.path("etcd")),
            &format!("--initial-advertise-peer-urls={}", self.peer),
            &format!("--initial-cluster=default={}", self.peer),
        ]);
        self.restart();
    }

    /// Writes until the revision is higher than this.
    pub fn run_past(&self, revision: u64) {
        for _ in self.revision()..=revision {
            self.put("/filler", "");
        }
    }

    /// Freezes the server: connections stay open and nothing is answered.
    pub fn pause(&mut self) {
        self.process.signal("STOP");
    }

    /// Ends a pause.
    pub fn resume(&mut self) {
        self.process.signal("CONT");
    }

    /// The value of a key.
    pub fn get(&self, key: &str) -> Option<String> {
        self.call("range", &json!({"key": STANDARD.encode(key)}))["kvs"]
            .get(0)
            .map(|pair| text(&pair["value"]))
    }

    /// Every key that starts with `prefix`, with its value.
    pub fn list(&self, prefix: &str) -> BTreeMap<String, String> {
        self.column(prefix, |pair| text(&pair["value"]))
    }

    /// How many keys start with `prefix`.
    pub fn count(&self, prefix: &str) -> usize {
        self.range(prefix, true)["count"]
            .as_str()
            .map_or(0, |count| count.parse().expect("a number"))
    }

    /// Writes a key.
    pub fn put(&self, key: &str, value: &str) {
        self.call(
            "put",
            &json!({"key": STANDARD.encode(key), "value": STANDARD.encode(value)}),
        );
    }

    /// Writes keys in one transaction, which `--max-txn-ops` limits to 128 by default.
    pub fn put_all(&self, pairs: &[(String, String)]) {
        let puts = Vec::from_iter(pairs.iter().map(|(key, value)| {
            json!({"request_put": {"key": STANDARD.encode(key), "value": STANDARD.encode(value)}})
        }));
        self.call("txn", &json!({"success": puts}));
    }

    /// Deletes a key, which must exist.
    pub fn delete(&self, key: &str) {
        assert_eq!(
            self.call("deleterange", &json!({"key": STANDARD.encode(key)}))["deleted"],
            "1",
            "no key {key}"
        );
    }

    /// The store's revision, which every write raises, even one of an unchanged value.
    pub fn revision(&self) -> u64 {
        let reply = self.call("range", &json!({"key": STANDARD.encode("\0")}));
        reply["header"]["revision"]
            .as_str()
            .and_then(|revision| revision.parse().ok())
            .expect("a revision")
    }

    /// The revision at which each key that starts with `prefix` was last written.
    pub fn versions(&self, prefix: &str) -> BTreeMap<String, String> {
        self.column(prefix, |pair| {
            pair["mod_revision"]
                .as_str()
                .expect("a revision")
                .to_owned()
        })
    }

    /// The revision at which each key that starts with `prefix` was created. It changes only
    /// through a deletion.
    pub fn births(&self, prefix: &str) -> BTreeMap<String, String> {
        self.column(prefix, |pair| {
            pair["create_revision"]
                .as_str()
                .expect("a revision")
                .to_owned()
        })
    }

    /// The value that a key had at an earlier revision.
    pub fn get_at(&self, key: &str, revision: u64) -> Option<String> {
        let reply = self.call(
            "range",
            &json!({"key": STANDARD.encode(key), "revision": revision}),
        );
        reply["kvs"].get(0).map(|pair| text(&pair["value"]))
    }

    /// Runs `etcdctl` against the plain port, and returns what it printed.
    pub fn ctl(&self, arguments: &[&str]) -> String {
        let mut etcdctl = tool("etcdctl");
        Output::of(
            etcdctl
                .args(["--command-timeout=60s", "--endpoints", &self.url()])
                .args(arguments),
        )
        .success()
        .stdout
    }

    fn column(&self, prefix: &str, read: impl Fn(&Value) -> String) -> BTreeMap<String, String> {
        let reply = self.range(prefix, false);
        reply["kvs"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|pair| (text(&pair["key"]), read(pair)))
            .collect()
    }

    fn range(&self, prefix: &str, count_only: bool) -> Value {
        let start = STANDARD.encode(if prefix.is_empty() { "\0" } else { prefix });
        // No byte of UTF-8 is 0xff.
        let end = STANDARD.encode([prefix.as_bytes(), &[0xff]].concat());
        self.call(
            "range",
            &json!({"key": start, "range_end": end, "count_only": count_only}),
        )
    }

    fn call(&self, method: &str, body: &Value) -> Value {
        let url = format!("{}/v3/kv/{method}", self.url());
        // A loaded cluster may elect a leader at any time, which fails the reads under way.
        let reply = eventually_some("an etcd with a leader", || {
            let reply = Reply::to(http().post(&url).json(body)).expect("etcd answers");
            (method != "range" || reply.status != 503).then_some(reply)
        });
        reply.success().json()
    }
}

fn launch(program: &str, flags: &[String], port: u16) -> Process {
    let mut process = Process::spawn(tool(program).args(flags));
    // The client port answers only once the member has a leader, and this route needs no password.
    process.wait_until(|| answers(http().get(format!("http://127.0.0.1:{port}/version"))));
    process
}

/// The gateway leaves out an empty value.
fn text(base64: &Value) -> String {
    String::from_utf8_lossy(
        &STANDARD
            .decode(base64.as_str().unwrap_or_default())
            .expect("base64"),
    )
    .into_owned()
}
