//! The hops of `why URL`, as lines for a terminal.

use super::summary::all_clear;
use super::text::printable;
use super::wrap;
use crate::ops::Findings;

/// What goes before the findings. Nothing, unless the answer has a path.
pub(super) fn lines(answer: &Findings, width: Option<usize>) -> Vec<String> {
    let Some(path) = &answer.path else {
        return Vec::new();
    };
    let fit = |line: &str, hang| wrap(&printable(line), hang, width);
    let mut lines = Vec::new();
    for hop in path {
        let arrow = match hop.depth {
            0 => String::new(),
            depth => "   ".repeat(depth as usize - 1) + "-> ",
        };
        let line = format!("{arrow}{}  {}", hop.object, hop.detail);
        lines.push(fit(line.trim_end(), arrow.len() + 4));
    }
    if path.is_empty() {
        lines.push(fit(
            "No Ingress or route that was read takes this request.",
            0,
        ));
    }
    for (label, remarks) in [("Near miss", &answer.near_misses), ("Note", &answer.notes)] {
        if !remarks.is_empty() {
            lines.push(String::new());
        }
        lines.extend(
            remarks
                .iter()
                .map(|remark| fit(&format!("{label}: {remark}"), 2)),
        );
    }
    if !answer.findings.is_empty() {
        lines.push(String::new());
    } else if answer.checked > 0 {
        lines.extend([String::new(), fit(&all_clear(&answer.coverage), 0)]);
    }
    lines
}
