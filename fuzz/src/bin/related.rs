//! Whatever Ingresses, routes, Gateways and webhooks stand beside a Service, every way to it can be
//! traced, and the order of the objects changes no finding.
//!
//! The input is YAML, whose comments are what to trace.
#![no_main]

use std::collections::BTreeMap;

use headcount_core::object::Object;
use headcount_fuzz::{ask, ask_everything, loaded};
use headcount_wire::{FileReader, to_json};
use serde_json::{Value, json};

/// The objects as JSON, with one of each kind and name.
fn objects(text: &str) -> Option<Vec<String>> {
    let mut objects = BTreeMap::new();
    let sink = &mut |object: Object<'_>, _| {
        let json = to_json(&object);
        let fields: Value = serde_json::from_str(&json).unwrap();
        let key = [&fields["kind"], &fields["metadata"]["name"]].map(Value::to_string);
        objects.insert(key, json);
        Ok(())
    };
    let mut reader = FileReader::new();
    reader.feed(text.as_bytes(), sink).ok()?;
    reader.finish(sink).ok()?;
    Some(objects.into_values().collect())
}

/// Each finding's Service and code, since its place in the file goes with the order.
fn findings(objects: &[String], text: &str) -> Option<Vec<Vec<String>>> {
    let mut session = loaded(&objects.join("\n"))?;
    ask_everything(&mut session);
    let targets = text.lines().filter_map(|line| line.strip_prefix("# "));
    let traces = targets.map(|target| json!({"op": "trace", "target": target}));
    let found = traces.chain([json!({"op": "check"})]).map(|request| {
        let answer = ask(&mut session, request).unwrap_or_default();
        let findings = answer["findings"].as_array().into_iter().flatten();
        let mut codes =
            Vec::from_iter(findings.map(|it| format!("{} {}", it["service"], it["code"])));
        codes.sort();
        codes
    });
    Some(found.collect())
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    // Predicting thousands of pods would only slow the search down.
    if let Some(mut objects) = objects(text).filter(|_| !text.contains("replicas")) {
        let forwards = findings(&objects, text);
        objects.reverse();
        assert_eq!(forwards, findings(&objects, text));
    }
});
