//! Interning: equal strings, label sets and pod specs are stored once and counted by reference.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::pods::{Origin, Placement};
use super::slices::EndpointDetails;
use crate::model::object::{Container, Owner, Pairs, PodSpec, PodStatus, Port};
use crate::model::{Labels, Str, Text};

/// One table of shared values.
#[derive(Debug)]
struct Interned<T> {
    values: HashTable<T>,
    hasher: FixedState,
}

impl<T: Clone + Hash> Interned<T> {
    fn new(seed: u64) -> Self {
        Interned {
            values: HashTable::new(),
            hasher: FixedState::with_seed(seed),
        }
    }

    /// `key` must hash as the value that it stands for does.
    fn find(&self, key: &(impl Hash + ?Sized), equal: impl FnMut(&T) -> bool) -> Option<T> {
        self.values.find(self.hasher.hash_one(key), equal).cloned()
    }

    fn insert(&mut self, value: T) -> T {
        self.values
            .insert_unique(self.hasher.hash_one(&value), value.clone(), |value| {
                self.hasher.hash_one(value)
            });
        value
    }

    fn len(&self) -> usize {
        self.values.len()
    }

    fn retain(&mut self, used: fn(&T) -> bool) {
        self.values.retain(|value| used(value));
        if self.values.len() < self.values.capacity() / 4 {
            self.values
                .shrink_to_fit(|value| self.hasher.hash_one(value));
        }
    }
}

/// Hands out shared values, and frees those that only it still holds.
#[derive(Debug)]
pub(crate) struct Pool {
    strings: Interned<Str>,
    labels: Interned<Arc<[(Str, Str)]>>,
    specs: Interned<Arc<PodSpec<'static>>>,
    origins: Interned<Arc<Origin<'static>>>,
    placements: Interned<Arc<Placement>>,
    endpoint_details: Interned<Arc<EndpointDetails<'static>>>,
    troubles: Interned<Arc<PodStatus<'static>>>,
    /// How many rows were dropped since the last sweep.
    released: usize,
    /// How many values the last sweep kept.
    kept: usize,
}

impl Pool {
    pub fn new(seed: u64) -> Self {
        Pool {
            strings: Interned::new(seed),
            labels: Interned::new(seed),
            specs: Interned::new(seed),
            origins: Interned::new(seed),
            placements: Interned::new(seed),
            endpoint_details: Interned::new(seed),
            troubles: Interned::new(seed),
            released: 0,
            kept: 0,
        }
    }

    pub fn str(&mut self, text: &str) -> Str {
        if text.is_empty() {
            return Str::default();
        }
        self.strings
            .find(text, |held| held == text)
            .unwrap_or_else(|| self.strings.insert(text.into()))
    }

