//! Selectors match as a real API server's do, and the indexes answer as a plain scan does.

use std::collections::BTreeMap;

use fastrand::Rng;
use headcount_api::{ErrorCode, Session, ops};
use headcount_core::{Labels, Selector};
use serde_json::{Value, json};

use crate::corpus::corpus;
use crate::objects::{address, object, ready_pod, service, with};
use crate::properties::pick;
use crate::{call, loaded};

fn pods(session: &mut Session, selector: &str) -> Result<Vec<String>, ErrorCode> {
    let mut op = ops::Pods::default();
    op.label_selector = Some(selector.to_owned());
    let list = session.call(op).map_err(|error| error.code)?;
    Ok(list.items.iter().map(|pod| pod.name.to_string()).collect())
}

#[test]
fn every_selector_in_the_corpus_matches_or_is_refused_as_by_the_api_server() {
    let corpus = corpus("selectors.json");
    let pod = |(name, labels): (&String, &Value)| {
        object("Pod", name, json!({"metadata": {"labels": labels}}))
    };
    let mut session = loaded(&Vec::from_iter(
        corpus["labels"].as_object().unwrap().iter().map(pod),
    ));
    let cases = corpus["cases"].as_array().unwrap();
    assert_eq!(cases.len(), 782);
    for case in cases {
        let expected: Option<Vec<String>> =
            serde_json::from_value(case["matches"].clone()).unwrap();
        let found = pods(&mut session, case["selector"].as_str().unwrap());
        assert_eq!(
            found,
            expected.ok_or(ErrorCode::BadSelector),
            "{}",
            case["selector"]
        );
        // A long selector is tested in another way, and exclusions of unused keys change nothing.
        let selector = case["selector"].as_str().unwrap();
        if found.is_ok() && !selector.trim().is_empty() {
            let unused = String::from_iter((0..20).map(|n| format!("!unused-{n},")));
            assert_eq!(
                pods(&mut session, &(unused + selector)),
                found,
                "{selector}"
            );
        }
    }
}

