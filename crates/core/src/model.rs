//! The words that every other part uses: objects, names, labels, selectors, time and settings.
//! Nothing here has state.

mod allow;
mod arrange;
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
mod weight;

pub use allow::AllowList;
pub(crate) use arrange::Arrange;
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
pub(crate) use weight::is_weight;
pub use weight::{WEIGHT_ANNOTATION, parse_weight};

/// The values under each key, in the order of the keys. This and [`distinct`] spare the npm module
/// a tree or a sort for each type.
pub(crate) fn grouped<K: Ord, V>(pairs: impl IntoIterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    let mut pairs = Vec::from_iter(pairs);
    pairs.arrange_by(|a, b| a.0.cmp(&b.0));
    let mut groups = Vec::<(K, Vec<V>)>::new();
    for (key, value) in pairs {
        match groups.last_mut() {
            Some((last, values)) if *last == key => values.push(value),
            _ => groups.push((key, vec![value])),
        }
    }
    groups
}

/// Each item once, in order.
pub(crate) fn distinct<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.arrange();
    items.dedup();
    items
}

/// For a flag that JSON leaves out unless it is set.
pub(crate) fn is_false(flag: &bool) -> bool {
    !flag
}
