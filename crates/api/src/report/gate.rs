//! Whether a check passes.

use crate::answer::Severity;
use crate::ops::Findings;

/// What fails a check. By default, an error does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gate {
    /// The least severity that fails. With `None`, no finding does.
    pub fail_on: Option<Severity>,
    /// Whether it fails when no Service was checked.
    pub fail_on_empty: bool,
}

impl Default for Gate {
    fn default() -> Self {
        Gate {
            fail_on: Some(Severity::Error),
            fail_on_empty: false,
        }
    }
}

/// How a check ends. All but `Passed` are exit status 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// No finding is grave enough.
    Passed,
    /// One is.
    Failed,
    /// No Service was checked, and one had to be.
    Empty,
}

impl Gate {
    /// Judges the answer of a check.
    pub fn verdict(self, answer: &Findings) -> Verdict {
        let gravest = answer.findings.iter().map(|finding| finding.severity).max();
        if self.fail_on.is_some() && gravest >= self.fail_on {
            Verdict::Failed
        } else if self.fail_on_empty && answer.checked == 0 {
            Verdict::Empty
        } else {
            Verdict::Passed
        }
    }
}
