//! Sorting that costs little code. Use it instead of `sort`, and instead of collecting into a `BTreeSet` or `BTreeMap`,
//! which sorts too: the standard sort adds kilobytes for each use, and browsers download them.

use std::cmp::Ordering;
use std::collections::BTreeMap;

/// Stable sorts. In WebAssembly they all share one copy of the algorithm.
pub(crate) trait Order<T> {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    fn order_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        self.order_by(|a, b| key(a).cmp(&key(b)));
    }

    fn order(&mut self)
    where
        T: Ord,
    {
        self.order_by(T::cmp);
    }
}

impl<T> Order<T> for [T] {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        if cfg!(target_family = "wasm") {
            by_places(self, compare)
        } else {
            self.sort_by(compare)
        }
    }
}

fn by_places<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    for (to, from) in swaps(items.len(), &|a, b| compare(&items[a], &items[b]))
        .into_iter()
        .enumerate()
    {
        items.swap(to, from);
    }
}

/// For each place in turn, the place to swap it with.
#[inline(never)]
fn swaps(length: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut sorted: Vec<_> = (0..length).collect();
    sorted.sort_by(|a, b| compare(*a, *b));
    // Where each item is, and which item each place has, after the swaps so far.
    let (mut place, mut item): (Vec<_>, Vec<_>) = (0..length).map(|at| (at, at)).unzip();
    for (to, wanted) in sorted.iter_mut().enumerate() {
        let from = place[*wanted];
        (item[from], place[item[to]]) = (item[to], from);
        *wanted = from;
    }
    sorted
}

/// The items in order, with none twice.
pub(crate) fn distinct<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.order();
    items.dedup();
    items
}

/// The values of each key, in the order of the keys. Values keep their order.
pub(crate) fn grouped<K: Ord, V>(mut pairs: Vec<(K, V)>) -> Vec<(K, Vec<V>)> {
    pairs.order_by(|a, b| a.0.cmp(&b.0));
    let mut groups = Vec::<(K, Vec<V>)>::new();
    for (key, value) in pairs {
        match groups.last_mut() {
            Some((last, values)) if *last == key => values.push(value),
            _ => groups.push((key, vec![value])),
        }
    }
    groups
}

/// A map in which the last value of a key wins.
pub(crate) fn map_of<K: Ord, V>(pairs: impl IntoIterator<Item = (K, V)>) -> BTreeMap<K, V> {
    let mut map = BTreeMap::new();
    map.extend(pairs);
    map
}

#[cfg(test)]
mod tests {
    #[test]
    fn sorting_by_places_is_the_standard_stable_sort() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 0..200 {
            let mut ours: Vec<_> = (0..length).map(|at| (random.u8(..20), at)).collect();
            let mut standard = ours.clone();
            super::by_places(&mut ours, |a, b| a.0.cmp(&b.0));
            standard.sort_by_key(|item| item.0);
            assert_eq!(ours, standard);
        }
    }
}
