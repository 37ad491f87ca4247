//! What a session asks of an API server, and how soon it notices one that is gone, behind or
//! another.

use std::collections::BTreeMap;

use headcount_api::ops::{self, Http};
use headcount_api::{Cause, Fault, Session, StreamId};
use headcount_core::Time;
use serde_json::{Value, json};

use crate::objects::{backends, service};
use crate::{call, configured};

const DAY: u64 = 86_400_000;

struct Watch {
    path: String,
    ends_at: u64,
}

/// A session, and a server that holds `web` in `shop`.
struct Scene {
    session: Session,
    now: u64,
    is_pinged: bool,
    /// Whether new requests get no answer.
    is_silent: bool,
    forbidden: &'static str,
    /// The age at which a proxy cuts each watch.
    proxy_limit: u64,
    version: u64,
    is_empty: bool,
    /// Blanks that make a list large.
    padding: usize,
    watches: BTreeMap<StreamId, Watch>,
    requests: Vec<String>,
}

impl Scene {
    fn new(settings: Value) -> Self {
        let mut session = configured(settings);
        call(&mut session, json!({"op": "follow"}));
        Scene {
            session,
            now: 0,
            is_pinged: true,
            is_silent: false,
            forbidden: "nowhere",
            proxy_limit: DAY,
            version: 1,
            is_empty: false,
            padding: 0,
            watches: BTreeMap::new(),
            requests: Vec::new(),
        }
    }

    fn synced() -> Self {
        let mut scene = Scene::new(json!({"debounce": {}}));
        scene.wait(1_000);
        scene.requests.clear();
        scene
    }

    fn wait(&mut self, millis: u64) {
        let end = self.now + millis;
        loop {
            let now = self.now;
            for (stream, _) in
                Vec::from_iter(self.watches.extract_if(.., |_, watch| watch.ends_at <= now))
            {
                self.end(stream, None);
            }
            let output = self.session.call(ops::Poll { now: Time(now) }).unwrap();
            if output.http.is_empty() {
                if now == end {
                    return;
                }
                let ends = self.watches.values().map(|watch| watch.ends_at);
                self.now = ends
                    .chain(output.next.map(|next| next.0))
                    .fold(end, u64::min)
                    .max(now + 1);
            }
            for request in output.http {
                match request {
                    Http::Get { stream, path, .. } => self.serve(stream, path),
                    Http::Cancel { stream } => {
                        self.watches.remove(&stream);
                    }
                }
            }
        }
    }

    fn serve(&mut self, stream: StreamId, path: String) {
        self.requests.push(path.clone());
        if self.is_silent {
            return;
        }
        let status = if path.contains(self.forbidden) {
            403
        } else {
            200
        };
        call(
            &mut self.session,
            json!({"op": "transport", "stream": stream, "pinged": self.is_pinged}),
        );
        self.session
            .call(ops::Responded {
                now: Time(self.now),
                stream,
                status,
                content_type: String::new(),
            })
            .unwrap();
        if status == 200
            && let Some((_, seconds)) = path.split_once("timeoutSeconds=")
        {
            let lasts = (seconds.parse::<u64>().unwrap() * 1000).min(self.proxy_limit);
            self.watches.insert(
                stream,
                Watch {
                    path,
                    ends_at: self.now + lasts,
                },
            );
            return;
        }
        let (kind, mut items) = match () {
            _ if path.contains("/services") => ("ServiceList", vec![service("web")]),
            _ if path.contains("slices") => ("EndpointSliceList", vec![backends("web", 3)]),
            _ => ("PodList", vec![]),
        };
        items.retain(|_| {
            !self.is_empty && (path.contains("/shop/") || !path.contains("/namespaces/"))
        });
        let list = json!({"kind": kind, "metadata": {"resourceVersion": self.version.to_string()}, "items": items});
        self.session
            .feed(
                Time(self.now),
                stream,
                (" ".repeat(self.padding) + &list.to_string()).as_bytes(),
            )
            .unwrap();
        self.end(stream, None);
    }

    fn end(&mut self, stream: StreamId, fault: Option<Fault>) {
        self.session
            .call(ops::Ended {
                now: Time(self.now),
                stream,
                fault,
            })
            .unwrap();
    }

    fn slice_watch(&self) -> Option<StreamId> {
        self.watches
            .iter()
            .find(|(_, watch)| watch.path.contains("slices"))
            .map(|(stream, _)| *stream)
    }

