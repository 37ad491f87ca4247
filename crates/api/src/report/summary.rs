//! What was checked, and what was not.

use super::text::{counted, printable, series};
use crate::answer::Severity;
use crate::ops::{Aspect, Coverage, Findings};

/// How many namespaces a line names. The JSON has all.
const MOST_NAMESPACES: usize = 10;

/// `35 Services checked: 2 errors, 1 warning; 3 findings ignored.` An all-clear goes on to say how
/// far it reaches.
pub fn tally(answer: &Findings) -> String {
    let coverage = &answer.coverage;
    let scope = match &coverage.namespaces[..] {
        [] => String::new(),
        [only] => format!(" in namespace {only}"),
        several => format!(
            " in namespaces {}",
            series(several.iter().map(|it| &**it), "and")
        ),
    };
    let scope = printable(&scope);
    if answer.checked == 0 && answer.findings.is_empty() {
        return format!("No Service was checked{scope}.");
    }
    let mut tallies = Vec::new();
    for (severity, noun) in [
        (Severity::Error, "error"),
        (Severity::Warning, "warning"),
        (Severity::Info, "remark"),
    ] {
        let findings = answer.findings.iter();
        let number = findings.filter(|it| it.severity == severity).count();
        if number > 0 {
            tallies.push(counted(number, noun));
        }
    }
    let services = counted(answer.checked as usize, "Service");
    let ignored = ignored(coverage);
    if tallies.is_empty() {
        let (examined, unexamined) = (examined(coverage), unexamined(coverage));
        format!("{services} checked{scope}: no findings{examined}{ignored}.{unexamined}")
    } else {
        format!(
            "{services} checked{scope}: {}{ignored}.",
            tallies.join(", ")
        )
    }
}

/// What follows the counts of one Service that has no finding.
pub(super) fn all_clear(coverage: &Coverage) -> String {
    let unexamined = unexamined(coverage);
    if coverage.examined.is_empty() {
        return unexamined.trim_start().to_owned();
    }
    let (examined, ignored) = (examined(coverage), ignored(coverage));
    format!("No findings{examined}{ignored}.{unexamined}")
}

fn examined(coverage: &Coverage) -> String {
    match &coverage.examined[..] {
        [] => String::new(),
        aspects => format!(
            " in {}",
            series(aspects.iter().flat_map(words).copied(), "or")
        ),
    }
}

fn unexamined(coverage: &Coverage) -> String {
    match &coverage.unexamined[..] {
        [] => String::new(),
        aspects => format!(
            " Not checked: {}.",
            series(aspects.iter().flat_map(words).copied(), "and")
        ),
    }
}

fn ignored(coverage: &Coverage) -> String {
    match coverage.ignored {
        0 => String::new(),
        number => format!("; {} ignored", counted(number as usize, "finding")),
    }
}

fn words(aspect: &Aspect) -> &'static [&'static str] {
    match aspect {
        Aspect::Selectors => &["selectors"],
        Aspect::TargetPorts => &["target ports"],
        Aspect::Endpoints => &["the cluster's endpoints"],
        Aspect::Routes => &["Ingresses", "routes"],
        Aspect::NetworkPolicies => &["NetworkPolicies"],
        Aspect::Traffic => &["real traffic"],
        Aspect::LocalTraffic => &["Nodes without a local backend"],
        Aspect::TopologyHints => &["topology hints"],
    }
}

/// A line for each part of the input that was left out, and each ignore that had no effect.
pub fn left_out(answer: &Findings) -> Vec<String> {
    let coverage = &answer.coverage;
    let input = coverage.input_left_out.iter();
    let mut lines = Vec::from_iter(input.map(|line| format!("Input left out: {line}")));
    lines.extend(services_left_out(coverage));
    for ignore in &coverage.unused_ignores {
        lines.push(format!(
            "No finding matches the ignored {ignore}; correct it or remove it."
        ));
    }
    lines.iter().map(|line| printable(line).into()).collect()
}

fn services_left_out(coverage: &Coverage) -> Option<String> {
    let counts = &coverage.services_left_out;
    if counts.is_empty() {
        return None;
    }
    let named = counts.iter().take(MOST_NAMESPACES);
    let mut parts = Vec::from_iter(named.map(|(namespace, n)| format!("{n} in {namespace}")));
    if counts.len() > parts.len() {
        let others = counted(counts.len() - parts.len(), "other namespace");
        parts.push(format!("the rest in {others}"));
    }
    Some(format!(
        "{} left out by -n or a selector: {}.",
        counted(counts.values().sum::<u32>() as usize, "Service"),
        series(parts, "and")
    ))
}
