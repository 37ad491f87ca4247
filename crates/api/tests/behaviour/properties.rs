//! Seeded random inputs, with the engine held to the naive model after every one.

use std::collections::BTreeMap;

use fastrand::Rng;
use headcount_core::{Config, Debounce, Engine, Kind, Scope, SyncEvent, Time};
use serde_json::{Value, json};

use crate::naive::{self, Timeline};
use crate::objects::{
    address, apply, backends, counts, endpoint, line, name, service, slice, with,
};
use crate::replay;

pub fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

fn random_ports(random: &mut Rng) -> Value {
    let port =
        |name| json!({"name": name, "port": 80, "protocol": pick(random, &["TCP", "TCP", "UDP"])});
    let ports = ["http", "dns"].map(port);
    ports.into_iter().filter(|_| random.u8(..4) > 0).collect()
}

fn random_endpoint(random: &mut Rng, family: &str) -> Value {
    let number = random.u32(..8);
    // Pods 6 and 7 share an address. It is never listed bare, since the rules do not say whose it
    // would then be.
    let host = number.min(6);
    let is_bare = number < 6 && random.u8(..3) == 0;
    let text = if family == "IPv4" {
        address(host)
    } else {
        format!("2001:db8::{}", host + 1)
    };
    let mut endpoint = with(
        if is_bare { json!({}) } else { endpoint(number) },
        "addresses",
        json!([text]),
    );
    // UUIDs are stored and counted in a way of their own.
    if !is_bare && number > 1 {
        endpoint["targetRef"]["uid"] = json!(format!("00000000-0000-4000-8000-{number:012}"));
    }
    for condition in ["ready", "serving", "terminating"] {
        endpoint["conditions"][condition] = json!(pick(random, &[None, Some(true), Some(false)]));
    }
    endpoint
}

fn random_object(random: &mut Rng, kind: Kind, name: &str) -> Value {
    if kind == Kind::Service {
        let spec =
            json!({"ports": random_ports(random), "clusterIP": pick(random, &["None", "", ""])});
        return with(service(name), "spec", spec);
    }
    let family = pick(random, &["IPv4", "IPv4", "IPv4", "IPv6", "IPv6", "FQDN"]);
    let endpoints: Vec<_> = (0..random.u8(..6))
        .map(|_| random_endpoint(random, family))
        .collect();
    let slice = slice(name, pick(random, &["a", "a", "b", ""]), endpoints);
    with(
        with(slice, "addressType", json!(family)),
        "ports",
        random_ports(random),
    )
}

#[test]
fn counts_equal_the_naive_ones_through_random_events_and_relists() {
    for seed in 0..100 {
        let mut random = Rng::with_seed(seed);
        let mut engine = Engine::new(Config::default());
        let mut view = BTreeMap::<(Kind, &str), Value>::new();
        for now in 0..40 {
            let kind = pick(
                &mut random,
                &[Kind::Service, Kind::EndpointSlice, Kind::EndpointSlice],
            );
            let mut names = ["shop/a", "shop/b", "shop/c", "shop/d", "lab/a", "lab/b"];
            random.shuffle(&mut names);
            let mut put = |engine: &mut Engine, random: &mut Rng, name| {
                let object = match view.get(&(kind, name)) {
                    Some(unchanged) if random.bool() => Value::clone(unchanged),
                    _ => random_object(random, kind, name),
                };
                apply(engine, now, &object);
                view.insert((kind, name), object);
            };
            match random.u8(..10) {
                0 => {
                    engine.delete(Time(now), kind, &name(names[0]));
                    view.remove(&(kind, names[0]));
                }
                1 | 2 => {
                    let prefix = pick(&mut random, &["", "shop", "lab"]);
                    let scope = Scope {
                        kind,
                        namespace: (!prefix.is_empty()).then(|| prefix.into()),
                    };
                    let (listed, missing) = names.split_at(random.usize(3..=6));
                    engine.handle_sync(Time(now), &scope, SyncEvent::ListStarted);
                    for name in listed.iter().filter(|name| name.starts_with(prefix)) {
                        put(&mut engine, &mut random, name);
                    }
                    if random.bool() {
                        engine.handle_sync(Time(now), &scope, SyncEvent::Lost);
                    } else {
                        engine.handle_sync(Time(now), &scope, SyncEvent::ListCompleted);
                        engine.handle_sync(Time(now), &scope, SyncEvent::Live);
                        view.retain(|key, _| {
                            !(key.0 == kind
                                && key.1.starts_with(prefix)
                                && missing.contains(&key.1))
                        });
                    }
                }
                _ => put(&mut engine, &mut random, names[0]),
            }
            // A query forces a recount, so without one the deferred path is taken.
            if random.bool() {
                let of_kind = |kind| {
                    view.iter()
                        .filter(move |(key, _)| key.0 == kind)
                        .map(|(_, object)| object)
                };
                let expected = of_kind(Kind::Service)
                    .map(|service| naive::count(service, of_kind(Kind::EndpointSlice)));
                let found = engine
                    .view()
                    .services(None, None)
                    .map(|item| counts(&json!(item)));
                assert_eq!(
                    Vec::from_iter(found),
                    Vec::from_iter(expected),
                    "seed {seed}, step {now}"
                );
            }
        }
    }
}

#[test]
fn published_values_equal_the_rule_evaluated_at_every_millisecond() {
    for seed in 0..400 {
        let mut random = Rng::with_seed(seed);
        let rule = Debounce {
            window_ms: random.u64(..30),
            min_interval_ms: random.u64(..12),
            hold_zero: random.bool(),
        };
        let mut lines = Vec::new();
        let mut expected = Vec::new();
        let mut ready = 0;
        let mut uid = None;
        let mut is_stale = false;
        let mut timeline = None::<(u64, Timeline)>;
        for now in 0..250 {
            while now < 200 && random.u8(..5) == 0 || now == 200 && is_stale {
                lines.push(match random.u8(..16) {
                    0 => {
                        uid = None;
                        line(now, "DELETED", service("web"))
                    }
                    1..=3 => {
                        let keeps_uid = uid.is_some() && random.u8(..4) > 0;
                        let new_uid = random.u64(..);
                        if !keeps_uid {
                            uid = Some(new_uid);
                        }
                        line(now, "ADDED", with(service("web"), "metadata.uid", json!(format!("{uid:?}"))))
                    }
                    4 => {
                        is_stale = !is_stale;
                        json!({"at": now, "type": if is_stale { "STALE" } else { "LIVE" }, "kind": "Service"})
                            .to_string()
                    }
                    _ => {
                        ready = random.u32(..6);
                        line(now, "MODIFIED", backends("web", ready))
                    }
                });
            }
            if is_stale {
                continue;
            }
            let before = timeline.as_ref().map(|(_, timeline)| timeline.published);
            timeline = uid.map(|uid| {
                timeline
                    .filter(|old| old.0 == uid)
                    .unwrap_or((uid, Timeline::new(now, ready)))
            });
            if let Some((_, timeline)) = &mut timeline {
                timeline.step(now, ready, rule);
            }
            let after = timeline.as_ref().map(|(_, timeline)| timeline.published);
            if before != after {
                expected.push((now, after));
            }
        }
        let found = replay(rule, &lines)
            .into_iter()
            .map(|change| (change.at.0, change.published));
        assert_eq!(Vec::from_iter(found), expected, "seed {seed}, {rule:?}");
    }
}
