//! What a running daemon shows: the Service routes, metrics and logs, on a cluster, on files and in
//! the demo.

use std::net::TcpListener;

use headcount_tests::{
    ControlPlane, Daemon, Process, Site, corpus, eventually, eventually_eq, eventually_some,
    free_port, headcount, headcount_command,
};
use serde_json::Value;

fn serving_faults() -> Daemon {
    Daemon::start(&["-f", &corpus("faults.json")])
}

fn items(list: &Value) -> &[Value] {
    list["items"].as_array().expect("a list")
}

#[test]
fn the_routes_answer_with_the_json_of_the_commands() {
    let daemon = serving_faults();
    let file = corpus("faults.json");
    let from_file = headcount(&["services", "-f", &file, "-o", "json"])
        .success()
        .json();
    let served = daemon.json("/api/v1/services");
    assert_eq!(items(&served).len(), items(&from_file).len());
    for (served, from_file) in items(&served).iter().zip(items(&from_file)) {
        assert_eq!(served["published"], from_file["ready"]);
        for (field, value) in from_file.as_object().unwrap() {
            assert_eq!(&served[field], value, "{field} of {from_file}");
        }
    }
    let dual = headcount(&["service", "shop/dual", "-f", &file, "-o", "json"])
        .success()
        .json();
    assert_eq!(daemon.service("shop", "dual")["backends"], dual["backends"]);
    let remote = headcount(&["services", "-A", "--daemon", &daemon.url(""), "-o", "json"])
        .success()
        .json();
    assert_eq!(remote["items"], served["items"]);
}

#[test]
fn pages_add_up_to_the_list_of_a_namespace() {
    let daemon = serving_faults();
    let whole = daemon.json("/api/v1/services?namespace=shop");
    assert!(
        items(&whole).len() > 4 && items(&whole).iter().all(|item| item["namespace"] == "shop")
    );
    assert!(!whole["revision"].is_null());

    let first = "/api/v1/services?namespace=shop&limit=4";
    let pages = std::iter::successors(Some(daemon.json(first)), |page| {
        Some(daemon.json(&format!("{first}&continue={}", page["continue"].as_str()?)))
    });
    let pages: Vec<_> = pages.take(100).map(|page| items(&page).to_vec()).collect();
    assert_eq!(pages, Vec::from_iter(items(&whole).chunks(4)));
}

#[test]
fn errors_have_a_code_and_a_message() {
    let daemon = serving_faults();
    for (path, status) in [
        ("/api/v1/services/shop/absent", 404),
        ("/api/v1/services?limit=many", 400),
        ("/api/v2", 404),
    ] {
        let reply = daemon.get(path);
        let error = &reply.json()["error"];
        assert!(
            reply.status == status && error["code"].is_string() && error["message"].is_string(),
            "{reply:?}"
        );
    }
}

#[test]
fn a_port_in_use_is_named() {
    let taken = TcpListener::bind(("127.0.0.1", free_port())).unwrap();
    let address = taken.local_addr().unwrap().to_string();
    headcount(&["run", "-f", &corpus("faults.json"), "--listen", &address])
        .failure(2, &[&address, "--listen"]);
}

#[test]
fn metrics_show_zeros_held_falls_and_writes_and_forget_a_deleted_service() {
    let site = Site::shared();
    site.shop.service_with_backends("web", 3);
    site.shop.service_with_backends("idle", 0);
    let daemon = site.start(&["--window", "1h"]);
    site.wait_for("web", 3);
    let backends = |service, state| {
        let labels = [
            ("namespace", site.shop.name()),
            ("service", service),
            ("state", state),
        ];
        daemon.metric("headcount_service_backends", &labels)
    };
    assert_eq!(
        [backends("web", "ready"), backends("web", "terminating")],
        [Some(3.0), Some(0.0)]
    );
    assert_eq!(backends("idle", "ready"), Some(0.0));
    for quiet in [
        "held_falls",
        "stale_seconds",
        "registry_errors_total",
        "registry_conflicts",
    ] {
        assert_eq!(
            daemon.metric(&format!("headcount_{quiet}"), &[]),
            Some(0.0),
            "{quiet}"
        );
    }
    eventually("writes", || {
        daemon.metric("headcount_registry_writes_total", &[]) >= Some(2.0)
    });

    site.shop.set_backends("web", 1);
    eventually_eq("held falls", Some(1.0), || {
        daemon.metric("headcount_held_falls", &[])
    });
    site.shop.delete("Service", "web");
    eventually_eq("the deleted Service's series", None, || {
        backends("web", "ready")
    });
}

#[test]
fn json_logs_are_one_object_a_line_on_stderr() {
    let mut daemon = Daemon::start(&["-f", &corpus("faults.json"), "--log-format", "json"]);
    assert!(daemon.terminate().success());
    assert_eq!(daemon.process().stdout(), "");
    assert_ne!(daemon.log(), "");
    for line in daemon.log().lines() {
        assert!(
            serde_json::from_str::<Value>(line).is_ok_and(|entry| entry["level"].is_string()),
            "{line}"
        );
    }
}

#[test]
fn services_w_prints_a_row_for_each_change() {
    let plane = ControlPlane::shared();
    let shop = plane.namespace("shop");
    shop.service_with_backends("web", 11);
    let arguments = [
        "services",
        "-w",
        "--kubeconfig",
        &plane.kubeconfig(),
        "-n",
        shop.name(),
    ];
    let watch = Process::spawn(&mut headcount_command(&arguments));
    let prints = |name: &str, ready: &str| {
        eventually(&format!("a row for {name} with {ready}"), || {
            watch
                .stdout()
                .lines()
                .last()
                .is_some_and(|row| row.contains(name) && row.contains(&format!(" {ready}")))
        });
    };
    prints("web", "11");
    shop.set_backends("web", 7);
    prints("web", "7");
    shop.service_with_backends("api", 13);
    prints("api", "13");
    assert_eq!(watch.stdout().matches("READY").count(), 1);
}

#[test]
fn the_demo_needs_no_cluster_and_shows_a_held_fall_and_a_broken_service() {
    let mut daemon = Daemon::spawn(&mut headcount_command(&["demo"])).ready();
    let services = || items(&daemon.json("/api/v1/services")).to_vec();
    assert!(services().iter().any(|service| service["ready"] == 0));
    let is_held = |service: &Value| service["published"].as_u64() > service["ready"].as_u64();
    eventually_some("a held fall", || services().into_iter().find(is_held));
    assert!(
        (daemon.log() + &daemon.process().stdout()).contains(&daemon.url("")),
        "it prints its address"
    );
    assert!(daemon.terminate().success());
}
