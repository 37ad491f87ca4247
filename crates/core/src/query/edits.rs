//! How far a mistyped name is from one of very many.

/// The edits that turn one name into the other, if `most` are enough. A swap of neighbours is one.
pub(super) fn edits_within(a: &str, b: &str, most: usize) -> Option<usize> {
    if a.len().abs_diff(b.len()) > most {
        return None;
    }
    fewest_edits(a, b, most)
}

/// strsim fills a whole table for each pair. This gives up after `most` differences, which is at
/// once for nearly every name.
fn fewest_edits(a: &str, b: &str, most: usize) -> Option<usize> {
    let (mut a, mut b) = (a.chars(), b.chars());
    let (x, y, whole_a, whole_b) = loop {
        let (whole_a, whole_b) = (a.as_str(), b.as_str());
        match (a.next(), b.next()) {
            (None, None) => return Some(0),
            (x, y) if x != y => break (x, y, whole_a, whole_b),
            _ => {}
        }
    };
    let left = most.checked_sub(1)?;
    let (rest_a, rest_b) = (a.as_str(), b.as_str());
    let swapped = (a.next() == y && b.next() == x).then_some((a.as_str(), b.as_str()));
    let edited = [(rest_a, rest_b), (rest_a, whole_b), (whole_a, rest_b)];
    let edited = edited.into_iter().chain(swapped);
    let fewest = edited.filter_map(|(a, b)| fewest_edits(a, b, left)).min()?;
    Some(fewest + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_the_whole_table() {
        assert_eq!(edits_within("shekcout–api", "checkout-api", 3), Some(3));
        let mut random = fastrand::Rng::with_seed(1);
        let mut word = || String::from_iter((0..random.u8(..7)).map(|_| random.char('a'..'f')));
        for most in [1, 2, 3].repeat(3000) {
            let (a, b) = (word(), word());
            let expected = Some(strsim::osa_distance(&a, &b)).filter(|edits| *edits <= most);
            assert_eq!(edits_within(&a, &b, most), expected, "{a} {b}");
        }
    }
}
