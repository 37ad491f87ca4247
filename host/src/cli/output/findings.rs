//! Prints the answers of `why` and `check`. The text itself is made in `headcount_api::report`.

use std::path::PathBuf;
use std::{env, io};

use headcount_api::ops::{Findings, Viewed};
use headcount_api::report::{self, Checkout, Style};
use headcount_console::several;

use super::{Format, json, note};
use crate::cli::source::Found;
use crate::runtime::failure::Failure;
use crate::runtime::terminal::{self, has_colour};

/// The findings on stdout, and on stderr what was left out.
pub fn print(format: Format, answer: &Viewed<Findings>) -> Result<(), Failure> {
    print_parts(format, answer, &[answer])
}

/// The same for several questions. People read each answer by itself, and programs all as one.
pub fn print_all(format: Format, found: &Found<Findings>) -> Result<(), Failure> {
    let parts = Vec::from_iter(found.answers.iter().map(|it| &it.body));
    let all = several::findings(&found.answers, found.is_plural);
    print_parts(format, &all, &parts)
}

fn print_parts(
    format: Format,
    answer: &Viewed<Findings>,
    parts: &[&Findings],
) -> Result<(), Failure> {
    let printed = super::answer(format, answer, |out, wide| match format {
        Format::Sarif => json(out, &report::sarif(answer, &checkout())),
        Format::Github => out.write_all(report::github(answer, &checkout()).as_bytes()),
        _ => {
            let mut style = Style::default();
            style.wide = wide;
            style.colour = has_colour(&io::stdout());
            style.width = terminal::width();
            let tables = Vec::from_iter(parts.iter().map(|part| report::table(part, style)));
            out.write_all(tables.join("\n").as_bytes())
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
