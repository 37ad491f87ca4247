//! One module per command.

pub mod completions;
pub mod demo;
pub mod ip;
pub mod pod;
pub mod pods;
pub mod purge;
pub mod replay;
pub mod run;
pub mod service;
pub mod services;

use crate::cli::{Cli, Command};
use crate::failure::Failure;

pub async fn run(Cli { command, mut global }: Cli) -> Result<(), Failure> {
    global.logging.start(matches!(command, Command::Run(_)));
    // As in kubectl, -A wins over -n.
    if global.all_namespaces {
        global.namespaces.clear();
    }
    let format = global.output.unwrap_or_default();
    match command {
        Command::Services(options) => options.run(&global, format).await,
        Command::Service(options) => options.run(&global, format).await,
        Command::Pods(options) => options.run(&global, format).await,
        Command::Pod(options) => options.run(&global, format).await,
        Command::Ip(options) => options.run(&global, format).await,
        Command::Run(options) => options.run(&global).await,
        Command::Replay(options) => options.run(&global),
        Command::Purge(options) => options.run(&global).await,
        Command::Demo(options) => options.run(&global).await,
        Command::Completions(options) => options.run(),
    }
}
