//! `headcount check`: the findings of every Service, and a verdict for scripts.

use clap::Args;
use headcount_api::Need;
use headcount_api::report::{self, Verdict};
use headcount_console::check::CheckFlags;

use crate::cli::flags::Global;
use crate::cli::output::{self, Format, findings};
use crate::cli::source::{Question, Source};
use crate::runtime::failure::Failure;

#[derive(Debug, Args)]
pub struct Options {
    #[command(flatten)]
    flags: CheckFlags,
}

impl Options {
    pub async fn run(self, global: &Global, format: Format) -> Result<(), Failure> {
        let source = Source::open(global, Question::new(Need::Check)).await?;
        let audit = self.flags.audit(source.namespace.clone());
        let answer = source.ask(audit).await?;
        let printed = findings::print(format, &answer);
        if !matches!(format, Format::Json | Format::Yaml) || answer.checked == 0 {
            output::note(&report::tally(&answer));
        }
        // The verdict stands even if the reader has gone, as in `check | head`.
        match self.flags.gate().verdict(&answer) {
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
