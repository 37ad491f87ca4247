//! Rows of one kind, by number and by name, each marked with the list that last saw it.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::{Bound, Index};

use super::ids::Id;
use super::rows::Rows;
use crate::{Name, Str};

/// Counts the lists that have started. A row whose mark is older than a finished list was not in it.
pub(crate) type Mark = u32;

#[derive(Debug)]
pub(crate) struct Table<R> {
    rows: Rows<R>,
    /// By id. Kept apart from the rows, where a mark would cost its padding too.
    marks: Vec<Cell<Mark>>,
    names: BTreeMap<Str, BTreeMap<Str, Id>>,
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
        Table { rows: Rows::default(), marks: Vec::new(), names: BTreeMap::new() }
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
        if let Some(id) = self.id(&name.namespace, &name.name) {
            self.marks[id as usize].set(mark);
            let held = &mut self.rows[id];
            return if *held == row { Put::Unchanged } else { Put::Changed(id, Some(std::mem::replace(held, row))) };
        }
        let id = self.rows.insert(row);
        self.marks.resize(self.marks.len().max(id as usize + 1), Cell::new(mark));
        self.marks[id as usize].set(mark);
        self.names.entry(name.namespace).or_default().insert(name.name, id);
        Put::Changed(id, None)
    }
}

impl<R> Table<R> {
    fn id(&self, namespace: &str, name: &str) -> Option<Id> {
        self.names.get(namespace)?.get(name).copied()
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<&R> {
        self.id(namespace, name).map(|id| &self[id])
    }

    pub fn remove(&mut self, name: &Name) -> Option<(Id, R)> {
        let names = self.names.get_mut(&name.namespace)?;
        let id = names.remove(&name.name)?;
        if names.is_empty() {
            self.names.remove(&name.namespace);
        }
        let row = self.rows.remove(id);
        if self.is_empty() {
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
        let from = after.map_or(Bound::Unbounded, Bound::Excluded);
        let names = self.names.get(namespace).map(|names| names.range::<str, _>((from, Bound::Unbounded)));
        names.into_iter().flatten().map(|(_, id)| &self[*id])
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
        self.id(&name.namespace, &name.name).map(|id| self.marks[id as usize].set(mark)).is_some()
    }

    fn unseen(&self, namespace: Option<&str>, mark: Mark) -> Vec<Name> {
        let bound = namespace.map_or(Bound::Unbounded, Bound::Included);
        let mut unseen = Vec::new();
        for (namespace, names) in self.names.range::<str, _>((bound, bound)) {
            let old = names.iter().filter(|(_, id)| self.marks[**id as usize].get() < mark);
            unseen.extend(old.map(|(name, _)| Name::new(namespace.clone(), name.clone())));
        }
        unseen
    }
}
