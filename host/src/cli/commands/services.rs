//! `headcount services`: the list of Services, once or followed.

use clap::Args;
use headcount_api::{Need, ops};
use headcount_console::services::Choice;

use super::service;
use crate::cli::flags::Global;
use crate::cli::output::rows::{self, Row};
use crate::cli::output::{Format, Sorting};
use crate::cli::source::{Question, Source};
use crate::runtime::failure::Failure;

#[derive(Debug, Args)]
pub struct Options {
    #[command(flatten)]
    choice: Choice,
    /// Go on printing each Service that changes
    #[arg(short, long)]
    watch: bool,
    #[command(flatten)]
    sorting: Sorting,
}

impl Options {
    pub async fn run(self, global: &Global, format: Format) -> Result<(), Failure> {
        let mut names = Vec::new();
        if !self.choice.names.is_empty() {
            let found = service::find(global, &self.choice.names).await?;
            if !self.watch {
                return found.finish(|found| {
                    rows::named(format, global.all_namespaces, &self.sorting, found, |it| {
                        it.service.clone()
                    })
                });
            }
            names.extend(found.all()?.iter().map(|it| it.service.full_name()));
        }
        if self.watch {
            let source = Source::watching(global, Need::Services, &names).await?;
            let mut op = ops::WatchServices::default();
            op.namespace.clone_from(&source.namespace);
            op.label_selector = self.choice.selector;
            let each = rows::follower(format, source.namespace.as_deref(), &names, &self.sorting);
            return source.watch(op, each).await;
        }
        let source = Source::open(global, Question::new(Need::Services)).await?;
        let mut op = ops::Services::default();
        op.namespace.clone_from(&source.namespace);
        op.label_selector = self.choice.selector;
        let list = source.ask(op).await?;
        rows::list(format, source.namespace.as_deref(), &self.sorting, list)
    }
}
