//! Changes a cluster's objects, and says what each change touched. The store does not know who
//! listens.

use super::{Cluster, PodRow, Row, SliceRow, Store};
use crate::model::{Kind, Name, Str};

/// What an input did to an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Nothing that Headcount uses changed.
    Unchanged,
    /// The object is new.
    Added,
    /// The object replaced an older state.
    Modified,
}

/// Something that may now look different. An update that changes no row touches nothing.
pub(crate) enum Touch {
    /// Some object of this kind.
    Kind(Kind),
    /// A Service, one of its slices, or whether it is shown.
    Service(Name),
    /// The same by a list and not by a watch, which the guard against mass deletion must know.
    ListedService(Name),
    /// A pod, and its row before.
    Pod(Name, Option<PodRow>),
    /// An object in this namespace that findings rest on, and counts do not.
    Evidence(Str),
    /// Which pods are shown.
    ShownPods,
}

/// Keeps something that is derived from the objects.
pub(crate) trait Observer {
    /// `store` already holds the change.
    fn handle_touch(&mut self, store: &Store, touch: Touch);
}

/// A cluster that is open for changes.
pub(crate) struct Editor<'a> {
    pub cluster: &'a mut Cluster,
    observer: &'a mut dyn Observer,
}

impl<'a> Editor<'a> {
    pub fn new(cluster: &'a mut Cluster, observer: &'a mut dyn Observer) -> Self {
        Editor { cluster, observer }
    }

    /// Adds or replaces a row.
    pub fn put(&mut self, row: Row) -> Effect {
        let (kind, name) = row.identity();
        self.clear_unreadable(kind, &name);
        let rows_before = self.count(kind);
        if !self.store_row(&name, row) {
            return Effect::Unchanged;
        }
        self.touch_object(kind, &name);
        if self.count(kind) > rows_before {
            return Effect::Added;
        }
        self.cluster.pool.release(1);
        Effect::Modified
    }

    /// Returns whether the row differs from the one that was there.
    fn store_row(&mut self, name: &Name, row: Row) -> bool {
        let mark = self.cluster.scopes.mark;
        let store = &mut self.cluster.store;
        match row {
            Row::Pod(pod) => {
                let Some(before) = store.pods.put(pod, mark) else {
                    return false;
                };
                self.tell(Touch::Pod(name.clone(), before));
                true
            }
            Row::Slice(slice) => {
                let service = slice.service_name();
                let Some(before) = store.slices.put(slice, mark) else {
                    return false;
                };
                if let Some(service) = service {
                    self.tell(Touch::Service(service));
                }
                // It may have belonged to another Service.
                if let Some(before) = before {
                    self.drop_slice(&before);
                }
                true
            }
            Row::Service(service) => store.services.put(*service, mark),
            Row::Namespace(_, labels) => store
                .namespaces
                .put(name.clone(), labels, mark)
                .is_changed(),
            Row::Node(_, zone, is_control) => {
                let has_new_role = if is_control {
                    store.control_nodes.insert(name.name.clone())
                } else {
                    store.control_nodes.remove(&name.name)
                };
                store.nodes.put(name.clone(), zone, mark).is_changed() || has_new_role
            }
            Row::Endpoints(row) => store.endpoints.put(name.clone(), *row, mark).is_changed(),
            Row::Related(row) => store.related.put(*row, mark),
            Row::Workload(workload) => store
                .workloads
                .entry(workload.kind)
                .or_default()
                .put(*workload, mark),
        }
    }

    /// Removes an object, readable or not, and tells whether it had a row.
    pub fn delete(&mut self, kind: Kind, name: &Name) -> bool {
        self.clear_unreadable(kind, name);
        self.remove(kind, name)
    }

    /// Removes a row, and tells whether there was one.
    pub fn remove(&mut self, kind: Kind, name: &Name) -> bool {
        if !self.remove_row(kind, name) {
            return false;
        }
        self.touch_object(kind, name);
        self.cluster.pool.release(1);
        true
    }

