//! Revisions and `continue` tokens, which callers hold as opaque text.

use headcount_core::{Name, Since, View};

use crate::ops::{List, Viewed};
use crate::{Error, ErrorCode, Session};

/// Ends the revision of a list that takes several pages.
const PAGED: &str = "p";

impl Session {
    /// Starts with the session's seed, so that a revision from before a restart is not taken for one of ours.
    pub(crate) fn revision(&mut self) -> String {
        let revision = self.engine.view().revision();
        format!("{:x}-{revision}", self.engine.config().seed)
    }

    /// What the holder of this revision has seen, if this session gave it out.
    pub(crate) fn read_revision(&mut self, text: &str) -> Option<Since> {
        let number = text.strip_prefix(&format!("{:x}-", self.engine.config().seed))?;
        let revision = number.trim_end_matches(PAGED).parse().ok()?;
        (revision <= self.engine.view().revision()).then_some(Since {
            revision,
            paged: number.ends_with(PAGED),
        })
    }

    /// One page of a list. `fetch` gives up to so many items after a name. Every page carries the first one's revision,
    /// so that a watch from it misses nothing.
    pub(crate) fn page<T>(
        &mut self,
        (limit, token): (Option<u32>, Option<&str>),
        name_of: fn(&T) -> Name,
        fetch: impl FnOnce(View<'_>, Option<&Name>, usize) -> Vec<T>,
    ) -> Result<Viewed<List<T>>, Error> {
        self.view()?;
        let (mut revision, after) = match token.filter(|token| !token.is_empty()) {
            Some(token) => read_token(token).map(|(revision, after)| (revision, Some(after)))?,
            None => (self.revision(), None),
        };
        let is_live = self.is_live();
        if is_live {
            self.engine.keep_changes();
        }
        let limit = limit
            .filter(|limit| *limit > 0)
            .map_or(usize::MAX, |limit| limit as usize);
        let view = self.view()?;
        let mut items = fetch(view, after.as_ref(), limit.saturating_add(1));
        let has_more = items.len() > limit;
        items.truncate(limit);
        if has_more && after.is_none() {
            revision.push_str(PAGED);
        }
        let next = items
            .last()
            .filter(|_| has_more)
            .map(name_of)
            .map(|last| format!("{revision}.{}.{}", hex(&last.namespace), hex(&last.name)));
        Ok(Viewed::new(
            view,
            List {
                items,
                revision: is_live.then_some(revision),
                next,
            },
        ))
    }
}

fn hex(text: &str) -> String {
    text.bytes().map(|byte| format!("{byte:02x}")).collect()
}

fn read_token(token: &str) -> Result<(String, Name), Error> {
    let unhex = |text: &str| {
        let bytes = (0..text.len())
            .step_by(2)
            .map(|at| u8::from_str_radix(text.get(at..at + 2)?, 16).ok());
        String::from_utf8(bytes.collect::<Option<_>>()?).ok()
    };
    let parts = || match token.split('.').collect::<Vec<_>>()[..] {
        [revision, namespace, name] => Some((
            revision.to_owned(),
            Name::new(unhex(namespace)?, unhex(name)?),
        )),
        _ => None,
    };
    parts().ok_or_else(|| {
        Error::new(
            ErrorCode::BadRequest,
            "invalid `continue`: pass it as the last page gave it, or start again without it",
        )
    })
}
