//! How much of a cluster or of the input an answer rests on.

use std::collections::BTreeMap;

use super::View;
use crate::model::Str;

impl View<'_> {
    /// Whether there are pods, real or predicted, to hold Services against. A dump may have
    /// Services and slices alone.
    pub fn knows_pods(self) -> bool {
        let store = &self.cluster.store;
        let mut services = store.services.table.rows();
        self.cluster.knows_pods()
            || (self.prediction.has_effect(store) && services.all(|service| service.uid.is_none()))
    }

    /// How many Services of the files, by namespace, the settings or `namespace` leave out. Of a
    /// cluster the others are not listed, so there is no count.
    pub fn services_left_out(self, namespace: Option<&str>) -> BTreeMap<Str, u32> {
        let mut counts = BTreeMap::new();
        if !self.cluster.scopes.is_empty() {
            return counts;
        }
        for service in self.cluster.store.services.table.rows() {
            let home = &service.name.namespace;
            if namespace.is_some_and(|asked| home != asked) || !self.cluster.shows_service(service)
            {
                *counts.entry(home.clone()).or_default() += 1;
            }
        }
        counts
    }
}
