//! The demo's API server: it holds objects, lists them, and streams their changes.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use headcount_api::Fault;
use headcount_core::Kind;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::runtime::cluster::{ApiServer, Response};

/// A watch that is further behind than this is told to list again.
const HISTORY: usize = 1000;

#[derive(Default)]
struct Store {
    version: u64,
    /// By kind, namespace and name.
    objects: BTreeMap<[String; 3], Value>,
    events: VecDeque<(u64, Value)>,
}

#[derive(Default)]
pub struct Simulated(watch::Sender<Store>);

fn key(object: &Value) -> [String; 3] {
    [
        &object["kind"],
        &object["metadata"]["namespace"],
        &object["metadata"]["name"],
    ]
    .map(Value::to_string)
}

impl Simulated {
    /// Stores an object, or removes it. An object that is already so causes no event.
    pub fn write(&self, mut object: Value, deleted: bool) {
        self.0.send_if_modified(|store| {
            let before = if deleted {
                store.objects.remove(&key(&object))
            } else {
                store.objects.insert(key(&object), object.clone())
            };
            let event = match before {
                _ if deleted => "DELETED",
                None => "ADDED",
                Some(before) if before != object => "MODIFIED",
                Some(_) => return false,
            };
            store.version += 1;
            object["metadata"]["resourceVersion"] = store.version.to_string().into();
            store
                .events
                .push_back((store.version, json!({"type": event, "object": object})));
            if store.events.len() > HISTORY {
                store.events.pop_front();
            }
            true
        });
    }
}

impl Store {
    /// The watch events after `version` that pass `wanted`, one to a line.
    fn events_after(&self, version: u64, wanted: impl Fn(&Value) -> bool) -> String {
        if self
            .events
            .front()
            .is_some_and(|(oldest, _)| version + 1 < *oldest)
        {
            let expired = json!({"kind": "Status", "code": 410, "reason": "Expired"});
            return format!("{}\n", json!({"type": "ERROR", "object": expired}));
        }
        self.events
            .iter()
            .filter(|(at, event)| *at > version && wanted(&event["object"]))
            .map(|(_, event)| format!("{event}\n"))
            .collect()
    }
}

#[async_trait]
impl ApiServer for Simulated {
    async fn get(&self, path: &str, _accept: &str, _compressed: bool) -> Result<Response, Fault> {
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let number = |name: &str| {
            url::form_urlencoded::parse(query.as_bytes())
                .find(|(key, _)| key == name)?
                .1
                .parse::<u64>()
                .ok()
        };
        let kind = Kind::ALL
            .iter()
            .find(|kind| path.rsplit('/').next() == Some(kind.plural()))
            .map_or("", |kind| kind.name());
        let namespace = path
            .split_once("/namespaces/")
            .and_then(|(_, rest)| rest.split('/').next())
            .map(str::to_owned);
        let wanted = move |object: &Value| {
            object["kind"] == kind
                && namespace
                    .as_ref()
                    .is_none_or(|name| object["metadata"]["namespace"] == **name)
        };
        // Of the requests that the core makes, only a watch has both.
        let body = if let Some((version, seconds)) =
            number("resourceVersion").zip(number("timeoutSeconds"))
        {
            let mut changes = self.0.subscribe();
            changes.mark_changed();
            let events = stream::unfold(
                (changes, version, wanted),
                async |(mut changes, version, wanted)| {
                    changes.changed().await.ok()?;
                    let store = changes.borrow_and_update();
                    let lines = store.events_after(version, &wanted);
                    let latest = store.version;
                    drop(store);
                    Some((lines, (changes, latest, wanted)))
                },
            );
            events
                .take_until(tokio::time::sleep(Duration::from_secs(seconds)))
                .boxed()
        } else {
            let store = self.0.borrow();
            let items: Vec<_> = store
                .objects
                .values()
                .filter(|object| wanted(object))
                .collect();
            let list = json!({
                "kind": format!("{kind}List"),
                "metadata": {"resourceVersion": store.version.to_string()},
                "items": items,
            });
            stream::iter([list.to_string()]).boxed()
        };
        Ok(Response {
            status: 200,
            content_type: "application/json".to_owned(),
            retry_after: None,
            is_pinged: true,
            body: body.map(|text| Ok(Bytes::from(text))).boxed(),
        })
    }
}
