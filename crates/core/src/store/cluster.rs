//! What is known of a cluster: its objects, how far they can be trusted, and which of them the
//! settings show.

use std::collections::{BTreeMap, BTreeSet};

use super::{InvalidObject, Mark, Pool, Row, Scope, Scopes, ServiceRow, Store, SyncEvent};
use crate::model::resource::Resource;
use crate::model::{Config, Kind, Level, Name, Notices, Place, Selector, Time};

/// Its objects change only through an [`Editor`](super::Editor), which says what each change
/// touched.
#[derive(Debug)]
pub(crate) struct Cluster {
    pub config: Config,
    pub pool: Pool,
    pub store: Store,
    pub scopes: Scopes,
    /// The objects whose newest state could not be read, and the list that last saw each.
    pub(super) unreadable: BTreeMap<(Kind, Name), Mark>,
}

impl Cluster {
    pub fn new(config: Config) -> Self {
        Cluster {
            pool: Pool::new(config.seed),
            store: Store::default(),
            scopes: Scopes::new(config.debounce.is_some()),
            unreadable: BTreeMap::new(),
            config,
        }
    }

    /// Checks an object and cuts it down to its row, which is not stored yet.
    pub fn make_row(
        &mut self,
        resource: Resource<'_>,
        place: Option<Place>,
    ) -> Result<Row, InvalidObject> {
        let kind = resource.kind;
        let namespace = resource.meta.namespace.clone();
        let name = resource.meta.name.clone();
        Row::new(resource, place, &self.config, &mut self.pool).map_err(|reason| {
            self.pool.release(1);
            let name = Name::new(namespace.to_str(), name.to_str());
            InvalidObject { kind, name, reason }
        })
    }

    /// Notes an object that exists and could not be read. Its last good row counts as seen, so no
    /// list sweeps it.
    pub fn handle_unreadable(
        &mut self,
        kind: Kind,
        name: &Name,
        reason: &str,
        notices: &mut Notices,
    ) {
        let mark = self.scopes.mark;
        let is_known = self
            .store
            .table(kind)
            .is_some_and(|table| table.mark(name, mark));
        let is_news = self.unreadable.insert((kind, name.clone()), mark).is_none();
        if is_news {
            let outcome = if is_known {
                "keeps its last good state"
            } else {
                "is left out"
            };
            let message = format!("{kind} {name} cannot be read and {outcome}: {reason}");
            notices.push(Level::Warning, message);
        }
    }

    /// Takes news of a list or watch. If it completes a list, returns the objects that the list
    /// lacked.
    pub fn handle_sync(&mut self, now: Time, scope: &Scope, event: SyncEvent) -> BTreeSet<Name> {
        let mut unseen = BTreeSet::new();
        let Some(mark) = self.scopes.handle(now, scope, event) else {
            return unseen;
        };
        let namespace = scope.namespace.as_deref();
        if let Some(table) = self.store.table(scope.kind) {
            unseen.extend(table.unseen(namespace, mark));
        }
        for ((kind, name), seen) in &self.unreadable {
            let is_in_scope = *kind == scope.kind
                && namespace.is_none_or(|namespace| name.namespace == namespace);
            if is_in_scope && *seen < mark {
                unseen.insert(name.clone());
            }
        }
        unseen
    }

    pub fn unreadable_count(&self) -> usize {
        self.unreadable.len()
    }

    /// Whether a Service, or the Namespace that decides whether it is shown, could not be read.
    pub fn is_in_doubt(&self, service: &Name) -> bool {
        let namespace = Name::new("", service.namespace.clone());
        self.unreadable
            .contains_key(&(Kind::Service, service.clone()))
            || self.unreadable.contains_key(&(Kind::Namespace, namespace))
    }

    /// Whether published values stand still in this Service's namespace.
    pub fn is_frozen(&self, service: &Name) -> bool {
        self.scopes.is_frozen(Some(&service.namespace))
    }

    /// Whether published values can move in any namespace.
    pub fn has_current_namespace(&self) -> bool {
        let mut namespaces = self.config.namespaces.iter();
        !self.scopes.is_frozen(None)
            || namespaces.any(|namespace| !self.scopes.is_frozen(Some(namespace)))
    }

    /// Whether the settings let a namespace be shown and published.
    pub fn shows_namespace(&self, namespace: &str) -> bool {
        if !self.config.covers(namespace) || self.scopes.unread().contains(namespace) {
            return false;
        }
        let selector = &self.config.namespace_selector;
        selector.is_empty()
            || self
                .store
                .namespaces
                .get("", namespace)
                .is_some_and(|labels| selector.matches(labels))
    }

    /// Whether a Namespace's labels match, or `None` if that rests on labels which are not known.
    pub fn selects_namespace(&self, selector: &Selector, namespace: &str) -> Option<bool> {
        // The API server gives this to every Namespace.
        const NAME_LABEL: &str = "kubernetes.io/metadata.name";
        let known = self.store.namespaces.get("", namespace);
        let mut is_open = false;
        for requirement in selector.requirements() {
            let value = match known {
                _ if requirement.key == NAME_LABEL => Some(namespace),
                Some(labels) => labels.get(&requirement.key),
                None => {
                    is_open = true;
                    continue;
                }
            };
            if !requirement.holds(value) {
                return Some(false);
            }
        }
        (!is_open).then_some(true)
    }

    pub fn shows_service(&self, service: &ServiceRow) -> bool {
        self.shows_namespace(&service.name.namespace)
            && self.config.service_selector.matches(&service.labels)
    }

    /// The Service of this name, if the settings let it be shown.
    pub fn shown_service(&self, name: &Name) -> Option<&ServiceRow> {
        self.store
            .services
            .get(name)
            .filter(|service| self.shows_service(service))
    }

    /// Whether a pod's Node can be told to be missing.
    pub fn knows_nodes(&self) -> bool {
        if self.scopes.is_empty() {
            !self.store.nodes.is_empty()
        } else {
            self.scopes.has_listed(Kind::Node)
        }
    }

    /// Whether an object of this kind and namespace can be told to be absent. Files hold all that
    /// there is to know, though it may not be all that there is.
    pub fn knows(&self, kind: Kind, namespace: &str) -> bool {
        self.scopes.is_empty() || self.scopes.has_listed_in(kind, namespace)
    }

    /// Whether a pod can be told to be gone. A dump may hold Services and slices alone.
    pub fn knows_pods(&self) -> bool {
        if self.scopes.is_empty() {
            !self.store.pods.table.is_empty()
        } else {
            self.scopes.has_listed(Kind::Pod)
        }
    }
}
