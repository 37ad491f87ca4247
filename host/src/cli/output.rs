//! Data on stdout: tables as kubectl draws them, JSON and YAML.

pub mod findings;
pub mod fleet;
mod format;
pub mod graph;
mod jsonpath;
mod projection;
pub mod rows;
mod sorting;
mod table;
mod yaml;

use std::io::{self, BufWriter, Write};

use headcount_api::answer::Caveats;
use headcount_api::ops::Viewed;
pub use headcount_api::report::counted;
use serde::Serialize;

pub use self::format::{Format, FormatParser};
pub use self::projection::Projection;
pub use self::sorting::Sorting;
pub use self::table::{NONE, Table, fields, is_fitted, joined, lay_out};
pub use self::yaml::yaml;
use crate::cli::source::Found;
use crate::runtime::failure::Failure;
use crate::runtime::terminal::{for_stderr, steers};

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

/// Escapes the steering characters that JSON allows in a string. Serde writes whole characters at a
/// time.
struct Escaping<'a>(&'a mut dyn Write);

impl Write for Escaping<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut rest = str::from_utf8(bytes).map_err(io::Error::other)?;
        while let Some((at, c)) = rest.char_indices().find(|(_, c)| *c > '~' && steers(*c)) {
            write!(self.0, "{}\\u{:04x}", &rest[..at], u32::from(c))?;
            rest = &rest[at + c.len_utf8()..];
        }
        self.0.write_all(rest.as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

pub fn json_line(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(Escaping(out), value)?;
    writeln!(out)
}

fn json(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(Escaping(out), value)?;
    writeln!(out)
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
    note_omitted(&answer.caveats);
    Ok(())
}

/// The answers about several names, as data.
#[derive(Serialize)]
struct Items<'a, T> {
    items: Vec<&'a T>,
}

/// Prints the answers about some names: as data, one by itself and several as `items`.
pub fn answers<T: Serialize>(
    format: Format,
    found: &Found<T>,
    for_people: impl FnOnce(&mut dyn Write, &[&T], bool) -> io::Result<()>,
) -> Result<(), Failure> {
    let items = Vec::from_iter(found.answers.iter().map(|it| &it.body));
    match &found.answers[..] {
        [only] if !found.is_plural => {
            answer(format, only, |out, wide| for_people(out, &items, wide))
        }
        _ => {
            let all = Viewed {
                body: Items { items },
                caveats: found.caveats(),
            };
            answer(format, &all, |out, wide| for_people(out, &all.items, wide))
        }
    }
}

/// Writes each item, with two empty lines between them.
pub fn in_turn<T>(
    out: &mut dyn Write,
    items: &[T],
    mut write: impl FnMut(&mut dyn Write, &T) -> io::Result<()>,
) -> io::Result<()> {
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            writeln!(out, "\n")?;
        }
        write(out, item)?;
    }
    Ok(())
}

/// Says on stderr what the JSON would have said in its fields.
pub fn note_caveats(caveats: &Caveats) {
    if caveats.predicted {
        note(
            "The input has no EndpointSlice, so backends are predicted from its pods and workloads.",
        );
    }
    if let Some(age) = caveats.stale_for_ms {
        note(&format!(
            "This view is stale: the watch was lost {}s ago.",
            age / 1000
        ));
    }
    note_omitted(caveats);
}

fn note_omitted(caveats: &Caveats) {
    if !caveats.unread_namespaces.is_empty() {
        let namespaces = joined(&caveats.unread_namespaces);
        note(&format!(
            "These namespaces are left out, since the daemon cannot read them: {namespaces}."
        ));
    }
    let unread = caveats.unread_kinds();
    if !unread.is_empty() {
        note(&format!(
            "These kinds are left out, for want of the right to list them or of a daemon's --watch-related: {}.",
            joined(unread.iter().map(|kind| kind.plural()))
        ));
    }
}

/// The end of a sentence about one namespace, or nothing.
fn in_namespace(namespace: Option<&str>) -> String {
    match namespace {
        Some(namespace) => format!(" in namespace {namespace}"),
        None => String::new(),
    }
}
