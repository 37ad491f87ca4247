//! Large answers, made a part at a time so that events need not wait for them.
//!
//! The reader holds a cursor and the engine holds nothing, so a reader that stalls or goes costs
//! no work. A cursor names what was last listed. If the view changes between two parts, each item
//! is as it was when its part was made, and those that did not change are neither lost nor repeated.

use super::View;
use super::answer::Caveats;
pub use super::explain::CheckCursor;
pub use super::graph::GraphCursor;
pub use super::impact::ImpactCursor;
pub use super::overview::{OverviewCursor, OverviewPart};
use crate::model::Name;
use crate::store::{ServiceRow, Table};

/// What it costs to make and write an item, where looking at a row costs 1.
pub(super) const ITEM: usize = 16;

/// How much work one part may still do. However little is left, a step gets on by one row.
#[derive(Debug)]
pub struct Effort {
    whole: usize,
    left: usize,
}

impl Effort {
    /// About enough to look at so many rows, or to write a sixteenth as many items.
    pub fn new(rows: usize) -> Self {
        Effort {
            whole: rows,
            left: rows,
        }
    }

    /// Whether the part should end.
    pub fn is_spent(&self) -> bool {
        self.left == 0
    }

    pub(super) fn spend(&mut self, cost: usize) {
        self.left = self.left.saturating_sub(cost);
    }

    /// How many items the rest pays for.
    pub(super) fn items(&self) -> usize {
        self.left / ITEM + 1
    }

    /// How many entries a cursor may gather.
    pub(super) fn room(&self) -> usize {
        self.whole / 4 + 1
    }

    /// The rows that it pays for, and whether these are all.
    pub(super) fn take<T>(&mut self, rows: impl Iterator<Item = (T, usize)>) -> (Vec<T>, bool) {
        let mut taken = Vec::new();
        for (row, cost) in rows {
            if self.is_spent() && !taken.is_empty() {
                return (taken, false);
            }
            self.spend(cost);
            taken.push(row);
        }
        (taken, true)
    }
}

/// What the findings of a Service with so many backends cost.
pub(super) fn explaining(backends: usize) -> usize {
    ITEM + backends
}

impl Caveats {
    /// Adds those of a later part of the same answer, which is stale if any part is.
    pub fn include(&mut self, later: &Caveats) {
        if later.stale {
            self.stale = true;
            self.stale_for_ms = later.stale_for_ms;
        }
    }
}

impl<'a> View<'a> {
    /// The shown Services that follow `after`, each with its number of backends.
    pub(super) fn sized_services(
        self,
        namespace: Option<&str>,
        after: Option<&Name>,
    ) -> impl Iterator<Item = (&'a ServiceRow, usize)> {
        let table = &self.cluster.store.services.table;
        self.services(namespace, after).filter_map(|item| {
            let row = table.get(&item.namespace, &item.name)?;
            Some((row, item.total as usize))
        })
    }
}

/// A table's rows in name order, from the one that follows `after`.
pub(super) fn rows_after<'a, R>(
    table: &'a Table<R>,
    after: Option<&Name>,
) -> impl Iterator<Item = &'a R> {
    let namespaces = table.namespaces();
    let later = namespaces.filter(move |it| after.is_none_or(|after| **it >= after.namespace));
    later.flat_map(move |namespace| {
        let within = after.filter(|after| after.namespace == *namespace);
        table.in_namespace(namespace, within.map(|after| after.name.as_str()))
    })
}
