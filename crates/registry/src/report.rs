//! What a write did.

use std::fmt;

use headcount_core::publish::Outcome;

use crate::error::one_line;
use crate::mirror::Record;

/// The result of [`Registry::write`](crate::Registry::write).
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// One for each write, in order.
    pub outcomes: Vec<Outcome>,
    /// The changes that the registry took, or in a dry run would have been sent.
    pub operations: Vec<Operation>,
}

/// A change to one record. It prints as one line, such as
/// `put /service-registry/namespaces/shop owner=prod-eu`.
#[derive(Clone, Debug)]
pub struct Operation {
    pub(crate) path: String,
    /// `None` for a deletion.
    pub(crate) record: Option<Record>,
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(record) = &self.record else {
            return write!(f, "delete {}", word(&self.path));
        };
        write!(f, "put {}", word(&self.path))?;
        if let Some(socket) = record.socket {
            write!(f, " address={} port={}", socket.ip(), socket.port())?;
        }
        for (key, value) in record.metadata.iter() {
            write!(f, " {}={}", word(key), word(value))?;
        }
        Ok(())
    }
}

/// Quotes text that would not read back as one word.
fn word(text: &str) -> String {
    if text.is_empty() || text.contains([' ', '"', '=']) {
        format!("{text:?}")
    } else {
        one_line(text)
    }
}
