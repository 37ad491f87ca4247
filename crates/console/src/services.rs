//! The arguments of `services`.

use clap::Args;

use crate::subject::Subject;

/// Which Services are listed.
#[derive(Debug, Args)]
pub struct Choice {
    /// Only these: NAME, NAMESPACE/NAME or service/NAME
    #[arg(value_name = "NAME", value_parser = Subject::service, conflicts_with = "selector")]
    pub names: Vec<Subject>,
    /// Only the Services that have these labels themselves, such as 'team=shop,!canary'
    #[arg(short = 'l', long, value_name = "SELECTOR", allow_hyphen_values = true)]
    pub selector: Option<String>,
}
