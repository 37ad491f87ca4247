//! `headcount fleet`: each Service's total and each cluster's share, once or followed.

use clap::Args;

use crate::cli::flags::{FleetOptions, Global};
use crate::cli::output::{Format, Sorting, fleet};
use crate::runtime::failure::Failure;

#[derive(Debug, Args)]
pub struct Options {
    /// Go on printing each Service that changes
    #[arg(short, long, conflicts_with = "sort_by")]
    watch: bool,
    #[command(flatten)]
    fleet: FleetOptions,
    #[command(flatten)]
    sorting: Sorting,
}

impl Options {
    pub async fn run(self, global: &Global, format: Format) -> Result<(), Failure> {
        let mut shared = self.fleet.follow()?;
        while !shared.read(|fleet, _| fleet.is_synced()) {
            if let Some(failure) = shared.trouble() {
                return Err(failure);
            }
            shared.changed().await;
        }
        if self.watch {
            fleet::follow(format, shared, &global.namespaces).await
        } else {
            fleet::print(format, &shared, &global.namespaces, &self.sorting)
        }
    }
}
