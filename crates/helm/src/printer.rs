//! Answers on stdout, and all else on stderr.

use std::io::{self, Write};

use clap::ValueEnum;
use headcount_api::ops::{Findings, Viewed};
use headcount_api::report::{self, Checkout, Style, printable};
use headcount_console::json::json;
use headcount_console::notes;
use serde::Serialize;

/// Those of the command line's formats that need no further library in the module.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Table,
    Wide,
    Json,
    Sarif,
    Github,
}

pub struct Printer<'a> {
    pub format: Format,
    pub stdout: &'a mut dyn Write,
    pub stderr: &'a mut dyn Write,
}

impl Printer<'_> {
    pub fn note(&mut self, line: &str) {
        let _ = writeln!(self.stderr, "{}", printable(line));
    }

    pub fn warn(&mut self, line: &str) {
        self.note(&format!("warning: {line}"));
    }

    /// Prints an answer. `for_people` draws it, and is told whether that is to be wide.
    pub fn answer<T: Serialize>(
        &mut self,
        answer: &Viewed<T>,
        for_people: impl FnOnce(&mut dyn Write, bool) -> io::Result<()>,
    ) -> io::Result<()> {
        let lines = if self.format == Format::Json {
            json(self.stdout, answer)?;
            notes::omitted(&answer.caveats)
        } else {
            for_people(self.stdout, self.format == Format::Wide)?;
            notes::caveats(&answer.caveats)
        };
        self.stdout.flush()?;
        lines.iter().for_each(|line| self.note(line));
        Ok(())
    }

    /// People read each of the `parts` by itself, and programs read the whole `answer`.
    pub fn findings(
        &mut self,
        answer: &Viewed<Findings>,
        parts: &[Viewed<Findings>],
    ) -> io::Result<()> {
        let (format, checkout) = (self.format, Checkout::default());
        self.answer(answer, |out, wide| match format {
            Format::Sarif => json(out, &report::sarif(answer, &checkout)),
            Format::Github => out.write_all(report::github(answer, &checkout).as_bytes()),
            _ => {
                let mut style = Style::default();
                style.wide = wide;
                let tables = Vec::from_iter(parts.iter().map(|part| report::table(part, style)));
                out.write_all(tables.join("\n").as_bytes())
            }
        })?;
        // There it is an annotation.
        if format != Format::Github {
            report::left_out(answer)
                .iter()
                .for_each(|line| self.note(line));
        }
        Ok(())
    }
}
