//! A search by parts of a name.

use crate::model::{Str, distinct};

#[derive(Clone, Debug)]
pub(in crate::query) struct Words {
    /// All of them together, which may be a Node's name.
    pub text: Str,
    /// Each once, with the namespace before its slash.
    each: Vec<(Option<Str>, Str)>,
}

impl Words {
    pub fn new(text: &str) -> Self {
        let mut each = Vec::new();
        for word in distinct(Vec::from_iter(text.split_ascii_whitespace())) {
            each.push(match word.split_once('/') {
                Some((namespace, part)) => (Some(namespace.into()), part.into()),
                None => (None, word.into()),
            });
        }
        Words {
            text: text.into(),
            each,
        }
    }

    /// A word is part of the name or of the namespace. Before a slash, it is the whole namespace.
    pub fn are_in(&self, namespace: &str, name: &str) -> bool {
        self.each.iter().all(|(home, part)| match home {
            Some(home) => home == namespace && name.contains(&**part),
            None => name.contains(&**part) || namespace.contains(&**part),
        })
    }
}
