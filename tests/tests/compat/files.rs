//! A recording that the release made, replayed under a configuration file that it read.

use std::fs;

use headcount_tests::{
    ControlPlane, Daemon, Folder, Output, eventually_eq, headcount, objects, release,
};
use serde_json::{Value, json};

use crate::input;

/// A rise, a held fall, a zero and a deletion, on a real API server.
fn record() -> String {
    let plane = ControlPlane::start();
    let folder = Folder::default();
    let shop = plane.namespace("shop");
    shop.run_pod(&objects::pod("worker", "worker"), true);
    shop.service_with_backends("web", 2);
    shop.service_with_backends("cart", 1);
    let file = folder.path("recording");
    let mut daemon = Daemon::start(&[
        "--kubeconfig",
        &plane.kubeconfig(),
        "-n",
        shop.name(),
        "--record",
        &file,
    ]);
    for ready in [5, 3, 0] {
        shop.set_backends("web", ready);
        eventually_eq("ready backends", ready, || {
            daemon.service(shop.name(), "web")["ready"].clone()
        });
    }
    shop.delete("Service", "cart");
    eventually_eq("the deletion", json!(null), || {
        daemon.service(shop.name(), "cart")
    });
    assert!(daemon.terminate().success());
    folder.read("recording").replace(shop.name(), "shop")
}

fn replay(config: &str) -> Output {
    headcount(&[
        "replay",
        &release::path("released/recording.jsonl"),
        "--config",
        config,
    ])
}

/// The released fields of each change.
fn changes(output: &str) -> Vec<[Value; 4]> {
    let lines = output
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines
        .map(|change| ["at", "namespace", "name", "published"].map(|field| change[field].clone()))
        .collect()
}

#[test]
fn a_recording_replays_as_it_did_under_the_same_configuration_file() {
    release::baseline("recording.jsonl", record);
    let replayed = replay(&input("config.yaml")).success();
    let released = changes(&release::baseline("replay.jsonl", || {
        replayed.stdout.clone()
    }));
    assert_eq!(changes(&replayed.stdout), released);
    assert_eq!(replayed.stderr, "", "a line was left out");

    // The comparison depends on the file's keys, so one that is no longer read would show.
    let folder = Folder::default();
    let config = fs::read_to_string(input("config.yaml")).unwrap();
    let without_window = folder.write("config.yaml", config.replace("window: 2m\n", ""));
    assert_ne!(changes(&replay(&without_window).success().stdout), released);
}
