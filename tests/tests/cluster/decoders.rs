//! The decoders and the list/watch state machine, against what a real API server sends.

use std::collections::BTreeMap;
use std::io::Read;

use headcount_core::object::Object;
use headcount_core::{Kind, Time};
use headcount_tests::{Api, ControlPlane, Reply, workspace};
use headcount_wire::{Action, Cause, Event, FileReader, Reflector, Watch, to_json};
use reqwest::Method;
use serde_json::{Value, json};

/// Drives a reflector, one request at a time. Its clock moves only when it waits or a response
/// ends.
struct Follower {
    reflector: Reflector,
    now: Time,
    view: BTreeMap<String, Value>,
    events: Vec<String>,
}

impl Follower {
    fn new(kind: Kind, protobuf: bool) -> Self {
        let namespace = Some("shop".into());
        let watch = Watch {
            kind,
            namespace,
            label_selector: None,
            field_selector: None,
            once: false,
            protobuf,
        };
        Follower {
            reflector: Reflector::new(watch, 1),
            now: Time(0),
            view: BTreeMap::new(),
            events: Vec::new(),
        }
    }

    /// Makes the next request, reads it to its end or to the event `last`, and returns its events.
    fn step(&mut self, api: &Api, last: &str) -> String {
        let (id, path, accept) = loop {
            match self.reflector.poll_action(self.now) {
                Some(Action::Get { id, path, accept }) => break (id, path, accept),
                Some(Action::Cancel { .. }) => {}
                None => self.now = self.reflector.poll_timeout().unwrap(),
            }
        };
        let mut response = api
            .request(Method::GET, &path)
            .header("accept", accept)
            .send()
            .unwrap();
        let content_type = response.headers()["content-type"]
            .to_str()
            .unwrap()
            .to_owned();
        assert_eq!(
            content_type.contains("protobuf"),
            accept.contains("protobuf"),
            "{path}"
        );
        let status = response.status().as_u16();
        self.handle(|reflector, now, sink| {
            reflector.handle_response(now, id, status, &content_type, sink)
        });
        let mut chunk = [0; 300];
        while self.events.last().is_none_or(|event| event != last)
            && let length @ 1.. = response.read(&mut chunk).unwrap()
        {
            self.handle(|reflector, now, sink| {
                reflector.handle_bytes(now, id, &chunk[..length], sink)
            });
        }
        self.now = self.now + 1_000;
        self.handle(|reflector, now, sink| reflector.handle_end(now, id, None, sink));
        std::mem::take(&mut self.events).join(" ")
    }

