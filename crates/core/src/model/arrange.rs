//! A stable sort for answers. Each type and comparison given to the standard one is another copy of
//! it in the npm module, so this sorts places, through one copy.

use std::cmp::Ordering;

pub(crate) trait Arrange<T> {
    fn arrange_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    fn arrange(&mut self)
    where
        T: Ord,
    {
        self.arrange_by(T::cmp);
    }

    fn arrange_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        self.arrange_by(|a, b| key(a).cmp(&key(b)));
    }

    /// Of arranged items, those that `compare` finds equal to what is sought.
    fn run(&self, compare: &dyn Fn(&T) -> Ordering) -> &[T];
}

impl<T> Arrange<T> for [T] {
    fn arrange_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        if self.len() < 2 {
            return;
        }
        let sources = sources(self.len(), &|a, b| compare(&self[a], &self[b]));
        for (place, source) in sources.into_iter().enumerate() {
            self.swap(place, source);
        }
    }

    fn run(&self, compare: &dyn Fn(&T) -> Ordering) -> &[T] {
        let rest = &self[self.partition_point(|it| compare(it).is_lt())..];
        &rest[..rest.partition_point(|it| compare(it).is_eq())]
    }
}

/// For each place in turn, where its item is after the swaps for the places before it.
fn sources(length: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut sources = Vec::from_iter(0..length);
    sources.sort_by(|a, b| compare(*a, *b));
    for place in 0..length {
        while sources[place] < place {
            sources[place] = sources[sources[place]];
        }
    }
    sources
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_the_standard_stable_sort() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 0..200 {
            let mut ours = Vec::from_iter((0..length).map(|at| (random.u8(..9), at)));
            let mut expected = ours.clone();
            ours.arrange_by_key(|(key, _)| *key);
            expected.sort_by_key(|(key, _)| *key);
            assert_eq!(ours, expected);
        }
    }
}
