//! Sets of row numbers, and labels that lead to them.

use std::collections::BTreeMap;

use super::sorted::{Position, Sorted};
use crate::model::Str;

/// A row's place in its table.
pub(crate) type Id = u32;

/// Up to so many ids are kept in one list, which spares them the pages' index.
const FEW: usize = 128;

/// A set of ids. Most hold one, which costs no allocation.
#[derive(Debug, Default)]
#[allow(
    clippy::box_collection,
    reason = "the boxes halve the size of every set"
)]
pub(crate) enum Ids {
    #[default]
    None,
    One(Id),
    Few(Box<Vec<Id>>),
    Many(Box<Sorted<Id>>),
}

impl Ids {
    pub fn insert(&mut self, id: Id) {
        match self {
            Ids::None => *self = Ids::One(id),
            Ids::One(only) if *only == id => {}
            Ids::One(other) => *self = Ids::Few(vec![id.min(*other), id.max(*other)].into()),
            Ids::Few(ids) if ids.len() < FEW => {
                if let Err(at) = ids.binary_search(&id) {
                    ids.insert(at, id);
                }
            }
            Ids::Few(ids) => {
                let mut many = Box::<Sorted<_>>::default();
                for id in ids.iter().chain([&id]) {
                    many.add(*id);
                }
                *self = Ids::Many(many);
            }
            Ids::Many(ids) => ids.add(id),
        }
    }

    /// Removes `id`, and tells whether that left the set empty.
    pub fn remove(&mut self, id: Id) -> bool {
        let emptied = match self {
            Ids::None => true,
            Ids::One(only) => *only == id,
            Ids::Few(ids) => {
                if let Ok(at) = ids.binary_search(&id) {
                    ids.remove(at);
                }
                ids.is_empty()
            }
            Ids::Many(ids) => {
                ids.discard(&id);
                ids.len() == 0
            }
        };
        // A set keeps its form until it is empty, so one that hovers at `FEW` is not rebuilt each
        // time.
        if emptied {
            *self = Ids::None;
        }
        emptied
    }

    pub fn len(&self) -> usize {
        match self {
            Ids::None => 0,
            Ids::One(_) => 1,
            Ids::Few(ids) => ids.len(),
            Ids::Many(ids) => ids.len(),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Id> + '_ {
        let (few, many) = match self {
            Ids::None => (&[][..], None),
            Ids::One(id) => (std::slice::from_ref(id), None),
            Ids::Few(ids) => (&ids[..], None),
            Ids::Many(ids) => (&[][..], Some(ids.iter())),
        };
        few.iter().chain(many.into_iter().flatten()).copied()
    }
}

/// The values of one key, with their ids.
pub(crate) type Values = Sorted<(Str, Ids)>;

impl Values {
    fn position_of(&self, value: &str) -> Result<Position, Position> {
        self.find(|(other, _)| other.as_str().cmp(value))
    }

    pub fn ids(&self, value: &str) -> Option<&Ids> {
        self.position_of(value).ok().map(|at| &self.get(at).1)
    }

    pub fn names(&self) -> impl Iterator<Item = &Str> {
        self.iter().map(|(value, _)| value)
    }
}

/// Ids filed under two strings, such as a label's key and value. Nothing empty is kept.
#[derive(Debug, Default)]
pub(crate) struct Postings(BTreeMap<Str, Values>);

impl Postings {
    pub fn insert(&mut self, key: &Str, value: &Str, id: Id) {
        let values = self.0.entry(key.clone()).or_default();
        match values.position_of(value) {
            Ok(at) => values.get_mut(at).1.insert(id),
            Err(at) => values.insert(at, (value.clone(), Ids::One(id))),
        }
    }

    pub fn remove(&mut self, key: &str, value: &str, id: Id) {
        let Some(values) = self.0.get_mut(key) else {
            return;
        };
        if let Ok(at) = values.position_of(value)
            && values.get_mut(at).1.remove(id)
        {
            values.remove(at);
        }
        if values.len() == 0 {
            self.0.remove(key);
        }
    }

    pub fn get(&self, key: &str, value: &str) -> &Ids {
        static NONE: Ids = Ids::None;
        self.values(key)
            .and_then(|values| values.ids(value))
            .unwrap_or(&NONE)
    }

    pub fn keys(&self) -> impl Iterator<Item = (&Str, &Values)> {
        self.0.iter()
    }

    pub fn values(&self, key: &str) -> Option<&Values> {
        self.0.get(key)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn ids_behave_as_a_set_at_every_size() {
        let mut random = fastrand::Rng::with_seed(1);
        for range in [2, 20, 4 * FEW as Id] {
            let mut ids = Ids::None;
            let mut set = BTreeSet::new();
            for _ in 0..2_000 {
                let id = random.u32(..range);
                if random.bool() {
                    ids.insert(id);
                    set.insert(id);
                } else {
                    set.remove(&id);
                    assert_eq!(ids.remove(id), set.is_empty());
                }
                assert!(ids.len() == set.len() && ids.iter().eq(set.iter().copied()));
            }
        }
    }
}
