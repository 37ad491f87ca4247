//! Findings as SARIF 2.1.0, which code hosts show beside the manifests.
//!
//! The few fields that we fill are plain JSON, which does not warrant a crate with the whole
//! schema.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::Hasher;
use std::path::Path;

use fnv::FnvHasher;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Checkout, Subject, fix_place, left_out, sentence, tally};
use crate::answer::{Code, Finding, Severity};
use crate::ops::Findings;

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";

/// GitHub refuses a whole run that has more.
const MOST_RESULTS: usize = 25_000;

const RELATIVE_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');
const ABSOLUTE_PATH: &AsciiSet = &RELATIVE_PATH.remove(b':');

/// A log with one run. Its invocation has the summary.
pub fn sarif(answer: &Findings, checkout: &Checkout) -> Value {
    let mut notes = vec![("note", tally(answer))];
    notes.extend(left_out(answer).into_iter().map(|line| ("warning", line)));
    let mut findings = Vec::from_iter(&answer.findings);
    if findings.len() > MOST_RESULTS {
        findings.sort_by_key(|finding| Reverse(finding.severity));
        findings.truncate(MOST_RESULTS);
        let note = format!("Only the {MOST_RESULTS} gravest findings are results; JSON has all.");
        notes.push(("warning", note));
    }
    let mut seen = BTreeMap::new();
    let results = findings.into_iter().map(|finding| {
        let identity = identity(finding);
        let nth = seen.entry(identity).or_insert(0);
        *nth += 1;
        result(finding, &format!("{identity:016x}:{nth}"), checkout)
    });
    let notes = notes
        .iter()
        .map(|(level, text)| json!({"level": level, "message": message(text)}));
    let mut log = json!({"$schema": SCHEMA, "version": "2.1.0", "runs": [{
        "tool": {"driver": {
            "name": "headcount",
            "version": env!("CARGO_PKG_VERSION"),
            "rules": Value::from_iter(Code::ALL.iter().map(rule)),
        }},
        "invocations": [{
            "executionSuccessful": true,
            "toolExecutionNotifications": Value::from_iter(notes),
        }],
    }]});
    // The macro would copy them.
    log["runs"][0]["results"] = results.collect();
    log
}

fn rule(code: &Code) -> Value {
    let (name, meaning) = (code.name(), code.meaning());
    let full = format!("{meaning} Traffic may not reach the backends that it is meant for.");
    let help = format!(
        "{meaning} The result gives the evidence and a fix, and `headcount why NAMESPACE/NAME` \
         asks a cluster. If it is meant to be so, annotate the Service with \
         `headcount.dev/ignore: {name}`, or pass `--ignore NAMESPACE/NAME:{name}`."
    );
    json!({
        "id": name,
        "shortDescription": {"text": meaning},
        "fullDescription": {"text": full},
        "help": {"text": help, "markdown": help},
        "properties": {"tags": ["kubernetes", "reliability"]},
    })
}

/// What makes an alert the same one in the next run, however its lines move or its pods change.
/// Another hash would close and reopen everyone's alerts.
fn identity(finding: &Finding) -> u64 {
    let subject = Subject::of(finding);
    let code = finding.code.name();
    let mut hasher = FnvHasher::default();
    hasher.write(format!("{} {}:{code}", subject.kind, subject.full_name).as_bytes());
    hasher.finish()
}

fn result(finding: &Finding, fingerprint: &str, checkout: &Checkout) -> Value {
    let subject = Subject::of(finding);
    let (uri, line) = match fix_place(finding) {
        Some((file, line)) => (uri(&checkout.path(file)), line),
        // GitHub refuses a result without a file, so a cluster's object gets a made-up one.
        None => (uri(&format!("cluster/{}", subject.full_name)), 1),
    };
    json!({
        "ruleId": finding.code.name(),
        "ruleIndex": Code::ALL.iter().position(|code| *code == finding.code),
        "level": if finding.severity == Severity::Info { "note" } else { finding.severity.name() },
        "message": message(&format!("{} {}", sentence(finding), finding.fix)),
        "locations": [{
            "physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}},
            "logicalLocations": [
                {"name": subject.name, "fullyQualifiedName": subject.full_name, "kind": "resource"},
            ],
        }],
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
        "properties": {"pods": finding.pods},
    })
}

/// In a message, square brackets would make a link, and braces a placeholder.
fn message(text: &str) -> Value {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\\' | '[' | ']' => escaped.extend(['\\', c]),
            '{' | '}' => escaped.extend([c, c]),
            _ => escaped.push(c),
        }
    }
    json!({"text": escaped})
}

fn uri(path: &str) -> String {
    if Path::new(path).has_root() {
        let path = utf8_percent_encode(path.trim_start_matches('/'), ABSOLUTE_PATH);
        return format!("file:///{path}");
    }
    utf8_percent_encode(path, RELATIVE_PATH).to_string()
}
