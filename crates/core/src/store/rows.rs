//! Rows by number, kept in pages. One growing array would waste up to half of its room, and be
//! copied to grow.

use std::ops::{Index, IndexMut};

use super::ids::Id;

const PAGE: usize = 512;

#[derive(Debug)]
pub(super) struct Rows<R> {
    /// All but the last are full.
    pages: Vec<Vec<Option<R>>>,
    vacant: Vec<Id>,
}

impl<R> Default for Rows<R> {
    fn default() -> Self {
        Rows {
            pages: Vec::new(),
            vacant: Vec::new(),
        }
    }
}

impl<R> Rows<R> {
    fn slots(&self) -> usize {
        self.pages
            .last()
            .map_or(0, |last| (self.pages.len() - 1) * PAGE + last.len())
    }

    fn slot(&mut self, id: Id) -> &mut Option<R> {
        &mut self.pages[id as usize / PAGE][id as usize % PAGE]
    }

    fn add_slot(&mut self) -> Id {
        let slots = self.slots();
        if slots / PAGE == self.pages.len() {
            self.pages.push(Vec::new());
        }
        self.pages[slots / PAGE].push(None);
        slots as Id
    }

    pub fn len(&self) -> usize {
        self.slots() - self.vacant.len()
    }

    pub fn insert(&mut self, row: R) -> Id {
        let id = match self.vacant.pop() {
            Some(id) => id,
            None => self.add_slot(),
        };
        *self.slot(id) = Some(row);
        id
    }

    pub fn remove(&mut self, id: Id) -> R {
        self.vacant.push(id);
        self.slot(id).take().expect(IN_USE)
    }

    pub fn iter(&self) -> impl Iterator<Item = &R> {
        self.pages.iter().flatten().flatten()
    }
}

const IN_USE: &str = "indexes drop an id together with its row";

impl<R> Index<Id> for Rows<R> {
    type Output = R;

    fn index(&self, id: Id) -> &R {
        self.pages[id as usize / PAGE][id as usize % PAGE]
            .as_ref()
            .expect(IN_USE)
    }
}

impl<R> IndexMut<Id> for Rows<R> {
    fn index_mut(&mut self, id: Id) -> &mut R {
        self.slot(id).as_mut().expect(IN_USE)
    }
}
