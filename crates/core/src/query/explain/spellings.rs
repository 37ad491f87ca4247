//! A namespace's labels, to be found by a value that is misspelled.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashSet;

use super::label_diff::{fold, for_each_typo};
use crate::model::{Arrange, Str, distinct};
use crate::store::LabelIndex;

/// It bounds the work per Service where every pod has a key of its own.
const MOST_KEYS: usize = 32;

type Entry = (u64, (Str, Str));

/// Labels by the hash of their folded value. It is flat, since every pod may have a value of its
/// own.
pub(super) struct Spellings {
    sorted: Vec<Entry>,
    /// Nearly every probe misses, and ends here.
    hashes: HashSet<u64, FixedState>,
}

impl Spellings {
    pub fn new(index: &LabelIndex) -> Self {
        let keys = index.keys();
        Self::of(&mut keys.flat_map(|(key, values)| values.names().map(move |value| (key, value))))
    }

    /// Other pairs can stand for labels, such as a namespace and a name.
    pub fn of(labels: &mut dyn Iterator<Item = (&Str, &Str)>) -> Self {
        let mut sorted = Vec::new();
        for (key, value) in labels {
            sorted.push((hash(&fold(value)), (key.clone(), value.clone())));
        }
        // The keys come in order, and stay so.
        sorted.arrange_by_key(|(hash, _)| *hash);
        Spellings {
            hashes: sorted.iter().map(|(hash, _)| *hash).collect(),
            sorted,
        }
    }

    /// The labels whose value is this one or may be a misspelling of it. They may have any key,
    /// unless so many keys have the value that it says nothing, as with `true`.
    pub fn like(&self, key: &str, value: &str) -> Vec<&(Str, Str)> {
        // Probing for each typo costs the same however many values the namespace has.
        let mut labels = Vec::new();
        for_each_typo(&fold(value), |typo| {
            let mut alike = self.get(typo);
            if alike.len() > MOST_KEYS {
                alike = &alike[alike.partition_point(|(_, (other, _))| other.as_str() < key)..];
                alike = &alike[..alike.partition_point(|(_, (other, _))| other.as_str() == key)];
            }
            labels.extend(alike.iter().map(|(_, label)| label));
        });
        distinct(labels)
    }

    /// The labels whose folded value hashes as this one does, in key order.
    fn get(&self, folded: &str) -> &[Entry] {
        let wanted = hash(folded);
        if !self.hashes.contains(&wanted) {
            return &[];
        }
        let start = self.sorted.partition_point(|(hash, _)| *hash < wanted);
        let rest = &self.sorted[start..];
        &rest[..rest.partition_point(|(hash, _)| *hash == wanted)]
    }
}

fn hash(folded: &str) -> u64 {
    FixedState::default().hash_one(folded)
}
