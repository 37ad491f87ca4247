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

const DEBOUNCER: &str = "crates/core/src/tracker/debouncer.rs";
const PUBLICATION: &str = "crates/core/src/tracker/publication.rs";
const TRACKER: &str = "crates/core/src/tracker.rs";
const CLUSTER: &str = "crates/core/src/store/cluster.rs";
const EDITOR: &str = "crates/core/src/store/editor.rs";
const SCOPES: &str = "crates/core/src/store/scopes.rs";
const GUARD: &str = "crates/core/src/publish/guard.rs";
const OUTBOX: &str = "crates/core/src/publish/outbox.rs";
const REPLIES: &str = "crates/core/src/publish/outbox/replies.rs";
const PUBLISHER: &str = "crates/core/src/publish/publisher.rs";
const WANTED: &str = "crates/core/src/publish/wanted.rs";
const SOURCE: &str = "crates/api/src/follower/source.rs";
const RECOVERY: &str = "crates/wire/src/watch/reflector/recovery.rs";
const RESPONSE: &str = "crates/wire/src/watch/reflector/response.rs";
const BACKLOG: &str = "crates/wire/src/watch/backlog.rs";
const MERGE: &str = "crates/core/src/fleet/merge.rs";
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
        DEBOUNCER,
        "now < peak.ended +",
        "now <= peak.ended +",
    ),
    bug(
        "a restart forgets the registry's value",
        PUBLISHER,
        "tracker.restore(now, name, count, ended);",
        "",
    ),
    bug(
        "an unreadable Service is deleted",
        WANTED,
        "cluster.is_in_doubt(name)",
        "false",
    ),
    bug(
        "a recreated Service keeps the old peak",
        PUBLICATION,
        "!before.uid.differs_from(&service.uid)",
        "true",
    ),
    bug("a relist sweeps nothing", SCOPES, "self.mark += 1;", ""),
    bug(
        "a relist sweeps an unreadable object",
        CLUSTER,
        "table.mark(name, mark)",
        "table.count() > 0",
    ),
    bug(
        "stale slices do not freeze",
        SCOPES,
        "Kind::Service | Kind::EndpointSlice |",
        "Kind::Service |",
    ),
    bug(
        "one list is enough to start",
        SCOPES,
        "if awaited.is_empty()",
        "if self.states.values().any(|state| state.listed)",
    ),
    bug(
        "a slice that moves counts twice",
        EDITOR,
        "if let Some(before) = before {",
        "if let Some(before) = before && false {",
    ),
    bug(
        "the guard never trips",
        GUARD,
        "self.missing > FEW &&",
        "self.missing > 99 &&",
    ),
    bug(
        "only the first list is guarded",
        TRACKER,
        "if is_by_list =>",
        "if false =>",
    ),
    bug(
        "each namespace is weighed alone",
        GUARD,
        "self.unknown += 1",
        "()",
    ),
    bug(
        "a forbidden namespace stops the others",
        SCOPES,
        "|| self.may_be_partial &&",
        "|| false &&",
    ),
    bug(
        "an unread namespace is taken for empty",
        SCOPES,
        "let is_unread =",
        "let is_unread = false &&",
    ),
    bug(
        "an empty registry waits for its reconcile",
        REPLIES,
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
        "self.ledger = fresh;",
        "if !self.has_read { self.ledger = fresh; }",
    ),
    bug(
        "a reconcile compares nothing",
        OUTBOX,
        "after.chain(published)",
        "after.chain(published).take(0)",
    ),
    bug(
        "a new leader trusts an old read",
        OUTBOX,
        "                State::Abandoned\n",
        "                State::Reading\n",
    ),
    bug(
        "a recording misses swept objects",
        SOURCE,
        "for name in gone {",
        "for name in gone.into_iter().skip(1) {",
    ),
    bug(
        "a cut watch is resumed",
        RECOVERY,
        "if !matches!(self.goal, Goal::Contact) {",
        "if matches!(self.goal, Goal::List { .. }) {",
    ),
    bug(
        "a watch that ends early is resumed",
        RESPONSE,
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
        RESPONSE,
        "if !next.is_empty() {",
        "if false {",
    ),
    bug(
        "grace runs while the fleet's store is lost",
        MERGE,
        "let now = self.lost_since.unwrap_or(now);",
        "",
    ),
    bug(
        "grace lasts one millisecond too long",
        MERGE,
        "heard + grace) > clock",
        "heard + grace) >= clock",
    ),
    bug(
        "the last cluster to fall silent loses its weight",
        MERGE,
        "let clock = last_heard.unwrap_or(any_heard);",
        "let clock = last_heard.unwrap_or(any_heard).max(Some(now));",
    ),
    bug(
        "a drained cluster counts as one that can take the traffic",
        MERGE,
        "member.weight() > 0.0);",
        "member.weight() >= 0.0);",
    ),
    bug(
        "an emptied store empties the fleet",
        MERGE,
        "self.owners[&member.owner].record_mark == mark",
        "self.owners.contains_key(&member.owner)",
    ),
    bug(
        "a list of the fleet sweeps no record",
        MERGE,
        "member.mark != mark",
        "member.mark > mark",
    ),
    bug(
        "an outage of the store counts as silence",
        MERGE,
        "now.min(*since + outage)",
        "now.min(*since + outage.min(1))",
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
