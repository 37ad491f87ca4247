//! Columns of text, three spaces apart, or as near to that as the terminal allows.
//!
//! A table library sizes its columns once, and `-w` adds rows for ever.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::OnceLock;

use headcount_api::report::{printable, wrap};

const GAP: usize = 3;
const NARROW_GAP: usize = 2;
/// What a cell with nothing in it shows.
pub const NONE: &str = "<none>";

/// How all tables of this process are drawn.
#[derive(Clone, Copy, Default)]
struct Layout {
    no_headers: bool,
    width: Option<usize>,
}

static LAYOUT: OnceLock<Layout> = OnceLock::new();

/// Says whether tables have a header, and how many columns they must fit.
pub fn lay_out(no_headers: bool, width: Option<usize>) {
    let _ = LAYOUT.set(Layout { no_headers, width });
}

fn layout() -> Layout {
    LAYOUT.get().copied().unwrap_or_default()
}

/// Whether tables are cut to a terminal, and may leave out what `-o wide` shows.
pub fn is_fitted() -> bool {
    layout().width.is_some()
}

#[derive(Default)]
struct Column {
    title: String,
    /// Of its longest cell.
    width: usize,
    /// Of its title, or its longest word or list item.
    least: usize,
    is_hidden: bool,
}

/// Lines rows up under a header. Columns only ever widen, so rows that come later still fit under
/// it.
pub struct Table {
    columns: Vec<Column>,
    /// The titles of the columns that may be left out, the first to go first.
    spare: &'static [&'static str],
    gap: usize,
    has_header: bool,
    is_started: bool,
}

impl Table {
    /// A table with these titles.
    pub fn new(header: &[&str]) -> Self {
        let column = |title: &&str| Column {
            title: (*title).to_owned(),
            least: length(title),
            ..Column::default()
        };
        Table {
            columns: header.iter().map(column).collect(),
            spare: &[],
            gap: GAP,
            has_header: !layout().no_headers,
            is_started: false,
        }
    }

    /// Names the columns that a narrow terminal can do without.
    pub fn sparing(self, spare: &'static [&'static str]) -> Self {
        Table { spare, ..self }
    }

    /// A cell beyond the last column is a remark, and follows its row.
    pub fn write(
        &mut self,
        out: &mut dyn Write,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> io::Result<()> {
        let is_first = !std::mem::replace(&mut self.is_started, true);
        let titles = self.columns.iter().map(|it| it.title.clone());
        let header = (is_first && self.has_header).then(|| titles.collect());
        let escaped =
            |row: Vec<String>| Vec::from_iter(row.iter().map(|it| printable(it).into_owned()));
        let rows = Vec::from_iter(header.into_iter().chain(rows).map(escaped));
        for cells in &rows {
            for (column, cell) in self.columns.iter_mut().zip(cells) {
                column.width = column.width.max(length(cell));
                column.least = pieces(cell)
                    .map(|it| length(it.trim_end()))
                    .fold(column.least, usize::max);
            }
        }
        let room = layout().width.unwrap_or(usize::MAX);
        if is_first {
            self.make_room(room);
        }
        let widths = self.widths(room);
        for cells in &rows {
            self.write_row(out, cells, &widths)?;
        }
        let hidden = self.columns.iter().filter(|it| it.is_hidden);
        let hidden = Vec::from_iter(hidden.map(|it| it.title.as_str()));
        if is_first && self.has_header && !hidden.is_empty() {
            let remark = format!("(-o wide adds {})", hidden.join(", "));
            writeln!(out, "{}", wrap(&remark, 1, Some(room)))?;
        }
        Ok(())
    }

    fn span(&self, width: impl Fn(&Column) -> usize) -> usize {
        let shown = self.columns.iter().filter(|it| !it.is_hidden);
        shown
            .map(|it| width(it) + self.gap)
            .sum::<usize>()
            .saturating_sub(self.gap)
    }

    /// Narrows the gaps, and leaves columns out until the others fit with their words whole.
    fn make_room(&mut self, room: usize) {
        if self.span(|it| it.width) > room {
            self.gap = NARROW_GAP;
        }
        for title in self.spare {
            let is_crowded = self.span(|it| it.least.min(it.width)) > room;
            if let Some(column) = self.columns.iter_mut().find(|it| it.title == *title) {
                column.is_hidden = is_crowded;
            }
        }
    }

    /// Takes from the widest columns: first what breaks no word, and then what it must.
    fn widths(&self, room: usize) -> Vec<usize> {
        let mut widths = Vec::from_iter(self.columns.iter().map(|it| it.width));
        for _ in room..self.span(|it| it.width) {
            let columns = self.columns.iter().zip(&mut widths);
            let able =
                columns.filter(|(it, width)| !it.is_hidden && **width > length(&it.title).max(1));
            match able.max_by_key(|(it, width)| (**width > it.least, **width)) {
                Some((_, width)) => *width -= 1,
                None => break,
            }
        }
        widths
    }

    fn write_row(&self, out: &mut dyn Write, cells: &[String], widths: &[usize]) -> io::Result<()> {
        let mut lines = vec![String::new()];
        let mut start = 0;
        for (index, cell) in cells.iter().enumerate() {
            if self.columns.get(index).is_some_and(|it| it.is_hidden) {
                continue;
            }
            let width = widths.get(index).copied().unwrap_or(length(cell));
            let parts = folded(cell, width);
            lines.resize(lines.len().max(parts.len()), String::new());
            for (line, part) in lines.iter_mut().zip(parts) {
                *line += &" ".repeat(start - length(line));
                *line += &part;
            }
            start += width + self.gap;
        }
        lines
            .iter()
            .try_for_each(|line| writeln!(out, "{}", line.trim_end()))
    }
}

fn length(text: &str) -> usize {
    text.chars().count()
}

/// A cell's words and list items.
fn pieces(cell: &str) -> impl Iterator<Item = &str> {
    cell.split_inclusive([',', ' '])
}

/// A cell as lines of at most `width`.
fn folded(cell: &str, width: usize) -> Vec<String> {
    if length(cell) <= width {
        return vec![cell.to_owned()];
    }
    let mut lines: Vec<String> = Vec::new();
    for piece in pieces(cell) {
        let word = Vec::from_iter(piece.trim_end().chars());
        match lines.last_mut() {
            Some(line) if length(line) + word.len() <= width => *line += piece,
            _ if word.len() <= width => lines.push(piece.to_owned()),
            _ => lines.extend(word.chunks(width).map(String::from_iter)),
        }
    }
    Vec::from_iter(lines.iter().map(|line| line.trim_end().to_owned()))
}

/// Writes `Label:   value` lines, as `kubectl describe` does. An empty value leaves its line out.
pub fn fields(out: &mut dyn Write, fields: Vec<(&str, String)>) -> io::Result<()> {
    let rows = fields
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(label, value)| vec![format!("{label}:"), value]);
    let mut table = Table::new(&["", ""]);
    table.has_header = false;
    table.write(out, rows)
}

/// The items with commas between them, or `<none>`.
pub fn joined(items: impl IntoIterator<Item: Display>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() {
        NONE.to_owned()
    } else {
        items.join(",")
    }
}
