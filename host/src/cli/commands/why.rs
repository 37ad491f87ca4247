//! `headcount why`: the findings of Services, or of all that a URL or an object leads to.

use clap::Args;
use headcount_api::{Need, ops};
use headcount_console::why::{Names, Target, is_unrouted, trace};
use headcount_core::Loss;

use crate::cli::flags::Global;
use crate::cli::output::{Format, findings};
use crate::cli::source::{Found, Lookup, Question, Subject};
use crate::runtime::failure::Failure;

#[derive(Debug, Args)]
pub struct Options {
    #[command(flatten)]
    names: Names,
}

impl Options {
    pub async fn run(self, global: &Global, format: Format) -> Result<(), Failure> {
        let targets = self.names.targets().map_err(Failure::usage)?;
        let mut lookup = Lookup::new(
            global,
            targets.iter().flat_map(Target::namespaces).collect(),
        );
        let mut found = Found::among(targets.len());
        for target in targets {
            found.push(match target {
                Target::Service(subject) => {
                    let Subject { namespace, name } = subject.clone();
                    let question = Question::about(namespace, Need::Why { name: name.clone() });
                    let answer = lookup
                        .ask(question, |namespace| ops::Why { namespace, name })
                        .await?;
                    answer.map_err(|failure| point_to_impact(failure, &subject))
                }
                Target::Other { text, start } => {
                    let question = trace_question(text.clone(), start.is_request());
                    lookup
                        .ask(question, |namespace| trace(text, namespace))
                        .await?
                }
            })?;
        }
        found.finish(|found| {
            let printed = findings::print_all(format, found);
            if is_unrouted(&found.answers) {
                // The answer has said why.
                return Err(Failure::negative(
                    printed.err().map(Failure::into_message).unwrap_or_default(),
                ));
            }
            printed
        })
    }
}

/// `node/NAME` and `zone/NAME` read as a Service in a namespace, which is seldom what was meant.
fn point_to_impact(failure: Failure, subject: &Subject) -> Failure {
    let Some(word) = &subject.namespace else {
        return failure;
    };
    let target = format!("{word}/{}", subject.name);
    if !target.parse().is_ok_and(|loss: Loss| loss.is_place()) {
        return failure;
    }
    failure.or_try(&format!(
        "For the Services on a Node or in a zone, run: headcount impact {target}"
    ))
}

fn trace_question(target: String, is_request: bool) -> Question {
    let need = Need::Trace {
        target,
        namespace: None,
    };
    Question {
        // A URL does not say in which namespace its route is.
        cluster_wide: is_request,
        ..Question::new(need)
    }
}
