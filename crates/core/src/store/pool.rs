//! Interning: equal strings, label sets and pod specs are stored once and counted by reference.
//!
//! A lookup takes the borrowed form that a decoder gives, so a value that is already here costs no
//! allocation. Dropping a row frees nothing at once: the pool holds a handle to every value, and a
//! sweep frees those whose only handle that is. A value in use is never swept, so equal values
//! always have one address, which the label index relies on.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::pods::{Origin, Placement};
use super::slices::EndpointDetails;
use super::spec::Spec;
use crate::model::object::{Container, Owner, Pairs, PodSpec, PodStatus, Port, TargetPort};
use crate::model::resource::Probe;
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

    /// The caller has just failed to [`find`](Self::find) it.
    fn insert(&mut self, value: T) -> T {
        let hash = |value: &T| self.hasher.hash_one(value);
        self.values.insert_unique(hash(&value), value.clone(), hash);
        value
    }

    fn len(&self) -> usize {
        self.values.len()
    }

    fn retain(&mut self, used: fn(&T) -> bool) {
        self.values.retain(|value| used(value));
        // Shrinking hashes every value again, so it waits until most of the table is empty.
        if self.values.len() < self.values.capacity() / 4 {
            self.values
                .shrink_to_fit(|value| self.hasher.hash_one(value));
        }
    }
}

impl<T: Hash + ?Sized> Interned<Arc<T>> {
    /// Frees the values that only this table holds.
    fn sweep(&mut self) {
        self.retain(|value| Arc::strong_count(value) > 1);
    }
}

/// Hands out shared values, and frees those that only it still holds.
#[derive(Debug)]
pub(crate) struct Pool {
    strings: Interned<Str>,
    labels: Interned<Arc<[(Str, Str)]>>,
    specs: Interned<Arc<Spec>>,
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
        if let Some(held) = self.strings.find(text, |held| held == text) {
            return held;
        }
        self.strings.insert(text.into())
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
        // `Text` and `Str` both hash as `str`, so the borrowed pairs find the stored ones.
        if let Some(held) = self.labels.find(&pairs[..], equal) {
            return Labels(held);
        }
        let labels = pairs
            .iter()
            .map(|(key, value)| (self.str(key), self.str(value)))
            .collect();
        Labels(self.labels.insert(labels))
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

    pub fn target(&mut self, port: &TargetPort<'_>) -> TargetPort<'static> {
        match port {
            TargetPort::Number(number) => TargetPort::Number(*number),
            TargetPort::Name(name) => TargetPort::Name(self.text(name)),
        }
    }

    pub fn spec(
        &mut self,
        spec: &PodSpec<'_>,
        probes: &[Probe<'_>],
        is_injected: bool,
    ) -> Arc<Spec> {
        let equal = |held: &Arc<Spec>| {
            held.fields == *spec && *held.probes == *probes && held.is_injected == is_injected
        };
        if let Some(held) = self.specs.find(&(spec, probes, is_injected), equal) {
            return held;
        }
        let container = |container: &Container<'_>| Container {
            name: self.text(&container.name),
            image: self.text(&container.image),
            role: container.role,
            ports: container.ports.iter().map(|port| self.port(port)).collect(),
        };
        let fields = PodSpec {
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
        let probe = |probe: &Probe<'_>| Probe {
            container: self.text(&probe.container),
            port: self.target(&probe.port),
            is_seconded: probe.is_seconded,
        };
        let spec = Spec::new(fields, probes.iter().map(probe).collect(), is_injected);
        self.specs.insert(Arc::new(spec))
    }

    pub fn origin(&mut self, origin: &Origin<'_>) -> Arc<Origin<'static>> {
        if let Some(held) = self.origins.find(origin, |held| **held == *origin) {
            return held;
        }
        let origin = Origin {
            namespace: self.text(&origin.namespace),
            owner: origin.owner.as_ref().map(|owner| self.owner(owner)),
            annotations: origin.annotations.clone(),
            location: origin.location.clone(),
        };
        self.origins.insert(Arc::new(origin))
    }

    pub fn placement(&mut self, node: &str, host_ip: &str, hostname: &str) -> Arc<Placement> {
        let equal = |held: &Arc<Placement>| {
            held.node == node && held.host_ip == host_ip && held.hostname == hostname
        };
        // The tuple hashes as a `Placement` only while it has the fields in their order.
        if let Some(held) = self.placements.find(&(node, host_ip, hostname), equal) {
            return held;
        }
        let placement = Placement {
            node: self.str(node),
            host_ip: self.str(host_ip),
            hostname: self.str(hostname),
        };
        self.placements.insert(Arc::new(placement))
    }

    pub fn details(&mut self, details: &EndpointDetails<'_>) -> Arc<EndpointDetails<'static>> {
        if let Some(held) = self
            .endpoint_details
            .find(details, |held| **held == *details)
        {
            return held;
        }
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
    }

    /// Replicas fail alike. The strings of `trouble` are already from this pool.
    pub fn trouble(&mut self, trouble: PodStatus<'static>) -> Arc<PodStatus<'static>> {
        if let Some(held) = self.troubles.find(&trouble, |held| **held == trouble) {
            return held;
        }
        self.troubles.insert(Arc::new(trouble))
    }

    fn len(&self) -> usize {
        self.strings.len()
            + self.labels.len()
            + self.specs.len()
            + self.origins.len()
            + self.placements.len()
            + self.endpoint_details.len()
            + self.troubles.len()
    }

    /// Notes that `rows` were dropped. A sweep comes when those and the new values make a quarter
    /// of what the last one kept, so each pays a fixed share, and garbage cannot put the sweep off.
    pub fn release(&mut self, rows: usize) {
        self.released += rows;
        // Only a sweep removes values, so there are at least as many as it kept.
        let added = self.len() - self.kept;
        if self.released + added > self.kept / 4 {
            self.sweep();
        }
    }

    /// Frees what no row holds. Values go before the values that they are made of.
    pub fn sweep(&mut self) {
        self.troubles.sweep();
        self.endpoint_details.sweep();
        self.placements.sweep();
        self.origins.sweep();
        self.specs.sweep();
        // Origins hold label sets, and everything holds strings.
        self.labels.sweep();
        self.strings.retain(Str::is_shared);
        self.released = 0;
        self.kept = self.len();
    }
}
