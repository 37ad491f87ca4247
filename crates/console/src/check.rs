//! The flags of `check`.

use std::ffi::OsStr;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Arg, Args, Command};
use headcount_api::answer::{Code, Severity};
use headcount_api::ops::{Audit, Ignore};
use headcount_api::report::Gate;

/// What is checked, and what fails.
#[derive(Debug, Args)]
pub struct CheckFlags {
    /// Exit with status 1 on a finding of this severity or a graver one
    #[arg(long, value_name = "SEVERITY", default_value = "error", value_parser = thresholds())]
    fail_on: Threshold,
    /// Exit with status 1 if no Service was checked, as when the command before a pipe failed
    #[arg(long)]
    fail_on_empty: bool,
    /// Leave out the findings with this code, or with NAMESPACE/NAME:CODE only one Service's;
    /// repeatable
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = IgnoreParser)]
    ignore: Vec<Ignore>,
}

impl CheckFlags {
    /// The request for one namespace, or for all.
    pub fn audit(&self, namespace: Option<String>) -> Audit {
        let mut audit = Audit::default();
        audit.namespace = namespace;
        audit.ignore.clone_from(&self.ignore);
        audit
    }

    /// What judges its answer.
    pub fn gate(&self) -> Gate {
        let mut gate = Gate::default();
        gate.fail_on = self.fail_on;
        gate.fail_on_empty = self.fail_on_empty;
        gate
    }
}

/// `None` never fails.
type Threshold = Option<Severity>;

fn thresholds() -> impl TypedValueParser<Value = Threshold> {
    let severities = [Severity::Error, Severity::Warning, Severity::Info];
    let names = severities.map(Severity::name).into_iter().chain(["never"]);
    PossibleValuesParser::new(names).map(move |name| {
        severities
            .into_iter()
            .find(|severity| severity.name() == name)
    })
}

/// Takes both forms, and lists the codes for the help and for completions.
#[derive(Clone)]
struct IgnoreParser;

impl TypedValueParser for IgnoreParser {
    type Value = Ignore;

    fn parse_ref(
        &self,
        command: &Command,
        flag: Option<&Arg>,
        value: &OsStr,
    ) -> Result<Ignore, clap::Error> {
        str::parse::<Ignore>.parse_ref(command, flag, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        let value = |code: &Code| PossibleValue::new(code.name()).help(code.meaning());
        Some(Box::new(Code::ALL.iter().map(value)))
    }
}
