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
            return Err(format!("{} must hold `{}` exactly once; update {}", self.file, self.right, file!()).into());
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
const FOLLOWER: &str = "crates/api/src/follower.rs";
const REFLECTOR: &str = "crates/wire/src/watch/reflector.rs";

const fn bug(what: &'static str, file: &'static str, right: &'static str, wrong: &'static str) -> Bug {
    Bug { what, file, right, wrong }
}

pub const BUGS: &[Bug] = &[
    bug("a fall waits one millisecond too long", DEBOUNCE, "now < peak.ended +", "now <= peak.ended +"),
    bug("a restart forgets the registry's value", PUBLISHING, "filter(|_| is_first)", "filter(|_| false)"),
    bug("an unreadable Service is deleted", PUBLISHING, "if is_unknown ||", "if false ||"),
    bug("a recreated Service keeps the old peak", TRACKING, "!before.uid.differs_from(&service.uid)", "true"),
    bug("a relist sweeps nothing", SYNC, "self.mark += 1;", ""),
    bug("a relist sweeps an unreadable object", ENGINE, "table.mark(name, self.scopes.mark)", "table.count() > 0"),
    bug("stale slices do not freeze", SYNC, "Kind::Service | Kind::EndpointSlice |", "Kind::Service |"),
    bug("one list is enough to start", SYNC, "values().all(|state| state.listed", "values().any(|state| state.listed"),
    bug("a slice that moves counts twice", ENGINE, "old.iter().for_each(|old| self.drop_slice(old));", ""),
    bug("the guard lasts one reconcile", GUARD, "(trips || self.spared.contains(name))", "trips"),
    bug(
        "a reconcile compares nothing",
        OUTBOX,
        "after.chain(published).for_each(|name| self.unchecked.push(name));",
        "",
    ),
    bug(
        "a new leader trusts an old read",
        OUTBOX,
        "if busy { State::Abandoned }",
        "if busy { State::Reading(Time(0)) }",
    ),
    bug("a recording misses swept objects", FOLLOWER, "gone.into_iter()", "gone.into_iter().skip(1)"),
    bug("a 410 is not followed by a list", REFLECTOR, "Cause::Expired | Cause::Garbled", "Cause::Garbled"),
    bug("a silent watch is trusted", REFLECTOR, "seconds * 1000 + WATCH_SLACK", "seconds * 9000"),
    bug("a list ends at its first page", REFLECTOR, "if !next.is_empty() {", "if false {"),
];

#[cfg(test)]
mod tests {
    use super::BUGS;
    use crate::shell::root;

    #[test]
    fn every_bug_still_fits_the_sources() {
        for bug in BUGS {
            bug.plant(&std::fs::read_to_string(root().join(bug.file)).unwrap()).unwrap();
        }
    }
}
