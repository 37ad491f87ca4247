//! Finds the items of a list by name, and leaves the list in its order.

use std::collections::BinaryHeap;

use crate::model::Arrange;

/// The items' positions, by name and then by position.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct NameIndex(Box<[u32]>);

impl NameIndex {
    pub fn new(names: &mut dyn Iterator<Item = &str>) -> Self {
        // A heap sorts in a fraction of the code that `sort` would add to the npm module.
        let sorted = BinaryHeap::from_iter(names.zip(0..)).into_sorted_vec();
        NameIndex(sorted.iter().map(|(_, position)| *position).collect())
    }

    /// The positions that have this name, in order. `name_at` reads the list.
    pub fn find<'a>(&self, wanted: &str, name_at: &dyn Fn(usize) -> &'a str) -> &[u32] {
        self.0.run(&|at| name_at(*at as usize).cmp(wanted))
    }
}
