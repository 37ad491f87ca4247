//! Sets of row numbers, and labels that lead to them.

use std::collections::{BTreeMap, BTreeSet};

use crate::Str;

/// A row's place in its table.
pub(crate) type Id = u32;

/// A set of ids. Most hold one, which costs no allocation.
#[derive(Debug, Default)]
pub(crate) enum Ids {
    #[default]
    None,
    One(Id),
    #[allow(clippy::box_collection, reason = "the box halves the size of every set")]
    Many(Box<BTreeSet<Id>>),
}

impl Ids {
    pub fn insert(&mut self, id: Id) {
        match self {
            Ids::None => *self = Ids::One(id),
            Ids::One(other) => *self = Ids::Many(BTreeSet::from([*other, id]).into()),
            Ids::Many(ids) => drop(ids.insert(id)),
        }
    }

    /// Removes `id`, and tells whether that left the set empty.
    pub fn remove(&mut self, id: Id) -> bool {
        let emptied = match self {
            Ids::None => true,
            Ids::One(only) => *only == id,
            Ids::Many(ids) => ids.remove(&id) && ids.is_empty(),
        };
        if emptied {
            *self = Ids::None;
        }
        emptied
    }

    pub fn len(&self) -> usize {
        match self {
            Ids::None => 0,
            Ids::One(_) => 1,
            Ids::Many(ids) => ids.len(),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Id> + '_ {
        let (one, many) = match self {
            Ids::None => (None, None),
            Ids::One(id) => (Some(*id), None),
            Ids::Many(ids) => (None, Some(ids.iter())),
        };
        one.into_iter().chain(many.into_iter().flatten().copied())
    }
}

/// Ids filed under two strings, such as a label's key and value. Nothing empty is kept.
#[derive(Debug, Default)]
pub(crate) struct Postings(BTreeMap<Str, BTreeMap<Str, Ids>>);

impl Postings {
    pub fn insert(&mut self, key: &Str, value: &Str, id: Id) {
        self.0.entry(key.clone()).or_default().entry(value.clone()).or_default().insert(id);
    }

    pub fn remove(&mut self, key: &str, value: &str, id: Id) {
        let Some(values) = self.0.get_mut(key) else { return };
        if values.get_mut(value).is_some_and(|ids| ids.remove(id)) {
            values.remove(value);
        }
        if values.is_empty() {
            self.0.remove(key);
        }
    }

    pub fn get(&self, key: &str, value: &str) -> &Ids {
        static NONE: Ids = Ids::None;
        self.values(key).and_then(|values| values.get(value)).unwrap_or(&NONE)
    }

    pub fn keys(&self) -> impl Iterator<Item = (&Str, &BTreeMap<Str, Ids>)> {
        self.0.iter()
    }

    pub fn values(&self, key: &str) -> Option<&BTreeMap<Str, Ids>> {
        self.0.get(key)
    }
}
