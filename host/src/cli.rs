//! The command line: every flag, the commands, and what they print. No other folder knows clap.

mod cnwan;
mod commands;
mod completion;
mod flags;
mod output;
mod progress;
mod settings;
mod source;
mod spelling;
mod yaml_file;

use std::path::PathBuf;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::cli::commands::{
    check, completions, demo, fleet, graph, impact, ip, pod, pods, purge, replay, run, service,
    services, status, steer, wait, why,
};
use crate::cli::flags::Global;
use crate::cli::output::{Format, Projection};
use crate::runtime::failure::Failure;
use crate::runtime::log;

/// Knows who stands behind every Kubernetes Service.
#[derive(Debug, Parser)]
#[command(name = "headcount", version, max_term_width = 120)]
#[command(
    after_help = "Exit status: 0 done; 1 not found, or a check failed; 2 bad usage or input; 3 a server refused or cannot be reached."
)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// List Services with their backend counts
    #[command(visible_alias = "svc")]
    Services(services::Options),
    /// Show a Service and its backends
    Service(service::Options),
    /// List pods
    #[command(visible_alias = "po")]
    Pods(pods::Options),
    /// Show a pod, its Services, its owners and what selects it
    Pod(pod::Options),
    /// Show whose address this is
    Ip(ip::Options),
    /// Say why a Service lacks backends or a URL fails, and what to do about it
    Why(why::Options),
    /// Ask why of every Service, in a cluster or in manifests before they are applied
    Check(check::Options),
    /// Draw Services, their backends and the backends' workloads
    Graph(graph::Options),
    /// Say which Services the loss of Nodes, zones or workloads would empty
    Impact(impact::Options),
    /// Wait until Services have ready backends
    Wait(wait::Options),
    /// Watch a cluster, publish the steadied counts to registries, and serve them
    Run(Box<run::Options>),
    /// Show how a running daemon stands, and fail if it is unwell
    Status,
    /// Add up many clusters: each Service's total, and each cluster's share
    Fleet(fleet::Options),
    /// Serve a fleet's weights to HAProxy, Envoy and DNS
    Steer(Box<steer::Options>),
    /// Play a recording, and print each change of a published count
    Replay(replay::Options),
    /// Remove this owner's entries from registries
    Purge(Box<purge::Options>),
    /// Run on a simulated cluster with rollouts, a crash loop and a broken Service
    Demo(demo::Options),
    /// Print a completion script for a shell
    Completions(completions::Options),
}

impl Cli {
    /// Checks the flags that depend on the command, and runs it.
    pub async fn run(self) -> Result<(), Failure> {
        let mut global = self.global;
        log::start(
            global
                .logging
                .settings(matches!(self.command, Command::Run(_) | Command::Steer(_))),
        );
        let may_delete = matches!(self.command, Command::Run(_) | Command::Purge(_));
        if may_delete && global.all_namespaces && !global.namespaces.is_empty() {
            return Err(Failure::usage(
                "-n and -A disagree on whose entries may be deleted; give only one",
            ));
        }
        // For a question, -A wins over -n, as in kubectl.
        if global.all_namespaces {
            global.namespaces.clear();
        }
        let format = global.output.unwrap_or_default();
        check_format(format, &self.command)?;
        output::lay_out(format, global.no_headers);
        match self.command {
            Command::Services(options) => options.run(&global, format).await,
            Command::Service(options) => options.run(&global, format).await,
            Command::Pods(options) => options.run(&global, format).await,
            Command::Pod(options) => options.run(&global, format).await,
            Command::Ip(options) => options.run(&global, format).await,
            Command::Why(options) => options.run(&global, format).await,
            Command::Check(options) => options.run(&global, format).await,
            Command::Graph(options) => options.run(&global, format).await,
            Command::Impact(options) => options.run(&global, format).await,
            Command::Wait(options) => options.run(&global, format).await,
            Command::Run(options) => options.run(&global).await,
            Command::Status => status::run(&global, format).await,
            Command::Fleet(options) => options.run(&global, format).await,
            Command::Steer(options) => options.run(&global).await,
            Command::Replay(options) => options.run(&global),
            Command::Purge(options) => options.run(&global).await,
            Command::Demo(options) => options.run(&global).await,
            Command::Completions(options) => options.run(),
        }
    }
}

fn check_format(format: Format, command: &Command) -> Result<(), Failure> {
    match (format, command) {
        (Format::Sarif | Format::Github, Command::Why(_) | Command::Check(_)) => Ok(()),
        (Format::Sarif | Format::Github, _) => Err(Failure::usage(
            "-o sarif and -o github are for why and check; try -o json",
        )),
        (Format::Dot | Format::Mermaid, Command::Graph(_)) => Ok(()),
        (Format::Dot | Format::Mermaid, _) => {
            Err(Failure::usage("-o dot and -o mermaid are for graph"))
        }
        (Format::Projected(Projection::Name), Command::Status) => Err(Failure::usage(
            "a status has no name; try -o json or -o jsonpath=",
        )),
        (Format::Projected(_), Command::Replay(_)) => Err(Failure::usage(
            "replay prints a line of JSON for each change; leave out -o",
        )),
        _ => Ok(()),
    }
}

fn is_called(name: &str) -> bool {
    let program = std::env::args_os().next().map(PathBuf::from);
    program.is_some_and(|path| path.file_stem().is_some_and(|stem| stem == name))
}

/// The definition, under the name by which the program was called.
fn command() -> clap::Command {
    Cli::command().bin_name(if is_called("kubectl-headcount") {
        "kubectl headcount"
    } else {
        "headcount"
    })
}

/// Reads the process's arguments, variables and configuration file, or exits with the usage.
pub fn parse() -> Result<Cli, Failure> {
    if is_called(completion::KUBECTL_HELPER) {
        completion::answer_kubectl(command());
    }
    completion::answer_shell(command);
    let arguments = settings::complete(
        command(),
        std::env::args_os().collect(),
        std::env::vars_os(),
    );
    let arguments = arguments.map_err(Failure::usage)?;
    let mut cli = Cli::from_arg_matches(&command().get_matches_from(&arguments))
        .unwrap_or_else(|error| error.exit());
    // Of a global flag given on both sides of the command's name, clap keeps one side. A dropped -n
    // would withdraw Services.
    let local = command()
        .mut_args(|arg| arg.global(false))
        .ignore_errors(true)
        .try_get_matches_from(&arguments);
    if let Ok(matches) = local
        && let Ok(before) = Global::from_arg_matches(&matches)
    {
        prepend(&mut cli.global.namespaces, before.namespaces);
        prepend(&mut cli.global.files, before.files);
        prepend(&mut cli.global.exclude, before.exclude);
        let groups = &mut cli.global.connection.as_group;
        prepend(groups, before.connection.as_group);
    }
    Ok(cli)
}

fn prepend<T: PartialEq>(values: &mut Vec<T>, mut before: Vec<T>) {
    before.retain(|value| !values.contains(value));
    values.splice(..0, before);
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_definition_is_consistent() {
        super::command().debug_assert();
    }
}
