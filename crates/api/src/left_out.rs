//! The record of what the input held and Headcount did not read. Each line is `WHERE: WHAT`.

use std::collections::{BTreeMap, BTreeSet};

use crate::Session;

/// The most lines that a session keeps.
const LINE_LIMIT: usize = 1000;
/// The most files that one line names.
const NAME_LIMIT: usize = 20;

/// Why a file, or a part of it, was not read. Those that a person may have to act on come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reason {
    Chart,
    Absent,
    Unrendered,
    Redacted,
    Patch,
    Excluded,
    Foreign,
}

impl Reason {
    fn text(self) -> &'static str {
        match self {
            Reason::Chart => {
                "a Helm chart's templates and values; check the output of helm template"
            }
            Reason::Absent => {
                "listed by a kustomization, and not in the folder; check the output of kubectl kustomize"
            }
            Reason::Unrendered => "not named as JSON or YAML is; render or unpack it first",
            Reason::Redacted => {
                "redacted addresses; backends are shown with made-up ones from 240.0.0.0/4 and 100::/64"
            }
            Reason::Patch => {
                "a kustomization's patches and other inputs, which are not applied; check the output of kubectl kustomize"
            }
            Reason::Excluded => "excluded",
            Reason::Foreign => "no object of a kind that Headcount reads",
        }
    }
}

/// The files of a folder that share a reason, so that they can share a line.
#[derive(Default)]
pub(crate) struct Omissions(BTreeMap<Reason, BTreeSet<String>>);

impl Omissions {
    pub fn add(&mut self, reason: Reason, name: String) {
        self.0.entry(reason).or_default().insert(name);
    }

    fn into_lines(self) -> impl Iterator<Item = String> {
        self.0.into_iter().map(|(reason, names)| {
            let more = match names.len().saturating_sub(NAME_LIMIT) {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            let named: Vec<_> = names.into_iter().take(NAME_LIMIT).collect();
            format!("{}{more}: {}", named.join(", "), reason.text())
        })
    }
}

impl Session {
    pub(crate) fn leave_out(&mut self, line: String) {
        let line = line.replace(char::is_control, " ");
        if self.left_out.len() == LINE_LIMIT {
            self.left_out.push("more, too much to name".to_owned());
        } else if self.left_out.len() < LINE_LIMIT && !self.left_out.contains(&line) {
            self.left_out.push(line);
        }
    }

    pub(crate) fn leave_out_of(&mut self, file: &str, reason: Reason) {
        match &mut self.folder {
            Some(folder) => folder.omissions.add(reason, file.to_owned()),
            None => self.leave_out(format!("{file}: {}", reason.text())),
        }
    }

    pub(crate) fn close_folder(&mut self) {
        if let Some(folder) = self.folder.take() {
            for line in folder.omissions.into_lines() {
                self.leave_out(line);
            }
        }
    }
}
