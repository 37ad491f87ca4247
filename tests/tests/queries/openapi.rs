//! `/api/v1/openapi.json` is valid, and real answers of every route fit it.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};

use headcount_tests::{
    Daemon, Etcd, Output, Site, corpus, eventually, headcount_command, http, tool, workspace,
};
use serde_json::{Value, json};

/// A daemon's answers, each beside the schema that its document gives for it.
struct Answers<'a> {
    daemon: &'a Daemon,
    document: Value,
    asked: BTreeSet<String>,
    answers: Vec<Value>,
}

impl<'a> Answers<'a> {
    fn of(daemon: &'a Daemon) -> Self {
        Answers {
            daemon,
            document: daemon.json("/api/v1/openapi.json"),
            asked: BTreeSet::new(),
            answers: Vec::new(),
        }
    }

    fn routes(&self) -> BTreeSet<String> {
        let paths = self.document["paths"].as_object().unwrap();
        paths.keys().cloned().collect()
    }

    fn ask(&mut self, url: &str, status: u16) {
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        let fits = |route: &String| {
            route.matches('/').count() == path.matches('/').count()
                && (route.split('/').zip(path.split('/'))).all(|(a, b)| a == b || a.contains('{'))
        };
        let route = self.routes().into_iter().find(fits).expect(url);
        let operation = &self.document["paths"][&route]["get"];
        for (name, _) in query.split('&').filter_map(|it| it.split_once('=')) {
            let parameters = operation["parameters"].as_array().unwrap();
            assert!(parameters.iter().any(|it| it["name"] == name), "{url}");
        }
        let response = http().get(self.daemon.url(url)).send().unwrap();
        assert_eq!(response.status(), status, "{url}");
        let media = response.headers()["content-type"].to_str().unwrap();
        let media = media.split(';').next().unwrap().to_owned();
        let key = if status == 200 { "200" } else { "default" };
        let content = &operation["responses"][key]["content"][&media];
        assert!(content.is_object(), "{url} is {media}");
        let (schema, body) = match media.as_str() {
            "application/json" => (&content["schema"], response.json().unwrap()),
            "text/event-stream" => {
                let mut lines = BufReader::new(response).lines().map(Result::unwrap);
                let data = lines.find(|line| line.starts_with("data: ")).unwrap();
                let body = serde_json::from_str(&data["data: ".len()..]).unwrap();
                (&content["x-events"]["set"], body)
            }
            _ => (&content["schema"], json!(response.text().unwrap())),
        };
        self.answers
            .push(json!({"name": url, "schema": schema, "body": body}));
        self.asked.insert(route);
    }

    fn faults(&self) -> String {
        let input = json!({"document": self.document, "answers": self.answers});
        let mut validator = tool("schema-python");
        validator.arg(workspace().join("tests/tools/openapi.py"));
        Output::with_input(&mut validator, input.to_string())
            .success()
            .stdout
    }
}

const COMMON: [&str; 4] = ["/healthz", "/readyz", "/metrics", "/api/v1/openapi.json"];

#[test]
fn every_route_of_a_daemon_answers_as_the_document_says() {
    let daemon = Daemon::start(&["-f", &corpus("faults.json")]);
    let mut answers = Answers::of(&daemon);
    let fixed = [
        "/api/v1/status",
        "/api/v1/services?namespace=shop",
        "/api/v1/pods?labelSelector=app",
        "/api/v1/overview",
        "/api/v1/check",
        "/api/v1/graph",
        "/api/v1/why?target=dual.shop.svc:80",
        "/api/v1/impact?targets=node/node-a,node/node-b",
        "/api/v1/watch/services",
        "/api/v1/watch/pods",
        "/sd/prometheus?includeNotReady=true",
        "/probe/shop/dual?min=1",
    ];
    for url in COMMON.into_iter().chain(fixed) {
        answers.ask(url, 200);
    }
    for (list, ends) in [
        ("services", &["", "/why", "/map?groupBy=zone"][..]),
        ("pods", &["", "/why"]),
    ] {
        for item in daemon.json(&format!("/api/v1/{list}"))["items"]
            .as_array()
            .unwrap()
        {
            let [namespace, name] = ["namespace", "name"].map(|it| item[it].as_str().unwrap());
            for end in ends {
                answers.ask(&format!("/api/v1/{list}/{namespace}/{name}{end}"), 200);
            }
        }
    }
    let dual = daemon.service("shop", "dual");
    let address = dual["backends"][0]["addresses"][0].as_str().unwrap();
    answers.ask(&format!("/api/v1/ips/{address}"), 200);
    answers.ask("/api/v1/services/shop/none", 404);
    answers.ask("/api/v1/pods?labelSelector=(", 400);
    assert_eq!(answers.asked, answers.routes());
    assert_eq!(answers.faults(), "");

    let services = &mut answers.answers[COMMON.len() + 1]["body"];
    services["items"][0]["ready"] = json!("three");
    assert!(answers.faults().contains("$.items[0].ready"));
}

#[test]
fn a_leader_with_a_registry_and_a_held_fall_answers_as_the_document_says() {
    let site = Site::shared();
    let shop = site.shop.name();
    site.shop.service_with_backends("web", 3);
    let daemon = site.start(&[
        "-n",
        shop,
        "--window=1h",
        "--leader-elect",
        "--lease-namespace",
        shop,
    ]);
    site.wait_for("web", 3);
    site.shop.set_backends("web", 1);
    eventually("the fall", || daemon.service(shop, "web")["ready"] == 1);
    let mut answers = Answers::of(&daemon);
    for url in [
        "status",
        "services",
        "overview",
        &format!("services/{shop}/web"),
    ] {
        answers.ask(&format!("/api/v1/{url}"), 200);
    }
    assert_eq!(answers.faults(), "");
}

#[test]
fn every_route_of_steer_answers_as_its_document_says() {
    let etcd = Etcd::start();
    etcd.put("/headcount/heartbeats/east", r#"{"version": 1}"#);
    etcd.put(
        "/headcount/services/east/shop/web",
        r#"{"version": 1, "count": 3}"#,
    );
    let fleet = format!("fleet://127.0.0.1:{}", etcd.port());
    let daemon = Daemon::spawn(&mut headcount_command(&["steer", &fleet])).ready();
    let mut answers = Answers::of(&daemon);
    for url in COMMON.into_iter().chain(["/api/v1/fleet?name=web"]) {
        answers.ask(url, 200);
    }
    assert_eq!(answers.asked, answers.routes());
    assert_eq!(answers.faults(), "");
}
