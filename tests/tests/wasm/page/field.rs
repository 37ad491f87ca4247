//! The inputs of `tests/corpus/field`, which reproduce public bug reports and the shapes of public
//! manifests. Their expected results are model-labelled.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use headcount_tests::{Browser, StaticSite, corpus, headcount};
use serde_json::Value;

use super::row;

fn cases() -> Vec<Value> {
    let text = fs::read_to_string(corpus("field.expected.json")).unwrap();
    serde_json::from_str(&text).unwrap()
}

fn input(case: &Value) -> String {
    corpus(&format!("field/{}", case["input"].as_str().unwrap()))
}

/// A string, or those of a list.
fn texts(value: &Value) -> Vec<&str> {
    let items = value.as_array().into_iter().flatten().chain([value]);
    items.filter_map(Value::as_str).collect()
}

fn rank(severity: &Value) -> Option<usize> {
    ["info", "warning", "error"]
        .iter()
        .position(|name| severity == name)
}

#[test]
fn each_field_case_gets_its_verdict_from_the_command_line() {
    for case in cases() {
        let input = input(&case);
        let mut arguments = vec!["check", "-f", &input, "-o", "json"];
        arguments.extend(texts(&case["flags"]));
        let output = headcount(&arguments);
        let story = format!("{case}\n{}{}", output.stdout, output.stderr);
        assert!(matches!(output.code, Some(0 | 1)), "{story}");
        let answer = output.json();
        let findings = answer["findings"].as_array().unwrap();
        for code in texts(&case["finds"]) {
            let is_it =
                |it: &Value| it["code"] == code && rank(&it["severity"]) >= rank(&case["least"]);
            assert!(findings.iter().any(is_it), "{story}");
        }
        if let Some(most) = rank(&case["most"]) {
            assert!(
                findings
                    .iter()
                    .all(|it| rank(&it["severity"]) <= Some(most)),
                "{story}"
            );
        }
        assert!(
            case["checked"].is_null() || case["checked"] == answer["checked"],
            "{story}"
        );
        assert!(
            texts(&case["says"])
                .iter()
                .all(|it| output.stdout.contains(it)),
            "{story}"
        );
        assert!(
            !texts(&case["never"])
                .iter()
                .any(|it| output.stdout.contains(it)),
            "{story}"
        );
        assert!(
            texts(&case["notice"])
                .iter()
                .all(|it| output.stderr.contains(it)),
            "{story}"
        );
    }
}

#[test]
fn the_page_shows_the_same_findings() {
    let site = StaticSite::serve();
    let page = &mut Browser::start();
    for case in cases() {
        let input = input(&case);
        let findings = headcount(&["check", "-f", &input, "-o", "json"]).json()["findings"].take();
        let findings = findings.as_array().unwrap();
        let services = headcount(&["services", "-f", &input, "-o", "json"]).json()["items"].take();
        page.act("goto", &[&site.url]);
        page.wait_for("main", "Drop or paste");
        let drop = if Path::new(&input).is_dir() {
            "dropFolder"
        } else {
            "drop"
        };
        page.act(drop, &[&input]);
        for service in services.as_array().unwrap() {
            let [namespace, name] = ["namespace", "name"].map(|it| service[it].as_str().unwrap());
            page.act("click", &[&format!("{} a", row(namespace, name))]);
            page.wait_for(".figures", "Serving");
            let its = findings
                .iter()
                .filter(|it| it["namespace"] == namespace && it["service"] == name);
            let expected =
                BTreeSet::from_iter(its.map(|it| it["message"].as_str().unwrap().to_owned()));
            let shown = BTreeSet::from_iter(page.texts(".findings .message"));
            assert_eq!(shown, expected, "{input}");
            page.act("goBack", &[]);
        }
    }
}
