//! `headcount purge`: removes one owner's entries from registries.

use std::io::{self, Write as _};
use std::time::Duration;

use clap::Args;
use headcount_core::Name;
use headcount_core::publish::{Found, Outcome, Write};

use crate::cli::flags::{Global, RegistryOptions, ZoneOptions};
use crate::cli::output::{counted, note};
use crate::runtime::failure::Failure;
use crate::runtime::jobs::{Preview, Publisher};

/// The pause before the removal of a lingering record is tried again.
const PAUSE: Duration = Duration::from_millis(500);

#[derive(Debug, Args)]
pub struct Options {
    /// Do not ask for confirmation
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    registries: RegistryOptions,
    #[command(flatten)]
    zone: ZoneOptions,
}

impl Options {
    pub async fn run(self, global: &Global) -> Result<(), Failure> {
        if !global.files.is_empty() || global.daemon.is_some() {
            return Err(Failure::usage(
                "purge reads only the registries, and takes no -f or --daemon; narrow it with -n",
            ));
        }
        if global.namespace_selector.is_some() || global.service_selector.is_some() {
            return Err(Failure::usage(
                "a registry holds no labels, so purge cannot apply a selector; remove it, also from any --config, and use -n",
            ));
        }
        let publishers = self
            .registries
            .open(global, None, &self.zone, Preview::Direct)
            .await?;
        if publishers.is_empty() {
            return Err(Failure::usage(
                "say what to purge with --registry URL and --owner ID",
            ));
        }
        let owner = self.registries.owner.as_deref().unwrap_or_default();
        // Every registry is read before any is changed, so that one question covers them all.
        let mut plans = Vec::new();
        for publisher in &publishers {
            let found = read(publisher).await?;
            note(&format!(
                "{} holds {} of owner {owner}.",
                publisher.name,
                counted(found.len(), "Service")
            ));
            plans.push((publisher, found));
        }
        let total: usize = plans.iter().map(|(_, found)| found.len()).sum();
        if total > 0 && !self.yes && !self.registries.dry_run {
            confirm(total)?;
        }
        for (publisher, found) in plans {
            let mut lingering = remove(
                publisher,
                found.into_iter().map(|found| found.service).collect(),
            )
            .await?;
            while !lingering.is_empty() {
                tokio::time::sleep(PAUSE).await;
                lingering = remove(publisher, lingering).await?;
            }
        }
        if total > 0 && !self.registries.dry_run {
            note(&format!("Removed {}.", counted(total, "Service")));
        }
        Ok(())
    }
}

fn confirm(total: usize) -> Result<(), Failure> {
    let _ = write!(
        io::stderr(),
        "Remove {}? A running daemon would register them again. [y/N] ",
        counted(total, "Service")
    );
    let mut answer = String::new();
    if io::stdin().read_line(&mut answer).unwrap_or(0) == 0 {
        note("");
        return Err(Failure::usage(
            "nothing was removed, since there is nobody to confirm it; pass --yes",
        ));
    }
    let agreed = ["y", "yes"].contains(&answer.trim().to_lowercase().as_str());
    if agreed {
        Ok(())
    } else {
        Err(Failure::negative("nothing was removed"))
    }
}

fn failed(publisher: &Publisher, why: &str) -> Failure {
    Failure::unavailable(format!("{}: {why}", publisher.name))
}

async fn read(publisher: &Publisher) -> Result<Vec<Found>, Failure> {
    publisher
        .read()
        .await
        .map_err(|why| failed(publisher, &why.to_string()))
}

/// Returns the Services whose records linger for their readers.
async fn remove(publisher: &Publisher, services: Vec<Name>) -> Result<Vec<Name>, Failure> {
    let removals: Vec<_> = services
        .into_iter()
        .map(|service| Write {
            service,
            entry: None,
        })
        .collect();
    for outcome in publisher.write(&removals).await {
        if let Outcome::Conflict(why) | Outcome::Rejected(why) | Outcome::Failed(why) = outcome {
            return Err(failed(publisher, &format!("{why}; run purge again")));
        }
    }
    Ok(publisher.take_remarks().await.lingering)
}
