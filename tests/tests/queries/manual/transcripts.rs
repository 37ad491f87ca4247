//! Runs every `console` block, and compares what a pipe gets of both outputs with what it shows.
//!
//! Each page has a folder of its own, and its blocks run in order. A `yaml` block that begins with
//! `# FILE.yaml` is saved there. The tutorial has nothing else; the other pages have `examples`,
//! and `examples/cluster.yaml` for their cluster.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::process::Command;
use std::{env, fs};

use headcount_tests::{
    Folder, Output, Process, eventually_eq, free_port, headcount_command, tool_path, workspace,
};

use super::Page;

/// A reader's shell.
struct Shell {
    home: Folder,
    variables: Vec<(&'static str, String)>,
    /// The ports in the manual, and the free ones that stand in for them.
    ports: BTreeMap<&'static str, String>,
    /// The commands that ended in `&`, by their programs.
    jobs: BTreeMap<String, Process>,
    status: i32,
}

impl Shell {
    fn new() -> Self {
        let home = Folder::default();
        fs::create_dir(home.path("work")).unwrap();
        fs::create_dir(home.path("bin")).unwrap();
        let binary = headcount_command(&[]);
        symlink(binary.get_program(), home.path("bin/headcount")).unwrap();
        let path = format!(
            "{}:{}:{}",
            home.path("bin"),
            tool_path("etcd").parent().unwrap().display(),
            env::var("PATH").unwrap()
        );
        let ports = ["8470", "8053", "2379", "2380"].map(|port| (port, free_port().to_string()));
        let ports = BTreeMap::from(ports);
        // What the manual leaves to the programs' defaults.
        let address = |port: &str| format!("127.0.0.1:{}", ports[port]);
        let url = |port: &str| format!("http://{}", address(port));
        let variables = vec![
            ("HOME", home.path("")),
            ("PATH", path),
            ("HEADCOUNT_LISTEN", address("8470")),
            ("ETCDCTL_ENDPOINTS", address("2379")),
            ("ETCD_LISTEN_CLIENT_URLS", url("2379")),
            ("ETCD_ADVERTISE_CLIENT_URLS", url("2379")),
            ("ETCD_LISTEN_PEER_URLS", url("2380")),
            ("ETCD_INITIAL_ADVERTISE_PEER_URLS", url("2380")),
            ("ETCD_INITIAL_CLUSTER", format!("default={}", url("2380"))),
        ];
        Self {
            home,
            variables,
            ports,
            jobs: BTreeMap::new(),
            status: 0,
        }
    }

    fn with_examples() -> Self {
        let mut shell = Self::new();
        symlink(
            workspace().join("examples"),
            shell.home.path("work/examples"),
        )
        .unwrap();
        let cluster = "examples/cluster.yaml".to_owned();
        shell.variables.push(("HEADCOUNT_FILENAME", cluster));
        shell
    }

    fn local(&self, text: &str) -> String {
        let mut local = String::new();
        for piece in text.split_inclusive(|c: char| !c.is_ascii_digit()) {
            let number = piece.trim_end_matches(|c: char| !c.is_ascii_digit());
            local.push_str(self.ports.get(number).map_or(number, String::as_str));
            local.push_str(&piece[number.len()..]);
        }
        local
    }

    fn command(&self, line: &str) -> Command {
        let script = format!("exec 2>&1; (exit {}); {}", self.status, self.local(line));
        let mut command = Command::new("/bin/sh");
        command
            .env_clear()
            .envs(self.variables.iter().cloned())
            .current_dir(self.home.path("work"))
            .args(["-c", &script]);
        command
    }

    fn output(&mut self, line: &str) -> String {
        let output = Output::of(&mut self.command(line));
        self.status = output.code.expect("an exit status");
        output.stdout
    }

    fn enter(&mut self, line: &str, shown: &str) {
        let shown = self.local(shown);
        if let Some(job) = line.strip_suffix(" &") {
            let program = job.split(' ').next().unwrap().to_owned();
            let job = Process::spawn(&mut self.command(&format!("exec {job}")));
            assert!(self.jobs.insert(program, job).is_none(), "a second {line}");
        } else if let Some((_, program)) = line.split_once("; wait %") {
            assert_eq!(line, format!("kill %{program}; wait %{program}"));
            let mut job = self.jobs.remove(program).expect("a job");
            job.signal("TERM");
            job.wait();
        } else if self.jobs.is_empty() || shown.is_empty() {
            let printed = self.output(line);
            assert!(
                printed == shown,
                "$ {line}\n{printed}\nis shown as\n{shown}"
            );
        } else {
            // A reader is slower than the start of a server.
            eventually_eq(line, shown, || self.output(line));
        }
    }

    /// Returns how many commands it ran.
    fn follow(mut self, page: &Page) -> usize {
        let mut commands = 0;
        for (language, text) in &page.blocks {
            let title = text.lines().next().and_then(|it| it.strip_prefix("# "));
            if let Some(file) = title.filter(|it| language == "yaml" && it.ends_with(".yaml")) {
                self.home.write(&format!("work/{file}"), text);
            } else if language == "console" {
                let mut lines = text.split_inclusive('\n').peekable();
                while let Some(line) = lines.next() {
                    let shown = std::iter::from_fn(|| lines.next_if(|it| !it.starts_with("$ ")));
                    let shown: String = shown.collect();
                    self.enter(line.strip_prefix("$ ").expect("a prompt").trim(), &shown);
                    commands += 1;
                }
            }
        }
        assert!(self.jobs.is_empty(), "the page leaves a server running");
        commands
    }
}

#[test]
fn the_tutorial_works_in_an_empty_folder() {
    let page = Page::read(workspace().join("docs/tutorial.md"));
    assert!(Shell::new().follow(&page) > 0);
}

#[test]
fn the_other_pages_show_what_their_commands_print() {
    let mut commands = 0;
    for page in Page::all() {
        if !page.path.ends_with("tutorial.md") {
            println!("{}", page.path.display());
            commands += Shell::with_examples().follow(&page);
        }
    }
    assert!(commands > 0);
}
