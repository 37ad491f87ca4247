//! One module per command.

pub mod check;
pub mod completions;
pub mod demo;
pub mod graph;
pub mod ip;
pub mod pod;
pub mod pods;
pub mod purge;
pub mod replay;
pub mod run;
pub mod service;
pub mod services;
pub mod why;

use crate::cli::{Cli, Command};
use crate::failure::Failure;
use crate::output::Format;

pub async fn run(
    Cli {
        command,
        mut global,
    }: Cli,
) -> Result<(), Failure> {
    global.logging.start(matches!(command, Command::Run(_)));
    if global.all_namespaces
        && !global.namespaces.is_empty()
        && matches!(command, Command::Run(_) | Command::Purge(_))
    {
        return Err(Failure::usage(
            "-n and -A disagree on whose entries may be deleted; give only one",
        ));
    }
    // For a question, -A wins over -n, as in kubectl.
    if global.all_namespaces {
        global.namespaces.clear();
    }
    let format = global.output.unwrap_or_default();
    match (format, &command) {
        (Format::Sarif, Command::Why(_) | Command::Check(_))
        | (Format::Dot | Format::Mermaid, Command::Graph(_)) => {}
        (Format::Sarif, _) => {
            return Err(Failure::usage("-o sarif is for why and check; try -o json"));
        }
        (Format::Dot | Format::Mermaid, _) => {
            return Err(Failure::usage("-o dot and -o mermaid are for graph"));
        }
        _ => {}
    }
    match command {
        Command::Services(options) => options.run(&global, format).await,
        Command::Service(options) => options.run(&global, format).await,
        Command::Pods(options) => options.run(&global, format).await,
        Command::Pod(options) => options.run(&global, format).await,
        Command::Ip(options) => options.run(&global, format).await,
        Command::Why(options) => options.run(&global, format).await,
        Command::Check(options) => options.run(&global, format).await,
        Command::Graph(options) => options.run(&global, format).await,
        Command::Run(options) => options.run(&global).await,
        Command::Replay(options) => options.run(&global),
        Command::Purge(options) => options.run(&global).await,
        Command::Demo(options) => options.run(&global).await,
        Command::Completions(options) => options.run(),
    }
}
