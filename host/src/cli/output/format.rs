//! The values of `-o`.

use std::ffi::OsStr;
use std::str::FromStr;

use clap::builder::{PossibleValue, TypedValueParser};
use clap::{Arg, Command};

use super::projection::Projection;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Format {
    #[default]
    Table,
    Wide,
    Json,
    Yaml,
    Sarif,
    Dot,
    Mermaid,
    Github,
    /// Parts of the JSON.
    Projected(&'static Projection),
}

const PLAIN: [(&str, Format); 9] = [
    ("table", Format::Table),
    ("wide", Format::Wide),
    ("json", Format::Json),
    ("yaml", Format::Yaml),
    ("sarif", Format::Sarif),
    ("dot", Format::Dot),
    ("mermaid", Format::Mermaid),
    ("github", Format::Github),
    ("name", Format::Projected(&Projection::Name)),
];

fn names() -> impl Iterator<Item = &'static str> {
    let plain = PLAIN.into_iter().map(|(name, _)| name);
    plain.chain(["jsonpath=", "custom-columns="])
}

impl FromStr for Format {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some((_, format)) = PLAIN.into_iter().find(|(name, _)| *name == text) {
            return Ok(format);
        }
        let projection = match text.split_once('=').unwrap_or((text, "")) {
            ("jsonpath", template) => Projection::Template(template.parse()?),
            ("custom-columns", columns) => Projection::columns(columns)?,
            _ => {
                return Err(format!(
                    "write one of {}",
                    Vec::from_iter(names()).join(", ")
                ));
            }
        };
        // A flag's value is needed until the process ends.
        Ok(Format::Projected(Box::leak(Box::new(projection))))
    }
}

/// Reads a format, and lists them for the help and for completions.
#[derive(Clone)]
pub struct FormatParser;

impl TypedValueParser for FormatParser {
    type Value = Format;

    fn parse_ref(
        &self,
        command: &Command,
        flag: Option<&Arg>,
        text: &OsStr,
    ) -> Result<Format, clap::Error> {
        Format::from_str.parse_ref(command, flag, text)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(names().map(PossibleValue::new)))
    }
}
