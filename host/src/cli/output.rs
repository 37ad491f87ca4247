//! Data on stdout: tables as kubectl draws them, JSON and YAML.

pub mod findings;
pub mod fleet;
mod format;
pub mod graph;
mod jsonpath;
mod projection;
pub mod rows;
mod sorting;
mod yaml;

use std::io::{self, BufWriter, Write};

use headcount_api::answer::Caveats;
use headcount_api::ops::Viewed;
pub use headcount_api::report::counted;
use headcount_console::json::json;
pub use headcount_console::json::json_line;
pub use headcount_console::table::{NONE, Table, fields, is_fitted, joined};
use headcount_console::{notes, several, table};
use serde::Serialize;

pub use self::format::{Format, FormatParser};
pub use self::projection::Projection;
pub use self::sorting::Sorting;
pub use self::yaml::yaml;
use crate::cli::source::Found;
use crate::runtime::failure::Failure;
use crate::runtime::terminal::{self, for_stderr};

/// Writes to stdout through a buffer.
pub fn emit(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let mut out = BufWriter::new(io::stdout().lock());
    write(&mut out)
        .and_then(|()| out.flush())
        .map_err(Failure::stdout)
}

/// Writes a line that is not data to stderr.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", for_stderr(text));
}

/// Prints an answer. `for_people` draws its table, and is told whether that is to be wide.
pub fn answer<T: Serialize>(
    format: Format,
    answer: &Viewed<T>,
    for_people: impl FnOnce(&mut dyn Write, bool) -> io::Result<()>,
) -> Result<(), Failure> {
    match format {
        Format::Json => emit(|out| json(out, answer))?,
        Format::Yaml => emit(|out| yaml(out, answer))?,
        Format::Projected(projection) => {
            emit(|out| projection.printer().write(out, answer, None))?;
            note_caveats(&answer.caveats);
            return Ok(());
        }
        _ => {
            emit(|out| for_people(out, format == Format::Wide))?;
            note_caveats(&answer.caveats);
            return Ok(());
        }
    }
    notes::omitted(&answer.caveats)
        .iter()
        .for_each(|line| note(line));
    Ok(())
}

/// Prints the answers about some names: as data, one by itself and several as `items`.
pub fn answers<T: Serialize>(
    format: Format,
    found: &Found<T>,
    for_people: impl FnOnce(&mut dyn Write, &[&T], bool) -> io::Result<()>,
) -> Result<(), Failure> {
    let items = Vec::from_iter(found.answers.iter().map(|it| &it.body));
    answer(
        format,
        &several::as_data(&found.answers, found.is_plural),
        |out, wide| for_people(out, &items, wide),
    )
}

/// Prints the answers about some names. People get each in full, with two empty lines between them.
pub fn described<T: Serialize>(
    format: Format,
    found: Found<T>,
    describe: impl Fn(&mut dyn Write, &T) -> io::Result<()>,
) -> Result<(), Failure> {
    found.finish(|found| {
        answers(format, found, |out, items, _| {
            for (index, item) in items.iter().enumerate() {
                if index > 0 {
                    writeln!(out, "\n")?;
                }
                describe(out, item)?;
            }
            Ok(())
        })
    })
}

/// Says on stderr what the JSON would have said in its fields.
pub fn note_caveats(caveats: &Caveats) {
    notes::caveats(caveats).iter().for_each(|line| note(line));
}

/// Only the usual table is made to fit. Whoever chose the columns gets them all.
pub fn lay_out(format: Format, no_headers: bool) {
    let width = terminal::width().filter(|_| format == Format::Table);
    table::lay_out(no_headers, width);
}
