//! `headcount impact`: what a loss would empty, and a verdict that can guard a drain.

use std::io::{self, Write};

use clap::Args;
use headcount_api::answer::{Impact, ServiceImpact};
use headcount_api::{Need, ops};
use headcount_core::Loss;

use crate::cli::flags::Global;
use crate::cli::output::{self, Format, Sorting, Table, counted, joined};
use crate::cli::source::{Question, Source};
use crate::runtime::failure::Failure;

/// How many Services a note names.
const MOST_NAMED: usize = 5;

#[derive(Debug, Args)]
pub struct Options {
    /// What is lost, all at once: node/NAME, zone/NAME or KIND/NAME [default: each Node and each
    /// zone, one at a time]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    #[command(flatten)]
    sorting: Sorting,
}

impl Options {
    pub async fn run(self, global: &Global, format: Format) -> Result<(), Failure> {
        let losses: Result<Vec<Loss>, _> = self.targets.iter().map(|it| it.parse()).collect();
        let losses = losses.map_err(Failure::usage)?;
        let mut question = Question::new(Need::Impact {
            targets: self.targets.clone(),
        });
        // A drain does not stop at the context's namespace.
        let reaches_out = |loss: &Loss| loss.is_place() || loss.namespace.is_some();
        question.cluster_wide = losses.is_empty() || losses.iter().any(reaches_out);
        let source = Source::open(global, question).await?;
        let mut request = ops::Impact::default();
        request.targets = self.targets;
        request.namespace = source.namespace.clone();
        let mut answer = source.ask(request).await?;
        self.sorting.sort(&mut answer.body.items)?;

        let printed = output::answer(format, &answer, |out, _| {
            table(out, &answer.items, losses.is_empty())
        });
        note_reach(&answer);
        let emptied = answer.items.iter().filter(|item| item.emptied).count();
        let checked = counted(answer.checked as usize, "Service");
        output::note(&format!("{emptied} of {checked} would be emptied."));
        // The verdict stands even if the reader has gone.
        if emptied > 0 {
            Err(Failure::negative(""))
        } else if answer.caveats.stale || !answer.caveats.unread_namespaces.is_empty() {
            Err(Failure::unavailable(
                "the view is stale or partial, so this is no all-clear; ask again, or ask the cluster itself",
            ))
        } else if answer.checked == 0 {
            Err(Failure::negative(
                "there is no Service to examine, so this is no all-clear; look at -f and -n",
            ))
        } else {
            printed
        }
    }
}

fn table(out: &mut dyn Write, items: &[ServiceImpact], is_survey: bool) -> io::Result<()> {
    if items.is_empty() {
        return Ok(());
    }
    let mut header = vec!["NAMESPACE", "NAME", "READY", "REMAINING", "EMPTIED"];
    header.extend(is_survey.then_some("BY"));
    header.push("DEPENDENTS DOWN");
    let row = |item: &ServiceImpact| {
        let ports = item.ports.iter().filter(|port| port.emptied);
        let emptied = if item.emptied && item.ports.is_empty() {
            "<all>".to_owned()
        } else {
            joined(ports.map(|port| format!("{}/{}", port.port, port.protocol)))
        };
        let mut row = vec![
            item.namespace.to_string(),
            item.name.to_string(),
            item.ready.to_string(),
            item.remaining.to_string(),
            emptied,
        ];
        row.extend(is_survey.then(|| joined(&item.emptied_by)));
        let mut dependents: Vec<_> = item.dependents.iter().map(|it| &it.object).collect();
        dependents.dedup();
        row.push(joined(dependents));
        row
    };
    Table::new(&header)
        .sparing(&["REMAINING", "READY"])
        .write(out, items.iter().map(row))
}

/// Says what the verdict does not cover.
fn note_reach(impact: &Impact) {
    if !impact.namespaces.is_empty() {
        let namespaces = joined(&impact.namespaces);
        output::note(&format!(
            "Only these namespaces were examined: {namespaces}."
        ));
    }
    if impact.narrowed {
        output::note("The Services that a selector leaves out were not examined.");
    }
    if !impact.unplaced.is_empty() {
        let mut names = joined(impact.unplaced.iter().take(MOST_NAMED));
        if impact.unplaced.len() > MOST_NAMED {
            names += &format!(" and {} more", impact.unplaced.len() - MOST_NAMED);
        }
        output::note(&format!(
            "These rest on backends whose Node, zone, pod or slice is not known, and may be emptied: {names}."
        ));
    }
}
