//! `headcount replay`

use std::path::PathBuf;

use clap::Args;
use headcount_api::ops::{Format, Poll};

use super::run::DebounceOptions;
use crate::cli::Global;
use crate::failure::Failure;
use crate::sandbox::Core;
use crate::source::files;
use crate::{logging, output};

#[derive(Debug, Args)]
pub struct Options {
    /// What `run --record` wrote, or - for stdin
    file: PathBuf,
    #[command(flatten)]
    debounce: DebounceOptions,
}

impl Options {
    pub fn run(self, global: &Global) -> Result<(), Failure> {
        let mut core = Core::open(&global.wasm)?;
        let mut settings = global.settings();
        settings.debounce = Some(self.debounce.rule());
        core.call(settings)?;
        files::feed(&mut core, &self.file, Format::Recording)?;
        files::check_namespaces(&mut core, global)?;
        let played = core.call(Poll::default())?;
        played.notices.iter().for_each(logging::notice);
        output::emit(|out| {
            played
                .changes
                .iter()
                .try_for_each(|change| output::json_line(out, change))
        })
    }
}
