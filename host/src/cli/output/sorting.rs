//! `--sort-by`: a list in the order of one of its JSON fields.

use std::cmp::Ordering;

use clap::Args;
use serde::Serialize;
use serde_json::Value;

use super::jsonpath::{Path, as_text};
use crate::runtime::failure::Failure;

#[derive(Debug, Args)]
pub struct Sorting {
    /// Order the list by this field of its JSON, such as .ready
    #[arg(long, value_name = "PATH", help_heading = "Output")]
    sort_by: Option<Path>,
}

impl Sorting {
    /// Items without the field come first, and equal ones keep their order.
    pub fn sort<T: Serialize>(&self, items: &mut Vec<T>) -> Result<(), Failure> {
        let (Some(path), Some(first)) = (&self.sort_by, items.first()) else {
            return Ok(());
        };
        let json = |item: &T| serde_json::to_value(item).unwrap_or_default();
        let key = |item: &T| path.find(&json(item)).first().map(|it| Key::of(it));
        let keys = Vec::from_iter(items.iter().map(key));
        if keys.iter().all(Option::is_none) {
            let first = json(first);
            let fields = first.as_object().into_iter().flat_map(|it| it.keys());
            return Err(Failure::usage(format!(
                "no item has the field of --sort-by; they have .{}",
                Vec::from_iter(fields.cloned()).join(", .")
            )));
        }
        let mut keyed = Vec::from_iter(keys.into_iter().zip(items.drain(..)));
        keyed.sort_by(|(a, _), (b, _)| a.partial_cmp(b).unwrap_or(Ordering::Equal));
        items.extend(keyed.into_iter().map(|(_, item)| item));
        Ok(())
    }
}

#[derive(PartialEq, PartialOrd)]
enum Key {
    Null,
    Number(f64),
    /// Runs of digits and of other bytes, so that `web-9` comes before `web-10`.
    Text(Vec<Run>),
}

#[derive(PartialEq, PartialOrd)]
enum Run {
    Digits(u128),
    Other(String),
}

impl Key {
    fn of(value: &Value) -> Key {
        if value.is_null() {
            return Key::Null;
        }
        if let Some(number) = value.as_f64() {
            return Key::Number(number);
        }
        let text = as_text(value);
        let runs = text
            .as_bytes()
            .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        let runs = runs
            .map(String::from_utf8_lossy)
            .map(|run| match run.parse() {
                Ok(number) => Run::Digits(number),
                Err(_) => Run::Other(run.into_owned()),
            });
        Key::Text(runs.collect())
    }
}
