//! Bash cuts its words at `=` and `:`, so `--daemon http://HOST:8470` would pass for six arguments.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;

use clap::Command;
use clap_complete::engine;
use clap_complete::env::{self, EnvCompleter};

/// The words as they were typed, except that `--flag=value` is two.
pub fn rejoined(pieces: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let mut words: Vec<OsString> = Vec::new();
    let mut is_open = false;
    for piece in pieces {
        let is_break = [":", "::", "=", "=="].iter().any(|it| piece == *it);
        match words.last_mut() {
            Some(flag) if piece == "=" && flag.as_encoded_bytes().starts_with(b"-") => continue,
            Some(word) if is_break || is_open => word.push(piece),
            _ => words.push(piece),
        }
        is_open = is_break;
    }
    words
}

/// clap's own script, answered from whole words.
pub struct Bash;

impl EnvCompleter for Bash {
    fn name(&self) -> &'static str {
        env::Bash.name()
    }

    fn is(&self, name: &str) -> bool {
        env::Bash.is(name)
    }

    fn write_registration(
        &self,
        variable: &str,
        name: &str,
        bin: &str,
        completer: &str,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        env::Bash.write_registration(variable, name, bin, completer, out)
    }

    fn write_complete(
        &self,
        command: &mut Command,
        pieces: Vec<OsString>,
        folder: Option<&Path>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let setting = |name| std::env::var(name).map_err(io::Error::other);
        let cursor: usize = setting("_CLAP_COMPLETE_INDEX")?
            .parse()
            .map_err(io::Error::other)?;
        let words = rejoined(pieces.into_iter().take(cursor.saturating_add(1)));
        let last = words.len().saturating_sub(1);
        let candidates = engine::complete(command, words, last, folder)?;
        let values = candidates.iter().map(|it| it.get_value().to_string_lossy());
        write!(
            out,
            "{}",
            Vec::from_iter(values).join(&setting("_CLAP_IFS")?)
        )
    }
}
