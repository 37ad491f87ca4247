//! The chart's values.

use std::fs;

use headcount_tests::{Folder, Output, tool, workspace};
use serde_json::Value;

use crate::{Break, Facts, Texts, assert_kept, input};

fn describe_schema(path: &str, schema: &Value, facts: &mut Facts) {
    let listed = |keyword: &str| match &schema[keyword] {
        Value::Null => Vec::new(),
        Value::Array(several) => several.clone(),
        one => vec![one.clone()],
    };
    for keyword in ["type", "enum", "minimum", "maximum"] {
        for allowed in listed(keyword) {
            facts.insert(format!("{path} has the {keyword} {allowed}"));
        }
    }
    if schema["properties"].is_object() {
        facts.insert(format!(
            "{path} requires {}",
            Value::from(listed("required"))
        ));
    }
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        describe_schema(&format!("{path}.{name}"), property, facts);
    }
    if schema["items"].is_object() {
        describe_schema(&format!("{path}[]"), &schema["items"], facts);
    }
}

/// The kinds of the objects, the daemon's flags, the numbers, and the marked words of
/// `inputs/values.yaml`.
fn describe_manifests(values: &str, manifests: &str, facts: &mut Facts) {
    for line in manifests.lines().map(str::trim) {
        let starts = [
            "kind: ",
            "- --",
            "- \"--",
            "- {name: ",
            "replicas: ",
            "type: ",
            "imagePullPolicy: ",
        ];
        if starts.iter().any(|start| line.starts_with(start)) {
            facts.insert(format!("{values} give {}", line.replace('"', "")));
        }
        for word in line.split(|c: char| !c.is_ascii_lowercase() && c != '-') {
            if word.starts_with("given-") {
                facts.insert(format!("{values} give {word}"));
            }
        }
    }
}

fn describe(texts: &Texts) -> Facts {
    let mut facts = Facts::new();
    for (asked, text) in texts {
        if asked == "schema" {
            describe_schema("values", &serde_json::from_str(text).unwrap(), &mut facts);
        } else {
            describe_manifests(asked, text, &mut facts);
        }
    }
    facts
}

#[test]
fn chart_values_are_kept() {
    let home = Folder::default();
    let chart = workspace().join("host/chart");
    let render = |arguments: &[&str]| {
        let mut helm = tool("helm");
        helm.env("HOME", home.path(""))
            .args(["template", "headcount"])
            .arg(&chart)
            .args(arguments);
        Output::of(&mut helm).success().stdout
    };
    let texts = vec![
        (
            "schema".to_owned(),
            fs::read_to_string(chart.join("values.schema.json")).unwrap(),
        ),
        ("the defaults".to_owned(), render(&["--set", "owner=a"])),
        (
            "all values".to_owned(),
            render(&["--values", &input("values.yaml")]),
        ),
    ];
    let breaks = [
        Break {
            from: "\"watchRelated\"",
            to: "\"related\"",
            loses: "values.watchRelated has the type \"boolean\"",
        },
        Break {
            from: "\"integer\"",
            to: "\"string\"",
            loses: "values.replicas has the type \"integer\"",
        },
        Break {
            from: "given-priority",
            to: "",
            loses: "all values give given-priority",
        },
    ];
    assert_kept("chart.txt", &texts, describe, &breaks);
}
