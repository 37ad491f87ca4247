//! The counts that someone may wait for.

use super::View;
use crate::backends::{Backend, Backends};
use crate::model::related::PortRef;
use crate::model::{Kind, Name, Selector, distinct};

impl<'a> View<'a> {
    /// A Service's ready backends: in all, and for each of its ports. With a selector that is not
    /// empty, only the pods that match it count.
    pub fn ready_among(self, name: &Name, pods: &Selector) -> Option<(u32, Vec<u32>)> {
        let store = &self.cluster.store;
        let service = self.cluster.shown_service(name)?;
        let is_kept = |backend: Backend<'a, '_>| {
            let listing = backend.main();
            let (endpoint, home) = (listing.endpoint, &listing.slice.name.namespace);
            let pod = store
                .pods
                .table
                .get(endpoint.target_namespace(home), &endpoint.name);
            pods.is_empty()
                || pod.is_some_and(|pod| endpoint.is_pod(home, pod) && pods.matches(&pod.labels))
        };
        let counts = Backends::new(&store.slices.of(name)).count_of(service, &is_kept);
        Some((counts.ready, counts.ports))
    }

    /// The Services that admission webhooks call, each with the port's number, in order.
    pub fn webhook_services(self) -> Vec<(Name, u16)> {
        let related = &self.cluster.store.related;
        let validating = related.of_kind(Kind::ValidatingWebhookConfiguration);
        let mut called = Vec::new();
        for row in validating.chain(related.of_kind(Kind::MutatingWebhookConfiguration)) {
            for backend in &row.backends {
                if let PortRef::Number(port) = backend.port {
                    called.push((row.name_of(&backend.target), port));
                }
            }
        }
        distinct(called)
    }
}
