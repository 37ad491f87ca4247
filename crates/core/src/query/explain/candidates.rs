//! Indexes that only a Service with a fault needs. Each is built on first use and lasts for one
//! question, so a healthy cluster pays nothing for them, and many broken Services share the cost.

use std::collections::{BTreeMap, BTreeSet};

use super::lookups::Lookups;
use super::spellings::Spellings;
use super::templates::Templates;
use crate::model::{Kind, Selector, Str};
use crate::store::{LabelIndex, ServiceRow, Store, WorkloadRow};

/// Each of these is held against every closed port of its namespace.
const MOST_IDLE_POLICIES: usize = 200;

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
    /// The last answer of [`idle_policies`](Self::idle_policies), and its namespace.
    idle_policies: Option<(&'a str, Vec<&'a WorkloadRow>)>,
    pub lookups: Lookups,
}

impl<'a> Candidates<'a> {
    pub fn new(store: &'a Store, services: &'a [&'a ServiceRow]) -> Self {
        Candidates {
            store,
            services,
            spellings: BTreeMap::new(),
            homes: None,
            strays: BTreeMap::new(),
            idle_policies: None,
            lookups: Lookups::default(),
        }
    }

    /// The spellings of a namespace's pod labels, which are in `index`.
    pub fn spellings(&mut self, namespace: &'a str, index: &LabelIndex) -> &Spellings {
        self.spellings
            .entry(namespace)
            .or_insert_with(|| Spellings::new(index))
    }

    /// The first NetworkPolicies of a namespace that name ports and select none of its templates.
    pub fn idle_policies(
        &mut self,
        namespace: &'a str,
        templates: &Templates<'_>,
    ) -> &[&'a WorkloadRow] {
        self.idle_policies.take_if(|(last, _)| *last != namespace);
        let all = self.store.workloads.get(&Kind::NetworkPolicy);
        let (_, idle) = self.idle_policies.get_or_insert_with(|| {
            let is_idle = |it: &&WorkloadRow| {
                let is_unmet = |it| templates.index.matching(it).is_empty();
                it.admission.as_ref().is_some_and(|it| !it.ports.is_empty())
                    && it.selector.as_ref().is_some_and(is_unmet)
            };
            let own = all
                .into_iter()
                .flat_map(|it| it.table.in_namespace(namespace, None));
            (
                namespace,
                own.filter(is_idle).take(MOST_IDLE_POLICIES).collect(),
            )
        });
        idle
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