    /// For so many seconds, the cluster makes `made` changes a second and the watch delivers one.
    /// Returns the second in which the view first was stale.
    fn churn(&mut self, delivered: &mut u64, made: u64, seconds: u64) -> Option<u64> {
        let mut stale_at = None;
        for second in 0..seconds {
            self.version += made;
            *delivered += 1;
            let mut slice = backends("web", 3);
            slice["metadata"]["resourceVersion"] = json!(delivered.to_string());
            let event = json!({"type": "MODIFIED", "object": slice}).to_string() + "\n";
            if let Some(stream) = self.slice_watch() {
                self.session
                    .feed(Time(self.now), stream, event.as_bytes())
                    .unwrap();
            }
            self.wait(1_000);
            if self.failures() > 0 {
                stale_at.get_or_insert(second);
            }
        }
        stale_at
    }

    fn failures(&mut self) -> u64 {
        self.session
            .call(ops::Status {})
            .unwrap()
            .watches
            .iter()
            .map(|watch| watch.failures)
            .sum()
    }

    fn stale_watches(&mut self) -> usize {
        self.session
            .call(ops::Status {})
            .unwrap()
            .watches
            .iter()
            .filter(|watch| watch.stale_for_ms.is_some())
            .count()
    }

    fn lists(&self, plural: &str) -> usize {
        let is_list = |path: &&String| {
            path.contains(plural) && !path.contains("watch") && !path.contains("probe")
        };
        self.requests.iter().filter(is_list).count()
    }

    fn error(&mut self, request: Value) -> Value {
        serde_json::from_slice::<Value>(&self.session.call_json(request.to_string().as_bytes()))
            .unwrap()["error"]
            .take()
    }
}

#[test]
fn an_idle_day_is_long_watches_and_a_list_now_and_then() {
    let mut scene = Scene::synced();
    scene.wait(DAY);
    println!("{} requests in an idle day", scene.requests.len());
    let seconds = scene
        .requests
        .iter()
        .filter_map(|path| path.split_once("timeoutSeconds=")?.1.parse::<u32>().ok());
    assert!(
        seconds
            .clone()
            .all(|seconds| (300..=600).contains(&seconds))
    );
    assert_eq!(
        scene.requests.len(),
        seconds.count() + scene.lists(""),
        "nothing is probed"
    );
    assert!(
        (36..=48).contains(&scene.lists("services"))
            && scene.lists("slices") == scene.lists("services")
    );
    assert_eq!((scene.lists("pods"), scene.failures()), (3, 0));
}

#[test]
fn without_pings_one_probe_stands_for_all_watches_and_finds_a_silent_server_within_30_seconds() {
    for offset in (0..20_000).step_by(1_700) {
        let mut scene = Scene {
            is_pinged: false,
            ..Scene::new(json!({"namespaces": ["shop", "lab"]}))
        };
        scene.wait(200_000 + offset);
        assert!(
            (11..=12).contains(
                &scene
                    .requests
                    .iter()
                    .filter(|path| path.contains("probe"))
                    .count()
            )
        );
        assert_eq!(scene.failures(), 0);
        scene.is_silent = true;
        scene.wait(30_000);
        assert_eq!(scene.stale_watches(), 6);
    }
}

#[test]
fn services_and_slices_are_listed_together_after_either_watch_is_cut_or_ended_early() {
    for fault in [
        None,
        Some(Fault {
            cause: Cause::Unreachable,
            message: "reset".into(),
        }),
    ] {
        let mut scene = Scene::synced();
        let stream = scene.slice_watch().unwrap();
        scene.watches.remove(&stream);
        scene.end(stream, fault);
        assert_eq!(scene.stale_watches(), 2);
        scene.wait(60_000);
        assert_eq!(
            ["services", "slices", "pods"].map(|plural| scene.lists(plural)),
            [1, 1, 0]
        );
        assert_eq!(scene.stale_watches(), 0);
    }
}

#[test]
fn watches_learn_to_end_before_a_proxy_ends_them() {
    let mut scene = Scene {
        proxy_limit: 60_000,
        ..Scene::new(json!({}))
    };
    scene.wait(300_000);
    scene.requests.clear();
    scene.wait(1_200_000);
    assert_eq!(scene.lists(""), 0);
}

#[test]
fn a_busy_watch_that_keeps_up_is_never_stale() {
    let mut scene = Scene::synced();
    assert_eq!(scene.churn(&mut 1, 1, 240), None);
    assert!(
        (15..=20).contains(&scene.requests.len()),
        "{:?}",
        scene.requests
    );
}

#[test]
fn a_watch_that_falls_behind_is_stale_within_30_seconds_and_a_small_list_catches_up() {
    let mut scene = Scene::synced();
    assert!(scene.churn(&mut 1, 5, 29).is_some());
    assert!(
        scene
            .requests
            .iter()
            .any(|path| path.ends_with("endpointslices?limit=500")),
        "{:?}",
        scene.requests
    );
}

