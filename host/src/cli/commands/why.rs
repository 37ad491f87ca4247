//! `headcount why`: the findings of one Service.

use clap::Args;
use headcount_api::{Need, ops};

use crate::cli::flags::Global;
use crate::cli::output::{Format, findings};
use crate::cli::source::{Question, Source, Subject};
use crate::runtime::failure::Failure;

#[derive(Debug, Args)]
pub struct Options {
    /// The Service: NAME or NAMESPACE/NAME
    name: Subject,
}

impl Options {
    pub async fn run(self, global: &Global, format: Format) -> Result<(), Failure> {
        let Subject { namespace, name } = self.name;
        let question = Question::about(namespace, Need::Why { name: name.clone() });
        let source = Source::open(global, question).await?;
        let namespace = source.namespace.clone();
        let answer = source.ask(ops::Why { namespace, name }).await?;
        findings::print(format, &answer)
    }
}
