//! Routes, JSON fields, finding codes and metrics.

use std::io::{BufRead, BufReader};

use headcount_tests::{ControlPlane, Daemon, Etcd, corpus, headcount, http};
use serde_json::Value;

use crate::{Break, Facts, Texts, assert_kept, input};

const COMMANDS: [&str; 10] = [
    "services",
    "service shop/web",
    "service shop/payments",
    "pods",
    "pod shop/web-0",
    "ip 10.0.0.1",
    "graph",
    "why shop/idle",
    "check",
    "check -o sarif",
];

const ROUTES: [&str; 19] = [
    "/",
    "/healthz",
    "/readyz",
    "/metrics",
    "/sd/prometheus?namespace=shop&service=web&port=http",
    "/sd/prometheus?role=all-pods&includeNotReady=true&labelSelector=app",
    "/api/v1/status",
    "/api/v1/overview",
    "/api/v1/services?namespace=shop&limit=4",
    "/api/v1/services/-/web",
    "/api/v1/services/shop/web/map",
    "/api/v1/services/shop/idle/why",
    "/api/v1/services/shop/absent",
    "/api/v1/pods?namespace=shop&labelSelector=app&fieldSelector=status.phase%3DRunning",
    "/api/v1/pods?labelSelector=%3D",
    "/api/v1/pods/shop/web-0",
    "/api/v1/ips/10.0.0.1",
    "/api/v1/check?namespace=shop",
    "/api/v1/graph?namespace=shop&service=web",
];

/// The path and type of every field. A null says nothing of its type, so it only shows that the
/// field is there.
pub fn describe_value(path: &str, value: &Value, facts: &mut Facts) {
    let kind = match value {
        Value::Null => {
            facts.insert(format!("{path} is there"));
            return;
        }
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(items) => {
            for item in items {
                describe_value(&format!("{path}[]"), item, facts);
            }
            "a list"
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                describe_value(&format!("{path}.{name}"), field, facts);
            }
            "an object"
        }
    };
    facts.insert(format!("{path} is {kind}"));
}

fn describe_answers(answers: &Texts) -> Facts {
    let mut facts = Facts::new();
    for (asked, text) in answers {
        match serde_json::from_str(text) {
            Ok(value) => describe_value(&format!("{asked}: $"), &value, &mut facts),
            Err(_) => {
                facts.insert(format!("{asked}: {text}"));
            }
        }
    }
    facts
}

#[test]
fn the_json_of_commands_is_kept() {
    let cluster = input("cluster.yaml");
    let mut answers = Texts::new();
    for command in COMMANDS {
        let mut arguments: Vec<&str> = command.split(' ').chain(["-f", &cluster]).collect();
        if !command.contains(" -o ") {
            arguments.extend(["-o", "json"]);
        }
        let output = headcount(&arguments);
        answers.push((
            command.to_owned(),
            format!("exits with {}", output.code.expect("an exit status")),
        ));
        answers.push((command.to_owned(), output.stdout));
    }
    let breaks = [
        Break {
            from: "\"serving\"",
            to: "\"live\"",
            loses: "services: $.items[].serving is a number",
        },
        Break {
            from: "\"total\": 3",
            to: "\"total\": \"3\"",
            loses: "service shop/web: $.total is a number",
        },
    ];
    assert_kept("commands.txt", &answers, describe_answers, &breaks);
}

/// The name and the data of a stream's first event.
fn first_event(daemon: &Daemon, route: &str) -> Texts {
    let stream = BufReader::new(http().get(daemon.url(route)).send().unwrap());
    let mut texts = Texts::new();
    for line in stream.lines().map_while(Result::ok) {
        if line.starts_with("event:") {
            texts.push((route.to_owned(), line));
        } else if let Some(data) = line.strip_prefix("data:") {
            texts.push((route.to_owned(), data.to_owned()));
            break;
        }
    }
    texts
}

