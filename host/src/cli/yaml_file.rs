//! Reads a small YAML file of settings, however an editor saved it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use headcount_wire::Utf8Stream;
use serde::de::DeserializeOwned;
use serde_saphyr::UserMessageFormatter;

/// A ConfigMap holds no more, so a larger file is the wrong one.
const SIZE_LIMIT: u64 = 1 << 20;

/// The text of a file.
pub fn load(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(SIZE_LIMIT + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot be read: {error}"))?;
    if bytes.len() as u64 > SIZE_LIMIT {
        return Err("this is over 1 MiB, which no file of settings is; check the path".into());
    }
    let mut stream = Utf8Stream::new();
    let mut text = stream.feed(&bytes)?.into_owned();
    text.extend(stream.finish()?);
    match String::from_utf8(text) {
        Ok(text) if !text.contains('\0') => Ok(text),
        _ => Err("the text is not UTF-8 or UTF-16; save it as UTF-8".into()),
    }
}

/// The one document in `text`, or the default if it has none.
pub fn parse<T: DeserializeOwned + Default>(text: &str) -> Result<T, String> {
    // Pasted from a web page, it looks like a space and joins a key to its value or to its indent.
    let is_pasted = |line: &str| {
        line.trim_start_matches([' ', '-']).starts_with('\u{a0}') || line.contains(":\u{a0}")
    };
    if let Some(index) = text
        .lines()
        .position(|line| is_pasted(line.split('#').next().unwrap_or_default()))
    {
        return Err(format!(
            "line {} has a no-break space; retype its spaces",
            index + 1
        ));
    }
    // A snippet would copy lines into the log, and the wrong file may hold credentials.
    let options = serde_saphyr::options! { with_snippet: false };
    let documents = serde_saphyr::from_multiple_with_options::<T>(text, options);
    let mut documents = documents.map_err(|error| {
        let line = error
            .location()
            .and_then(|at| text.lines().nth(at.line().checked_sub(1)? as usize));
        format!(
            "{}{}",
            error.render_with_formatter(&UserMessageFormatter),
            advice(line.unwrap_or_default())
        )
    })?;
    if documents.len() > 1 {
        return Err("this has several YAML documents; put all settings in one".into());
    }
    Ok(documents.pop().unwrap_or_default())
}

/// Names the likely cause where the parser can only name the symptom.
fn advice(line: &str) -> &'static str {
    if line.starts_with("```") {
        "; remove the Markdown fence"
    } else if line.contains("{{") {
        "; if this is a template, render it first"
    } else if line.contains(" */") || line.contains("[*/") {
        "; put quotes around a value that starts with *"
    } else {
        ""
    }
}
