//! How a command fails: a message for people, and an exit status for scripts.

use std::error::Error;
use std::fmt;
use std::io::{self, Write};
use std::process::ExitCode;

use headcount_api::ErrorCode;

use crate::runtime::log;
use crate::runtime::terminal::{for_stderr, printable};

/// The end of a command that did not simply succeed.
#[derive(Clone, Debug)]
pub struct Failure {
    status: u8,
    /// Empty where all has been said.
    message: String,
}

impl Failure {
    /// Status 1: not found, or a check that fails.
    pub fn negative(message: impl ToString) -> Self {
        Failure {
            status: 1,
            message: message.to_string(),
        }
    }

    /// Status 2: bad usage or input.
    pub fn usage(message: impl ToString) -> Self {
        Failure {
            status: 2,
            message: message.to_string(),
        }
    }

    /// Status 3: a server refused or cannot be reached.
    pub fn unavailable(message: impl ToString) -> Self {
        Failure {
            status: 3,
            message: message.to_string(),
        }
    }

    /// A failure to write to stdout. A reader that has gone, as `head` does, has had what it
    /// wanted.
    pub fn stdout(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::BrokenPipe {
            return Failure {
                status: 0,
                message: String::new(),
            };
        }
        Failure::usage(format!("cannot write the output: {error}"))
    }

    /// Whether a server failed, and not what was asked of it.
    pub fn is_unavailable(&self) -> bool {
        self.status == 3
    }

    /// Adds a line to the message of what was not found.
    pub fn or_try(mut self, advice: &str) -> Self {
        if self.status == 1 {
            self.message = format!("{}\n{advice}", self.message);
        }
        self
    }

    /// Prints an earlier failure's message, and keeps the graver status.
    pub fn after(self, earlier: Failure) -> Self {
        let status = self.status.max(earlier.status);
        earlier.report();
        Failure { status, ..self }
    }

    pub fn into_message(self) -> String {
        self.message
    }

    /// Prints the message and gives the exit status.
    pub fn report(self) -> ExitCode {
        if self.message.is_empty() {
            return ExitCode::from(self.status);
        }
        if log::is_json() {
            tracing::error!("{}", self.message);
        } else {
            let message = format!("error: {}", self.message);
            let mut lines = message.lines();
            let mut text = for_stderr(lines.next().unwrap_or_default());
            // The other lines quote the input, with a caret under the fault.
            lines.for_each(|line| text += &format!("\n{}", printable(line)));
            let _ = log::Stderr.write_all((text + "\n").as_bytes());
        }
        ExitCode::from(self.status)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<headcount_api::Error> for Failure {
    fn from(error: headcount_api::Error) -> Self {
        match error.code {
            ErrorCode::NotFound => Failure::negative(error),
            ErrorCode::NotSynced | ErrorCode::Unavailable | ErrorCode::Forbidden => {
                Failure::unavailable(error)
            }
            ErrorCode::Unauthorized => Failure::unavailable(format!(
                "{error}; give it with --daemon-token-file or HEADCOUNT_TOKEN"
            )),
            _ => Failure::usage(error),
        }
    }
}

impl From<headcount_registry::Error> for Failure {
    fn from(error: headcount_registry::Error) -> Self {
        if error.is_usage() {
            Failure::usage(error)
        } else {
            Failure::unavailable(error)
        }
    }
}

/// The innermost cause, which in a stack of network errors is the one that says something.
pub fn root_cause(mut error: &(dyn Error + 'static)) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    if error.is::<tokio::time::error::Elapsed>() {
        "no answer in time".to_owned()
    } else {
        error.to_string()
    }
}

/// The first error of a type in a chain of causes.
pub fn find_cause<'a, E: Error + 'static>(error: &'a (dyn Error + 'static)) -> Option<&'a E> {
    std::iter::successors(Some(error), |&error| error.source())
        .find_map(|cause| cause.downcast_ref())
}
