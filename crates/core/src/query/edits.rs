//! How far a mistyped name is from one of very many.

/// The edits that turn one name into the other, if `most` are enough. A swap of neighbours is one.
pub(super) fn edits_within(a: &str, b: &str, most: usize) -> Option<usize> {
    // An edit brings in one letter at most. This and the lengths rule out most names cheaply.
    let letters = |text: &str| {
        text.chars()
            .fold(0_u64, |set, c| set | 1 << (c as u32 % 64))
    };
    if a.len().abs_diff(b.len()) > most || (letters(b) & !letters(a)).count_ones() as usize > most {
        return None;
    }
    let same = |(x, y): &(char, char)| x == y;
    let width = |(x, _): (char, char)| x.len_utf8();
    let start = a.chars().zip(b.chars()).take_while(same).map(width).sum();
    let edits = strsim::osa_distance(&a[start..], &b[start..]);
    (edits <= most).then_some(edits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_cuts_change_no_distance() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut word = || String::from_iter((0..random.u8(..7)).map(|_| random.char('a'..'f')));
        for most in [1, 2, 3].repeat(3000) {
            let (a, b) = (word(), word());
            let expected = Some(strsim::osa_distance(&a, &b)).filter(|edits| *edits <= most);
            assert_eq!(edits_within(&a, &b, most), expected, "{a} {b}");
        }
    }
}
