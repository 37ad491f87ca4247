//! The hops of `why URL`, as lines for a terminal.

use super::summary::all_clear;
use super::text::printable;
use crate::ops::Findings;

/// What goes before the findings. Nothing, unless the answer has a path.
pub(super) fn lines(answer: &Findings) -> Vec<String> {
    let Some(path) = &answer.path else {
        return Vec::new();
    };
    let mut lines = Vec::new();
    for hop in path {
        let arrow = match hop.depth {
            0 => String::new(),
            depth => "   ".repeat(depth as usize - 1) + "-> ",
        };
        let line = format!("{arrow}{}  {}", hop.object, hop.detail);
        lines.push(line.trim_end().to_owned());
    }
    if path.is_empty() {
        lines.push("No Ingress or route that was read takes this request.".to_owned());
    }
    for (label, remarks) in [("Near miss", &answer.near_misses), ("Note", &answer.notes)] {
        if !remarks.is_empty() {
            lines.push(String::new());
        }
        lines.extend(remarks.iter().map(|remark| format!("{label}: {remark}")));
    }
    if !answer.findings.is_empty() {
        lines.push(String::new());
    } else if answer.checked > 0 {
        lines.extend([String::new(), all_clear(&answer.coverage)]);
    }
    lines.iter().map(|line| printable(line).into()).collect()
}
