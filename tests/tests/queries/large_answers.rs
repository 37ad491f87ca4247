//! Answers that a daemon sends in several parts, and clients that stall or go.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use headcount_tests::{Daemon, Folder, eventually, headcount, http, objects};
use serde_json::{Value, json};

/// More than two pages.
const SERVICES: usize = 1100;

/// Each Service has a pod, and its first slice lists an address.
fn serving() -> (Daemon, String, Folder) {
    let mut lines = String::new();
    for number in 0..SERVICES {
        let name = format!("app-{number:04}");
        let mut pod = objects::pod(&name, &name);
        pod["status"] = json!({"phase": "Pending"});
        let slice = objects::slice(&name, &name, number % 2);
        lines += &format!("{}\n{slice}\n{pod}\n", objects::service(&name));
    }
    let folder = Folder::default();
    let file = folder.write("cluster.json", lines);
    (Daemon::start(&["-f", &file]), file, folder)
}

fn names(list: &Value) -> Vec<&str> {
    let items = list["items"].as_array().expect("a list").iter();
    items.map(|item| item["name"].as_str().unwrap()).collect()
}

#[test]
fn lists_sets_and_metrics_have_each_item_once_and_in_order() {
    let (daemon, ..) = &serving();
    let all = Vec::from_iter((0..SERVICES).map(|number| format!("app-{number:04}")));
    for list in ["services", "pods"] {
        let whole = daemon.json(&format!("/api/v1/{list}"));
        assert_eq!(names(&whole), all);
        assert!(whole["continue"].is_null());
        let first = daemon.json(&format!("/api/v1/{list}?limit=600"));
        let token = first["continue"].as_str().unwrap();
        let second = daemon.json(&format!("/api/v1/{list}?limit=600&continue={token}"));
        assert_eq!(names(&first), all[..600]);
        assert_eq!(names(&second), all[600..]);

        for query in ["", "?revision=0-1"] {
            let stream = http().get(daemon.url(&format!("/api/v1/watch/{list}{query}")));
            let lines = BufReader::new(stream.send().unwrap()).lines().take(4);
            let lines = Vec::from_iter(lines.map(Result::unwrap));
            let revision = whole["revision"].as_str().unwrap();
            assert_eq!(lines[..2], ["event: set", &format!("id: {revision}")]);
            let set: Value = serde_json::from_str(&lines[2]["data: ".len()..]).unwrap();
            assert_eq!(set, json!({"items": whole["items"], "revision": revision}));
            assert_eq!(lines[3], "");
        }
    }
    let page = daemon.get("/metrics").success().body;
    let count = |start: &str| page.lines().filter(|it| it.starts_with(start)).count();
    assert_eq!(count("headcount_service_backends{"), 4 * SERVICES);
    assert_eq!(count("headcount_service_published{"), SERVICES);
    assert_eq!(count("# TYPE headcount_service_"), 2);
    assert!(count("# EOF") == 1 && page.ends_with("# EOF\n"));
}

#[test]
fn stalled_clients_keep_no_other_from_a_whole_answer_and_leave_nothing_behind() {
    let (daemon, file, _folder) = serving();
    let tasks = || daemon.metric("headcount_tasks", &[]).unwrap();
    let idle = tasks();
    let stalled = ["graph", "check", "pods", "watch/pods"].map(|route| {
        let mut client = TcpStream::connect(("127.0.0.1", daemon.port())).unwrap();
        write!(
            client,
            "GET /api/v1/{route} HTTP/1.1\r\nHost: localhost\r\n\r\n"
        )
        .unwrap();
        client
    });
    for (command, lists) in [("graph", &["nodes", "edges"][..]), ("check", &["findings"])] {
        let whole = headcount(&[command, "-f", &file, "-o", "json"]).json();
        let served = daemon.json(&format!("/api/v1/{command}"));
        for list in lists {
            assert!(served[list].as_array().unwrap().len() >= SERVICES);
            assert_eq!(served[list], whole[list]);
        }
    }
    drop(stalled);
    eventually("the clients' tasks to end", || tasks() <= idle);
}
