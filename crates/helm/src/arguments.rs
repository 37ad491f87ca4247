//! The command line that Helm passes on.

use clap::{Parser, Subcommand};
use headcount_api::ops::Configure;
use headcount_console::check::CheckFlags;
use headcount_console::services::Choice;
use headcount_console::subject::namespace;
use headcount_console::why::Names;

use crate::Outcome;
use crate::printer::Format;

/// Checks the Services of the manifests on stdin, as in: helm template . | helm headcount check
#[derive(Parser)]
#[command(name = "headcount", bin_name = "helm headcount", version)]
#[command(no_binary_name = true, arg_required_else_help = false)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Only this namespace, as given to helm template [default: Helm's, or all if that is "default"]
    // Helm keeps this flag to itself, unless it is written as `-nNAME`.
    #[arg(short, long, global = true, value_name = "NAME")]
    namespace: Option<String>,
    /// Every namespace
    #[arg(short = 'A', long, global = true)]
    pub all_namespaces: bool,
    /// Only the namespaces with these labels
    #[arg(long, global = true, value_name = "SELECTOR")]
    namespace_selector: Option<String>,
    /// Only the Services with these labels
    #[arg(long, global = true, value_name = "SELECTOR")]
    service_selector: Option<String>,
    /// The output format
    #[arg(
        short,
        long,
        global = true,
        value_name = "FORMAT",
        default_value = "table"
    )]
    pub output: Format,
    /// Print tables without their first line
    #[arg(long, global = true)]
    pub no_headers: bool,
    /// Read stdin, as without this flag
    #[arg(short, long, global = true, value_name = "-", value_parser = stdin)]
    filename: Option<String>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Ask why of every Service, and fail on a finding
    Check(CheckFlags),
    /// Say why a Service lacks backends or a URL fails, and what to do about it
    Why(Names),
    /// List Services with their backend counts
    #[command(visible_alias = "svc")]
    Services(Choice),
}

pub enum Parsed {
    Arguments(Arguments),
    /// The help or the version.
    Help(String),
}

pub fn parse(arguments: Vec<String>) -> Outcome<Parsed> {
    let arguments = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments,
        Err(help) if !help.use_stderr() => return Ok(Parsed::Help(help.to_string())),
        // Helm says that it is an error.
        Err(error) => {
            let text = error.to_string();
            return Err(text.trim_start_matches("error: ").trim_end().into());
        }
    };
    match (&arguments.command, arguments.output) {
        (Command::Services(_), Format::Sarif | Format::Github) => {
            Err("-o sarif and -o github are for why and check; try -o json".into())
        }
        _ => Ok(Parsed::Arguments(arguments)),
    }
}

fn stdin(path: &str) -> Result<String, &'static str> {
    match path {
        "-" => Ok(path.to_owned()),
        _ => Err("Helm's sandbox has no files; pipe the manifests in, or write < FILE"),
    }
}

impl Arguments {
    /// Without `-n` Helm names "default", which must not hide the Services of other namespaces.
    pub fn settings(&self, helms: Option<String>) -> Outcome<Configure> {
        let helms = helms.filter(|it| !["", "default"].contains(&it.as_str()));
        let mut settings = Configure::default();
        if let Some(name) = self.namespace.clone().or(helms)
            && !self.all_namespaces
        {
            let name = namespace(&name).map_err(|_| {
                format!(
                    "{name:?} is no namespace: one has up to 63 lower-case letters, digits and '-'"
                )
            })?;
            settings.namespaces.push(name.as_str().into());
        }
        settings.namespace_selector = self.namespace_selector.clone();
        settings.service_selector = self.service_selector.clone();
        Ok(settings)
    }
}
