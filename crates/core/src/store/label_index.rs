//! From a selector to the pods of one namespace that match it.
//!
//! Replicas share a label set, so label sets are matched and not pods. Each set is posted under all
//! its labels, and a selector tests only the sets under its rarest requirement.

use super::ids::{Id, Ids, Postings, Values};
use super::rows::Rows;
use super::sorted::{Position, Sorted};
use crate::model::selector::{Requirement, Test};
use crate::model::{Labels, Selector, Str};

/// The pods that have one label set.
#[derive(Debug)]
pub(crate) struct Group {
    pub labels: Labels,
    pub pods: Ids,
}

#[derive(Debug, Default)]
pub(crate) struct LabelIndex {
    groups: Rows<Group>,
    /// Label sets are interned, so a set's address stands for its content. Its group holds the
    /// set, so the address cannot be reused while it is a key here.
    by_address: Sorted<(usize, Id)>,
    postings: Postings,
}

impl LabelIndex {
    fn position_of(&self, labels: &Labels) -> Result<Position, Position> {
        let wanted = labels.as_ptr().addr();
        self.by_address.find(|(address, _)| address.cmp(&wanted))
    }

    pub fn insert(&mut self, labels: &Labels, pod: Id) {
        match self.position_of(labels) {
            Ok(at) => self.groups[self.by_address.get(at).1].pods.insert(pod),
            Err(at) => {
                let group = self.groups.insert(Group {
                    labels: labels.clone(),
                    pods: Ids::One(pod),
                });
                self.by_address.insert(at, (labels.as_ptr().addr(), group));
                for (key, value) in labels.iter() {
                    self.postings.insert(key, value, group);
                }
            }
        }
    }

    /// Removes a pod, and tells whether that left the index empty.
    pub fn remove(&mut self, labels: &Labels, pod: Id) -> bool {
        if let Ok(at) = self.position_of(labels)
            && let (_, group) = *self.by_address.get(at)
            && self.groups[group].pods.remove(pod)
        {
            self.by_address.remove(at);
            self.groups.remove(group);
            for (key, value) in labels.iter() {
                self.postings.remove(key, value, group);
            }
        }
        self.groups.len() == 0
    }

    /// The label sets that match, in no useful order.
    pub fn matching(&self, selector: &Selector) -> Vec<&Group> {
        self.some_matching(selector, usize::MAX)
    }

    /// The same, up to so many.
    pub fn some_matching<'a>(&'a self, selector: &Selector, most: usize) -> Vec<&'a Group> {
        let rarest = selector
            .requirements()
            .iter()
            .filter(|r| r.needs_key())
            .min_by_key(|r| self.cost(r));
        let matches = |group: &&Group| selector.matches(&group.labels);
        let gather =
            |sets: &mut dyn Iterator<Item = &'a Group>| sets.filter(matches).take(most).collect();
        let groups = |ids: &'a Ids| ids.iter().map(|id| &self.groups[id]);
        // A label set has one value for a key, so no group is reached twice.
        match rarest {
            // Sets without the key match `!key` and `notin`, so these narrow nothing.
            None => gather(&mut self.groups.iter()),
            Some(Requirement {
                key,
                test: Test::In(values),
            }) => {
                let ids = values.iter().map(|value| self.postings.get(key, value));
                gather(&mut ids.flat_map(groups))
            }
            Some(Requirement { key, .. }) => {
                let values = self.postings.values(key).into_iter().flat_map(Values::iter);
                gather(&mut values.flat_map(|(_, ids)| groups(ids)))
            }
        }
    }

    /// Every key, with its values.
    pub fn keys(&self) -> impl Iterator<Item = (&Str, &Values)> {
        self.postings.keys()
    }

    /// How many label sets have a label, and which.
    pub fn with_label(
        &self,
        key: &str,
        value: &str,
    ) -> (usize, impl Iterator<Item = &Group> + use<'_>) {
        let ids = self.postings.get(key, value);
        (ids.len(), ids.iter().map(|id| &self.groups[id]))
    }

    /// At least as many label sets as a scan under this requirement visits.
    fn cost(&self, Requirement { key, test }: &Requirement) -> usize {
        match test {
            Test::In(values) => values
                .iter()
                .map(|value| self.postings.get(key, value).len())
                .sum(),
            // Summing over the key's values could cost as much as the scan.
            _ if self.postings.values(key).is_some() => self.groups.len(),
            _ => 0,
        }
    }
}
