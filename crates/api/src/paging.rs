//! Revisions and `continue` tokens, which callers hold as opaque text.
//!
//! A token is `REVISION.NAMESPACE.NAME`, with the names in hex so that it is safe in a URL. The
//! standard library's radix conversions do that in a line each way, so no crate is used.

use headcount_core::{Name, Since, View};

use crate::ops::{List, Viewed};
use crate::{Error, ErrorCode, Session};

/// Ends the revision of a list that takes several pages.
const PAGED: &str = "p";

impl Session {
    /// Starts with the session's seed, so that a revision from before a restart is not taken for
    /// one of ours.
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

    /// One page of a list. `fetch` gives up to so many items after a name. Every page carries the
    /// first one's revision, so that a watch from it misses nothing.
    pub(crate) fn page<T>(
        &mut self,
        limit: Option<u32>,
        token: Option<&str>,
        name_of: fn(&T) -> Name,
        fetch: impl FnOnce(View<'_>, Option<&Name>, usize) -> Vec<T>,
    ) -> Result<Viewed<List<T>>, Error> {
        self.view()?;
        let (mut revision, after) = match token.filter(|token| !token.is_empty()) {
            Some(token) => {
                let (revision, after) = read_token(token)?;
                (revision, Some(after))
            }
            None => (self.revision(), None),
        };
        let is_live = self.is_live();
        if is_live {
            self.engine.keep_changes();
        }
        let limit = page_size(limit);
        let view = self.view()?;
        // One item more than fits shows whether there is a next page.
        let mut items = fetch(view, after.as_ref(), limit.saturating_add(1));
        let has_more = items.len() > limit;
        items.truncate(limit);
        if has_more && after.is_none() {
            revision.push_str(PAGED);
        }
        let mut next = None;
        if has_more && let Some(last) = items.last() {
            let last = name_of(last);
            next = Some(format!(
                "{revision}.{}.{}",
                hex(&last.namespace),
                hex(&last.name)
            ));
        }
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

/// No limit, or one of zero, means all.
pub(crate) fn page_size(limit: Option<u32>) -> usize {
    match limit {
        None | Some(0) => usize::MAX,
        Some(limit) => limit as usize,
    }
}

fn hex(text: &str) -> String {
    text.bytes().map(|byte| format!("{byte:02x}")).collect()
}

fn unhex(text: &str) -> Option<String> {
    let mut bytes = Vec::new();
    for at in (0..text.len()).step_by(2) {
        bytes.push(u8::from_str_radix(text.get(at..at + 2)?, 16).ok()?);
    }
    String::from_utf8(bytes).ok()
}

fn read_token(token: &str) -> Result<(String, Name), Error> {
    if let [revision, namespace, name] = token.split('.').collect::<Vec<_>>()[..]
        && let Some(namespace) = unhex(namespace)
        && let Some(name) = unhex(name)
    {
        return Ok((revision.to_owned(), Name::new(namespace, name)));
    }
    Err(Error::new(
        ErrorCode::BadRequest,
        "invalid `continue`: pass it as the last page gave it, or start again without it",
    ))
}