#[test]
fn a_field_may_be_named_in_many_terms() {
    let on_node = |n| {
        with(
            ready_pod(&format!("p{n}"), ""),
            "spec.nodeName",
            json!(format!("n{n}")),
        )
    };
    let mut session = loaded(&Vec::from_iter((0..4).map(on_node)));
    let others = String::from_iter((4..900).rev().map(|n| format!(",spec.nodeName!=n{n}")));
    for (selector, expected) in [
        ("spec.nodeName!=n2,spec.nodeName!=n0", &["p1", "p3"][..]),
        ("spec.nodeName=n1,spec.nodeName==n1", &["p1"]),
        ("spec.nodeName=n1,spec.nodeName=n2", &[]),
        ("spec.nodeName=n1,spec.nodeName!=n1", &[]),
        ("spec.host!=n0,metadata.name!=p3,spec.nodeName!=n1", &["p2"]),
    ] {
        let request = json!({"op": "pods", "fieldSelector": format!("{selector}{others}")});
        let list = call(&mut session, request);
        let names = list["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| &it["name"]);
        assert_eq!(Vec::from_iter(names), expected, "{selector}");
    }
}

#[test]
fn pages_of_a_label_that_thousands_have_hold_each_pod_once() {
    let pod = |n: u32| ready_pod(&format!("p{n:04}"), &format!("own=v{n},rest=r{}", n % 7));
    let mut session = loaded(&Vec::from_iter((0..5_000).map(pod)));
    for (selector, step) in [("rest!=r0", 1), ("rest=r1", 7)] {
        let mut request = json!({"op": "pods", "labelSelector": selector, "limit": 500});
        let mut names = Vec::new();
        loop {
            let mut page = call(&mut session, request.clone());
            let items = page["items"].as_array().unwrap().iter();
            names.extend(items.map(|it| it["name"].clone()));
            request["continue"] = page["continue"].take();
            if request["continue"].is_null() {
                break;
            }
        }
        let expected = (1..5_000).step_by(step).filter(|n| n % 7 != 0);
        assert_eq!(names, Vec::from_iter(expected.map(|n| format!("p{n:04}"))));
    }
}

const KEYS: [&str; 3] = ["a", "b", "c"];
const VALUES: [&str; 3] = ["1", "2", ""];

fn random_labels(random: &mut Rng) -> Labels {
    KEYS.into_iter()
        .filter_map(|key| {
            let value = pick(random, &VALUES);
            random.bool().then_some((key, value))
        })
        .collect()
}

/// One selector in the object form and as a string.
fn random_selector(random: &mut Rng) -> (Value, String) {
    let requirement = |_| {
        let key = pick(random, &KEYS);
        let values = [pick(random, &VALUES), pick(random, &VALUES)];
        let (operator, values, text) = match random.u8(..4) {
            0 => (
                "In",
                &values[..],
                format!("{key} in ({})", values.join(",")),
            ),
            1 => (
                "NotIn",
                &values[..],
                format!("{key} notin ({})", values.join(",")),
            ),
            2 => ("Exists", &[][..], key.to_owned()),
            _ => ("DoesNotExist", &[][..], format!("!{key}")),
        };
        (
            json!({"key": key, "operator": operator, "values": values}),
            text,
        )
    };
    let (expressions, texts): (Vec<_>, Vec<_>) = (0..3).map(requirement).unzip();
    let kept = random.usize(..=3);
    (
        json!({"matchExpressions": expressions[..kept]}),
        texts[..kept].join(","),
    )
}

#[test]
fn the_indexes_equal_a_plain_scan_while_objects_come_change_and_go() {
    for seed in 0..25 {
        let mut random = Rng::with_seed(seed);
        let mut session = Session::default();
        let mut all_pods = BTreeMap::<String, (Labels, String)>::new();
        let mut selectors = BTreeMap::<(&str, String), Option<Selector>>::new();
        for _ in 0..80 {
            let name = format!("n{}", random.u8(..6));
            let labels = random_labels(&mut random);
            let is_deletion = random.u8(..4) == 0;
            let kind = pick(&mut random, &["Pod", "Service", "PodDisruptionBudget"]);
            let object = if kind == "Pod" {
                let ip = address(random.u32(1..4));
                all_pods.insert(name.clone(), (labels.clone(), ip.clone()));
                all_pods.retain(|other, _| !is_deletion || *other != name);
                with(
                    ready_pod(&name, &labels.to_string()),
                    "status.podIP",
                    json!(ip),
                )
            } else {
                let (object, selector) = if kind == "Service" {
                    let selector = (!labels.is_empty()).then(|| Selector::from_labels(&labels));
                    (
                        with(service(&name), "spec.selector", json!(labels)),
                        selector,
                    )
                } else {
                    let selector = random_selector(&mut random);
                    let has_selector = random.u8(..8) > 0;
                    let (form, text) = has_selector.then_some(selector).unzip();
                    let budget = object(kind, &name, json!({"spec": {"selector": form}}));
                    (
                        with(budget, "apiVersion", json!("policy/v1")),
                        text.map(|text| text.parse().unwrap()),
                    )
                };
                selectors.insert((kind, name), if is_deletion { None } else { selector });
                object
            };
            let event_type = if is_deletion { "DELETED" } else { "MODIFIED" };
            call(
                &mut session,
                json!({"op": "apply", "type": event_type, "object": object}),
            );

            let scan = |keep: &dyn Fn(&(Labels, String)) -> bool| {
                Vec::from_iter(
                    all_pods
                        .iter()
                        .filter(|(_, pod)| keep(pod))
                        .map(|(name, _)| name.clone()),
                )
            };
            let (_, text) = random_selector(&mut random);
            let selector: Selector = text.parse().unwrap();
            assert_eq!(
                pods(&mut session, &text),
                Ok(scan(&|(labels, _)| selector.matches(labels))),
                "seed {seed}"
            );
            let owners = session
                .call(ops::Ip {
                    address: address(1),
                })
                .map(|found| found.body.owners)
                .unwrap_or_default();
            let owners = Vec::from_iter(owners.iter().map(|owner| owner.name.to_string()));
            assert_eq!(owners, scan(&|(_, ip)| *ip == address(1)), "seed {seed}");
            for (name, (labels, _)) in &all_pods {
                let detail = session
                    .call(ops::Pod {
                        namespace: None,
                        name: name.clone(),
                    })
                    .unwrap();
                let mut found = Vec::from_iter(
                    detail
                        .selected_by
                        .iter()
                        .map(|by| (&*by.kind, by.name.to_string())),
                );
                found.sort();
                let matching = selectors
                    .iter()
                    .filter(|(_, selector)| selector.as_ref().is_some_and(|s| s.matches(labels)));
                assert_eq!(
                    found,
                    Vec::from_iter(matching.map(|(key, _)| key.clone())),
                    "seed {seed}"
                );
            }
        }
    }
}
