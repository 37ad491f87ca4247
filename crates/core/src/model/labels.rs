//! A shared, immutable set of labels or annotations.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Str;

/// Key and value pairs, sorted by key. A clone shares them. In JSON it is an object.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(
    feature = "typescript",
    derive(ts_rs::TS),
    ts(type = "Record<string, string>")
)]
#[cfg_attr(
    feature = "schema",
    derive(schemars::JsonSchema),
    schemars(inline, with = "BTreeMap<String, String>")
)]
pub struct Labels(pub(crate) Arc<[(Str, Str)]>);

impl Labels {
    /// The value under `key`.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0
            .binary_search_by(|(name, _)| name.as_str().cmp(key))
            .ok()
            .map(|at| self.0[at].1.as_str())
    }

    /// All but the label with this key.
    pub(crate) fn without(&self, key: &str) -> Labels {
        self.iter()
            .filter(|(other, _)| other != key)
            .cloned()
            .collect()
    }
}

impl Deref for Labels {
    type Target = [(Str, Str)];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<K: Into<Str>, V: Into<Str>> FromIterator<(K, V)> for Labels {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut sorted = BTreeMap::<Str, Str>::new();
        for (key, value) in pairs {
            sorted.insert(key.into(), value.into());
        }
        Labels(sorted.into_iter().collect())
    }
}

/// Prints as `a=1,b=2`.
impl fmt::Display for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (key, value)) in self.iter().enumerate() {
            if index > 0 {
                f.write_str(",")?;
            }
            write!(f, "{key}={value}")?;
        }
        Ok(())
    }
}

impl Serialize for Labels {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(key, value)| (key, value)))
    }
}

impl<'de> Deserialize<'de> for Labels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let sorted = BTreeMap::<Str, Str>::deserialize(deserializer)?;
        Ok(Labels(sorted.into_iter().collect()))
    }
}