    pub fn text(&mut self, text: &str) -> Text<'static> {
        self.str(text).into()
    }

    pub fn labels(&mut self, pairs: &Pairs<'_>) -> Labels {
        let equal = |held: &Arc<[(Str, Str)]>| {
            held.len() == pairs.len()
                && held
                    .iter()
                    .zip(pairs)
                    .all(|(a, b)| *a.0 == *b.0 && *a.1 == *b.1)
        };
        Labels(self.labels.find(&pairs[..], equal).unwrap_or_else(|| {
            let labels = pairs
                .iter()
                .map(|(key, value)| (self.str(key), self.str(value)))
                .collect();
            self.labels.insert(labels)
        }))
    }

    pub fn owner(&mut self, owner: &Owner<'_>) -> Owner<'static> {
        Owner {
            kind: self.text(&owner.kind),
            name: self.text(&owner.name),
            uid: self.text(&owner.uid),
        }
    }

    pub fn port(&mut self, port: &Port<'_>) -> Port<'static> {
        Port {
            name: self.text(&port.name),
            app_protocol: self.text(&port.app_protocol),
            ..*port
        }
    }

    pub fn spec(&mut self, spec: &PodSpec<'_>) -> Arc<PodSpec<'static>> {
        self.specs
            .find(spec, |held| **held == *spec)
            .unwrap_or_else(|| {
                let container = |container: &Container<'_>| Container {
                    name: self.text(&container.name),
                    image: self.text(&container.image),
                    role: container.role,
                    ports: container.ports.iter().map(|port| self.port(port)).collect(),
                };
                let spec = PodSpec {
                    containers: spec.containers.iter().map(container).collect(),
                    host_network: spec.host_network,
                    subdomain: self.text(&spec.subdomain),
                    restart_policy: self.text(&spec.restart_policy),
                    scheduler: self.text(&spec.scheduler),
                    service_account: self.text(&spec.service_account),
                    readiness_gates: spec
                        .readiness_gates
                        .iter()
                        .map(|gate| self.text(gate))
                        .collect(),
                };
                self.specs.insert(Arc::new(spec))
            })
    }

    pub fn origin(&mut self, origin: &Origin<'_>) -> Arc<Origin<'static>> {
        self.origins
            .find(origin, |held| **held == *origin)
            .unwrap_or_else(|| {
                let origin = Origin {
                    namespace: self.text(&origin.namespace),
                    owner: origin.owner.as_ref().map(|owner| self.owner(owner)),
                    annotations: origin.annotations.clone(),
                };
                self.origins.insert(Arc::new(origin))
            })
    }

    pub fn placement(&mut self, node: &str, host_ip: &str, hostname: &str) -> Arc<Placement> {
        let equal = |held: &Arc<Placement>| {
            held.node == node && held.host_ip == host_ip && held.hostname == hostname
        };
        self.placements
            .find(&(node, host_ip, hostname), equal)
            .unwrap_or_else(|| {
                let [node, host_ip, hostname] =
                    [node, host_ip, hostname].map(|text| self.str(text));
                self.placements.insert(Arc::new(Placement {
                    node,
                    host_ip,
                    hostname,
                }))
            })
    }

    pub fn details(&mut self, details: &EndpointDetails<'_>) -> Arc<EndpointDetails<'static>> {
        self.endpoint_details
            .find(details, |held| **held == *details)
            .unwrap_or_else(|| {
                let details = EndpointDetails {
                    kind: self.text(&details.kind),
                    namespace: details
                        .namespace
                        .as_ref()
                        .map(|namespace| self.text(namespace)),
                    hostname: self.text(&details.hostname),
                    node: self.text(&details.node),
                    zone: self.text(&details.zone),
                    fqdn: self.text(&details.fqdn),
                };
                self.endpoint_details.insert(Arc::new(details))
            })
    }

    /// Replicas fail alike. The strings of `trouble` are already from this pool.
    pub fn trouble(&mut self, trouble: PodStatus<'static>) -> Arc<PodStatus<'static>> {
        self.troubles
            .find(&trouble, |held| **held == trouble)
            .unwrap_or_else(|| self.troubles.insert(Arc::new(trouble)))
    }

    fn len(&self) -> usize {
        let Pool {
            strings,
            labels,
            specs,
            origins,
            placements,
            endpoint_details,
            troubles,
            ..
        } = self;
        strings.len()
            + labels.len()
            + specs.len()
            + origins.len()
            + placements.len()
            + endpoint_details.len()
            + troubles.len()
    }

    /// Notes that `rows` were dropped. A sweep comes when those and the new values make a quarter of what the last one
    /// kept, so each pays a fixed share, and garbage cannot put the sweep off.
    pub fn release(&mut self, rows: usize) {
        self.released += rows;
        if self.released + self.len() - self.kept > self.kept / 4 {
            self.sweep();
        }
    }

    /// Frees what no row holds. Values go before the values that they are made of.
    pub fn sweep(&mut self) {
        self.troubles
            .retain(|trouble| Arc::strong_count(trouble) > 1);
        self.endpoint_details
            .retain(|details| Arc::strong_count(details) > 1);
        self.placements
            .retain(|placement| Arc::strong_count(placement) > 1);
        self.origins.retain(|origin| Arc::strong_count(origin) > 1);
        self.specs.retain(|spec| Arc::strong_count(spec) > 1);
        self.labels.retain(|labels| Arc::strong_count(labels) > 1);
        self.strings.retain(Str::is_shared);
        (self.released, self.kept) = (0, self.len());
    }
}
