//! Finds Services and pods by a name alone, and by a mistyped one.

use crate::model::{Kind, Name, Str};
use crate::query::View;

impl View<'_> {
    /// The Services or pods of this name, in one namespace or in any.
    pub fn find(self, kind: Kind, namespace: Option<&str>, name: &str) -> Vec<Name> {
        let store = &self.cluster.store;
        let namespaces: Vec<Str> = match (namespace, kind) {
            (Some(namespace), _) => vec![namespace.into()],
            (None, Kind::Pod) => store.pods.table.namespaces().cloned().collect(),
            (None, _) => store.services.table.namespaces().cloned().collect(),
        };
        let exists = |name: &Name| match kind {
            Kind::Pod => {
                store.pods.table.get(&name.namespace, &name.name).is_some()
                    && self.cluster.shows_namespace(&name.namespace)
            }
            _ => kind == Kind::Service && self.tracker.items().contains_key(name),
        };
        let name = Str::from(name);
        namespaces
            .into_iter()
            .map(|namespace| Name::new(namespace, name.clone()))
            .filter(exists)
            .collect()
    }

    /// The Services or pods that someone who typed this name may have meant, the likeliest first.
    pub fn nearest_names(self, kind: Kind, namespace: Option<&str>, name: &str) -> Vec<Name> {
        const MOST: usize = 3;
        const LONGEST_NAME: usize = 253;
        // The right name in the wrong namespace is the commonest mistake of all.
        let is_outside = |namespace: &str| !self.cluster.config.covers(namespace);
        let names: Box<dyn Iterator<Item = (&str, &str)>> = match kind {
            Kind::Pod => Box::new(
                self.cluster
                    .store
                    .pods
                    .table
                    .rows()
                    .map(|pod| (pod.namespace(), &*pod.name)),
            ),
            _ => {
                let names = self
                    .cluster
                    .store
                    .services
                    .table
                    .rows()
                    .map(|service| &service.name);
                let is_offered = |name: &&Name| {
                    self.tracker.items().contains_key(name) || is_outside(&name.namespace)
                };
                Box::new(
                    names
                        .filter(is_offered)
                        .map(|name| (&*name.namespace, &*name.name)),
                )
            }
        };
        let typed = name.to_ascii_lowercase();
        // As in `web.shop.svc`.
        let as_host = (typed.split('.').next(), typed.split('.').nth(1));
        let slips = (typed.len() / 3).clamp(1, 3);
        let rank = |(its_namespace, candidate): (&'_ str, &'_ str)| {
            let is_close =
                candidate.len().abs_diff(typed.len()) <= slips && typed.len() <= LONGEST_NAME;
            let distance = is_close
                .then(|| strsim::osa_distance(&typed, candidate))
                .filter(|distance| *distance <= slips);
            let distance =
                distance.or((as_host == (Some(candidate), Some(its_namespace))).then_some(0));
            let distance = distance
                .or((typed.len() >= 3 && candidate.starts_with(&typed)).then_some(slips + 1))?;
            let elsewhere = namespace.is_some_and(|namespace| namespace != its_namespace);
            (self.cluster.shows_namespace(its_namespace)
                || (distance == 0 && is_outside(its_namespace)))
            .then(|| (distance, elsewhere, Name::new(its_namespace, candidate)))
        };
        let mut ranked: Vec<_> = names.filter_map(rank).collect();
        ranked.sort();
        ranked
            .into_iter()
            .take(MOST)
            .map(|(.., name)| name)
            .collect()
    }
}
