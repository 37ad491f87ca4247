//! The rules of counting and debounce, written as plainly as they are stated and sharing no code
//! with the engine.

use std::collections::BTreeMap;

use headcount_core::Debounce;
use serde_json::{Value, json};

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

#[derive(Default)]
struct Backend<'a> {
    /// Of each listing: not terminating, ready, serving.
    conditions: Vec<(bool, bool, bool)>,
    ports: Vec<&'a Value>,
}

impl Backend<'_> {
    fn best(&self) -> (bool, bool, bool) {
        *self.conditions.iter().max().unwrap()
    }

    fn is_ready_on(&self, port: &Value) -> bool {
        let key = |port: &Value| {
            (
                port["name"].clone(),
                port["protocol"].as_str().unwrap_or("TCP").to_owned(),
            )
        };
        self.best().1 && self.ports.iter().any(|listed| key(listed) == key(port))
    }
}

/// A Service's counts, in the shape of the corpus. Addresses must be in canonical form.
pub fn count<'a>(service: &Value, slices: impl Iterator<Item = &'a Value>) -> Value {
    let slices = slices.filter(|slice| {
        slice["metadata"]["namespace"] == service["metadata"]["namespace"]
            && slice["metadata"]["labels"]["kubernetes.io/service-name"]
                == service["metadata"]["name"]
            && slice["addressType"] != "FQDN"
    });
    let listings: Vec<_> = slices
        .flat_map(|slice| items(&slice["endpoints"]).iter().map(move |e| (slice, e)))
        .collect();
    let mut backends = BTreeMap::<_, Backend<'_>>::new();
    for &(slice, endpoint) in &listings {
        let address = &endpoint["addresses"][0];
        let at_address = listings
            .iter()
            .map(|(_, other)| *other)
            .filter(|other| other["addresses"][0] == *address);
        let key = match [endpoint]
            .into_iter()
            .chain(at_address)
            .find_map(|e| e["targetRef"]["uid"].as_str())
        {
            Some(uid) => ("uid", uid),
            None => (
                slice["addressType"].as_str().unwrap(),
                address.as_str().unwrap(),
            ),
        };
        let condition = |name: &str| endpoint["conditions"][name].as_bool();
        let ready = condition("ready").unwrap_or(true);
        let backend = backends.entry(key).or_default();
        backend.conditions.push((
            condition("terminating") != Some(true),
            ready,
            condition("serving").unwrap_or(ready),
        ));
        backend.ports.extend(items(&slice["ports"]));
    }
    let tally = |counts: &dyn Fn(&Backend<'_>) -> bool| {
        let of = |group| {
            backends
                .iter()
                .filter(|(key, backend)| key.0 == group && counts(backend))
                .count()
        };
        of("uid") + of("IPv4").max(of("IPv6"))
    };
    let ports = items(&service["spec"]["ports"]);
    let needs_no_port = ports.is_empty() || service["spec"]["clusterIP"] == "None";
    let by_port = ports.iter().map(|port| {
        (
            port["name"].as_str().unwrap_or(""),
            tally(&|b| b.is_ready_on(port)),
        )
    });
    json!({
        "ready": tally(&|backend| backend.best().1 && (needs_no_port || ports.iter().any(|p| backend.is_ready_on(p)))),
        "serving": tally(&|backend| backend.best().2),
        "terminating": tally(&|backend| !backend.best().0),
        "total": tally(&|_| true),
        "ports": by_port.collect::<Value>(),
    })
}

/// One Service's published value, from every value that its count has had.
pub struct Timeline {
    /// Each value, and when it stopped being current.
    past: Vec<(u32, u64)>,
    current: u32,
    changed: u64,
    pub published: u32,
}

impl Timeline {
    pub fn new(now: u64, ready: u32) -> Self {
        Timeline {
            past: Vec::new(),
            current: ready,
            changed: now,
            published: ready,
        }
    }

    fn target(&self, now: u64, rule: Debounce) -> u32 {
        let is_forgotten = |ended: u64| {
            !rule.hold_zero
                && (self.current == 0 || self.past.iter().any(|past| past.0 == 0 && past.1 > ended))
        };
        let in_window = self
            .past
            .iter()
            .filter(|(_, ended)| now < ended + rule.window_ms && !is_forgotten(*ended));
        in_window
            .map(|(value, _)| *value)
            .fold(self.current, u32::max)
    }

    /// Evaluates the rule at the end of a millisecond.
    pub fn step(&mut self, now: u64, ready: u32, rule: Debounce) {
        if ready != self.current {
            self.past
                .push((std::mem::replace(&mut self.current, ready), now));
        }
        if self.target(now, rule) != self.published && now - self.changed >= rule.min_interval_ms {
            self.published = self.target(now, rule);
            self.changed = now;
        }
    }

    /// Counts a registry's value as current until `ended`. The registry shows it already, so taking
    /// it up is not paced.
    pub fn restore(&mut self, now: u64, value: u32, ended: u64, rule: Debounce) {
        if value > 0 {
            self.past.push((value, ended));
        }
        self.published = self.published.max(value.min(self.target(now, rule)));
    }
}
