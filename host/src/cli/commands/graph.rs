//! `headcount graph`: Services, backends and workloads as a drawing.

use clap::Args;
use headcount_api::answer::Graph;
use headcount_api::ops::Viewed;
use headcount_api::{Need, ops};
use headcount_core::{Kind, Str};

use crate::cli::flags::Global;
use crate::cli::output::{self, Format, graph};
use crate::cli::source::{Question, Source, Subject, ask_about, unite};
use crate::runtime::failure::Failure;

#[derive(Debug, Args)]
pub struct Options {
    /// Only these Services: NAME, NAMESPACE/NAME or service/NAME
    #[arg(value_name = "SERVICE", value_parser = Subject::service)]
    names: Vec<Subject>,
}

impl Options {
    pub async fn run(self, global: &Global, format: Format) -> Result<(), Failure> {
        if self.names.is_empty() {
            let source = Source::open(global, Question::new(Need::Graph { service: None })).await?;
            let op = ops::Graph {
                namespace: source.namespace.clone(),
                service: None,
            };
            return print(format, &source.ask(op).await?);
        }
        let need = |name| Need::Graph {
            service: Some(name),
        };
        let op = |namespace, name| ops::Graph {
            namespace,
            service: Some(name),
        };
        let found = ask_about(global, Kind::Service, &self.names, need, op).await?;
        found.finish(|found| {
            let caveats = found.caveats();
            let mut body = found.answers.remove(0).body;
            for other in &found.answers {
                let is_known = |id: &Str| body.nodes.iter().any(|it| it.id == *id);
                let nodes =
                    Vec::from_iter(other.nodes.iter().filter(|it| !is_known(&it.id)).cloned());
                body.nodes.extend(nodes);
                unite(&mut body.edges, &other.edges);
            }
            print(format, &Viewed { body, caveats })
        })
    }
}

fn print(format: Format, answer: &Viewed<Graph>) -> Result<(), Failure> {
    output::answer(format, answer, |out, _| match format {
        Format::Dot => graph::dot(out, answer),
        Format::Mermaid => graph::mermaid(out, answer),
        _ => graph::table(out, answer),
    })
}
