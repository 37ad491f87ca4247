//! Which Services the CN-WAN operator v0.7.0 registers, and which of them opt in to a count.

use serde::{Deserialize, Serialize};

use super::Labels;

const WATCH_LABEL: &str = "operator.cnwan.io/watch";
const ALLOWED_LABEL: &str = "operator.cnwan.io/allowed";
const BLOCKED_LABEL: &str = "operator.cnwan.io/blocked";
const COUNT_LABEL: &str = "operator.cnwan.io/pods-count";

/// The operator's rules for what is published. Every Service is still counted and shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Cnwan {
    /// Whether a namespace without `operator.cnwan.io/watch` is published.
    pub watch_by_default: bool,
    /// Whether the labels from before v0.6.0, `operator.cnwan.io/allowed` and `/blocked`, overturn
    /// that default.
    pub list_labels: bool,
    /// Whether a Service with `operator.cnwan.io/pods-count=enabled` is registered with its count.
    /// No other one is.
    pub counts: bool,
}

impl Cnwan {
    pub(crate) fn watches(self, namespace: &Labels) -> bool {
        let exception = if self.watch_by_default {
            BLOCKED_LABEL
        } else {
            ALLOWED_LABEL
        };
        let is_listed = self.list_labels && namespace.get(exception).is_some();
        switch(namespace, WATCH_LABEL).unwrap_or(self.watch_by_default != is_listed)
    }

    pub(crate) fn counts(self, service: &Labels) -> bool {
        self.counts && switch(service, COUNT_LABEL) == Some(true)
    }
}

fn switch(labels: &Labels, key: &str) -> Option<bool> {
    match labels.get(key)?.to_ascii_lowercase().as_str() {
        "enabled" => Some(true),
        "disabled" => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdicts of the default, watching by default, an allow list and a block list.
    fn verdicts(labels: &[(&str, &str)]) -> [bool; 4] {
        [(false, false), (true, false), (false, true), (true, true)].map(
            |(watch_by_default, list_labels)| {
                Cnwan {
                    watch_by_default,
                    list_labels,
                    counts: false,
                }
                .watches(&labels.iter().copied().collect())
            },
        )
    }

    #[test]
    fn the_watch_label_decides_in_any_letter_case_and_other_values_fall_back() {
        assert_eq!(
            verdicts(&[(WATCH_LABEL, "Enabled"), (BLOCKED_LABEL, "")]),
            [true; 4]
        );
        assert_eq!(
            verdicts(&[(WATCH_LABEL, "DISABLED"), (ALLOWED_LABEL, "")]),
            [false; 4]
        );
        assert_eq!(
            verdicts(&[(WATCH_LABEL, "true")]),
            [false, true, false, true]
        );
        assert_eq!(verdicts(&[]), [false, true, false, true]);
    }

    #[test]
    fn a_list_label_counts_by_its_presence_and_only_under_its_own_policy() {
        assert_eq!(
            verdicts(&[(ALLOWED_LABEL, "no")]),
            [false, true, true, true]
        );
        assert_eq!(
            verdicts(&[(BLOCKED_LABEL, "")]),
            [false, true, false, false]
        );
    }
}
