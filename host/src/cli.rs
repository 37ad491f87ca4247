//! The command line.

use std::path::PathBuf;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::commands::{
    check, completions, demo, graph, ip, pod, pods, purge, replay, run, service, services, why,
};
use crate::failure::Failure;
use crate::logging::Logging;
use crate::output::Format;
use crate::sandbox::WasmOptions;
use crate::settings;

/// Knows who stands behind every Kubernetes Service.
#[derive(Debug, Parser)]
#[command(name = "headcount", version, max_term_width = 120)]
#[command(
    after_help = "Exit status: 0 done; 1 not found, or a check failed; 2 bad usage or input; 3 a server refused or cannot be reached."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// List Services with their backend counts
    #[command(visible_alias = "svc")]
    Services(services::Options),
    /// Show one Service and its backends
    Service(service::Options),
    /// List pods
    #[command(visible_alias = "po")]
    Pods(pods::Options),
    /// Show one pod, its Services, its owners and what selects it
    Pod(pod::Options),
    /// Show whose address this is
    Ip(ip::Options),
    /// Say why a Service lacks backends, and what to do about it
    Why(why::Options),
    /// Ask why of every Service, in a cluster or in manifests before they are applied
    Check(check::Options),
    /// Draw Services, their backends and the backends' workloads
    Graph(graph::Options),
    /// Watch a cluster, publish the steadied counts to registries, and serve them
    Run(Box<run::Options>),
    /// Play a recording, and print each change of a published count
    Replay(replay::Options),
    /// Remove this owner's entries from registries
    Purge(Box<purge::Options>),
    /// Run on a simulated cluster with rollouts, a crash loop and a broken Service
    Demo(demo::Options),
    /// Print a completion script for a shell
    Completions(completions::Options),
}

/// What every command takes, before or after its name, as kubectl's do.
#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Source")]
pub struct Global {
    /// A YAML file of flags. Every flag is also a variable: HEADCOUNT_MIN_INTERVAL for --min-interval
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or the pod's own account]
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig context
    #[arg(long, global = true, value_name = "NAME")]
    pub context: Option<String>,
    /// Read saved objects instead of a cluster; repeatable
    #[arg(
        short = 'f',
        long = "filename",
        global = true,
        value_name = "FILE|DIR|-"
    )]
    pub files: Vec<PathBuf>,
    /// Ask a running daemon instead of a cluster
    #[arg(long, global = true, value_name = "URL")]
    pub daemon: Option<String>,
    /// A file that holds the daemon's token [default: $HEADCOUNT_TOKEN]
    #[arg(long, global = true, value_name = "FILE")]
    pub daemon_token_file: Option<PathBuf>,
    /// Trust this authority for an https:// daemon, in place of the system's
    #[arg(long, global = true, value_name = "FILE")]
    pub daemon_ca_file: Option<PathBuf>,
    /// Only this namespace; repeatable
    #[arg(short = 'n', long = "namespace", global = true, value_name = "NAME", value_parser = namespace)]
    pub namespaces: Vec<String>,
    /// Every namespace
    #[arg(short = 'A', long, global = true)]
    pub all_namespaces: bool,
    /// Only the namespaces with these labels
    #[arg(long, global = true, value_name = "SELECTOR")]
    pub namespace_selector: Option<String>,
    /// Only the Services with these labels
    #[arg(long, global = true, value_name = "SELECTOR")]
    pub service_selector: Option<String>,
    /// The output format
    #[arg(
        short,
        long,
        global = true,
        value_name = "FORMAT",
        help_heading = "Output"
    )]
    pub output: Option<Format>,
    #[command(flatten)]
    pub logging: Logging,
    #[command(flatten)]
    pub wasm: WasmOptions,
}

fn namespace(text: &str) -> Result<String, &'static str> {
    let is_valid = (1..=63).contains(&text.len())
        && text
            .chars()
            .all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'));
    is_valid.then(|| text.to_owned()).ok_or(
        "a namespace has up to 63 lower-case letters, digits and '-'; repeat -n to name several",
    )
}

/// The definition, under the name by which the program was called.
pub fn command() -> clap::Command {
    let program = std::env::args_os()
        .next()
        .map(PathBuf::from)
        .unwrap_or_default();
    let is_plugin = program
        .file_stem()
        .is_some_and(|name| name == "kubectl-headcount");
    Cli::command().bin_name(if is_plugin {
        "kubectl headcount"
    } else {
        "headcount"
    })
}

/// Reads the process's arguments, variables and configuration file, or exits with the usage.
pub fn parse() -> Result<Cli, Failure> {
    let arguments = settings::complete(
        command(),
        std::env::args_os().collect(),
        std::env::vars_os(),
    );
    let arguments = arguments.map_err(Failure::usage)?;
    let mut cli = Cli::from_arg_matches(&command().get_matches_from(&arguments))
        .unwrap_or_else(|error| error.exit());
    // Of a global flag given on both sides of the command's name, clap keeps one side. A dropped -n would withdraw Services.
    let local = command()
        .mut_args(|arg| arg.global(false))
        .ignore_errors(true)
        .try_get_matches_from(&arguments);
    if let Some(before) = local
        .ok()
        .and_then(|matches| Global::from_arg_matches(&matches).ok())
    {
        prepend(&mut cli.global.namespaces, before.namespaces);
        prepend(&mut cli.global.files, before.files);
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
