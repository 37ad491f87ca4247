//! Whatever the fleet's store holds, shares add up and each balancer gets weights that it can take.
//!
//! A line is news of the store. At the end each is also an agent check, a request from Envoy and a
//! name in DNS.
#![no_main]

// The host uses the rest.
#[allow(dead_code)]
#[path = "../../../host/src/serve/http/envoy/request.rs"]
mod envoy;

use headcount_api::fleet::handle_put;
use headcount_core::Time;
use headcount_core::discovery::{RecordType, Zone};
use headcount_core::fleet::{Fleet, Key};
use serde_json::Value;

fn tell(fleet: &mut Fleet, now: Time, line: &str) {
    match line.split_once(' ').unwrap_or((line, "")) {
        ("started", _) => fleet.handle_list_started(now),
        ("completed", _) => fleet.handle_list_completed(now),
        ("lost", _) => fleet.handle_lost(now),
        ("deleted", key) => fleet.handle_deleted(now, key),
        (key, value) => {
            if let Some(key) = Key::parse(key) {
                assert_eq!(Key::parse(&key.to_string()), Some(key));
            }
            handle_put(fleet, now, key, value.as_bytes());
        }
    }
}

/// Envoy refuses a weight of zero, and weights whose sum overflows.
fn check_weights(items: &Value) {
    let items = items.as_array().unwrap().iter();
    let weights = Vec::from_iter(items.map(|it| it["load_balancing_weight"].as_u64().unwrap()));
    assert!(!weights.contains(&0) && weights.iter().sum::<u64>() <= u32::MAX.into());
}

fn ask(fleet: &Fleet, now: Time, line: &str) {
    assert!(fleet.agent_weight(now, line) <= Some(256));
    if let Ok(request) = serde_json::from_str::<envoy::Request>(line) {
        for resource in request.resources(fleet, now) {
            check_weights(&resource["endpoints"]);
            for locality in resource["endpoints"].as_array().unwrap() {
                check_weights(&locality["lb_endpoints"]);
            }
        }
    }
    for kind in [RecordType::A, RecordType::Srv] {
        if let Some(found) = fleet.resolve(now, &Zone::default(), line, kind, 0.5) {
            assert!(!found.weights.contains(&0));
            assert!([0, found.resolution.answers.len()].contains(&found.weights.len()));
        }
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut fleet = Fleet::new(Some(3_000));
    let mut now = Time(0);
    for line in text.lines() {
        now.0 += 1_000;
        tell(&mut fleet, now, line);
    }
    for line in text.lines() {
        ask(&fleet, now, line);
    }
    for service in fleet.summary(now, &|_| true).items {
        let shares: f64 = service.clusters.iter().map(|it| it.share).sum();
        let has_weight = service.clusters.iter().any(|it| it.weight > 0.0);
        assert!((shares - f64::from(has_weight)).abs() < 0.01);
    }
});
