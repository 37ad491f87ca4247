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
    let read = File::open(path).and_then(|file| file.take(SIZE_LIMIT + 1).read_to_end(&mut bytes));
    if read.map_err(|error| format!("cannot be read: {error}"))? as u64 > SIZE_LIMIT {
        return Err("this is over 1 MiB, which no file of settings is; check the path".into());
    }
    let mut stream = Utf8Stream::new();
    let mut text = stream.feed(&bytes)?.into_owned();
    text.extend(stream.finish()?);
    let text = String::from_utf8(text).ok().filter(|text| !text.contains('\0'));
    text.ok_or_else(|| "the text is not UTF-8 or UTF-16; save it as UTF-8".into())
}

/// The one document in `text`, or the default if it has none.
pub fn parse<T: DeserializeOwned + Default>(text: &str) -> Result<T, String> {
    // A snippet would copy lines into the log, and the wrong file may hold credentials.
    let options = serde_saphyr::options! { with_snippet: false };
    let documents = serde_saphyr::from_multiple_with_options::<T>(text, options);
    let mut documents = documents.map_err(|error| error.render_with_formatter(&UserMessageFormatter))?;
    if documents.len() > 1 {
        return Err("this has several YAML documents; put all settings in one".into());
    }
    Ok(documents.pop().unwrap_or_default())
}
