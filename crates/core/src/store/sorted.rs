//! A sorted sequence in pages with little spare room. Lists arrive in order, which leaves a B-tree
//! half empty.

use std::cmp::Ordering;

/// An insertion moves half of a page.
const PAGE: usize = 128;

#[derive(Debug)]
pub(crate) struct Sorted<T> {
    /// Each has 1 to `PAGE` items, all of which sort before those of the next.
    pages: Vec<Vec<T>>,
    length: usize,
}

/// A page, and an index in it. It holds until the next insertion or removal.
pub(super) type Position = (usize, usize);

impl<T> Default for Sorted<T> {
    fn default() -> Self {
        Sorted {
            pages: Vec::new(),
            length: 0,
        }
    }
}

impl<T> Sorted<T> {
    pub fn len(&self) -> usize {
        self.length
    }

    /// Where the item is that compares as equal, or else where it belongs.
    pub(super) fn find(&self, compare: impl Fn(&T) -> Ordering) -> Result<Position, Position> {
        let Some((_, earlier)) = self.pages.split_last() else {
            return Err((0, 0));
        };
        // The last page is not searched for: it takes whatever sorts after the others.
        let page = earlier.partition_point(|page| compare(&page[page.len() - 1]).is_lt());
        self.pages[page]
            .binary_search_by(compare)
            .map(|at| (page, at))
            .map_err(|at| (page, at))
    }

    pub(super) fn get(&self, (page, at): Position) -> &T {
        &self.pages[page][at]
    }

    pub(super) fn get_mut(&mut self, (page, at): Position) -> &mut T {
        &mut self.pages[page][at]
    }

    /// Inserts an item where [`find`](Self::find) says that it belongs.
    pub(super) fn insert(&mut self, (page, at): Position, item: T) {
        self.length += 1;
        if self.pages.is_empty() {
            // Most sequences never need a second page, and `push` would make room for four.
            self.pages.reserve_exact(1);
            self.pages.push(vec![item]);
            return;
        }
        if at == PAGE {
            // Only the last page is ever appended to. Not splitting it leaves a list that arrives
            // in order with full pages.
            self.pages.push(vec![item]);
            return;
        }
        let items = &mut self.pages[page];
        if items.len() == items.capacity() {
            // Grow by a quarter instead of doubling, and past a page only by the item that splits
            // it.
            let room = (PAGE - items.len()).max(1);
            items.reserve_exact((items.len() / 4).clamp(1, room));
        }
        items.insert(at, item);
        if items.len() > PAGE {
            let later = items.split_off(PAGE / 2);
            items.shrink_to_fit();
            self.pages.insert(page + 1, later);
        }
    }

    pub(super) fn remove(&mut self, (page, at): Position) -> T {
        self.length -= 1;
        let items = &mut self.pages[page];
        let item = items.remove(at);
        if items.is_empty() {
            self.pages.remove(page);
        } else if items.len() < items.capacity() / 2 {
            items.shrink_to_fit();
        }
        item
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.starting_at((0, 0))
    }

    pub(super) fn starting_at(&self, (page, at): Position) -> impl Iterator<Item = &T> {
        self.pages[page..].iter().flatten().skip(at)
    }
}

impl<T: Ord> Sorted<T> {
    /// Inserts an item unless it is there.
    pub(super) fn add(&mut self, item: T) {
        if let Err(at) = self.find(|other| other.cmp(&item)) {
            self.insert(at, item);
        }
    }

    /// Removes an item if it is there.
    pub(super) fn discard(&mut self, item: &T) {
        if let Ok(at) = self.find(|other| other.cmp(item)) {
            self.remove(at);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn it_behaves_as_a_set_and_wastes_little_in_any_order() {
        let mut random = fastrand::Rng::with_seed(1);
        let shuffled = Vec::from_iter((0..6_000).map(|_| random.u32(..2_000)));
        let up = Vec::from_iter(0..1_000);
        let down = Vec::from_iter((0..1_000).rev());
        for toggles in [shuffled, [&up[..], &down, &down, &up].concat()] {
            let mut sorted = Sorted::default();
            let mut set = BTreeSet::new();
            for number in toggles {
                match sorted.find(|item: &u32| item.cmp(&number)) {
                    Ok(at) => assert!(sorted.remove(at) == number && set.remove(&number)),
                    Err(at) => {
                        assert!(
                            sorted
                                .starting_at(at)
                                .take(3)
                                .eq(set.range(number..).take(3))
                                && set.insert(number)
                        );
                        sorted.insert(at, number);
                    }
                }
                assert!(sorted.len() == set.len() && sorted.iter().eq(&set));
                assert!(
                    sorted
                        .pages
                        .iter()
                        .all(|page| page.len() <= PAGE && page.capacity() <= 2 * page.len() + 1)
                );
            }
        }
    }
}
