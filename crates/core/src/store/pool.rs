//! Interning: equal strings, label sets and pod specs are stored once and counted by reference.
//!
//! A lookup takes the borrowed form that a decoder gives, so a value that is already here costs no
//! allocation. Dropping a row frees nothing at once: the pool holds a handle to every value, and a
//! sweep frees those whose only handle that is. A value in use is never swept, so equal values
//! always have one address, which the label index relies on.

use std::sync::Arc;

use super::interned::{Interned, Swept};
use super::pods::{Origin, Placement};
use super::slices::EndpointDetails;
use super::spec::Spec;
use crate::model::object::{Container, Owner, Pairs, PodSpec, PodStatus, Port, TargetPort};
use crate::model::resource::Probe;
use crate::model::{Labels, Str, Text};

/// How many buckets a sweep visits for each row that is dropped. The largest cluster has half a
/// million, and all at once they would hold up a rise for tens of milliseconds.
const STRIDE: usize = 256;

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
    /// The table and the bucket that a sweep has reached, while there is one.
    sweep: Option<(usize, usize)>,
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
            sweep: None,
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

    /// Values come before the values that they are made of: origins hold label sets, and everything
    /// holds strings.
    fn tables(&mut self) -> [&mut dyn Swept; 7] {
        [
            &mut self.troubles,
            &mut self.endpoint_details,
            &mut self.placements,
            &mut self.origins,
            &mut self.specs,
            &mut self.labels,
            &mut self.strings,
        ]
    }

    fn count(&mut self) -> usize {
        self.tables().iter().map(|table| table.count()).sum()
    }

    /// Notes that `rows` were dropped. A sweep begins when those and the new values make a quarter
    /// of what the last one kept, so each pays a fixed share, and garbage cannot put the sweep off.
    pub fn release(&mut self, rows: usize) {
        self.released += rows;
        // Only a sweep removes values, so between two there are at least as many as it kept.
        if self.sweep.is_none() && self.released + (self.count() - self.kept) > self.kept / 4 {
            self.sweep = Some((0, 0));
            self.released = 0;
        }
        let stride = STRIDE.saturating_mul(rows.max(1));
        while let Some((table, bucket)) = self.sweep {
            let mut tables = self.tables();
            match tables.get_mut(table).map(|it| it.sweep(bucket, stride)) {
                Some(Some(next)) => {
                    self.sweep = Some((table, next));
                    return;
                }
                Some(None) => self.sweep = Some((table + 1, 0)),
                None => {
                    self.sweep = None;
                    self.kept = self.count();
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sweep_frees_a_little_at_a_time_and_never_what_is_held() {
        let mut pool = Pool::new(1);
        let mut held = Vec::from_iter((0..20_000).map(|number| pool.str(&number.to_string())));
        held.truncate(100);
        for _ in 0..200 {
            let before = pool.count();
            pool.release(1);
            assert!(before - pool.count() <= STRIDE);
        }
        assert_eq!(pool.count(), held.len());
        assert!(held.iter().all(|it| pool.str(it).as_ptr() == it.as_ptr()));
    }
}
