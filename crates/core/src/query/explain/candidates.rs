//! Indexes that only a Service without pods needs. Each is built on first use and lasts for one
//! question, so a healthy cluster pays nothing for them, and many broken Services share the cost.

use std::collections::{BTreeMap, BTreeSet};

use super::spellings::Spellings;
use crate::model::{Selector, Str};
use crate::store::{LabelIndex, ServiceRow, Store};

type Label<'a> = (&'a Str, &'a Str);

/// A Service's name and selector.
type Namesake<'a> = (&'a str, &'a [(Str, Str)]);

pub(super) struct Candidates<'a> {
    store: &'a Store,
    services: &'a [&'a ServiceRow],
    spellings: BTreeMap<&'a str, Spellings>,
    /// For each label in a selector of `services`, the namespaces in which a pod has it.
    homes: Option<BTreeMap<Label<'a>, Vec<&'a Str>>>,
    /// The answers of [`namespaces_with`](Self::namespaces_with), since many namespaces hold copies
    /// of one Service.
    strays: BTreeMap<Namesake<'a>, Vec<&'a Str>>,
}

impl<'a> Candidates<'a> {
    pub fn new(store: &'a Store, services: &'a [&'a ServiceRow]) -> Self {
        Candidates {
            store,
            services,
            spellings: BTreeMap::new(),
            homes: None,
            strays: BTreeMap::new(),
        }
    }

    /// The spellings of a namespace's pod labels, which are in `index`.
    pub fn spellings(&mut self, namespace: &'a str, index: &LabelIndex) -> &Spellings {
        self.spellings
            .entry(namespace)
            .or_insert_with(|| Spellings::new(index))
    }

    /// The other namespaces in which live pods match, in order. One with a Service of the same name
    /// holds another copy of the application, and is left out.
    pub fn namespaces_with(&mut self, service: &'a ServiceRow, selector: &Selector) -> &[&'a Str] {
        let store = self.store;
        let homes = self
            .homes
            .get_or_insert_with(|| homes(store, self.services));
        self.strays
            .entry((&service.name.name, &service.selector))
            .or_insert_with(|| {
                let of_label = |(key, value): &'a (Str, Str)| {
                    homes.get(&(key, value)).map_or(&[][..], Vec::as_slice)
                };
                let rarest = service
                    .selector
                    .iter()
                    .map(of_label)
                    .min_by_key(|homes| homes.len())
                    .unwrap_or_default();
                let has_strays = |namespace: &&Str| {
                    let has_copy = store
                        .services
                        .table
                        .get(namespace, &service.name.name)
                        .is_some();
                    !has_copy
                        && store
                            .pods
                            .matching(namespace, selector)
                            .any(|pod| pod.is_live())
                };
                rarest.iter().copied().filter(has_strays).collect()
            })
    }
}

/// Walks the smaller side of each key, so that it is quick for one Service and linear for all.
fn homes<'a>(store: &'a Store, services: &[&'a ServiceRow]) -> BTreeMap<Label<'a>, Vec<&'a Str>> {
    let mut wanted = BTreeMap::<&Str, BTreeSet<&Str>>::new();
    for (key, value) in services.iter().flat_map(|service| service.selector.iter()) {
        wanted.entry(key).or_default().insert(value);
    }
    let mut homes = BTreeMap::<_, Vec<_>>::new();
    for namespace in store.pods.table.namespaces() {
        let Some(index) = store.pods.labels(namespace) else {
            continue;
        };
        for (key, present) in index.keys() {
            let Some(wanted) = wanted.get(key) else {
                continue;
            };
            let mut add = |value| homes.entry((key, value)).or_default().push(namespace);
            if wanted.len() < present.len() {
                for &value in wanted {
                    if present.ids(value).is_some() {
                        add(value);
                    }
                }
            } else {
                for value in present.names() {
                    if wanted.contains(value) {
                        add(value);
                    }
                }
            }
        }
    }
    homes
}
