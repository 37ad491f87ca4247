//! `headcount services`: the list of Services, once or followed.

use clap::Args;
use headcount_api::{Need, ops};

use crate::cli::flags::Global;
use crate::cli::output::{Format, rows};
use crate::cli::source::{Question, Source};
use crate::runtime::failure::Failure;

#[derive(Debug, Args)]
pub struct Options {
    /// Go on printing each Service that changes
    #[arg(short, long)]
    watch: bool,
}

impl Options {
    pub async fn run(self, global: &Global, format: Format) -> Result<(), Failure> {
        let source = Source::open(global, Question::list(Need::Services, self.watch)).await?;
        let namespace = source.namespace.as_deref();
        if self.watch {
            let mut op = ops::WatchServices::default();
            op.namespace.clone_from(&source.namespace);
            return source.watch(op, rows::follower(format, namespace)).await;
        }
        let mut op = ops::Services::default();
        op.namespace.clone_from(&source.namespace);
        rows::list(format, namespace, &source.ask(op).await?)
    }
}
