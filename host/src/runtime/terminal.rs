//! Makes text safe to show on a terminal, and says where colour is wanted and how much room there is.

use std::io::{self, IsTerminal};

use headcount_api::report::wrap;
pub use headcount_api::report::{printable, steers};
use terminal_size::terminal_size_of;

/// Whether a stream is a terminal whose user has not asked for plain text.
pub fn has_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// The columns of stdout, if it is a terminal.
pub fn width() -> Option<usize> {
    terminal_size_of(io::stdout()).map(|(width, _)| width.0.into())
}

/// A line for stderr, wrapped if that is a terminal.
pub fn for_stderr(line: &str) -> String {
    let width = terminal_size_of(io::stderr()).map(|(width, _)| width.0.into());
    wrap(&printable(line), 0, width)
}
