//! Indexes that only a Service without pods needs. Each is built on first use and lasts for one
//! question, so a healthy cluster pays nothing for them, and many broken Services share the cost.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashSet;

use super::label_diff::{fold, for_each_typo};
use crate::model::{Selector, Str};
use crate::store::{Group, LabelIndex, ServiceRow, Store, WorkloadRow};

/// It bounds the work per Service where every pod has a key of its own.
const MOST_KEYS: usize = 32;

type Label<'a> = (&'a Str, &'a Str);

/// A namespace's pod labels by the hash of their folded value. It is flat, since every pod may have
/// a value of its own.
struct Spellings<'a> {
    sorted: Vec<(u64, Label<'a>)>,
    /// Nearly every probe misses, and ends here.
    hashes: HashSet<u64, FixedState>,
}

impl<'a> Spellings<'a> {
    fn new(store: &'a Store, namespace: &str) -> Self {
        let mut sorted = Vec::new();
        if let Some(index) = store.pods.labels(namespace) {
            for (key, values) in index.keys() {
                for value in values.names() {
                    sorted.push((hash(&fold(value)), (key, value)));
                }
            }
        }
        // The keys come in order, and stay so.
        sorted.sort_by_key(|(hash, _)| *hash);
        Spellings {
            hashes: sorted.iter().map(|(hash, _)| *hash).collect(),
            sorted,
        }
    }

    /// The labels whose folded value hashes as this one does, in key order.
    fn get(&self, folded: &str) -> &[(u64, Label<'a>)] {
        let wanted = hash(folded);
        if !self.hashes.contains(&wanted) {
            return &[];
        }
        let start = self.sorted.partition_point(|(hash, _)| *hash < wanted);
        let rest = &self.sorted[start..];
        &rest[..rest.partition_point(|(hash, _)| *hash == wanted)]
    }
}

fn hash(folded: &str) -> u64 {
    FixedState::default().hash_one(folded)
}

/// A Service's name and selector.
type Namesake<'a> = (&'a str, &'a [(Str, Str)]);

pub(super) struct Candidates<'a> {
    store: &'a Store,
    services: &'a [&'a ServiceRow],
    templates: BTreeMap<&'a str, (LabelIndex, Vec<&'a WorkloadRow>)>,
    spellings: BTreeMap<&'a str, Spellings<'a>>,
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
            templates: BTreeMap::new(),
            spellings: BTreeMap::new(),
            homes: None,
            strays: BTreeMap::new(),
        }
    }

    /// The workloads whose pod templates match, by kind and name.
    pub fn workloads(&mut self, namespace: &'a str, selector: &Selector) -> Vec<&'a WorkloadRow> {
        let (index, rows) = self.templates.entry(namespace).or_insert_with(|| {
            let tables = self
                .store
                .workloads
                .values()
                .map(|workloads| &workloads.table);
            let rows: Vec<_> = tables
                .flat_map(|table| table.in_namespace(namespace, None))
                .filter(|w| w.hook.is_none())
                .collect();
            // The index's "pods" are positions in `rows` here.
            let mut index = LabelIndex::default();
            for (id, workload) in (0..).zip(&rows) {
                if let Some((labels, _)) = &workload.template {
                    index.insert(labels, id);
                }
            }
            (index, rows)
        });
        let ids = BTreeSet::from_iter(
            index
                .matching(selector)
                .iter()
                .flat_map(|group| group.pods.iter()),
        );
        ids.into_iter().map(|id| rows[id as usize]).collect()
    }

    /// The pod labels whose value is this one or may be a misspelling of it. They may have any key,
    /// unless so many keys have the value that it says nothing, as with `true`.
    pub fn spelled_like(&mut self, namespace: &'a str, key: &str, value: &str) -> Vec<Label<'a>> {
        let spellings = self
            .spellings
            .entry(namespace)
            .or_insert_with(|| Spellings::new(self.store, namespace));
        // Probing for each typo costs the same however many values the namespace has.
        let mut labels = Vec::new();
        for_each_typo(&fold(value), |typo| {
            let mut alike = spellings.get(typo);
            if alike.len() > MOST_KEYS {
                alike = &alike[alike.partition_point(|(_, (other, _))| other.as_str() < key)..];
                alike = &alike[..alike.partition_point(|(_, (other, _))| other.as_str() == key)];
            }
            labels.extend(alike.iter().map(|(_, label)| *label));
        });
        labels.sort();
        labels.dedup();
        labels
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

    /// Whether any pod with these labels may become a backend.
    pub fn is_live(&self, group: &Group) -> bool {
        self.store.pods.of(group).any(|pod| pod.is_live())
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
