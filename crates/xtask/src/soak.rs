//! `cargo xtask soak`: the release daemon under churn, while it and its servers are killed and
//! paused in turn.

use crate::tools::Tools;
use crate::{Result, bench};

pub fn run(arguments: &[String]) -> Result {
    Tools::install()?;
    bench::with_release_binary("headcount-soak", arguments)
}
