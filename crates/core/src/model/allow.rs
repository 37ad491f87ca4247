//! Which annotations are kept. Others are dropped unread: `last-applied-configuration` alone holds
//! a pod's environment.

use serde::{Deserialize, Serialize};

/// Annotation keys to keep: exact ones, `PREFIX/*`, `*/NAME`, or `*/*` for all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(transparent)]
pub struct AllowList(pub Vec<String>);

/// kubectl stores the whole manifest here, so only its exact key lets it through.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

impl AllowList {
    /// Whether an annotation with this key is kept.
    pub fn allows(&self, key: &str) -> bool {
        let wildcard_matches = |pattern: &str| match (pattern.split_once('/'), key.split_once('/'))
        {
            (Some(("*", "*")), _) => true,
            (Some((prefix, "*")), Some((key_prefix, _))) => prefix == key_prefix,
            (Some(("*", name)), Some((_, key_name))) => name == key_name,
            _ => false,
        };
        self.0
            .iter()
            .any(|pattern| pattern == key || (wildcard_matches(pattern) && key != LAST_APPLIED))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_stand_for_a_whole_prefix_or_name() {
        let allows = |pattern: &str, key: &str| AllowList(vec![pattern.to_owned()]).allows(key);
        assert!(
            allows("a.io/*", "a.io/x")
                && allows("*/x", "a.io/x")
                && allows("*/*", "x")
                && allows("x", "x")
        );
        assert!(
            !allows("a.io/*", "b.a.io/x")
                && !allows("*/x", "x")
                && !allows("*", "x")
                && !allows("a.io/x*", "a.io/xy")
        );
        assert!(!allows("*/*", LAST_APPLIED) && allows(LAST_APPLIED, LAST_APPLIED));
    }
}
