//! `headcount completions`: a shell's completion script.

use clap::Args;
use clap_complete::Shell;

use crate::cli::output;
use crate::runtime::failure::Failure;

#[derive(Debug, Args)]
pub struct Options {
    /// The shell
    shell: Shell,
}

impl Options {
    pub fn run(self, mut command: clap::Command) -> Result<(), Failure> {
        // The generator panics when it cannot write, so it does not get stdout itself.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "headcount", &mut script);
        output::emit(|out| out.write_all(&script))
    }
}
