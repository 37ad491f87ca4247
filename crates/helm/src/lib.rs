//! `helm headcount`: `check`, `why` and `services` for the manifests on stdin, inside Helm's sandbox.
//!
//! Only `sandbox` knows Helm. The rest works on plain readers and writers.

mod arguments;
mod commands;
mod manifests;
mod printer;
#[cfg(target_family = "wasm")]
mod sandbox;

use std::io::{Read, Write};

use crate::arguments::{Command, Parsed};
use crate::manifests::Manifests;
use crate::printer::Printer;

/// Helm shows a failure's message, and has one exit status for all.
type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Runs the command that the arguments name. `namespace` is Helm's.
pub fn run(
    arguments: Vec<String>,
    namespace: Option<String>,
    stdin: &mut dyn Read,
    stdout: &mut dyn Write,
    stderr: &mut dyn Write,
) -> Outcome {
    let arguments = match arguments::parse(arguments)? {
        Parsed::Arguments(arguments) => arguments,
        Parsed::Help(text) => return Ok(stdout.write_all(text.as_bytes())?),
    };
    headcount_console::table::lay_out(arguments.no_headers, None);
    let manifests = Manifests {
        settings: arguments.settings(namespace)?,
        stdin,
    };
    let printer = &mut Printer {
        format: arguments.output,
        stdout,
        stderr,
    };
    match arguments.command {
        Command::Check(flags) => commands::check(&flags, manifests, printer),
        Command::Why(names) => commands::why(names, manifests, printer),
        Command::Services(choice) => {
            commands::services(choice, arguments.all_namespaces, manifests, printer)
        }
    }
}
