//! The label sets that match a selector once one of its labels is taken away, for each label in
//! turn and without a search for each.

use crate::model::{Labels, Selector, Str};
use crate::store::{Group, LabelIndex};

pub(super) struct AllButOne<'q, 's> {
    selector: &'q Labels,
    index: &'s LabelIndex,
    /// The key of the label that the fewest sets have.
    rarest: &'q str,
    /// The sets that have that label and lack at most one other, with the key of that.
    near: Vec<(Option<&'q str>, &'s Group)>,
}

impl<'q, 's> AllButOne<'q, 's> {
    pub fn new(selector: &'q Labels, index: &'s LabelIndex) -> Self {
        let count = |(key, value): &&(Str, Str)| index.with_label(key, value).0;
        let mut near = Vec::new();
        let mut rarest = "";
        if let Some((key, value)) = selector.iter().min_by_key(count) {
            rarest = key;
            for group in index.with_label(key, value).1 {
                let lacks = |(key, value): &&(Str, Str)| group.labels.get(key) != Some(value);
                let mut lacking = selector.iter().filter(lacks);
                let first = lacking.next();
                if lacking.next().is_none() {
                    near.push((first.map(|(key, _)| key.as_str()), group));
                }
            }
        }
        AllButOne {
            selector,
            index,
            rarest,
            near,
        }
    }

    /// The sets that match the selector without this key, in no useful order.
    pub fn without(&self, key: &str) -> Vec<&'s Group> {
        if key == self.rarest {
            let rest = Selector::from_labels(&self.selector.without(key));
            return self.index.matching(&rest);
        }
        let mut groups = Vec::new();
        for &(lacking, group) in &self.near {
            if lacking.is_none_or(|lacking| lacking == key) {
                groups.push(group);
            }
        }
        groups
    }
}
