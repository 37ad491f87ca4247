//! Rows of one kind, by number and by name, each marked with the list that last saw it.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::{Bound, Index};

use super::ids::Id;
use super::rows::Rows;
use super::sorted::{Position, Sorted};
use crate::model::{Name, Str};

/// Counts the lists that have started. A row whose mark is older than a finished list was not in
/// it.
pub(crate) type Mark = u32;

#[derive(Debug)]
pub(crate) struct Table<R> {
    rows: Rows<R>,
    /// By namespace.
    names: BTreeMap<Str, Sorted<NameEntry>>,
}

#[derive(Debug)]
struct NameEntry {
    name: Str,
    id: Id,
    mark: Cell<Mark>,
}

fn find(entries: &Sorted<NameEntry>, name: &str) -> Result<Position, Position> {
    entries.find(|entry| entry.name.as_str().cmp(name))
}

/// What [`Table::put`] did.
pub(crate) enum Put<R> {
    Unchanged,
    /// The row's id, and the row that it replaced.
    Changed(Id, Option<R>),
}

impl<R> Put<R> {
    pub fn is_changed(&self) -> bool {
        matches!(self, Put::Changed(..))
    }
}

impl<R> Default for Table<R> {
    fn default() -> Self {
        Table {
            rows: Rows::default(),
            names: BTreeMap::new(),
        }
    }
}

impl<R> Index<Id> for Table<R> {
    type Output = R;

    fn index(&self, id: Id) -> &R {
        &self.rows[id]
    }
}

impl<R: PartialEq> Table<R> {
    pub fn put(&mut self, name: Name, row: R, mark: Mark) -> Put<R> {
        let entries = self.names.entry(name.namespace).or_default();
        match find(entries, &name.name) {
            Ok(at) => {
                let entry = entries.get(at);
                entry.mark.set(mark);
                let held = &mut self.rows[entry.id];
                if *held == row {
                    Put::Unchanged
                } else {
                    Put::Changed(entry.id, Some(std::mem::replace(held, row)))
                }
            }
            Err(at) => {
                let id = self.rows.insert(row);
                entries.insert(
                    at,
                    NameEntry {
                        name: name.name,
                        id,
                        mark: Cell::new(mark),
                    },
                );
                Put::Changed(id, None)
            }
        }
    }
}

impl<R> Table<R> {
    fn entry(&self, namespace: &str, name: &str) -> Option<&NameEntry> {
        let entries = self.names.get(namespace)?;
        find(entries, name).ok().map(|at| entries.get(at))
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<&R> {
        self.entry(namespace, name).map(|entry| &self[entry.id])
    }

    pub fn remove(&mut self, name: &Name) -> Option<(Id, R)> {
        let entries = self.names.get_mut(&name.namespace)?;
        let at = find(entries, &name.name).ok()?;
        let id = entries.remove(at).id;
        if entries.len() == 0 {
            self.names.remove(&name.namespace);
        }
        let row = self.rows.remove(id);
        if self.is_empty() {
            // The pages of rows never shrink, so this is when their memory comes back.
            *self = Table::default();
        }
        Some((id, row))
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// Every row, in no useful order.
    pub fn rows(&self) -> impl Iterator<Item = &R> {
        self.rows.iter()
    }

    /// Every row with its name, by namespace and name.
    pub fn entries(&self) -> impl Iterator<Item = (&Str, &R)> {
        let entries = self.names.values().flat_map(Sorted::iter);
        entries.map(|entry| (&entry.name, &self[entry.id]))
    }

    /// The namespaces that have rows, in order.
    pub fn namespaces(&self) -> impl Iterator<Item = &Str> {
        self.names.keys()
    }

    /// A namespace's rows in name order, from the one that follows `after`.
    pub fn in_namespace<'a>(
        &'a self,
        namespace: &str,
        after: Option<&str>,
    ) -> impl Iterator<Item = &'a R> + use<'a, R> {
        let entries = self.names.get(namespace).map(|entries| {
            let start = match after.map(|after| find(entries, after)) {
                None => (0, 0),
                Some(Ok((page, at))) => (page, at + 1),
                Some(Err(next)) => next,
            };
            entries.starting_at(start)
        });
        entries.into_iter().flatten().map(|entry| &self[entry.id])
    }
}

/// The part of a table that is the same for every kind.
pub(crate) trait Marks {
    fn count(&self) -> usize;

    /// Counts a row as seen, and tells whether there is one.
    fn mark(&self, name: &Name, mark: Mark) -> bool;

    /// The rows of one namespace, or of all, that no list since `mark` has seen.
    fn unseen(&self, namespace: Option<&str>, mark: Mark) -> Vec<Name>;
}

impl<R> Marks for Table<R> {
    fn count(&self) -> usize {
        self.rows.len()
    }

    fn mark(&self, name: &Name, mark: Mark) -> bool {
        let Some(entry) = self.entry(&name.namespace, &name.name) else {
            return false;
        };
        entry.mark.set(mark);
        true
    }

    fn unseen(&self, namespace: Option<&str>, mark: Mark) -> Vec<Name> {
        let bound = namespace.map_or(Bound::Unbounded, Bound::Included);
        let mut unseen = Vec::new();
        for (namespace, names) in self.names.range::<str, _>((bound, bound)) {
            let old = names.iter().filter(|entry| entry.mark.get() < mark);
            unseen.extend(old.map(|entry| Name::new(namespace.clone(), entry.name.clone())));
        }
        unseen
    }
}
