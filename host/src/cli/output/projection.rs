//! `-o name`, `-o jsonpath=` and `-o custom-columns=`, which pick from an answer's JSON.

use std::io::{self, Write};

use headcount_core::Kind;
use serde::Serialize;
use serde_json::Value;

use super::jsonpath::{Path, Template, as_text, split_outside};
use super::{Table, joined};

/// The fields that hold an answer's rows. An answer with a name is its own row.
const LISTS: [&str; 4] = ["items", "findings", "nodes", "owners"];

#[derive(Debug, PartialEq)]
pub enum Projection {
    Name,
    Template(Template),
    Columns(Vec<(String, Path)>),
}

impl Projection {
    /// Reads `TITLE:PATH,TITLE:PATH`.
    pub fn columns(mut text: &str) -> Result<Self, String> {
        let mut columns = Vec::new();
        loop {
            let (title, rest) = text
                .split_once(':')
                .filter(|(title, _)| !title.contains(','))
                .ok_or("write each column as TITLE:PATH, such as custom-columns=NAME:.name,READY:.ready")?;
            let Some((path, rest)) = split_outside(rest, ',') else {
                columns.push((title.to_owned(), rest.parse()?));
                return Ok(Projection::Columns(columns));
            };
            columns.push((title.to_owned(), path.parse()?));
            text = rest;
        }
    }

    pub fn printer(&self) -> Printer<'_> {
        Printer {
            projection: self,
            table: None,
        }
    }
}

/// Prints one answer, or many under one header.
pub struct Printer<'a> {
    projection: &'a Projection,
    table: Option<Table>,
}

impl Printer<'_> {
    /// A `remark` follows each row of a table.
    pub fn write(
        &mut self,
        out: &mut dyn Write,
        answer: &impl Serialize,
        remark: Option<&str>,
    ) -> io::Result<()> {
        let answer = serde_json::to_value(answer)?;
        match self.projection {
            Projection::Template(template) => template.write(out, &answer, &answer),
            Projection::Name => {
                let mut names = Vec::from_iter(rows(&answer).iter().filter_map(name));
                // A Service may have several findings.
                names.dedup();
                names
                    .iter()
                    .try_for_each(|(_, name)| writeln!(out, "{name}"))
            }
            Projection::Columns(columns) => {
                let titles = Vec::from_iter(columns.iter().map(|(title, _)| title.as_str()));
                let cells = |row| {
                    let cells = columns.iter().map(|(_, path)| {
                        let values = path.find(row).into_iter().filter(|it| !it.is_null());
                        joined(values.map(as_text))
                    });
                    cells.chain(remark.map(str::to_owned)).collect()
                };
                let table = self.table.get_or_insert_with(|| Table::new(&titles));
                table.write(out, rows(&answer).iter().map(cells))
            }
        }
    }

    /// Prints a watch's items. A template is filled once for each, as kubectl does.
    pub fn write_each<T: Serialize>(
        &mut self,
        out: &mut dyn Write,
        items: &[T],
        remark: Option<&str>,
    ) -> io::Result<()> {
        match self.projection {
            Projection::Template(_) => items
                .iter()
                .try_for_each(|item| self.write(out, item, remark)),
            _ => self.write(out, &items, remark),
        }
    }
}

fn rows(answer: &Value) -> &[Value] {
    let list = LISTS.iter().find_map(|field| answer[field].as_array());
    match answer.as_array().or(list) {
        Some(rows) if answer["name"].is_null() => rows,
        _ => std::slice::from_ref(answer),
    }
}

/// A row's namespace, and its `KIND/NAME` as kubectl prints it.
fn name(row: &Value) -> Option<(&Value, String)> {
    // A finding is about its object, or else its Service.
    let row = row.get("object").unwrap_or(row);
    let name = row.get("name").or(row.get("service"))?;
    let usual = if row["phase"].is_null() {
        "Service"
    } else {
        "Pod"
    };
    let kind = row.get("kind").map_or(usual.to_owned(), as_text);
    let group = Kind::from_name(&kind).and_then(|kind| kind.api_version().split_once('/'));
    let group = group
        .map(|(group, _)| format!(".{group}"))
        .unwrap_or_default();
    let text = format!("{}{group}/{}", kind.to_lowercase(), as_text(name));
    Some((&row["namespace"], text))
}
