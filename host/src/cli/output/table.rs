//! Columns of text, three spaces apart.
//!
//! A table library sizes its columns once, and `-w` adds rows for ever.

use std::fmt::Display;
use std::io::{self, Write};

use crate::runtime::terminal::printable;

const GAP: usize = 3;
/// What a cell with nothing in it shows.
pub const NONE: &str = "<none>";

/// Lines rows up under a header. Columns only ever widen, so rows that come later still fit under
/// it.
pub struct Table {
    /// Taken when it is written.
    header: Option<Vec<String>>,
    widths: Vec<usize>,
}

impl Table {
    pub fn new(header: &[&str]) -> Self {
        Table {
            header: Some(header.iter().map(|title| (*title).to_owned()).collect()),
            widths: Vec::new(),
        }
    }

    pub fn write(
        &mut self,
        out: &mut dyn Write,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> io::Result<()> {
        let mut lines = Vec::new();
        if let Some(header) = self.header.take() {
            lines.push(header);
        }
        for row in rows {
            lines.push(
                row.iter()
                    .map(|cell| printable(cell).into_owned())
                    .collect(),
            );
        }
        for cells in &lines {
            if self.widths.len() < cells.len() {
                self.widths.resize(cells.len(), 0);
            }
            for (width, cell) in self.widths.iter_mut().zip(cells) {
                *width = cell.chars().count().max(*width);
            }
        }
        for cells in lines {
            let mut line = String::new();
            for (cell, width) in cells.iter().zip(&self.widths) {
                line.push_str(cell);
                line.push_str(&" ".repeat(width + GAP - cell.chars().count()));
            }
            writeln!(out, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

/// Writes `Label:   value` lines, as `kubectl describe` does. An empty value leaves its line out.
pub fn fields(out: &mut dyn Write, fields: Vec<(&str, String)>) -> io::Result<()> {
    let rows = fields
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(label, value)| vec![format!("{label}:"), value]);
    Table {
        header: None,
        widths: Vec::new(),
    }
    .write(out, rows)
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
