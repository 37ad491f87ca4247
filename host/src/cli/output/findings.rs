//! Findings for someone in the middle of an outage: the verdict, the gravest cause, and what to
//! type next.

use std::cmp::Reverse;
use std::io::{self, Write};

use clap::builder::styling::{AnsiColor, Style};
use headcount_api::answer::{Finding, ServiceItem, Severity};
use headcount_api::ops::Findings;
use headcount_core::object::ServiceType;

use super::{counted, in_namespace};
use crate::runtime::terminal::{has_colour, printable};

/// How many of a finding's pods are named, unless the output is wide.
const MOST_PODS: usize = 5;

fn painted(style: Style, text: &str) -> String {
    if has_colour(&io::stdout()) {
        format!("{style}{}{style:#}", printable(text))
    } else {
        printable(text).into_owned()
    }
}

fn location(finding: &Finding) -> String {
    match (&finding.file, finding.line) {
        (Some(file), Some(line)) => format!("  ({file}:{line})"),
        _ => String::new(),
    }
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
        let rest = match answer.findings.first() {
            Some(finding) => location(finding),
            None => ". Nothing is wrong.".to_owned(),
        };
        writeln!(
            out,
            "{}{}",
            painted(Style::new().bold(), &verdict),
            printable(&rest)
        )?;
    }
    for finding in &answer.findings {
        writeln!(out)?;
        headline(out, finding)?;
        details(out, finding, wide)?;
    }
    Ok(())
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
            printable(&location(&findings[0]))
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
        let mut pods = finding.pods[..shown].join(", ");
        let more = finding.pods.len() - shown;
        if more > 0 {
            pods += &format!(" and {more} more (-o wide names all)");
        }
        line("Pods:", &pods)?;
    }
    line("Fix:", &finding.fix)
}

/// `35 Services checked: 2 errors, 1 warning.`
pub fn tally(answer: &Findings, namespace: Option<&str>) -> String {
    let nouns = [
        (Severity::Error, "error"),
        (Severity::Warning, "warning"),
        (Severity::Info, "remark"),
    ];
    let mut tallies = Vec::new();
    for (severity, noun) in nouns {
        let number = answer
            .findings
            .iter()
            .filter(|finding| finding.severity == severity)
            .count();
        if number > 0 {
            tallies.push(counted(number, noun));
        }
    }
    let scope = in_namespace(namespace);
    let outcome = if tallies.is_empty() {
        "no findings".to_owned()
    } else {
        tallies.join(", ")
    };
    format!(
        "{} checked{scope}: {outcome}.",
        counted(answer.checked as usize, "Service")
    )
}
