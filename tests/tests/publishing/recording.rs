//! `run --record` writes what the daemon saw, and `replay` plays it back under any settings.

use headcount_tests::{Daemon, Folder, Site, eventually_eq, headcount, objects};
use serde_json::{Value, json};

fn replay(arguments: &[&str]) -> Vec<Value> {
    let output = headcount(&[&["replay"], arguments].concat()).success();
    output
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn event(at: u64, kind: &str, mut object: Value) -> String {
    object["metadata"]["namespace"] = json!("shop");
    format!("{}\n", json!({"at": at, "type": kind, "object": object}))
}

#[test]
fn a_replay_publishes_what_the_daemon_did_and_the_recording_has_no_environment() {
    let site = Site::shared();
    let folder = Folder::default();
    let file = folder.path("events.jsonl");
    let mut pod = objects::pod("worker", "worker");
    pod["spec"]["containers"][0]["env"] = json!([{"name": "PASSWORD", "value": "s3cr3t"}]);
    site.shop.run_pod(&pod, true);
    site.shop.service_with_backends("web", 2);
    let mut daemon = site.start(&["--record", &file, "--window", "1h"]);
    site.wait_for("web", 2);
    for ready in [5, 3, 0] {
        site.shop.set_backends("web", ready);
        eventually_eq("ready backends", ready, || {
            daemon.service(site.shop.name(), "web")["ready"].clone()
        });
        site.settle();
    }
    site.shop.delete("Service", "web");
    site.wait_for("web", None);
    assert!(daemon.terminate().success());

    let published = |window| -> Value {
        let changes = replay(&[&file, "--window", window, "--min-interval", "0ms"]).into_iter();
        changes
            .filter(|change| change["name"] == "web")
            .map(|change| change["published"].clone())
            .collect()
    };
    assert_eq!(site.history("web"), [Some(2), Some(5), Some(0), None]);
    assert_eq!(published("1h"), json!(site.history("web")));
    assert_eq!(published("0s"), json!([2, 5, 3, 0, null]));
    let recording = folder.read("events.jsonl");
    assert!(
        recording.contains("worker") && !recording.contains("s3cr3t"),
        "{recording}"
    );
}

#[test]
fn a_replay_runs_time_on_until_no_hold_remains() {
    let folder = Folder::default();
    let events = [
        event(0, "ADDED", objects::service("web")),
        event(0, "ADDED", objects::slice("web", "web", 4)),
        event(5_000, "MODIFIED", objects::slice("web", "web", 1)),
    ];
    let change = |at, published| json!({"at": at, "namespace": "shop", "name": "web", "published": published});
    assert_eq!(
        replay(&[&folder.write("events", events.concat())]),
        [change(0, 4), change(65_000, 1)]
    );
}

#[test]
fn a_malformed_line_is_named() {
    let folder = Folder::default();
    let file = folder.write(
        "events",
        event(0, "ADDED", objects::service("web")) + "{\"at\": \"noon\"}\n",
    );
    headcount(&["replay", &file]).failure(2, &[&format!("{file}:2")]);
}

#[test]
fn a_recording_that_is_cut_anywhere_in_its_last_line_replays_the_lines_before_it() {
    let folder = Folder::default();
    let whole = event(0, "ADDED", objects::service("web"))
        + &event(0, "ADDED", objects::slice("web", "web", 4));
    let last = event(5_000, "ADDED", objects::slice("é", "web", 5));
    let within_a_character = last.find('é').unwrap() + 1;
    let mut ends = Vec::from(
        [1, 7, within_a_character, last.len() - 2].map(|length| &last.as_bytes()[..length]),
    );
    // A crash can leave a file longer than what was written to it.
    ends.push(&[0; 100]);
    for end in ends {
        let output = headcount(&[
            "replay",
            &folder.write("events", [whole.as_bytes(), end].concat()),
        ])
        .success();
        assert_eq!(output.json()["published"], 4);
        assert!(output.stderr.contains("cut short in line 3"), "{output:?}");
    }
    assert_eq!(
        replay(&[&folder.write("events", whole.clone() + last.trim_end())]).len(),
        2
    );
    headcount(&[
        "replay",
        &folder.write("events", format!("{whole}{{\n{last}")),
    ])
    .failure(2, &["events:3"]);
    headcount(&[
        "replay",
        &folder.write("events", whole + r#"{"at": "noon"}"#),
    ])
    .failure(2, &["events:3"]);
}

#[test]
fn neither_a_recording_nor_a_dry_run_that_nobody_reads_stops_the_daemon() {
    let site = Site::shared();
    let folder = Folder::default();
    let pipe = folder.path("pipe");
    assert!(
        std::process::Command::new("mkfifo")
            .arg(&pipe)
            .status()
            .unwrap()
            .success()
    );
    let mut run = site.command(
        Site::OWNER,
        &[
            "-n",
            site.shop.name(),
            "--record",
            &pipe,
            "--dry-run",
            "--addresses=pods",
        ],
    );
    let (mut daemon, mut reader) = Daemon::spawn_piped(&mut run);
    reader.signal("STOP");
    // Each fills a pipe by itself.
    for name in ["a", "b", "c"] {
        site.shop.service_with_backends(name, 1000);
        eventually_eq("the count", Some(1000.0), || {
            daemon.metric("headcount_service_published", &[("service", name)])
        });
    }
    assert!(daemon.terminate().success());
}