#[test]
fn routes_and_their_json_are_kept() {
    let daemon = Daemon::start(&["-f", &input("cluster.yaml")]);
    let mut answers = Texts::new();
    for route in ROUTES {
        let reply = daemon.get(route);
        let media_type = reply.headers["content-type"].to_str().unwrap();
        answers.push((
            route.to_owned(),
            format!("answers {} with {media_type}", reply.status),
        ));
        if media_type == "application/json" {
            answers.push((route.to_owned(), reply.body));
        }
    }
    answers.extend(first_event(&daemon, "/api/v1/watch/services"));
    answers.extend(first_event(&daemon, "/api/v1/watch/pods"));
    let breaks = [
        Break {
            from: "200 with text/plain",
            to: "404 with text/plain",
            loses: "/readyz: answers 200 with text/plain; charset=utf-8",
        },
        Break {
            from: "\"published\"",
            to: "\"steady\"",
            loses: "/api/v1/services/-/web: $.published is a number",
        },
    ];
    assert_kept("routes.txt", &answers, describe_answers, &breaks);
}

fn describe_findings(reports: &Texts) -> Facts {
    let report: Value = serde_json::from_str(&reports[0].1).unwrap();
    let mut facts = Facts::new();
    for rule in report["runs"][0]["tool"]["driver"]["rules"]
        .as_array()
        .unwrap()
    {
        facts.insert(format!("{} is a code", rule["id"].as_str().unwrap()));
    }
    for result in report["runs"][0]["results"].as_array().unwrap() {
        facts.insert(format!(
            "{} is found in faults.json",
            result["ruleId"].as_str().unwrap()
        ));
    }
    facts
}

#[test]
fn finding_codes_are_kept() {
    let report = headcount(&["check", "-f", &corpus("faults.json"), "-o", "sarif"]).stdout;
    let breaks = [Break {
        from: "pod-no-ip",
        to: "pod-without-ip",
        loses: "pod-no-ip is a code",
    }];
    assert_kept(
        "findings.txt",
        &vec![("check".to_owned(), report)],
        describe_findings,
        &breaks,
    );
}

/// A metric's type and its labels. One more label would split every series, so they are taken
/// together.
fn describe_metrics(page: &str, facts: &mut Facts) {
    for line in page.lines() {
        if let Some(described) = line.strip_prefix("# TYPE ") {
            facts.insert(described.replace(' ', " is a "));
        } else if let Some((name, rest)) = line.split_once('{') {
            let pairs: Vec<_> = rest
                .split(',')
                .filter_map(|pair| pair.split_once('='))
                .collect();
            let labels: Vec<_> = pairs.iter().map(|(label, _)| *label).collect();
            facts.insert(format!("{name} has the labels {{{}}}", labels.join(", ")));
            for (label, value) in pairs {
                if label == "state" || label == "kind" {
                    facts.insert(format!(
                        "{name} has the {label} {}",
                        value.split('"').nth(1).unwrap()
                    ));
                }
            }
        } else if !line.starts_with('#') {
            facts.insert(format!(
                "{} has the labels {{}}",
                line.split(' ').next().unwrap()
            ));
        }
    }
}

/// Only a daemon with a cluster and a registry has every metric, and the whole of its status.
#[test]
fn the_metrics_and_status_of_a_working_daemon_are_kept() {
    let plane = ControlPlane::start();
    let etcd = Etcd::start();
    plane.namespace("shop").service_with_backends("web", 1);
    let daemon = Daemon::start(&[
        "--kubeconfig",
        &plane.kubeconfig(),
        "--owner",
        "a",
        "--registry",
        &etcd.registry(),
    ]);
    let answer = |route: &str| vec![(route.to_owned(), daemon.get(route).success().body)];

    let describe = |pages: &Texts| {
        let mut facts = Facts::new();
        describe_metrics(&pages[0].1, &mut facts);
        facts
    };
    let breaks = [
        Break {
            from: "headcount_held_falls",
            to: "headcount_holds",
            loses: "headcount_held_falls is a gauge",
        },
        Break {
            from: "relists_total counter",
            to: "relists_total gauge",
            loses: "headcount_relists_total is a counter",
        },
        Break {
            from: "{registry=",
            to: "{name=",
            loses: "headcount_registry_up has the labels {registry}",
        },
    ];
    assert_kept("metrics.txt", &answer("/metrics"), describe, &breaks);
    let breaks = [Break {
        from: "\"spared\"",
        to: "\"kept\"",
        loses: "/api/v1/status: $.registries[].spared is a number",
    }];
    assert_kept(
        "status.txt",
        &answer("/api/v1/status"),
        describe_answers,
        &breaks,
    );
}
