//! `headcount why`

use clap::Args;
use headcount_api::{Need, ops};

use crate::cli::Global;
use crate::failure::Failure;
use crate::output::{self, Format, findings, sarif};
use crate::source::{Question, Source, Subject};

#[derive(Debug, Args)]
pub struct Options {
    /// The Service: NAME or NAMESPACE/NAME
    name: Subject,
}

impl Options {
    pub async fn run(self, global: &Global, format: Format) -> Result<(), Failure> {
        let Subject { namespace, name } = self.name;
        let question = Question {
            namespace,
            ..Question::new(Need::Why { name: name.clone() })
        };
        let source = Source::open(global, question).await?;
        let answer = source
            .ask(ops::Why {
                namespace: source.namespace.clone(),
                name,
            })
            .await?;
        output::answer(format, &answer, |out, wide| match format {
            Format::Sarif => sarif::write(out, &answer.findings),
            _ => findings::of_service(out, &answer, wide),
        })
    }
}
