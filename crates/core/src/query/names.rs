//! Finds Services and pods by a name alone, and by a mistyped one.

use super::View;
use super::edits::edits_within;
use crate::model::{Arrange, Kind, Name, Str};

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
                store.pods.get(name).is_some() && self.cluster.shows_namespace(&name.namespace)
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
        let most_edits = (typed.len() / 3).clamp(1, 3);
        let rank = |(its_namespace, candidate): (&'_ str, &'_ str)| {
            let is_a_name = typed.len() <= LONGEST_NAME;
            let edits = is_a_name.then(|| edits_within(&typed, candidate, most_edits));
            let distance = match edits.flatten() {
                Some(edits) => edits,
                _ if as_host == (Some(candidate), Some(its_namespace)) => 0,
                // The start of a name ranks after every typo.
                _ if typed.len() >= 3 && candidate.starts_with(&typed) => most_edits + 1,
                _ => return None,
            };
            let is_offered = self.cluster.shows_namespace(its_namespace)
                || (distance == 0 && is_outside(its_namespace));
            if !is_offered {
                return None;
            }
            let elsewhere = namespace.is_some_and(|namespace| namespace != its_namespace);
            Some((distance, elsewhere, Name::new(its_namespace, candidate)))
        };
        let mut ranked: Vec<_> = names.filter_map(rank).collect();
        ranked.arrange_by(Ord::cmp);
        ranked
            .into_iter()
            .take(MOST)
            .map(|(.., name)| name)
            .collect()
    }
}
