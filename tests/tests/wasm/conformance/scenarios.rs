//! What the suite asks: the whole corpus, and seeded random sessions that use every request.

use std::collections::BTreeMap;
use std::fs;

use fastrand::Rng;
use headcount_tests::{corpus, objects, workspace};
use serde_json::{Value, json};

use super::script::{Script, Suite};

const SEEDS: u64 = 12;

/// Without `daemon`, it leaves out what the npm module does.
pub fn all(daemon: bool) -> Suite {
    let mut script = Script::new(daemon);
    dumps(&mut script);
    folders(&mut script);
    selectors(&mut script);
    timelines(&mut script);
    let objects = read("faults.json")["items"].take();
    for seed in 0..SEEDS {
        let mut random = Random {
            script: &mut script,
            rng: Rng::with_seed(seed),
            objects: items(&objects),
            now: 0,
        };
        random.files();
        random.cluster();
    }
    script.suite
}

fn read(name: &str) -> Value {
    serde_json::from_slice(&fs::read(corpus(name)).unwrap()).unwrap()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn folders(script: &mut Script) {
    let files = [
        "bundle-redacted-addresses/pods/shop.json",
        "bundle-redacted-addresses/services/shop.json",
        "folder-with-chart/chart/Chart.yaml",
        "folder-with-chart/chart/templates/service.yaml",
        "folder-with-foreign-file/secret-template.yaml",
        "folder-with-foreign-file/seed.json",
        "kustomization-namespace/app/service.yaml",
        "kustomization-namespace/kustomization.yaml",
        "openshift-template.yaml",
    ];
    script.call(json!({"op": "configure"}));
    script
        .call(json!({"op": "open-folder", "name": "field", "files": files, "exclude": ["seed.*"]}));
    while let file @ Value::Object(_) = script.call(json!({"op": "next-file"})) {
        let path = files[file["index"].as_u64().unwrap() as usize];
        let bytes = fs::read(corpus(&format!("field/{path}"))).unwrap();
        script.feed(0, &file["stream"], &bytes);
        script.call(json!({"op": "finish", "stream": file["stream"]}));
    }
    for op in ["left-out", "pods", "check"] {
        script.call(json!({"op": op}));
    }
}

fn dumps(script: &mut Script) {
    let yaml = workspace().join("crates/wire/tests/data/everything.yaml");
    let mut texts = [
        corpus("faults.json").into(),
        corpus("mixed.json").into(),
        yaml,
    ]
    .map(|path| fs::read_to_string(path).unwrap())
    .to_vec();
    texts.extend(
        items(&read("slices.json"))
            .iter()
            .map(|case| case["items"].to_string()),
    );
    let record = json!({"version": 1, "count": 3, "weight": 0.5}).to_string();
    let puts =
        ["services/a/shop/web", "services/b/shop/web"].map(|key| json!({"put": [key, record]}));
    let fleet = script.call(json!({"op": "fleet", "events": [puts[0], puts[1], "list-completed"]}));
    assert_eq!(fleet["items"][0]["total"], 6);
    for text in texts {
        script.call(json!({"op": "configure"}));
        assert!(
            script.call(json!({"op": "load", "text": text, "name": "corpus"}))["objects"].as_u64()
                > Some(0)
        );
        for op in ["check", "graph", "impact", "status", "targets", "overview"] {
            script.call(json!({"op": op}));
        }
        for op in ["audit", "graph", "overview"] {
            let mut request = json!({"op": "part", "of": {"op": op}, "effort": 1024});
            while let Some(next) = script.call(request.clone()).get("continue")
                && !next.is_null()
            {
                request["continue"] = next.clone();
            }
        }
        script.call(json!({"op": "audit", "ignore": ["shop/checkout:selector-near-miss"]}));
        script.call(json!({"op": "wait", "services": ["shop/checkout"], "webhooks": true}));
        for service in items(&script.call(json!({"op": "services"}))["items"]) {
            ask_about_service(script, service);
        }
        for pod in items(&script.call(json!({"op": "pods"}))["items"])
            .iter()
            .step_by(5)
        {
            ask_about_pod(script, pod);
        }
    }
}

fn ask_about_service(script: &mut Script, service: &Value) {
    let namespace = &service["namespace"];
    let name = &service["name"];
    for op in ["service", "why", "service-map"] {
        script.call(json!({"op": op, "namespace": namespace, "name": name}));
    }
    script.call(json!({"op": "trace", "namespace": namespace, "target": name}));
    script.call(json!({"op": "trace", "target": "https://shop.example/cart"}));
    let domain = format!(
        "{}.{}.svc.headcount.internal",
        name.as_str().unwrap_or(""),
        namespace.as_str().unwrap_or("")
    );
    script.call(json!({"op": "resolve", "name": domain, "type": "ANY"}));
    script.call(json!({"op": "touched", "since": 0}));
    script.call(json!({"op": "probe", "namespace": namespace, "name": name}));
}

fn ask_about_pod(script: &mut Script, pod: &Value) {
    let pod = script.call(json!({"op": "pod", "namespace": pod["namespace"], "name": pod["name"]}));
    script.call(json!({"op": "ip", "address": pod["ips"][0]}));
    script.call(json!({"op": "why-pod", "namespace": pod["namespace"], "name": pod["name"]}));
}

fn selectors(script: &mut Script) {
    let corpus = read("selectors.json");
    let labels: Vec<_> = corpus["labels"].as_object().unwrap().values().collect();
    let cases = corpus.as_object().unwrap().values().flat_map(items);
    let expressions = ["In", "NotIn", "Exists", "DoesNotExist", "Near"].into_iter().flat_map(|operator| {
        [json!([]), json!(["web", "api"])]
            .map(|values| json!({"matchExpressions": [{"key": "app", "operator": operator, "values": values}]}))
    });
    let others = [
        json!(null),
        json!({}),
        json!({"matchLabels": {"app": "api"}}),
        json!({"app": "api"}),
    ];
    for (number, selector) in cases
        .map(|case| case["selector"].clone())
        .chain(expressions)
        .chain(others)
        .enumerate()
    {
        script.call(json!({"op": "parse-selector", "selector": selector}));
        script.call(
            json!({"op": "matches", "selector": selector, "labels": labels[number % labels.len()]}),
        );
    }
}

fn timelines(script: &mut Script) {
    for case in items(&read("debounce.json")) {
        let rule = json!({"windowMs": case["windowMs"], "minIntervalMs": case["minIntervalMs"], "holdZero": case["holdZero"]});
        script.call(json!({"op": "configure", "debounce": rule}));
        let stream = script.call(json!({"op": "open", "format": "recording"}));
        for sample in items(&case["samples"]) {
            let slice = objects::slice("web", "web", sample[1].as_u64().unwrap_or(0) as usize);
            for object in [objects::service("web"), slice] {
                let line = json!({"at": sample[0], "type": "MODIFIED", "object": object});
                script.feed(0, &stream, format!("{line}\n").as_bytes());
            }
        }
        script.call(json!({"op": "finish", "stream": stream}));
        assert_ne!(script.call(json!({"op": "poll"}))["changes"], json!([]));
    }
}

struct Random<'a> {
    script: &'a mut Script,
    rng: Rng,
    objects: &'a [Value],
    now: u64,
}

