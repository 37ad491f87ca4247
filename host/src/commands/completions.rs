//! `headcount completions`

use clap::Args;
use clap_complete::Shell;

use crate::failure::Failure;
use crate::{cli, output};

#[derive(Debug, Args)]
pub struct Options {
    /// The shell
    shell: Shell,
}

impl Options {
    pub fn run(self) -> Result<(), Failure> {
        // The generator panics when it cannot write, so it does not get stdout itself.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut cli::command(), "headcount", &mut script);
        output::emit(|out| out.write_all(&script))
    }
}
