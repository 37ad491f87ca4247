//! `headcount services`: the list of Services, once or followed.

use clap::Args;
use headcount_api::{Need, ops};
use headcount_console::services::Choice;

use super::list::List;
use super::service;
use crate::cli::flags::Global;
use crate::cli::output::{Format, Sorting};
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
        let named = service::find(global, &self.choice.names).await?;
        let mut op = ops::WatchServices::default();
        op.label_selector = self.choice.selector;
        let list = List {
            need: Need::Services,
            op,
            watch: self.watch,
            sorting: &self.sorting,
        };
        list.print(global, format, named, |it| it.service.clone())
            .await
    }
}