impl Random<'_> {
    /// An object of the corpus, now and then with its readiness turned over or with a label beyond
    /// ASCII.
    fn object(&mut self, kind: &str) -> Value {
        let of_kind: Vec<_> = self
            .objects
            .iter()
            .filter(|object| object["kind"] == kind)
            .collect();
        let mut text = self.rng.choice(of_kind).unwrap().to_string();
        if self.rng.bool() {
            text = text.replacen(r#""ready":true"#, r#""ready":false"#, self.rng.usize(1..4));
        }
        let mut object: Value = serde_json::from_str(&text).unwrap();
        if self.rng.u8(..8) == 0 {
            object["metadata"]["labels"]["note"] = "\u{feff}é\u{1f980}\"\n".into();
        }
        object
    }

    fn any_object(&mut self) -> Value {
        let kind = self
            .rng
            .choice(["Pod", "Service", "EndpointSlice"])
            .unwrap();
        self.object(kind)
    }

    /// Feeds text in random chunks, and one time in twelve with a byte damaged.
    fn feed(&mut self, stream: &Value, text: String) {
        let mut bytes = text.into_bytes();
        if self.rng.u8(..12) == 0 {
            let at = self.rng.usize(..bytes.len());
            bytes[at] = self.rng.u8(..);
        }
        for chunk in bytes.chunks(self.rng.usize(500..20_000)) {
            self.script.feed(self.now, stream, chunk);
        }
    }

    fn ask(&mut self, revision: &mut Value) {
        let service = self.object("Service");
        let pod = self.object("Pod");
        ask_about_service(self.script, &service["metadata"]);
        ask_about_pod(self.script, &pod["metadata"]);
        let page = self.script.call(json!({"op": "services", "limit": 3}));
        self.script
            .call(json!({"op": "services", "limit": 3, "continue": page["continue"]}));
        self.script
            .call(json!({"op": "watch-pods", "labelSelector": "app!=big", "revision": revision}));
        *revision = self
            .script
            .call(json!({"op": "watch-services", "revision": revision}))["revision"]
            .take();
    }

    fn files(&mut self) {
        self.script.call(
            json!({"op": "configure", "seed": self.rng.u32(..), "debounce": {"windowMs": 5_000}}),
        );
        let mut revision = Value::Null;
        for _ in 0..4 {
            let stream = self.script.call(json!({"op": "open", "name": "random"}));
            let objects: Vec<_> = (0..30).map(|_| self.any_object()).collect();
            self.feed(&stream, json!(objects).to_string());
            self.script.call(json!({"op": if self.rng.u8(..5) == 0 { "discard" } else { "finish" }, "stream": stream}));
            for object in objects.iter().step_by(3) {
                self.now += self.rng.u64(..2_000);
                let at = self.now;
                let name = &object["metadata"]["name"];
                let request = match (object["kind"].as_str(), self.rng.u8(..4)) {
                    (_, 0) => json!({"op": "apply", "at": at, "type": "DELETED", "object": object}),
                    (Some("Pod"), 1) => {
                        json!({"op": "write-status", "at": at, "name": name, "pod": {"status": {}}})
                    }
                    (Some("Pod"), 2) => {
                        json!({"op": "suppose-pod", "at": at, "name": name, "ready": true})
                    }
                    (Some("Service"), 1) => {
                        json!({"op": "suppose-service", "at": at, "name": name, "selector": "app=big"})
                    }
                    (Some("Service"), 2) => {
                        json!({"op": "suppose-window", "at": at, "window": "1.5s"})
                    }
                    _ => json!({"op": "apply", "at": at, "object": self.any_object()}),
                };
                self.script.call(request);
                self.script.call(json!({"op": "poll", "now": at}));
            }
            self.ask(&mut revision);
        }
    }

    /// Plays an API server and a registry, both of which fail now and then.
    fn cluster(&mut self) {
        // Past 2^32, where a 32-bit build would go wrong.
        self.now = 1_800_000_000_000;
        let registries = Vec::from_iter(
            self.script
                .daemon
                .then(|| json!({"name": "registry", "addresses": "pods"})),
        );
        let seed = self.rng.u32(..);
        let debounce = json!({"windowMs": 5_000});
        self.script.call(
            json!({"op": "configure", "seed": seed, "debounce": debounce, "registries": registries, "record": true}),
        );
        self.script.call(json!({"op": "follow", "json": true}));
        let mut watches = BTreeMap::new();
        let mut revision = Value::Null;
        for round in 1..=40 {
            self.now += self.rng.u64(1..3_000);
            let output = self.script.call(json!({"op": "poll", "now": self.now}));
            self.now += 1;
            for request in items(&output["http"])
                .iter()
                .filter(|request| request["type"] == "get")
            {
                watches.extend(
                    self.respond(request)
                        .map(|kind| (kind, request["stream"].clone())),
                );
            }
            for (kind, stream) in &watches {
                let event = json!({"type": self.rng.choice(["MODIFIED", "MODIFIED", "DELETED"]), "object": self.object(kind)});
                self.feed(stream, format!("{event}\n"));
            }
            for job in items(&output["jobs"]) {
                let reply = match &job["job"]["writes"] {
                    _ if self.rng.u8(..6) == 0 => json!({"failed": "it is down"}),
                    Value::Array(writes) => json!({"outcomes": vec!["written"; writes.len()]}),
                    _ => {
                        json!({"found": [{"service": {"namespace": "shop", "name": "big"}, "count": 200}]})
                    }
                };
                let remarks = json!({"lostRecords": round % 7 == 0});
                self.script.call(
                    json!({"op": "remarked", "now": self.now, "registry": 0, "remarks": remarks}),
                );
                self.script
                    .call(json!({"op": "replied", "now": self.now, "registry": 0, "reply": reply}));
            }
            if round % 10 == 0 {
                self.ask(&mut revision);
                self.script.call(json!({"op": "status"}));
                self.script.call(
                    json!({"op": "standby", "now": self.now, "standby": self.rng.u8(..4) == 0}),
                );
            }
        }
    }

    /// Answers a list whole. For a watch, returns its kind.
    fn respond(&mut self, request: &Value) -> Option<&'static str> {
        let stream = &request["stream"];
        let path = request["path"].as_str().unwrap();
        let kind = ["Pod", "Service", "EndpointSlice"]
            .into_iter()
            .find(|kind| path.contains(&kind.to_lowercase()))
            .unwrap();
        let status = self
            .rng
            .choice([200, 200, 200, 200, 200, 200, 410, 503])
            .unwrap();
        let now = self.now;
        let content_type = "application/json";
        self.script.call(json!({"op": "transport", "stream": stream, "retryAfterMs": 100, "pinged": now.is_multiple_of(2)}));
        self.script.call(
            json!({"op": "responded", "now": now, "stream": stream, "status": status, "contentType": content_type}),
        );
        if status == 200 && path.contains("watch=true") {
            return Some(kind);
        }
        let objects: Vec<_> = (0..20).map(|_| self.object(kind)).collect();
        let list = format!(
            r#"{{"kind":"{kind}List","metadata":{{"resourceVersion":"9"}},"items":{}}}"#,
            json!(objects)
        );
        self.feed(stream, list);
        self.script
            .call(json!({"op": "ended", "now": now, "stream": stream}));
        None
    }
}