#[test]
fn a_backlog_that_is_smaller_than_a_list_is_followed_to_its_end() {
    let mut scene = Scene {
        padding: 1 << 20,
        ..Scene::new(json!({}))
    };
    scene.wait(1_000);
    let mut delivered = 1;
    scene.version += 40;
    assert!(scene.churn(&mut delivered, 0, 39).is_some());
    assert_eq!(scene.stale_watches(), 1);
    scene.churn(&mut delivered, 0, 1);
    assert_eq!((scene.stale_watches(), scene.lists("slices")), (0, 1));
}

#[test]
fn a_daemon_goes_on_without_a_forbidden_namespace_and_never_calls_it_empty() {
    let settings = json!({"namespaces": ["shop", "lab"], "debounce": {}});
    let mut scene = Scene {
        forbidden: "/lab/",
        ..Scene::new(settings)
    };
    scene.wait(600_000);
    assert!(
        scene.lists("/lab/services") < 40,
        "a refusal is tried again about twice a minute"
    );
    let all = call(&mut scene.session, json!({"op": "services"}));
    assert_eq!(
        (&all["items"][0]["published"], &all["unreadNamespaces"]),
        (&json!(3), &json!(["lab"]))
    );
    for request in [
        json!({"op": "services", "namespace": "lab"}),
        json!({"op": "service", "namespace": "lab", "name": "web"}),
        json!({"op": "pods", "namespace": "lab"}),
        json!({"op": "check", "namespace": "lab"}),
        json!({"op": "watch-services", "namespace": "lab"}),
        json!({"op": "targets", "service": "lab/web"}),
        json!({"op": "resolve", "name": "Web.Lab.svc.headcount.internal."}),
    ] {
        let error = scene.error(request.clone());
        assert!(
            error["code"] == "not-synced" && error["message"].to_string().contains("forbidden"),
            "{request}"
        );
    }
    scene.forbidden = "nowhere";
    scene.wait(31_000);
    assert_eq!(
        call(
            &mut scene.session,
            json!({"op": "services", "namespace": "lab"})
        )
        .get("unreadNamespaces"),
        None
    );
}

#[test]
fn a_question_gets_no_partial_answer_nor_does_a_daemon_that_can_read_nothing() {
    for (debounce, forbidden) in [(Value::Null, "/lab/"), (json!({}), "/namespaces/")] {
        let mut scene = Scene {
            forbidden,
            ..Scene::new(json!({"namespaces": ["shop", "lab"], "debounce": debounce}))
        };
        scene.wait(60_000);
        assert_eq!(scene.error(json!({"op": "services"}))["code"], "not-synced");
    }
}

#[test]
fn a_list_that_lacks_a_service_has_the_other_namespaces_listed_too() {
    for (is_empty, lists) in [(false, 0), (true, 1)] {
        let mut scene = Scene::new(json!({"namespaces": ["shop", "lab"], "debounce": {}}));
        scene.wait(1_000);
        scene.requests.clear();
        scene.is_empty = is_empty;
        let (stream, _) = scene
            .watches
            .extract_if(.., |_, watch| watch.path.contains("shop/services"))
            .next()
            .unwrap();
        scene.end(stream, None);
        scene.wait(60_000);
        assert_eq!(
            ["shop/services", "lab/services", "lab/endpointslices"].map(|path| scene.lists(path)),
            [1, lists, lists]
        );
    }
}

#[test]
fn a_lag_that_is_spread_over_namespaces_whose_watches_each_pause_is_found_within_30_seconds() {
    for (made, is_late) in [(1, false), (5, true)] {
        let namespaces = ["a", "b", "c", "d", "e"];
        let mut scene = Scene::new(json!({"namespaces": namespaces}));
        for (delivered, namespace) in (2..31).zip(namespaces.iter().cycle()) {
            scene.wait(1_000);
            scene.version += made;
            let mut slice = backends(&format!("{namespace}/web"), 3);
            slice["metadata"]["resourceVersion"] = json!(delivered.to_string());
            let event = json!({"type": "MODIFIED", "object": slice}).to_string() + "\n";
            let path = format!("/{namespace}/endpointslices");
            let (stream, _) = scene
                .watches
                .iter()
                .find(|(_, watch)| watch.path.contains(&path))
                .unwrap();
            scene
                .session
                .feed(Time(scene.now), *stream, event.as_bytes())
                .unwrap();
            if scene.failures() > 0 {
                break;
            }
        }
        assert_eq!(scene.stale_watches(), if is_late { 10 } else { 0 });
    }
}
