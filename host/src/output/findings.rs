//! Findings for someone in the middle of an outage: the verdict, the gravest cause, and what to type next.

use std::cmp::Reverse;
use std::io::{self, Write};

use clap::builder::styling::{AnsiColor, Style};
use headcount_api::answer::{Finding, ServiceItem, Severity};
use headcount_api::ops::Findings;
use headcount_core::object::ServiceType;

use super::{has_colour, printable};

/// How many of a finding's pods are named, unless the output is wide.
const MOST_PODS: usize = 5;

fn painted(style: Style, text: &str) -> String {
    if has_colour(&io::stdout()) {
        format!("{style}{}{style:#}", printable(text))
    } else {
        printable(text).into_owned()
    }
}

fn counted(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn place(finding: &Finding) -> String {
    finding
        .file
        .as_ref()
        .zip(finding.line)
        .map(|(file, line)| format!("  ({file}:{line})"))
        .unwrap_or_default()
}

fn verdict(service: &ServiceItem) -> String {
    match (service.ready, service.total) {
        _ if service.service_type == ServiceType::ExternalName => {
            "is an ExternalName and needs no backends".to_owned()
        }
        (0, 0) => "has no backends".to_owned(),
        (0, total) => format!("has 0 of {} ready", counted(total as usize, "backend")),
        (ready, total) if ready == total => {
            format!("has {}", counted(ready as usize, "ready backend"))
        }
        (ready, total) => format!("has {ready} of {total} backends ready"),
    }
}

/// The answer of `why`.
pub fn of_service(out: &mut dyn Write, answer: &Findings, wide: bool) -> io::Result<()> {
    if let Some(service) = &answer.service {
        let verdict = format!(
            "{}/{} {}",
            service.namespace,
            service.name,
            verdict(service)
        );
        let rest = answer
            .findings
            .first()
            .map_or_else(|| ". Nothing is wrong.".to_owned(), place);
        writeln!(
            out,
            "{}{}",
            painted(Style::new().bold(), &verdict),
            printable(&rest)
        )?;
    }
    answer.findings.iter().try_for_each(|finding| {
        writeln!(out)?;
        headline(out, finding)?;
        details(out, finding, wide)
    })
}

/// The answer of `check`, the worst Services first. What is only for information takes one line.
pub fn of_all(out: &mut dyn Write, findings: &[Finding], wide: bool) -> io::Result<()> {
    let mut services: Vec<_> = findings
        .chunk_by(|a, b| (&a.namespace, &a.service) == (&b.namespace, &b.service))
        .collect();
    services.sort_by_key(|findings| Reverse(findings[0].severity));
    for findings in services {
        let name = format!("{}/{}", findings[0].namespace, findings[0].service);
        writeln!(
            out,
            "{}{}",
            painted(Style::new().bold(), &name),
            printable(&place(&findings[0]))
        )?;
        for finding in findings {
            headline(out, finding)?;
            if wide || finding.severity > Severity::Info {
                details(out, finding, wide)?;
            }
        }
        writeln!(out)?;
    }
    Ok(())
}

fn headline(out: &mut dyn Write, finding: &Finding) -> io::Result<()> {
    let colour = match finding.severity {
        Severity::Error => AnsiColor::Red,
        Severity::Warning => AnsiColor::Yellow,
        Severity::Info => AnsiColor::Cyan,
    };
    let severity = painted(
        colour.on_default().bold(),
        &format!("{:7}", finding.severity.name()),
    );
    let code = painted(Style::new().dimmed(), &format!("[{}]", finding.code.name()));
    writeln!(out, "  {severity}  {}  {code}", printable(&finding.message))
}

fn details(out: &mut dyn Write, finding: &Finding, wide: bool) -> io::Result<()> {
    let mut line = |label, text: &str| writeln!(out, "           {label:5} {}", printable(text));
    if !finding.pods.is_empty() {
        let shown = if wide {
            finding.pods.len()
        } else {
            finding.pods.len().min(MOST_PODS)
        };
        let more = Some(finding.pods.len() - shown).filter(|more| *more > 0);
        let more = more
            .map(|more| format!(" and {more} more (-o wide names all)"))
            .unwrap_or_default();
        line("Pods:", &(finding.pods[..shown].join(", ") + &more))?;
    }
    line("Fix:", &finding.fix)
}

/// `35 Services checked: 2 errors, 1 warning.`
pub fn tally(answer: &Findings, namespace: Option<&str>) -> String {
    let tally = |(severity, noun)| {
        let number = answer
            .findings
            .iter()
            .filter(|finding| finding.severity == severity)
            .count();
        (number > 0).then(|| counted(number, noun))
    };
    let nouns = [
        (Severity::Error, "error"),
        (Severity::Warning, "warning"),
        (Severity::Info, "remark"),
    ];
    let tallies: Vec<_> = nouns.into_iter().filter_map(tally).collect();
    let place = namespace
        .map(|namespace| format!(" in namespace {namespace}"))
        .unwrap_or_default();
    let outcome = if tallies.is_empty() {
        "no findings".to_owned()
    } else {
        tallies.join(", ")
    };
    format!(
        "{} checked{place}: {outcome}.",
        counted(answer.checked as usize, "Service")
    )
}
