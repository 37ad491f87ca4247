//! What people read, pinned. After a change on purpose, run with `INSTA_UPDATE=always` and read the
//! difference.

use std::os::unix::fs::symlink;

use headcount_tests::{Daemon, Folder, Output, corpus, headcount, headcount_command, tool};
use serde_json::json;

/// A terminal's view of these commands on the dump of broken Services.
fn transcript(commands: &[&str]) -> String {
    let run = |command: &&str| {
        let mut process = headcount_command(&Vec::from_iter(command.split(' ')));
        let Output {
            code,
            stdout,
            stderr,
        } = Output::of(process.args(["-f", "faults.json"]).current_dir(corpus("")));
        format!(
            "$ headcount {command}\n{stdout}{stderr}(exit {})\n",
            code.unwrap()
        )
    };
    commands.iter().map(run).collect::<Vec<_>>().join("\n")
}

#[test]
fn check_reads_as_before() {
    insta::assert_snapshot!("check", transcript(&["check", "check -n staging"]));
}

#[test]
fn why_reads_as_before() {
    let commands = [
        "why checkout",
        "why search",
        "why big",
        "why partner",
        "why shop/inventory",
        "why serch",
        "why staging/cart",
    ];
    insta::assert_snapshot!("why", transcript(&commands));
}

#[test]
fn pods_and_addresses_read_as_before() {
    let commands = [
        "pods -l app=search -o wide",
        "pods --field-selector status.phase!=Running",
        "pods -l app=a=b",
        "pod search-1",
        "pod checkout-0",
        "service dual",
        "ip 198.51.100.2",
        "ip 192.0.2.250",
    ];
    insta::assert_snapshot!("pods", transcript(&commands));
}

#[test]
fn graphs_read_as_before() {
    let commands = [
        "graph search",
        "graph mirrored -o dot",
        "graph orphan -o mermaid",
        "graph partner",
        "pods -o dot",
    ];
    insta::assert_snapshot!("graph", transcript(&commands));
}

#[test]
fn a_daemon_gives_the_answers_of_its_files() {
    let faults = corpus("faults.json");
    let daemon = Daemon::start(&["-f", &faults]);
    for (command, route) in [
        ("why shop/search", "services/shop/search/why"),
        ("check", "check"),
        (
            "check -n shop --ignore pod-not-ready,fqdn-slice",
            "check?namespace=shop&ignore=pod-not-ready,fqdn-slice",
        ),
        (
            "check --ignore shop/search:pod-not-ready --ignore fqdn-slice",
            "check?ignore=shop/search:pod-not-ready,fqdn-slice",
        ),
        ("graph", "graph"),
        ("graph shop/dual", "graph?namespace=shop&service=dual"),
        ("pod search-1", "pods/shop/search-1"),
        ("ip 198.51.100.2", "ips/198.51.100.2"),
    ] {
        let ask = |source: [&str; 2]| {
            headcount(&Vec::from_iter(
                command.split(' ').chain(source).chain(["-o", "json"]),
            ))
        };
        let local = ask(["-f", &faults]);
        let remote = ask(["--daemon", &daemon.url("")]);
        let mut answer = remote.json();
        let routed = daemon.json(&format!("/api/v1/{route}"));
        assert_eq!(answer, routed, "{command}");
        answer
            .get_mut("service")
            .and_then(|service| service.as_object_mut()?.remove("published"));
        assert_eq!(
            (remote.code, answer),
            (local.code, local.json()),
            "{command}"
        );
    }
    assert_eq!(daemon.get("/api/v1/services/shop/nothing/why").status, 404);
    assert_eq!(daemon.get("/api/v1/check?ignore=nothing").status, 400);
}

#[test]
fn a_hostile_name_stays_text_in_every_format() {
    let name = "a\"];\u{1b}[2J\n<script>\\";
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": {"selector": {"app": name}}});
    let run = |arguments: &[&str]| {
        Output::with_input(
            headcount_command(arguments).args(["-f", "-"]),
            service.to_string(),
        )
        .stdout
    };
    assert!(
        run(&["graph", "-o", "dot"])
            .contains(r#"[label="Service\na\"];\\u{1b}[2J\\n<script>\\", "#)
    );
    let mermaid = run(&["graph", "-o", "mermaid"]);
    assert!(
        mermaid.contains("a#34;#93;#59;") && !mermaid.contains(['<', '\\', '\u{1b}']),
        "{mermaid}"
    );
    assert!(run(&["check"]).contains(r#"app=a"];\u{1b}[2J\n<script>"#));
}

#[test]
fn no_format_lets_text_turn_round() {
    let text = "a\u{202e}\u{2066}\u{61c}\u{9b}b";
    let mut service = headcount_tests::objects::service(text);
    service["spec"]["selector"][text] = json!("key");
    let tables = ["services", "service", "why", "check"]
        .map(|command| (command, &["wide", "json", "yaml"][..]));
    for (command, formats) in tables.into_iter().chain([
        ("check", &["sarif", "github"][..]),
        ("graph", &["table", "dot", "yaml"]),
    ]) {
        for format in formats {
            let mut process = headcount_command(&[command, "-f", "-", "-o", format]);
            process.args(["service", "why"].contains(&command).then_some(text));
            let Output { stdout, stderr, .. } =
                Output::with_input(&mut process, service.to_string());
            assert!(
                stdout.to_lowercase().contains("202e") && stdout.is_ascii() && stderr.is_ascii(),
                "{command}: {stdout:?} {stderr:?}"
            );
        }
    }
}

#[test]
fn kubectl_runs_it_as_a_plugin() {
    let folder = Folder::default();
    symlink(
        headcount_command(&[]).get_program(),
        folder.path("kubectl-headcount"),
    )
    .unwrap();
    let path = format!("{}:{}", folder.path(""), std::env::var("PATH").unwrap());
    let kubectl = |arguments: &[&str]| {
        Output::of(
            tool("kubectl")
                .env("PATH", &path)
                .arg("headcount")
                .args(arguments),
        )
    };
    assert!(
        kubectl(&["why", "checkout", "-f", &corpus("faults.json")])
            .success()
            .stdout
            .contains("app=chekout")
    );
    assert!(
        kubectl(&["why", "--help"])
            .success()
            .stdout
            .contains("Usage: kubectl headcount why")
    );
}
