//! `headcount check`: the findings of every Service, and a verdict for scripts.

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use headcount_api::answer::{Code, Severity};
use headcount_api::{Need, ops};

use crate::cli::flags::Global;
use crate::cli::output::{self, Format, findings, sarif};
use crate::cli::source::{Question, Source};
use crate::runtime::failure::Failure;

#[derive(Debug, Args)]
pub struct Options {
    /// Exit with status 1 on a finding of this severity or a graver one
    #[arg(long, value_name = "SEVERITY", default_value = "error", value_parser = thresholds())]
    fail_on: Threshold,
    /// Leave out the findings with this code; repeatable
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = codes())]
    ignore: Vec<Code>,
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

fn codes() -> impl TypedValueParser<Value = Code> {
    let values = Code::ALL
        .iter()
        .map(|code| PossibleValue::new(code.name()).help(code.meaning()));
    PossibleValuesParser::new(values).map(|name| {
        *Code::ALL
            .iter()
            .find(|code| code.name() == name)
            .expect("one of the possible values")
    })
}

impl Options {
    pub async fn run(self, global: &Global, format: Format) -> Result<(), Failure> {
        let source = Source::open(global, Question::new(Need::Check)).await?;
        let answer = source
            .ask(ops::Check {
                namespace: source.namespace.clone(),
                ignore: self.ignore,
            })
            .await?;
        let printed = output::answer(format, &answer, |out, wide| match format {
            Format::Sarif => sarif::write(out, &answer.findings),
            _ => findings::of_all(out, &answer.findings, wide),
        });
        if matches!(format, Format::Table | Format::Wide) || answer.checked == 0 {
            output::note(&findings::tally(&answer, source.namespace.as_deref()));
        }
        // The verdict stands even if the reader has gone, as in `check | head`.
        let gravest = answer.findings.iter().map(|finding| finding.severity).max();
        if self.fail_on.is_some() && gravest >= self.fail_on {
            return Err(Failure::negative(
                printed.err().map(Failure::into_message).unwrap_or_default(),
            ));
        }
        printed
    }
}
