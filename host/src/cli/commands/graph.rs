//! `headcount graph`: Services, backends and workloads as a drawing.

use clap::Args;
use headcount_api::{Need, ops};

use crate::cli::flags::Global;
use crate::cli::output::{self, Format, graph};
use crate::cli::source::{Question, Source, Subject};
use crate::runtime::failure::Failure;

#[derive(Debug, Args)]
pub struct Options {
    /// Only this Service: NAME or NAMESPACE/NAME
    service: Option<Subject>,
}

impl Options {
    pub async fn run(self, global: &Global, format: Format) -> Result<(), Failure> {
        let namespace = self
            .service
            .as_ref()
            .and_then(|subject| subject.namespace.clone());
        let service = self.service.map(|subject| subject.name);
        let need = Need::Graph {
            service: service.clone(),
        };
        let question = Question::about(namespace, need);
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
