//! Findings as SARIF 2.1.0, which code hosts show beside the manifests.
//!
//! The few fields that we fill are plain JSON, which does not warrant a crate with the whole
//! schema.

use std::io::{self, Write};

use headcount_api::answer::{Code, Finding, Severity};
use serde_json::{Value, json};

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";

pub fn write(out: &mut dyn Write, findings: &[Finding]) -> io::Result<()> {
    let rule =
        |code: &Code| json!({"id": code.name(), "shortDescription": {"text": code.meaning()}});
    let rules: Value = Code::ALL.iter().map(rule).collect();
    let run = json!({
        "tool": {"driver": {"name": "headcount", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
        "results": Value::from_iter(findings.iter().map(result)),
    });
    super::json(
        out,
        &json!({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}),
    )
}

fn result(finding: &Finding) -> Value {
    let service = format!("{}/{}", finding.namespace, finding.service);
    let logical =
        json!({"name": finding.service, "fullyQualifiedName": service, "kind": "resource"});
    let mut location = json!({"logicalLocations": [logical]});
    if let (Some(file), Some(line)) = (&finding.file, finding.line) {
        location["physicalLocation"] =
            json!({"artifactLocation": {"uri": uri(file)}, "region": {"startLine": line}});
    }
    // In a message, square brackets would make a link.
    let text = format!("Service {service}: {}. {}", finding.message, finding.fix);
    json!({
        "ruleId": finding.code.name(),
        "ruleIndex": Code::ALL.iter().position(|code| *code == finding.code),
        "level": if finding.severity == Severity::Info { "note" } else { finding.severity.name() },
        "message": {"text": text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]")},
        "locations": [location],
        "properties": {"pods": finding.pods},
    })
}

/// A relative path stays relative, since code hosts resolve it against the repository.
fn uri(path: &str) -> String {
    if let Ok(url) = url::Url::from_file_path(path) {
        return url.into();
    }
    let encode = |segment: &str| {
        url::form_urlencoded::byte_serialize(segment.as_bytes()).collect::<String>()
    };
    let segments: Vec<_> = path
        .split(std::path::is_separator)
        .filter(|segment| *segment != ".")
        .map(encode)
        .collect();
    segments.join("/").replace('+', "%20")
}
