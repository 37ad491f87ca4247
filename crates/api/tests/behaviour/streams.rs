//! Readers that follow a list by `set`, `add` and `remove` end up with that list, whenever they
//! ask.

use std::collections::BTreeMap;

use fastrand::Rng;
use headcount_api::Session;
use serde_json::{Value, json};

use crate::objects::{backends, object, service, with};
use crate::properties::pick;
use crate::{call, configured};

struct Reader {
    /// `services` or `pods`.
    list: &'static str,
    filter: Value,
    items: BTreeMap<String, Value>,
    revision: Value,
    is_paged: bool,
}

fn keyed(items: &Value) -> BTreeMap<String, Value> {
    items
        .as_array()
        .unwrap()
        .iter()
        .map(|item| (key(item), item.clone()))
        .collect()
}

fn key(item: &Value) -> String {
    format!("{}/{}", item["namespace"], item["name"])
}

impl Reader {
    fn new(list: &'static str, filter: Value) -> Self {
        Reader {
            list,
            filter,
            items: BTreeMap::new(),
            revision: Value::Null,
            is_paged: false,
        }
    }

    fn request(&self, op: &str) -> Value {
        with(self.filter.clone(), "op", json!(op))
    }

    /// Starts again from a list in pages of one item, while the cluster changes between them.
    fn read_pages(&mut self, session: &mut Session, random: &mut Rng, now: u64) {
        let mut request = with(self.request(self.list), "limit", json!(1));
        self.items = BTreeMap::new();
        self.is_paged = true;
        loop {
            let page = call(session, request.clone());
            self.items.extend(keyed(&page["items"]));
            self.revision = page["revision"].clone();
            let Some(token) = page.get("continue") else {
                return;
            };
            request["continue"] = token.clone();
            for _ in 0..4 {
                change(session, random, now);
            }
        }
    }

    /// Takes an update, and tells whether it was a set.
    fn catch_up(&mut self, session: &mut Session) -> bool {
        let request = with(
            self.request(&format!("watch-{}", self.list)),
            "revision",
            self.revision.clone(),
        );
        let update = call(session, request);
        if let Some(set) = update.get("set") {
            self.items = keyed(set);
        }
        for change in update["changes"].as_array().unwrap() {
            let item = &change["item"];
            let is_news = if change["type"] == "add" {
                self.items.insert(key(item), item.clone()).as_ref() != Some(item)
            } else {
                self.items.remove(&key(item)).as_ref() == Some(item)
            };
            assert!(
                is_news || self.is_paged,
                "{change} tells the reader nothing"
            );
        }
        self.revision = update["revision"].clone();
        self.is_paged = false;
        assert_eq!(
            self.items,
            keyed(&call(session, self.request(self.list))["items"]),
            "{}",
            self.filter
        );
        update.get("set").is_some()
    }
}

fn pod(name: &str, app: &str, phase: &str) -> Value {
    object(
        "Pod",
        name,
        json!({"metadata": {"labels": {"app": app}}, "status": {"phase": phase}}),
    )
}

fn change(session: &mut Session, random: &mut Rng, now: u64) {
    let name = pick(random, &["shop/a", "shop/b", "shop/c", "lab/a"]);
    let object = match random.u8(..4) {
        0 => service(name),
        1 => backends(name, random.u32(..3)),
        _ => pod(
            name,
            pick(random, &["web", "db"]),
            pick(random, &["Pending", "Running"]),
        ),
    };
    let event_type = pick(random, &["ADDED", "MODIFIED", "MODIFIED", "DELETED"]);
    call(
        session,
        json!({"op": "apply", "at": now, "type": event_type, "object": object}),
    );
}

fn live_session(seed: u64) -> Session {
    configured(json!({"seed": seed, "debounce": {"windowMs": 9, "minIntervalMs": 2}}))
}

#[test]
fn a_reader_holds_the_list_after_every_update() {
    for seed in 0..50 {
        let mut random = Rng::with_seed(seed);
        let mut session = live_session(seed);
        let mut readers = [
            Reader::new("services", json!({})),
            Reader::new("services", json!({"namespace": "shop"})),
            Reader::new("pods", json!({})),
            Reader::new(
                "pods",
                json!({"namespace": "shop", "labelSelector": "app=web"}),
            ),
            Reader::new("pods", json!({"fieldSelector": "status.phase=Running"})),
        ];
        for now in 0..100 {
            change(&mut session, &mut random, now);
            let reader = &mut readers[random.usize(..5)];
            if random.u8(..5) == 0 {
                reader.read_pages(&mut session, &mut random, now);
            } else {
                assert_eq!(
                    reader.revision.is_null(),
                    reader.catch_up(&mut session),
                    "seed {seed}"
                );
            }
        }
    }
}

#[test]
fn a_reader_that_is_too_far_behind_or_from_another_run_gets_a_set() {
    let mut session = live_session(1);
    let mut reader = Reader::new("pods", json!({}));
    reader.catch_up(&mut session);
    let pods: Value = (0..5000)
        .map(|number| pod("a", &number.to_string(), "Running"))
        .collect();
    call(
        &mut session,
        json!({"op": "load", "text": pods.to_string()}),
    );
    assert!(reader.catch_up(&mut session));

    let mut restarted = live_session(2);
    Reader::new("pods", json!({})).catch_up(&mut restarted);
    call(
        &mut restarted,
        json!({"op": "load", "text": pods.to_string()}),
    );
    assert!(reader.catch_up(&mut restarted));
}

#[test]
fn a_status_write_that_changes_nothing_we_use_emits_nothing() {
    let mut session = live_session(1);
    let generations = ["10:00", "10:01"].map(|time| {
        let ready = json!([{"type": "Ready", "status": "True", "lastProbeTime": time}]);
        let object = with(pod("a", "web", "Running"), "status.conditions", ready);
        call(
            &mut session,
            json!({"op": "apply", "object": with(object, "metadata.resourceVersion", json!(time))}),
        );
        call(&mut session, json!({"op": "poll"}))["pulse"].take()
    });
    assert_eq!(generations[0], generations[1]);
}
