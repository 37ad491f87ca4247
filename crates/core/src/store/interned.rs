//! One table of shared values, which is swept a few buckets at a time.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use crate::model::Str;

/// A handle that is counted by reference.
pub(super) trait Counted: Clone + Hash {
    fn has_other_handle(&self) -> bool;
}

impl Counted for Str {
    fn has_other_handle(&self) -> bool {
        self.is_shared()
    }
}

impl<T: Hash + ?Sized> Counted for Arc<T> {
    fn has_other_handle(&self) -> bool {
        Arc::strong_count(self) > 1
    }
}

#[derive(Debug)]
pub(super) struct Interned<T> {
    values: HashTable<T>,
    hasher: FixedState,
}

impl<T: Counted> Interned<T> {
    pub fn new(seed: u64) -> Self {
        Interned {
            values: HashTable::new(),
            hasher: FixedState::with_seed(seed),
        }
    }

    /// `key` must hash as the value that it stands for does.
    pub fn find(&self, key: &(impl Hash + ?Sized), equal: impl FnMut(&T) -> bool) -> Option<T> {
        self.values.find(self.hasher.hash_one(key), equal).cloned()
    }

    /// The caller has just failed to [`find`](Self::find) it.
    pub fn insert(&mut self, value: T) -> T {
        let hash = |value: &T| self.hasher.hash_one(value);
        self.values.insert_unique(hash(&value), value.clone(), hash);
        value
    }
}

/// The part of a table that is the same for every type of value.
pub(super) trait Swept {
    fn count(&self) -> usize;

    /// Frees the values that only this table holds in so many buckets, and returns the bucket to go
    /// on from, if any. A value that moves as the table grows may have to wait for the next sweep.
    fn sweep(&mut self, first: usize, buckets: usize) -> Option<usize>;
}

impl<T: Counted> Swept for Interned<T> {
    fn count(&self) -> usize {
        self.values.len()
    }

    fn sweep(&mut self, first: usize, buckets: usize) -> Option<usize> {
        let end = self.values.num_buckets().min(first.saturating_add(buckets));
        for bucket in first..end {
            if let Ok(entry) = self.values.get_bucket_entry(bucket)
                && !entry.get().has_other_handle()
            {
                entry.remove();
            }
        }
        if end < self.values.num_buckets() {
            return Some(end);
        }
        // Shrinking hashes every value again, so it waits until most of the table is empty.
        if self.values.len() < self.values.capacity() / 4 {
            self.values
                .shrink_to_fit(|value| self.hasher.hash_one(value));
        }
        None
    }
}
