//! Why a registry could not be used.

use std::fmt;

/// A fault in the settings or at the server. It prints its cause and the next step.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    usage: bool,
    message: String,
}

impl Error {
    /// Whether the settings are at fault, as opposed to a server that refused or cannot be reached.
    pub fn is_usage(&self) -> bool {
        self.usage
    }

    pub(crate) fn usage(message: impl fmt::Display) -> Self {
        Error {
            usage: true,
            message: one_line(&message.to_string()),
        }
    }

    pub(crate) fn server(message: impl fmt::Display) -> Self {
        Error {
            usage: false,
            message: one_line(&message.to_string()),
        }
    }
}

/// Escapes control characters, so that text from a cluster or a server cannot forge a line or steer
/// a terminal.
pub(crate) fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    line
}

/// The innermost cause. HTTP clients wrap "connection refused" in layers that say nothing.
pub(crate) fn root_cause(mut error: &(dyn std::error::Error + 'static)) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
