//! Feeds stdin to a session, a chunk at a time.

use std::io::Read;

use headcount_api::Session;
use headcount_api::ops::{Configure, Finish, NextFile, OpenFolder, Status};
use headcount_console::{notes, several};
use headcount_core::{Kind, Time};

use crate::Outcome;
use crate::printer::Printer;

const CHUNK: usize = 64 * 1024;

/// A failed `helm template` prints nothing, and a chart without objects still prints a line break.
const NO_INPUT: &str = "stdin is empty; if the command before the pipe failed, mend that, and \
    otherwise pipe manifests in, as in: helm template . | helm headcount check";

/// The input, before it is read.
pub struct Manifests<'a> {
    pub settings: Configure,
    pub stdin: &'a mut dyn Read,
}

impl Manifests<'_> {
    /// The one namespace that the command is about, if it is one.
    pub fn namespace(&self) -> Option<String> {
        self.settings.namespaces.first().map(ToString::to_string)
    }

    /// Puts the namespaces in view that names bring with them.
    pub fn widened(mut self, own: &[Option<String>]) -> Self {
        let mut namespaces = Vec::from_iter(self.namespace());
        several::widen(&mut namespaces, own);
        self.settings.namespaces = namespaces.iter().map(|it| it.as_str().into()).collect();
        self
    }

    /// Reads them as `headcount -f -` does, except that it refuses to read nothing at all.
    pub fn load(self, printer: &mut Printer<'_>) -> Outcome<Session> {
        let needs_namespaces = self.settings.namespace_selector.is_some();
        let mut session = Session::default();
        session.call(self.settings)?;
        let mut input = OpenFolder::default();
        input.strict = true;
        input.files.push("stdin".to_owned());
        session.call(input)?;
        let mut chunk = vec![0; CHUNK];
        let mut objects = 0;
        let mut is_empty = true;
        while let Some(file) = session.call(NextFile {})? {
            let stream = file.stream;
            while let length @ 1.. = self.stdin.read(&mut chunk)? {
                is_empty = false;
                session.feed(Time(0), stream, &chunk[..length])?;
            }
            objects += session.call(Finish { stream })?.objects;
        }
        if is_empty {
            return Err(NO_INPUT.into());
        }
        if objects == 0 {
            printer.warn(notes::NO_OBJECTS);
        }
        let kinds = session.call(Status {})?.objects;
        if needs_namespaces && kinds.get(&Kind::Namespace).is_none_or(|count| *count == 0) {
            return Err(notes::NO_NAMESPACES.into());
        }
        Ok(session)
    }
}
