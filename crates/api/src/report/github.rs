//! Findings as the workflow commands from which GitHub Actions makes annotations.

use std::cmp::Reverse;

use super::checkout::STDIN;
use super::{Checkout, fix_place, left_out, printable, sentence};
use crate::answer::{Finding, Severity};
use crate::ops::Findings;

/// A line for each finding, the gravest first, and one for all that was [left out](left_out).
pub fn github(answer: &Findings, checkout: &Checkout) -> String {
    let mut commands = String::new();
    let left_out = left_out(answer);
    // GitHub shows only the first ten of a level, and remarks must not crowd this one out.
    if !left_out.is_empty() {
        commands += &command("notice", &[("title", "Left out of the check")], &left_out);
    }
    let mut findings = Vec::from_iter(&answer.findings);
    findings.sort_by_key(|finding| Reverse(finding.severity));
    commands.extend(findings.iter().map(|it| annotation(it, checkout)));
    commands
}

fn annotation(finding: &Finding, checkout: &Checkout) -> String {
    let level = match finding.severity {
        Severity::Info => "notice",
        graver => graver.name(),
    };
    let title = ("title", finding.code.name());
    let mut lines = vec![sentence(finding), format!("Fix: {}", finding.fix)];
    let Some((file, line)) = fix_place(finding) else {
        return command(level, &[title], &lines);
    };
    let path = checkout.path(file);
    let line = line.to_string();
    // The log shows only the message.
    lines.push(format!("At: {path}:{line}"));
    if file == STDIN {
        return command(level, &[title], &lines);
    }
    command(level, &[("file", &path), ("line", &line), title], &lines)
}

/// The runner ends a command at a line's end and a property at `,` or `::`, and it decodes `%`.
fn command(name: &str, properties: &[(&str, &str)], lines: &[String]) -> String {
    let escaped = |text: &str| printable(text).replace('%', "%25");
    let property = |(key, value): &(&str, &str)| {
        let value = escaped(value).replace(':', "%3A").replace(',', "%2C");
        format!("{key}={value}")
    };
    let properties = Vec::from_iter(properties.iter().map(property)).join(",");
    let message = Vec::from_iter(lines.iter().map(|line| escaped(line))).join("%0A");
    format!("::{name} {properties}::{message}\n")
}
