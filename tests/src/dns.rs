//! DNS as `dig` sees it, and a real CoreDNS.

use crate::{Folder, Output, Process, free_port, tool};

/// A reply as `dig` prints it. A record is `NAME TYPE DATA`, with `@` for the default zone.
#[derive(Debug)]
pub struct Dig {
    /// Such as `NXDOMAIN`, or nothing if there was no reply.
    pub status: String,
    /// Such as `qr aa rd`.
    pub flags: String,
    /// The answer section, in the order in which it came.
    pub answer: Vec<String>,
    /// The authority section.
    pub authority: Vec<String>,
    /// The additional section.
    pub additional: Vec<String>,
    /// All that `dig` printed.
    pub text: String,
}

impl Dig {
    const ZONE: &str = "headcount.internal.";

    /// Asks the server on a loopback port. `question` is dig's arguments, with `@` for the default
    /// zone.
    pub fn ask(port: u16, question: &str) -> Self {
        let mut dig = tool("dig");
        dig.args([
            "@127.0.0.1",
            "-p",
            &port.to_string(),
            "+time=10",
            "+nottlid",
            "+noclass",
        ]);
        let text = Output::of(dig.args(question.replace('@', Self::ZONE).split(' '))).stdout;
        let between = |start: &str, end: &str| {
            text.split_once(start)
                .and_then(|(_, rest)| rest.split(end).next())
        };
        let section = |name: &str| {
            let lines = between(&format!("{name} SECTION:\n"), "\n\n")
                .unwrap_or_default()
                .lines();
            lines
                .map(|line| {
                    Vec::from_iter(line.split_whitespace())
                        .join(" ")
                        .replace(Self::ZONE, "@")
                })
                .collect()
        };
        Self {
            status: between("status: ", ",").unwrap_or_default().to_owned(),
            flags: between(";; flags: ", ";").unwrap_or_default().to_owned(),
            answer: section("ANSWER"),
            authority: section("AUTHORITY"),
            additional: section("ADDITIONAL"),
            text,
        }
    }

    /// The data of the answer's records, sorted. Fails unless the status is NOERROR.
    #[track_caller]
    pub fn data(&self) -> Vec<String> {
        assert_eq!(self.status, "NOERROR", "{}", self.text);
        let mut data: Vec<_> = self
            .answer
            .iter()
            .filter_map(|r| Some(r.splitn(3, ' ').nth(2)?.to_owned()))
            .collect();
        data.sort();
        data
    }
}

/// CoreDNS on loopback, serving the default zone.
pub struct CoreDns {
    port: u16,
    _process: Process,
    _folder: Folder,
}

impl CoreDns {
    /// Starts it with these lines of a Corefile, and waits until it answers.
    pub fn start(plugins: &str) -> Self {
        let port = free_port();
        let folder = Folder::default();
        let corefile = folder.write(
            "Corefile",
            format!("{}:{port} {{\nbind 127.0.0.1\n{plugins}\n}}\n", Dig::ZONE),
        );
        let mut process = Process::spawn(tool("coredns").args(["-conf", &corefile]));
        process.wait_until(|| Dig::ask(port, "+tcp SOA @").status == "NOERROR");
        Self {
            port,
            _process: process,
            _folder: folder,
        }
    }

    /// Its port, for UDP and TCP.
    pub fn port(&self) -> u16 {
        self.port
    }
}
