//! Prints the answers of `why` and `check`. The text itself is made in `headcount_api::report`.

use std::path::PathBuf;
use std::{env, io};

use headcount_api::ops::{Findings, Viewed};
use headcount_api::report::{self, Checkout, Style};

use super::{Format, json, note};
use crate::runtime::failure::Failure;
use crate::runtime::terminal::has_colour;

/// The findings on stdout, and on stderr what was left out.
pub fn print(format: Format, answer: &Viewed<Findings>) -> Result<(), Failure> {
    let printed = super::answer(format, answer, |out, wide| match format {
        Format::Sarif => json(out, &report::sarif(answer, &checkout())),
        Format::Github => out.write_all(report::github(answer, &checkout()).as_bytes()),
        _ => {
            let mut style = Style::default();
            style.wide = wide;
            style.colour = has_colour(&io::stdout());
            out.write_all(report::table(answer, style).as_bytes())
        }
    });
    // There it is an annotation. The runner looks for commands in stderr too.
    if format != Format::Github {
        report::left_out(answer).iter().for_each(|line| note(line));
    }
    printed
}

/// A step may run in a folder of the repository, and GitHub wants paths from its root.
fn checkout() -> Checkout {
    let folder = env::current_dir().unwrap_or_default();
    let workspace = env::var_os("GITHUB_WORKSPACE").map(PathBuf::from);
    let root = workspace.and_then(|root| root.canonicalize().ok());
    Checkout::new(root.as_ref().unwrap_or(&folder), &folder)
}
