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
    let namespace = arguments.namespace(namespace)?;
    let manifests = Manifests {
        settings: arguments.settings(namespace.as_deref()),
        home: None,
        stdin,
    };
    let printer = &mut Printer {
        format: arguments.output,
        stdout,
        stderr,
    };
    match arguments.command {
        Command::Check(flags) => commands::check(&flags, manifests.at_home_in(namespace), printer),
        Command::Why(names) => commands::why(names, manifests, printer),
        Command::Services(choice) => {
            commands::services(choice, arguments.all_namespaces, manifests, printer)
        }
    }
}

/// What needs no Helm. The rest is in `tests/tests/wasm/helm.rs`.
#[cfg(test)]
mod tests {
    /// A sound Service that meets its pod only in `team`, and a broken one elsewhere.
    const MANIFESTS: &str = "
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: team, labels: {app: web}}}
---
{apiVersion: v1, kind: Service, metadata: {name: db, namespace: data}, spec: {selector: {app: ledgr}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: db, namespace: data, labels: {app: ledger}}}
";

    /// Whether it passes in Helm's namespace `team`, and all that it prints.
    fn run(arguments: &str) -> (bool, String) {
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let outcome = super::run(
            arguments.split(' ').map(str::to_owned).collect(),
            Some("team".to_owned()),
            &mut MANIFESTS.as_bytes(),
            &mut stdout,
            &mut stderr,
        );
        let printed = String::from_utf8([stdout, stderr].concat()).unwrap();
        (outcome.is_ok(), printed)
    }

    #[test]
    fn helms_namespace_is_the_default_of_a_check_and_hides_no_other() {
        for arguments in ["check", "check -A"] {
            let (passes, printed) = run(arguments);
            assert!(!passes, "{printed}");
            assert!(printed.starts_with("data/db "), "{printed}");
            assert!(!printed.contains("/web"), "{printed}");
            assert!(
                printed.contains("2 Services checked: 1 error."),
                "{printed}"
            );
        }
    }

    #[test]
    fn a_namespace_that_reaches_the_plugin_as_a_flag_narrows_a_check() {
        let (passes, printed) = run("check -nteam");
        assert!(passes, "{printed}");
        assert!(printed.contains("1 in data"), "{printed}");
    }

    #[test]
    fn a_list_keeps_to_helms_namespace() {
        let (_, printed) = run("services --no-headers");
        assert!(printed.starts_with("web "), "{printed}");
        assert!(!printed.contains("db"), "{printed}");
    }
}