    fn handle(&mut self, call: impl FnOnce(&mut Reflector, Time, &mut dyn FnMut(Event<'_>))) {
        call(&mut self.reflector, self.now, &mut |event| {
            self.events.push(match event {
                Event::Applied(object) => {
                    self.view
                        .insert(object.meta.name.to_string(), as_value(&object));
                    format!("+{}", object.meta.name)
                }
                Event::Deleted(name) => format!("-{}", name.name),
                Event::Lost(fault) if fault.cause == Cause::Forbidden => fault.message,
                Event::Lost(fault) => format!("{:?}", fault.cause),
                event => format!("{event:?}"),
            });
        });
    }
}

fn as_value(object: &Object<'_>) -> Value {
    serde_json::from_str(&to_json(object)).unwrap()
}

fn read_file(bytes: &[u8]) -> Vec<(Kind, Value)> {
    let mut reader = FileReader::new();
    let mut objects = Vec::new();
    let mut sink = |object: Object<'_>, _| {
        objects.push((object.kind(), as_value(&object)));
        Ok(())
    };
    reader.feed(bytes, &mut sink).unwrap();
    reader.finish(&mut sink).unwrap();
    objects
}

/// Creates objects that use every field of the model, and returns them as they read from their
/// manifest.
fn fill(plane: &ControlPlane) -> Vec<(Kind, Value)> {
    let manifest = workspace().join("crates/wire/tests/data/everything.yaml");
    plane
        .kubectl(&[
            "create",
            "--validate=false",
            "-f",
            manifest.to_str().unwrap(),
        ])
        .success();
    let objects = read_file(&std::fs::read(manifest).unwrap());
    for (kind, object) in objects
        .iter()
        .filter(|(_, object)| object["status"].is_object())
    {
        let name = object["metadata"]["name"].as_str().unwrap();
        let path = format!("/api/v1/namespaces/shop/{}/{name}/status", kind.plural());
        plane
            .api()
            .patch(&path, &json!({"status": object["status"]}));
    }
    objects
}

/// Whether `whole` has everything in `part`. The server adds to what it is given.
fn contains(whole: &Value, part: &Value) -> bool {
    match part {
        Value::Object(fields) => fields.iter().all(|(key, part)| contains(&whole[key], part)),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .all(|(index, part)| contains(&whole[index], part)),
        _ => whole == part,
    }
}

#[test]
fn json_protobuf_kubectl_and_the_manifest_agree() {
    let plane = ControlPlane::start();
    let manifests = fill(&plane);
    for &kind in Kind::ALL.iter().filter(|kind| kind.has_body()) {
        let [json, protobuf] = [false, true].map(|protobuf| {
            let mut follower = Follower::new(kind, protobuf);
            assert!(
                follower
                    .step(plane.api(), "")
                    .ends_with("ListCompleted Live"),
                "{kind}"
            );
            follower.view
        });
        assert_eq!(json, protobuf, "{kind}");
        for (_, manifest) in manifests.iter().filter(|(of, _)| *of == kind) {
            let (mut manifest, stored) = (
                manifest.clone(),
                &json[manifest["metadata"]["name"].as_str().unwrap()],
            );
            if kind == Kind::Job {
                // The server makes up a selector of its own.
                manifest["spec"]["selector"] = json!({});
            }
            assert!(
                contains(stored, &manifest),
                "{stored:#}\nlacks some of\n{manifest:#}"
            );
        }
        if matches!(kind, Kind::Pod | Kind::Service | Kind::EndpointSlice) {
            for format in ["json", "yaml"] {
                let dump = plane
                    .kubectl(&["get", kind.plural(), "-n", "shop", "-o", format])
                    .success()
                    .stdout;
                let dumped: Vec<_> = read_file(dump.as_bytes())
                    .into_iter()
                    .map(|(_, object)| object)
                    .collect();
                assert_eq!(
                    dumped,
                    json.values().cloned().collect::<Vec<_>>(),
                    "{kind} as {format}"
                );
            }
        }
    }
}

#[test]
fn both_formats_follow_changes_an_expiry_and_a_missing_right() {
    let mut plane = ControlPlane::start();
    fill(&plane);
    let pods = "/api/v1/namespaces/shop/pods";
    let mut followers = [false, true].map(|protobuf| Follower::new(Kind::Pod, protobuf));
    for follower in &mut followers {
        assert_eq!(
            follower.step(plane.api(), ""),
            "ListStarted +web-1 +web-2 ListCompleted Live"
        );
    }

    plane.api().delete(&format!("{pods}/web-1"));
    plane.api().delete(&format!("{pods}/web-2"));
    for follower in &mut followers {
        assert!(follower.step(plane.api(), "-web-2").starts_with("+web-1"));
        assert!(follower.view["web-1"]["metadata"]["deletionTimestamp"].is_string());
    }
    assert_eq!(followers[0].view, followers[1].view);

    plane.api().patch(
        &format!("{pods}/web-1"),
        &json!({"metadata": {"labels": {"tier": "back"}}}),
    );
    plane.restart_api();
    for follower in &mut followers {
        assert_eq!(follower.step(plane.api(), ""), "Expired");
        assert_eq!(
            follower.step(plane.api(), ""),
            "ListStarted +web-1 ListCompleted Live"
        );
    }

    let mut stranger = Follower::new(Kind::Pod, true);
    let request = plane
        .api()
        .request(Method::GET, pods)
        .header("impersonate-user", "bob");
    let refusal = Reply::to(request.try_clone().unwrap()).unwrap().json()["message"].take();
    let body = request
        .header("accept", "application/vnd.kubernetes.protobuf")
        .send()
        .unwrap()
        .bytes()
        .unwrap();
    let Some(Action::Get { id, .. }) = stranger.reflector.poll_action(Time(0)) else {
        panic!("it asks for nothing")
    };
    stranger.handle(|reflector, now, sink| {
        reflector.handle_response(now, id, 403, "application/vnd.kubernetes.protobuf", sink);
        reflector.handle_bytes(now, id, &body, sink);
        reflector.handle_end(now, id, None, sink);
    });
    assert!(
        stranger.events[0].contains(refusal.as_str().unwrap()),
        "{:?}",
        stranger.events
    );
}

/// A younger control plane stands in for one whose etcd was restored: its version is behind the
/// view's.
#[test]
fn a_server_that_is_behind_the_view_is_listed_again() {
    let mut follower = Follower::new(Kind::Service, true);
    {
        let plane = ControlPlane::start();
        fill(&plane);
        for round in 0..200 {
            let patch = json!({"metadata": {"labels": {"round": round.to_string()}}});
            plane
                .api()
                .patch("/api/v1/namespaces/shop/services/web", &patch);
        }
        assert!(
            follower
                .step(plane.api(), "")
                .ends_with("+web ListCompleted Live")
        );
    }
    let Some(Action::Get { id, .. }) = follower.reflector.poll_action(follower.now) else {
        panic!("it does not watch")
    };
    follower.handle(|reflector, now, sink| reflector.handle_end(now, id, None, sink));

    let restored = ControlPlane::start();
    assert_eq!(
        follower.step(restored.api(), ""),
        "Unreachable ListStarted ListCompleted Live"
    );
}
