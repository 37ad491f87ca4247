//! A long selector in a form whose test costs no more than the labels that it is given.

use super::{Requirement, Test, value_set};
use crate::model::{Arrange, Labels, Str};

/// Both lists are in key order, with a few requirements for a key at most.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Digest {
    /// Those that fail without their key, so testing them ends soon after the last label.
    needed: Vec<Requirement>,
    /// Those that only a label can fail, which looks them up.
    barred: Vec<Requirement>,
}

impl Digest {
    /// `requirements` are in key order.
    pub fn new(requirements: &[Requirement]) -> Self {
        let mut digest = Digest::default();
        for of_key in requirements.chunk_by(|a, b| a.key == b.key) {
            for test in merge(of_key).into_iter().flatten() {
                let key = of_key[0].key.clone();
                let requirement = Requirement { key, test };
                if requirement.needs_key() {
                    digest.needed.push(requirement);
                } else {
                    digest.barred.push(requirement);
                }
            }
        }
        digest
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        let is_allowed = |(key, value): &(Str, Str)| {
            let of_key = self.barred.run(&|it| it.key.cmp(key));
            of_key.iter().all(|it| it.holds(Some(value)))
        };
        let is_met = |it: &Requirement| it.holds(labels.get(&it.key));
        self.needed.iter().all(is_met) && labels.iter().all(is_allowed)
    }
}

/// At most one test of each sort, which together ask what these requirements of one key do.
fn merge(requirements: &[Requirement]) -> [Option<Test>; 6] {
    let mut choices = Vec::new();
    let mut excluded = Vec::new();
    let (mut exists, mut absent, mut above, mut below) = (None, None, None, None);
    for requirement in requirements {
        match &requirement.test {
            Test::In(values) => choices.push(values),
            Test::NotIn(values) => excluded.extend_from_slice(values),
            Test::Exists => exists = Some(Test::Exists),
            Test::Absent => absent = Some(Test::Absent),
            Test::Above(bound) => above = above.max(Some(*bound)),
            Test::Below(bound) => below = Some(below.unwrap_or(*bound).min(*bound)),
        }
    }
    let is_in_all = |value: &&Str| choices.iter().all(|it| it.binary_search(value).is_ok());
    let fewest = choices.iter().min_by_key(|it| it.len());
    [
        fewest.map(|values| Test::In(values.iter().filter(is_in_all).cloned().collect())),
        (!excluded.is_empty()).then(|| Test::NotIn(value_set(excluded))),
        exists,
        absent,
        above.map(Test::Above),
        below.map(Test::Below),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Selector;

    #[test]
    fn it_matches_as_its_requirements_do_one_by_one() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut matched = 0;
        for _ in 0..5_000 {
            let terms = Vec::from_iter((0..random.u8(..6)).map(|_| {
                let (key, x, y) = (random.char('a'..'c'), random.u8(..4), random.u8(..4));
                match random.u8(..6) {
                    0 => format!("{key} in ({x},{y})"),
                    1 => format!("{key} notin ({x},{y})"),
                    2 => format!("{key}>{x}"),
                    3 => format!("{key}<{x}"),
                    4 => format!("!{key}"),
                    _ => format!("{key}"),
                }
            }));
            let selector: Selector = terms.join(",").parse().unwrap();
            let pairs = ["a", "b"].map(|key| Some((key, random.choice(["0", "1", "2", "x"])?)));
            let labels = Labels::from_iter(pairs.into_iter().flatten().filter(|_| random.bool()));
            let mut requirements = selector.requirements().iter();
            let expected = requirements.all(|it| it.holds(labels.get(&it.key)));
            let digest = Digest::new(selector.requirements());
            assert_eq!(digest.matches(&labels), expected, "{selector} on {labels}");
            matched += usize::from(expected && terms.len() > 1);
        }
        assert!(matched > 100, "{matched}");
    }
}
