//! YAML in which no character can steer a terminal, and which still reads back as the same value.

use std::collections::BTreeSet;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::Value;

use crate::runtime::terminal::steers;

/// A character that makes the library put a string or a key between double quotes, and how it
/// writes it there.
const MARK: char = '\u{feff}';
const WRITTEN_MARK: &str = r"\uFEFF";

pub fn yaml(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    let mut text = serde_saphyr::to_string(value).map_err(io::Error::other)?;
    let left_raw: BTreeSet<char> = text
        .chars()
        .filter(|c| !c.is_ascii() && steers(*c))
        .collect();
    if !left_raw.is_empty() {
        text = escaping(&left_raw, value)?;
    }
    out.write_all(text.as_bytes())
}

/// YAML has escapes only between double quotes, which the library cannot be told to give a key. So
/// each character gets a mark that needs them, and the pair is then replaced. The keys come out
/// sorted.
fn escaping(characters: &BTreeSet<char>, value: &impl Serialize) -> io::Result<String> {
    let mut json = serde_json::to_string(value)?;
    for c in characters {
        json = json.replace(*c, &format!("{MARK}{c}"));
    }
    let mut text = serde_saphyr::to_string(&serde_json::from_str::<Value>(&json)?)
        .map_err(io::Error::other)?;
    for c in characters {
        text = text.replace(
            &format!("{WRITTEN_MARK}{c}"),
            &format!("\\u{:04X}", u32::from(*c)),
        );
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_steering_character_is_escaped_and_reads_back() {
        for c in ('\0'..='\u{2100}').filter(|c| steers(*c) && *c != '\n') {
            for text in [
                format!("\u{feff}{c}"),
                format!("{c}"),
                format!("it's \\{c}: \""),
                format!("a{c}\nb\n"),
                format!("{c} long").repeat(40),
            ] {
                let value = json!({"plain": [text], text.clone(): {"value": text, "count": 1}});
                let mut written = Vec::new();
                yaml(&mut written, &value).unwrap();
                let written = String::from_utf8(written).unwrap();
                assert!(c == '\t' || !written.contains(c), "{written:?}");
                assert_eq!(
                    serde_saphyr::from_str::<Value>(&written).unwrap(),
                    value,
                    "{written:?}"
                );
            }
        }
    }
}
