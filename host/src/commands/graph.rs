//! `headcount graph`

use clap::Args;
use headcount_api::{Need, ops};

use crate::cli::Global;
use crate::failure::Failure;
use crate::output::{self, Format, graph};
use crate::source::{Question, Source, Subject};

#[derive(Debug, Args)]
pub struct Options {
    /// Only this Service: NAME or NAMESPACE/NAME
    service: Option<Subject>,
}

impl Options {
    pub async fn run(self, global: &Global, format: Format) -> Result<(), Failure> {
        let (namespace, service) = self.service.map_or((None, None), |subject| {
            (subject.namespace, Some(subject.name))
        });
        let question = Question {
            namespace,
            ..Question::new(Need::Graph {
                service: service.clone(),
            })
        };
        let source = Source::open(global, question).await?;
        let answer = source
            .ask(ops::Graph {
                namespace: source.namespace.clone(),
                service,
            })
            .await?;
        output::answer(format, &answer, |out, _| match format {
            Format::Dot => graph::dot(out, &answer),
            Format::Mermaid => graph::mermaid(out, &answer),
            _ => graph::table(out, &answer),
        })
    }
}
