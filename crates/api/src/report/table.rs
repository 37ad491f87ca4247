//! Findings for someone in the middle of an outage: the verdict, the gravest cause, and what to
//! type next.

use std::cmp::Reverse;

use headcount_core::object::ServiceType;

use super::summary::all_clear;
use super::text::{counted, printable};
use super::{Subject, fix_place, start, wrap};
use crate::answer::{Finding, ServiceItem, Severity};
use crate::ops::Findings;

/// How many of a finding's pods are named, unless the output is wide.
const MOST_PODS: usize = 5;

/// The columns at which a finding's message, and the text of its details, start.
const MESSAGE: usize = 11;
const DETAIL: usize = 17;

const BOLD: &str = "1";
const DIM: &str = "2";
const BOLD_RED: &str = "1;31";
const BOLD_YELLOW: &str = "1;33";
const BOLD_CYAN: &str = "1;36";

/// How a table is drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Style {
    /// Names every pod, and shows the fixes of `info` findings.
    pub wide: bool,
    /// Uses a terminal's colours.
    pub colour: bool,
    /// Wraps prose at so many columns.
    pub width: Option<usize>,
}

/// The answer of `why` or `check`, as lines for a terminal.
pub fn table(answer: &Findings, style: Style) -> String {
    let lines = match &answer.service {
        Some(service) => style.of_service(service, answer),
        None => style.of_all(&answer.findings),
    };
    let lines = super::path::lines(answer, style.width)
        .into_iter()
        .chain(lines);
    lines.map(|line| line + "\n").collect()
}

impl Style {
    fn of_service(self, service: &ServiceItem, answer: &Findings) -> Vec<String> {
        let verdict = format!("{}/{} {}", service.namespace, service.name, counts(service));
        if answer.findings.is_empty() {
            return vec![
                wrap(&(self.paint(BOLD, &verdict) + "."), 0, self.width),
                wrap(&all_clear(&answer.coverage), 0, self.width),
            ];
        }
        let own = answer.findings.iter().find(|it| it.object.is_none());
        let mut lines = vec![match own {
            Some(own) => self.heading(&verdict, own),
            None => wrap(&self.paint(BOLD, &verdict), 0, self.width),
        }];
        for finding in &answer.findings {
            lines.extend([String::new(), self.headline(finding)]);
            lines.extend(self.details(finding));
        }
        lines
    }

    /// The worst Services come first. What is only for information takes one line.
    fn of_all(self, findings: &[Finding]) -> Vec<String> {
        let name = |finding: &Finding| match &finding.object {
            Some(object) => object.to_string(),
            None => Subject::of(finding).full_name,
        };
        let mut groups = Vec::from_iter(findings.chunk_by(|a, b| name(a) == name(b)));
        groups.sort_by_key(|group| Reverse(group.iter().map(|it| it.severity).max()));
        let mut lines = Vec::new();
        for group in groups {
            lines.push(self.heading(&name(&group[0]), &group[0]));
            for finding in group {
                lines.push(self.headline(finding));
                if self.wide || finding.severity > Severity::Info {
                    lines.extend(self.details(finding));
                }
            }
            lines.push(String::new());
        }
        lines
    }

    fn paint(self, attributes: &str, text: &str) -> String {
        if self.colour {
            format!("\x1b[{attributes}m{}\x1b[0m", printable(text))
        } else {
            printable(text).into_owned()
        }
    }

    fn heading(self, text: &str, finding: &Finding) -> String {
        let text = self.paint(BOLD, text);
        let line = match start(finding) {
            Some((file, line)) => format!("{text}  ({}:{line})", printable(file)),
            None => text,
        };
        wrap(&line, 0, self.width)
    }

    fn headline(self, finding: &Finding) -> String {
        let colour = match finding.severity {
            Severity::Error => BOLD_RED,
            Severity::Warning => BOLD_YELLOW,
            Severity::Info => BOLD_CYAN,
        };
        let severity = self.paint(colour, &format!("{:7}", finding.severity.name()));
        let code = self.paint(DIM, &format!("[{}]", finding.code.name()));
        let line = format!("  {severity}  {}  {code}", printable(&finding.message));
        wrap(&line, MESSAGE, self.width)
    }

    fn details(self, finding: &Finding) -> Vec<String> {
        let detail = |label, text: &str| {
            let line = format!("{:MESSAGE$}{label:5} {}", "", printable(text));
            wrap(&line, DETAIL, self.width)
        };
        let mut lines = Vec::new();
        if !finding.pods.is_empty() {
            let most = if self.wide { usize::MAX } else { MOST_PODS };
            let (shown, more) = finding.pods.split_at(finding.pods.len().min(most));
            let mut pods = shown.join(", ");
            if !more.is_empty() {
                pods += &format!(" and {} more (-o wide names all)", more.len());
            }
            lines.push(detail("Pods:", &pods));
        }
        lines.push(detail("Fix:", &finding.fix));
        // The heading has the Service's own start.
        let is_news = |at: &(&str, u32)| finding.object.is_some() || Some(*at) != start(finding);
        if let Some((file, line)) = fix_place(finding).filter(is_news) {
            lines.push(detail("At:", &format!("{file}:{line}")));
        }
        lines
    }
}

fn counts(service: &ServiceItem) -> String {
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
