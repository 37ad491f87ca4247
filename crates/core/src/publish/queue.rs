//! Services waiting their turn.

use std::collections::{BTreeSet, VecDeque};

use crate::model::Name;

/// First in, first out, with each Service once. One that is queued again keeps its place, so none
/// starves.
#[derive(Debug, Default)]
pub(super) struct Queue {
    order: VecDeque<Name>,
    members: BTreeSet<Name>,
}

impl Queue {
    pub fn push(&mut self, name: &Name) {
        if self.members.insert(name.clone()) {
            self.order.push_back(name.clone());
        }
    }

    pub fn pop(&mut self) -> Option<Name> {
        let name = self.order.pop_front()?;
        self.members.remove(&name);
        if self.order.is_empty() {
            self.order.shrink_to(64);
        }
        Some(name)
    }

    pub fn len(&self) -> usize {
        self.order.len()
    }
}
