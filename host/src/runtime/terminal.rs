//! Makes text safe to show on a terminal, and says where colour is wanted.

use std::io::IsTerminal;

pub use headcount_api::report::{printable, steers};

/// Whether a stream is a terminal whose user has not asked for plain text.
pub fn has_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}
