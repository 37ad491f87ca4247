//! Bugs that the simulation must catch, each a small edit to one file.

use crate::Result;

pub struct Bug {
    pub what: &'static str,
    pub file: &'static str,
    right: &'static str,
    wrong: &'static str,
}

impl Bug {
    pub fn plant(&self, source: &str) -> Result<String> {
        if source.matches(self.right).count() != 1 {
            return Err(format!(
                "{} must hold `{}` exactly once; update {}",
                self.file,
                self.right,
                file!()
            )
            .into());
        }
        Ok(source.replace(self.right, self.wrong))
    }
}

const DEBOUNCE: &str = "crates/core/src/debounce.rs";
const ENGINE: &str = "crates/core/src/engine.rs";
const PUBLISHING: &str = "crates/core/src/engine/publishing.rs";
const TRACKING: &str = "crates/core/src/engine/tracking.rs";
const GUARD: &str = "crates/core/src/publish/guard.rs";
const OUTBOX: &str = "crates/core/src/publish/outbox.rs";
const SYNC: &str = "crates/core/src/sync.rs";
const SOURCE: &str = "crates/api/src/follower/source.rs";
const REFLECTOR: &str = "crates/wire/src/watch/reflector.rs";
const BACKLOG: &str = "crates/wire/src/watch/backlog.rs";
const MIRROR: &str = "crates/registry/src/mirror.rs";

const fn bug(
    what: &'static str,
    file: &'static str,
    right: &'static str,
    wrong: &'static str,
) -> Bug {
    Bug {
        what,
        file,
        right,
        wrong,
    }
}

pub const BUGS: &[Bug] = &[
    bug(
        "a fall waits one millisecond too long",
        DEBOUNCE,
        "now < peak.ended +",
        "now <= peak.ended +",
    ),
    bug(
        "a restart forgets the registry's value",
        PUBLISHING,
        "self.restore(&name, count, ended);",
        "",
    ),
    bug(
        "an unreadable Service is deleted",
        PUBLISHING,
        "if is_unknown ||",
        "if false ||",
    ),
    bug(
        "a recreated Service keeps the old peak",
        TRACKING,
        "!before.uid.differs_from(&service.uid)",
        "true",
    ),
    bug("a relist sweeps nothing", SYNC, "self.mark += 1;", ""),
    bug(
        "a relist sweeps an unreadable object",
        ENGINE,
        "table.mark(name, self.scopes.mark)",
        "table.count() > 0",
    ),
    bug(
        "stale slices do not freeze",
        SYNC,
        "Kind::Service | Kind::EndpointSlice |",
        "Kind::Service |",
    ),
    bug(
        "one list is enough to start",
        SYNC,
        "if awaited.is_empty() ||",
        "if self.states.values().any(|s| s.listed) ||",
    ),
    bug(
        "a slice that moves counts twice",
        ENGINE,
        "old.iter().for_each(|old| self.drop_slice(old));",
        "",
    ),
    bug(
        "the guard never trips",
        GUARD,
        "self.missing > FEW &&",
        "self.missing > 99 &&",
    ),
    bug(
        "only the first list is guarded",
        TRACKING,
        "is_withdrawn && is_by_list",
        "false",
    ),
    bug(
        "each namespace is weighed alone",
        GUARD,
        "tally.unknown += usize::from(standing == Standing::Stale);",
        "",
    ),
    bug(
        "a forbidden namespace stops the others",
        SYNC,
        "|| self.may_be_partial &&",
        "|| false &&",
    ),
    bug(
        "an unread namespace is taken for empty",
        SYNC,
        "        is_unread || self",
        "        self",
    ),
    bug(
        "an empty registry waits for its reconcile",
        OUTBOX,
        "if remarks.lost_records {",
        "if false {",
    ),
    bug(
        "a lost job is waited for",
        OUTBOX,
        "if self.is_busy() && now >=",
        "if false && now >=",
    ),
    bug(
        "the mirror trusts what it remembers",
        MIRROR,
        "self.store.load(Scope::Namespaces(&self.namespaces), &mut fresh).await?;",
        "if self.has_read { std::mem::swap(&mut fresh, &mut self.ledger) } \
         else { self.store.load(Scope::Namespaces(&self.namespaces), &mut fresh).await? }",
    ),
    bug(
        "a reconcile compares nothing",
        OUTBOX,
        "after.chain(published).for_each(|name| self.unchecked.push(name));",
        "",
    ),
    bug(
        "a new leader trusts an old read",
        OUTBOX,
        "{ State::Abandoned } else",
        "{ State::Reading } else",
    ),
    bug(
        "a recording misses swept objects",
        SOURCE,
        "gone.into_iter()",
        "gone.into_iter().skip(1)",
    ),
    bug(
        "a cut watch is resumed",
        REFLECTOR,
        "if !matches!(self.goal, Goal::Contact) {",
        "if matches!(self.goal, Goal::List { .. }) {",
    ),
    bug(
        "a watch that ends early is resumed",
        REFLECTOR,
        "if is_early && self.is_supervised {",
        "if false {",
    ),
    bug(
        "a lagging watch is trusted",
        BACKLOG,
        "if is_late && !self.is_behind {",
        "if false {",
    ),
    bug(
        "a list ends at its first page",
        REFLECTOR,
        "if !next.is_empty() {",
        "if false {",
    ),
];

#[cfg(test)]
mod tests {
    use super::BUGS;
    use crate::shell::root;

    #[test]
    fn every_bug_still_fits_the_sources() {
        for bug in BUGS {
            bug.plant(&std::fs::read_to_string(root().join(bug.file)).unwrap())
                .unwrap();
        }
    }
}
