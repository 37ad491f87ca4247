//! The words that every other part uses: objects, names, labels, selectors, time and settings.
//! Nothing here has state.

mod allow;
mod cnwan;
mod config;
pub(crate) mod dns;
mod ip;
mod kind;
mod labels;
mod name;
mod notice;
pub mod object;
pub mod related;
pub mod resource;
pub(crate) mod selector;
mod text;
mod time;
pub mod traffic;

use std::collections::BTreeMap;

pub use allow::AllowList;
pub use cnwan::Cnwan;
pub use config::{Config, Debounce};
pub(crate) use config::{HELM_HOOK, IGNORE_ANNOTATION, PUBLISH_ANNOTATION, WINDOW_ANNOTATION};
pub(crate) use ip::family;
pub use ip::{AddressRole, parse_ip};
pub use kind::Kind;
pub use labels::Labels;
pub(crate) use name::Location;
pub use name::{Name, Place, Provider};
pub(crate) use notice::Notices;
pub use notice::{Level, Notice};
pub use selector::{Selector, SelectorError};
pub use text::{Str, Text};
pub use time::{InvalidDuration, Millis, Time, parse_duration};

/// The values of each key, in the order in which they came.
pub(crate) fn grouped<K: Ord, V>(pairs: impl IntoIterator<Item = (K, V)>) -> BTreeMap<K, Vec<V>> {
    let mut groups = BTreeMap::<K, Vec<V>>::new();
    for (key, value) in pairs {
        groups.entry(key).or_default().push(value);
    }
    groups
}

/// For a flag that JSON leaves out unless it is set.
pub(crate) fn is_false(flag: &bool) -> bool {
    !flag
}
