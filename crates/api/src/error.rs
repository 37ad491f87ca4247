//! Failure, as one more answer.

use headcount_core::SelectorError;
use serde::{Deserialize, Serialize};

/// What kind of failure it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ErrorCode {
    /// The request is malformed, or one of its values is.
    BadRequest,
    /// A file, a recording or an object is malformed.
    BadInput,
    /// Kubernetes would refuse the selector.
    BadSelector,
    /// There is no such object.
    NotFound,
    /// The first lists are not complete.
    NotSynced,
    /// A server refused, or cannot be reached.
    Unavailable,
    /// A daemon needs a token, and got none or a wrong one.
    Unauthorized,
    /// A daemon does not answer to the name by which it was called.
    Forbidden,
}

/// A request that was not carried out. The session is as it was.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "Failure"))]
#[error("{message}")]
#[non_exhaustive]
pub struct Error {
    /// For programs.
    pub code: ErrorCode,
    /// For people: the cause and the next step.
    pub message: String,
    /// For a bad selector, how many characters come before the fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub position: Option<u32>,
}

impl Error {
    /// An error with this code and message.
    pub fn new(code: ErrorCode, message: impl ToString) -> Self {
        Error {
            code,
            message: message.to_string(),
            position: None,
        }
    }
}

/// Reads a label or field selector. An absent one matches everything.
pub(crate) fn selector<S: std::str::FromStr<Err = SelectorError>>(
    what: &str,
    text: Option<&str>,
) -> Result<S, Error> {
    let text = text.unwrap_or_default();
    text.parse().map_err(|error: SelectorError| Error {
        code: ErrorCode::BadSelector,
        message: format!("invalid {what}: {}", error.with_caret(text)),
        position: u32::try_from(error.position).ok(),
    })
}
