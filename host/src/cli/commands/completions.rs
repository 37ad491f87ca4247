//! `headcount completions`: a shell's completion script.

use clap::Args;
use clap::builder::PossibleValuesParser;

use crate::cli::completion::{SHELLS, VARIABLE};
use crate::cli::output;
use crate::runtime::failure::Failure;

#[derive(Debug, Args)]
pub struct Options {
    /// The shell
    #[arg(value_parser = PossibleValuesParser::new(SHELLS.names()))]
    shell: String,
}

impl Options {
    /// The script asks the `headcount` on the `PATH` at each completion.
    pub fn run(self) -> Result<(), Failure> {
        let shell = SHELLS.completer(&self.shell).expect("clap took only these");
        let name = "headcount";
        output::emit(|out| shell.write_registration(VARIABLE, name, name, name, out))
    }
}
