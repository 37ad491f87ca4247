//! What else must be read to judge the routes and webhooks that have been.

use super::View;
use crate::model::related::Namespaces;
use crate::model::{Kind, Name, Str, distinct};
use crate::store::{RelatedRow, Scope};

impl View<'_> {
    /// The lists that hold what the known objects refer to: parents, the routes that a grant lets
    /// in, and the labels of Namespaces. With `services`, only for the objects that name one of
    /// them. Each list may bring objects that refer to more.
    pub fn surroundings(self, services: Option<&[Name]>) -> Vec<Scope> {
        let mut scopes = Vec::new();
        for row in self.cluster.store.related.rows() {
            let mut named = row.backends.iter().map(|it| row.name_of(&it.target));
            if let Some(services) = services
                && !row.backends.is_empty()
                && !named.any(|name| services.contains(&name))
            {
                continue;
            }
            for parent in &row.parents {
                if let Some(kind @ (Kind::Gateway | Kind::ListenerSet)) =
                    Kind::from_name(&parent.target.kind)
                {
                    scopes.push(scope(kind, row.name_of(&parent.target).namespace));
                }
            }
            if self.cluster.config.covers(&row.name.namespace) {
                for from in row.grant_from.iter().filter(|it| !it.namespace.is_empty()) {
                    let kind = Kind::from_name(&from.kind).filter(|kind| kind.is_route());
                    scopes.extend(kind.map(|kind| scope(kind, from.namespace.clone())));
                }
            }
            if selects_namespaces(row) {
                scopes.push(Scope {
                    kind: Kind::Namespace,
                    namespace: None,
                });
            }
        }
        distinct(scopes)
    }

    /// The lists of Services and grants that routes need for their backends in other namespaces.
    pub fn foreign_backends(self) -> Vec<Scope> {
        let mut scopes = Vec::new();
        let rows = self.cluster.store.related.rows();
        for row in rows.filter(|row| row.kind.is_route()) {
            for backend in &row.backends {
                let namespace = row.name_of(&backend.target).namespace;
                if namespace != row.name.namespace {
                    scopes.push(scope(Kind::ReferenceGrant, namespace.clone()));
                    scopes.push(scope(Kind::Service, namespace));
                }
            }
        }
        distinct(scopes)
    }

    /// Whether the Ingresses and routes of one namespace, or of all that are shown, were read. Files
    /// without any say nothing of them.
    pub fn knows_routes(self, namespace: Option<&str>) -> bool {
        let kinds = Kind::ALL.iter().copied();
        let mut kinds = kinds.filter(|kind| *kind == Kind::Ingress || kind.is_route());
        if self.cluster.scopes.is_empty() {
            return kinds.any(|kind| self.cluster.store.related.of_kind(kind).next().is_some());
        }
        kinds.all(
            |kind| match (namespace, &self.cluster.config.namespaces[..]) {
                (None, shown @ [_, ..]) => shown.iter().all(|it| self.cluster.knows(kind, it)),
                _ => self.cluster.knows(kind, namespace.unwrap_or_default()),
            },
        )
    }
}

fn scope(kind: Kind, namespace: Str) -> Scope {
    let namespace = Some(namespace);
    Scope { kind, namespace }
}

fn selects_namespaces(row: &RelatedRow) -> bool {
    let listeners = row.listeners.iter().map(|it| &it.namespaces);
    let mut choices = listeners.chain(&row.listener_sets);
    let mut webhooks = row.webhooks.iter();
    choices.any(|it| matches!(it, Namespaces::Selected(_)))
        || webhooks.any(|it| !it.namespace_selector.is_empty())
}