    fn remove_row(&mut self, kind: Kind, name: &Name) -> bool {
        let store = &mut self.cluster.store;
        match kind {
            Kind::Pod => {
                let Some(before) = store.pods.remove(name) else {
                    return false;
                };
                self.tell(Touch::Pod(name.clone(), Some(before)));
                true
            }
            Kind::EndpointSlice => {
                let Some(before) = store.slices.remove(name) else {
                    return false;
                };
                self.drop_slice(&before);
                true
            }
            Kind::Service => store.services.remove(name),
            Kind::Namespace => store.namespaces.remove(name).is_some(),
            Kind::Node => {
                store.control_nodes.remove(&name.name);
                store.nodes.remove(name).is_some()
            }
            Kind::Endpoints => store.endpoints.remove(name).is_some(),
            _ if kind.is_related() => store.related.remove(kind, name),
            _ => store
                .workloads
                .get_mut(&kind)
                .is_some_and(|workloads| workloads.remove(name)),
        }
    }

    /// Says that a list, and no watch, changed or lacked this object.
    pub fn touch_listed(&mut self, kind: Kind, name: &Name) {
        if kind == Kind::Service {
            self.tell(Touch::ListedService(name.clone()));
        } else if kind == Kind::Namespace && self.cluster.config.needs_namespaces() {
            self.touch_services_in(&name.name, Touch::ListedService);
        }
    }

    /// Says that a namespace may have come into view, or left it.
    pub fn touch_namespace(&mut self, namespace: &str) {
        self.touch_services_in(namespace, Touch::Service);
        self.tell(Touch::ShownPods);
    }

    /// Says that a setting has changed for every Service.
    pub fn touch_all_services(&mut self) {
        let store = &self.cluster.store;
        for service in store.services.table.rows() {
            self.observer
                .handle_touch(store, Touch::Service(service.name.clone()));
        }
    }

    fn touch_services_in(&mut self, namespace: &str, touch: fn(Name) -> Touch) {
        let store = &self.cluster.store;
        for service in store.services.table.in_namespace(namespace, None) {
            self.observer
                .handle_touch(store, touch(service.name.clone()));
        }
    }

    fn touch_object(&mut self, kind: Kind, name: &Name) {
        self.tell(Touch::Kind(kind));
        if kind.is_workload() || kind == Kind::Endpoints {
            self.tell(Touch::Evidence(name.namespace.clone()));
        }
        if kind == Kind::Service {
            self.tell(Touch::Service(name.clone()));
        } else if kind == Kind::Namespace && self.cluster.config.needs_namespaces() {
            self.touch_namespace(&name.name);
        } else {
            return;
        }
        let scopes = &self.cluster.scopes;
        if scopes.is_synced() && scopes.is_listing(kind, &name.namespace) {
            self.touch_listed(kind, name);
        }
    }

    fn drop_slice(&mut self, slice: &SliceRow) {
        if let Some(service) = slice.service_name() {
            self.tell(Touch::Service(service));
        }
        // Most of its strings are still held by the pods, or by the slice that replaced it.
        self.cluster.pool.release(slice.endpoints.len() / 16);
    }

    /// An object that was unreadable has held its entry in place, so even an unchanged row is news.
    fn clear_unreadable(&mut self, kind: Kind, name: &Name) {
        let unreadable = &mut self.cluster.unreadable;
        if !unreadable.is_empty() && unreadable.remove(&(kind, name.clone())).is_some() {
            self.touch_object(kind, name);
        }
    }

    fn count(&self, kind: Kind) -> usize {
        self.cluster
            .store
            .table(kind)
            .map_or(0, |table| table.count())
    }

    fn tell(&mut self, touch: Touch) {
        self.observer.handle_touch(&self.cluster.store, touch);
    }
}
