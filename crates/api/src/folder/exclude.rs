//! The globs of `--exclude`.

use crate::{Error, ErrorCode};

pub(super) struct Exclusions<'g>(Vec<&'g str>);

impl<'g> Exclusions<'g> {
    pub fn new(globs: &'g [String]) -> Result<Self, Error> {
        let read = |written: &'g String| {
            let glob = written.trim_start_matches("./").trim_end_matches('/');
            let problem = match fast_glob::validate(glob) {
                Err(error) => error.to_string(),
                Ok(()) if glob.is_empty() => "it names nothing".to_owned(),
                Ok(()) if glob.starts_with('!') => "it cannot be negated".to_owned(),
                Ok(()) => return Ok(glob),
            };
            let message = format!(
                "cannot exclude {written:?}: {problem}; write a glob such as 'tests/*.yaml'"
            );
            Err(Error::new(ErrorCode::BadRequest, message))
        };
        globs.iter().map(read).collect::<Result<_, _>>().map(Self)
    }

    /// The outermost part of `path` that is excluded. A glob matches whole parts, and may begin at
    /// any of them or within `prefix`, so it can be written as the file's name is shown.
    pub fn find<'p>(&self, prefix: &str, path: &'p str) -> Option<&'p str> {
        if self.0.is_empty() {
            return None;
        }
        let ends = path
            .match_indices('/')
            .map(|(at, _)| at)
            .chain([path.len()]);
        ends.map(|end| &path[..end]).find(|part| {
            let name = format!("{prefix}{part}");
            let starts = name.match_indices('/').map(|(at, _)| at + 1);
            let mut tails = starts.chain([0]).map(|start| &name[start..]);
            tails.any(|tail| self.0.iter().any(|glob| fast_glob::glob_match(glob, tail)))
        })
    }
}
