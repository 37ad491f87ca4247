//! Findings as people and CI systems read them, and whether they fail a check.
//!
//! Everything here turns an answer into text, so any front end can print what the CLI prints.
//!
//! ```
//! use headcount_api::report::{self, Gate, Verdict};
//! use headcount_api::{Session, ops};
//!
//! let answer = Session::default().call(ops::Audit::default())?;
//! assert_eq!(report::tally(&answer), "No Service was checked.");
//!
//! let mut gate = Gate::default();
//! gate.fail_on_empty = true;
//! assert_eq!(gate.verdict(&answer), Verdict::Empty);
//! # Ok::<(), headcount_api::Error>(())
//! ```

mod checkout;
mod gate;
mod github;
mod path;
mod sarif;
mod summary;
mod table;
mod text;
mod wrap;

pub use checkout::Checkout;
pub use gate::{Gate, Verdict};
pub use github::github;
pub use sarif::sarif;
pub use summary::{left_out, tally};
pub use table::{Style, table};
pub use text::{counted, printable, steers};
pub use wrap::wrap;

use crate::answer::Finding;

/// What a finding is about.
struct Subject<'a> {
    kind: &'a str,
    name: &'a str,
    /// With the namespace.
    full_name: String,
}

impl<'a> Subject<'a> {
    fn of(finding: &'a Finding) -> Self {
        if let Some(object) = &finding.object {
            return Subject {
                kind: &object.kind,
                name: &object.name,
                full_name: object.full_name().to_string(),
            };
        }
        Subject {
            kind: "Service",
            name: &finding.service,
            full_name: format!("{}/{}", finding.namespace, finding.service),
        }
    }
}

/// The subject and the cause, for a reader who sees this finding alone.
pub fn sentence(finding: &Finding) -> String {
    // Its message begins with the object.
    if finding.object.is_some() {
        return format!("{}.", finding.message);
    }
    let subject = Subject::of(finding);
    format!(
        "{} {}: {}.",
        subject.kind, subject.full_name, finding.message
    )
}

/// The file and line at which its subject starts.
fn start(finding: &Finding) -> Option<(&str, u32)> {
    finding.file.as_deref().zip(finding.line)
}

/// The file and line that need the change. An earlier daemon gives only the Service's start.
fn fix_place(finding: &Finding) -> Option<(&str, u32)> {
    let place = finding.fix_at.as_ref();
    place.map(|it| (&*it.file, it.line)).or(start(finding))
}
