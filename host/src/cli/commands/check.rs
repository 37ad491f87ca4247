//! `headcount check`: the findings of every Service, and a verdict for scripts.

use std::ffi::OsStr;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Arg, Args, Command};
use headcount_api::Need;
use headcount_api::answer::{Code, Severity};
use headcount_api::ops::{Audit, Ignore};
use headcount_api::report::{self, Gate, Verdict};

use crate::cli::flags::Global;
use crate::cli::output::{self, Format, findings};
use crate::cli::source::{Question, Source};
use crate::runtime::failure::Failure;

#[derive(Debug, Args)]
pub struct Options {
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

impl Options {
    pub async fn run(self, global: &Global, format: Format) -> Result<(), Failure> {
        let source = Source::open(global, Question::new(Need::Check)).await?;
        let mut audit = Audit::default();
        audit.namespace = source.namespace.clone();
        audit.ignore = self.ignore;
        let answer = source.ask(audit).await?;
        let printed = findings::print(format, &answer);
        if !matches!(format, Format::Json | Format::Yaml) || answer.checked == 0 {
            output::note(&report::tally(&answer));
        }
        let mut gate = Gate::default();
        gate.fail_on = self.fail_on;
        gate.fail_on_empty = self.fail_on_empty;
        // The verdict stands even if the reader has gone, as in `check | head`.
        match gate.verdict(&answer) {
            Verdict::Passed => printed,
            Verdict::Empty => Err(Failure::negative(
                "--fail-on-empty wants a Service; look at the command that made the input, and at -f and -n",
            )),
            _ => Err(Failure::negative(
                printed.err().map(Failure::into_message).unwrap_or_default(),
            )),
        }
    }
}
