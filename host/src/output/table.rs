//! Columns of text, three spaces apart.

use std::fmt::Display;
use std::io::{self, Write};

use super::printable;

const GAP: usize = 3;

/// Lines rows up under a header. Columns only ever widen, so rows that come later still fit under it.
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
        let escaped = |row: Vec<String>| {
            row.iter()
                .map(|cell| printable(cell).into_owned())
                .collect()
        };
        let rows: Vec<Vec<String>> = self
            .header
            .take()
            .into_iter()
            .chain(rows.into_iter().map(escaped))
            .collect();
        for row in &rows {
            self.widths.resize(self.widths.len().max(row.len()), 0);
            self.widths
                .iter_mut()
                .zip(row)
                .for_each(|(width, cell)| *width = cell.chars().count().max(*width));
        }
        for row in rows {
            let padded = row.iter().zip(&self.widths).map(|(cell, width)| {
                cell.clone() + &" ".repeat(width + GAP - cell.chars().count())
            });
            writeln!(out, "{}", padded.collect::<String>().trim_end())?;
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
        "<none>".to_owned()
    } else {
        items.join(",")
    }
}
