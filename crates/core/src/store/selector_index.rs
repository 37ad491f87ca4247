//! From a pod's labels to the selectors that match them.
//!
//! Each selector is filed under one label that it requires: the one with the fewest selectors so
//! far, so that a label which everything shares does not collect them all. A pod probes one bucket
//! per label.

use std::collections::BTreeMap;

use super::ids::{Id, Ids, Postings};
use crate::model::selector::{Requirement, Test};
use crate::model::{Labels, Selector, Str};

#[derive(Debug, Default)]
pub(crate) struct SelectorIndex {
    namespaces: BTreeMap<Str, Buckets>,
}

#[derive(Debug, Default)]
struct Buckets {
    selectors: BTreeMap<Id, Selector>,
    by_value: Postings,
    /// Selectors that need a key with any value, under that key and the empty string.
    by_key: Postings,
    /// Selectors that need no label, and so are tested against every pod.
    always: Ids,
}

impl SelectorIndex {
    /// Replaces the selector of a row. `None` selects nothing.
    pub fn set(&mut self, namespace: &Str, id: Id, selector: Option<Selector>) {
        let buckets = self.namespaces.entry(namespace.clone()).or_default();
        buckets.remove(id);
        match selector {
            Some(selector) => buckets.insert(id, selector),
            None if buckets.selectors.is_empty() => {
                self.namespaces.remove(namespace);
            }
            None => {}
        }
    }

    /// The rows whose selectors match, in no useful order.
    pub fn matching(&self, namespace: &str, labels: &Labels) -> Vec<Id> {
        let Some(buckets) = self.namespaces.get(namespace) else {
            return Vec::new();
        };
        let probe = |(key, value): &(Str, Str)| {
            [
                buckets.by_value.get(key, value),
                buckets.by_key.get(key, ""),
            ]
        };
        // A selector is filed under one key, and a pod has one value for it, so no id comes twice.
        let candidates = labels
            .iter()
            .flat_map(probe)
            .chain([&buckets.always])
            .flat_map(Ids::iter);
        candidates
            .filter(|id| buckets.selectors[id].matches(labels))
            .collect()
    }
}

impl Buckets {
    fn insert(&mut self, id: Id, selector: Selector) {
        // Any bucket by value beats one by key, which every pod with that key probes.
        let crowding = |Requirement { key, test }: &&Requirement| match test {
            Test::In(values) => (
                false,
                values
                    .iter()
                    .map(|value| self.by_value.get(key, value).len())
                    .sum(),
            ),
            _ => (true, self.by_key.get(key, "").len()),
        };
        let least_crowded = selector
            .requirements()
            .iter()
            .filter(|requirement| requirement.needs_key())
            .min_by_key(crowding);
        match least_crowded {
            Some(Requirement {
                key,
                test: Test::In(values),
            }) => {
                for value in values {
                    self.by_value.insert(key, value, id);
                }
            }
            Some(Requirement { key, .. }) => self.by_key.insert(key, &Str::default(), id),
            None => self.always.insert(id),
        }
        self.selectors.insert(id, selector);
    }

    /// Clears every bucket that the selector could have been filed in, since the choice was not
    /// kept.
    fn remove(&mut self, id: Id) {
        let Some(selector) = self.selectors.remove(&id) else {
            return;
        };
        self.always.remove(id);
        for Requirement { key, test } in selector.requirements() {
            match test {
                Test::In(values) => {
                    for value in values {
                        self.by_value.remove(key, value, id);
                    }
                }
                _ => self.by_key.remove(key, "", id),
            }
        }
    }
}
