//! `headcount replay`: the published counts of a recording.

use std::path::PathBuf;

use clap::Args;
use headcount_api::ops::{Format, Poll};

use crate::cli::flags::{DebounceOptions, Global};
use crate::cli::output;
use crate::runtime::failure::Failure;
use crate::runtime::files;
use crate::runtime::log;
use crate::runtime::session::Core;

#[derive(Debug, Args)]
pub struct Options {
    /// What `run --record` wrote, or - for stdin
    file: PathBuf,
    #[command(flatten)]
    debounce: DebounceOptions,
}

impl Options {
    pub fn run(self, global: &Global) -> Result<(), Failure> {
        let mut core = Core::open(global.wasm.settings())?;
        let mut settings = global.settings();
        settings.debounce = Some(self.debounce.rule());
        core.call(settings)?;
        files::feed(&mut core, &self.file, Format::Recording)?;
        global.check_namespaces(&mut core)?;
        let played = core.call(Poll::default())?;
        for notice in &played.notices {
            log::notice(notice);
        }
        output::emit(|out| {
            for change in &played.changes {
                output::json_line(out, change)?;
            }
            Ok(())
        })
    }
}
