//! Dumps of real control planes, inputs that other tools got wrong, and timelines, each with its
//! right answer.

use std::collections::BTreeMap;

use headcount_api::Session;
use headcount_core::{Change, Config, Debounce, Engine, Time};
use serde_json::{Value, json};

use crate::objects::{apply, backends, counts, line, service};
use crate::{call, naive, replay};

pub fn corpus(file: &str) -> Value {
    let path = format!("{}/../../tests/corpus/{file}", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn counts_of(items: &[Value]) -> BTreeMap<String, Value> {
    let mut session = Session::default();
    call(
        &mut session,
        json!({"op": "load", "text": json!(items).to_string()}),
    );
    let list = call(&mut session, json!({"op": "services"}));
    list["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| (full_name(item), counts(item)))
        .collect()
}

fn full_name(names: &Value) -> String {
    format!(
        "{}/{}",
        names["namespace"].as_str().unwrap(),
        names["name"].as_str().unwrap()
    )
}

fn dumps() -> [(Vec<Value>, BTreeMap<String, Value>); 2] {
    ["faults", "mixed"].map(|dump| {
        let mut expected: BTreeMap<String, Value> =
            serde_json::from_value(corpus(&format!("{dump}.expected.json"))).unwrap();
        for counts in expected.values_mut() {
            counts.as_object_mut().unwrap().remove("findings");
        }
        (
            corpus(&format!("{dump}.json"))["items"]
                .as_array()
                .unwrap()
                .clone(),
            expected,
        )
    })
}

#[test]
fn every_count_in_the_dumps_is_right_in_any_order() {
    for (mut items, expected) in dumps() {
        assert_eq!(counts_of(&items), expected);
        fastrand::Rng::with_seed(1).shuffle(&mut items);
        assert_eq!(counts_of(&items), expected);
    }
}

#[test]
fn without_its_slices_a_dump_is_predicted_as_the_real_controller_sliced_it() {
    let [_, (mut items, expected)] = dumps();
    items.retain(|item| item["kind"] != "EndpointSlice");
    assert_eq!(counts_of(&items), expected);
}

#[test]
fn the_naive_count_agrees_with_the_dumps() {
    for (items, expected) in dumps() {
        let of_kind = |kind: &'static str| items.iter().filter(move |item| item["kind"] == kind);
        let count = |service: &Value| {
            (
                full_name(&service["metadata"]),
                naive::count(service, of_kind("EndpointSlice")),
            )
        };
        assert_eq!(BTreeMap::from_iter(of_kind("Service").map(count)), expected);
    }
}

#[test]
fn the_slices_that_other_tools_miscounted_are_counted_right() {
    for case in corpus("slices.json").as_array().unwrap() {
        let mut found = counts_of(case["items"].as_array().unwrap())
            .remove("shop/web")
            .unwrap();
        found.as_object_mut().unwrap().remove("ports");
        assert_eq!(found, case["expected"], "{}", case["name"]);
    }
}

fn check_timelines(publish: impl Fn(Debounce, Vec<(u64, u32)>) -> Vec<Change>) {
    for case in corpus("debounce.json").as_array().unwrap() {
        let rule: Value = ["windowMs", "minIntervalMs", "holdZero"]
            .map(|key| (key, case[key].clone()))
            .into_iter()
            .collect();
        let samples = serde_json::from_value(case["samples"].clone()).unwrap();
        let changes = publish(serde_json::from_value(rule).unwrap(), samples);
        let published: Value = changes
            .iter()
            .map(|change| json!([change.at, change.published]))
            .collect();
        assert_eq!(published, case["published"], "{}", case["name"]);
    }
}

#[test]
fn the_engine_publishes_every_timeline() {
    check_timelines(|rule, samples| {
        let mut config = Config::default();
        config.debounce = Some(rule);
        let mut engine = Engine::new(config);
        let mut changes = Vec::new();
        let mut run_until = |engine: &mut Engine, end: u64| {
            while let Some(due) = engine.poll_timeout().filter(|due| *due < Time(end)) {
                engine.handle_timeout(due);
                changes.extend(engine.poll_changes());
            }
        };
        apply(&mut engine, 0, &service("web"));
        for (at, ready) in samples {
            run_until(&mut engine, at);
            apply(&mut engine, at, &backends("web", ready));
        }
        run_until(&mut engine, u64::MAX);
        changes
    });
}

#[test]
fn a_recording_publishes_every_timeline() {
    check_timelines(|rule, samples| {
        let slices = samples
            .into_iter()
            .map(|(at, ready)| line(at, "MODIFIED", backends("web", ready)));
        replay(
            rule,
            &Vec::from_iter([line(0, "ADDED", service("web"))].into_iter().chain(slices)),
        )
    });
}
