//! References to Services that do not exist, and which Service may have been meant.

use super::{Reference, finding, lie_apart};
use crate::model::resource::Field;
use crate::model::{Kind, Location, Name};
use crate::query::View;
use crate::query::answer::{Code, Finding, ObjectRef, Severity};
use crate::query::explain::Words;
use crate::query::explain::label_diff::{has_words, is_placeholder};
use crate::query::explain::lookups::{Lookups, MOST_COMPARED};
use crate::store::{ServiceRow, WorkloadRow};

/// What there is in place of a Service, the likeliest first.
enum Instead<'a> {
    Slip(&'a ServiceRow),
    /// One name has the other's words and more.
    Longer(&'a ServiceRow),
    Elsewhere(&'a ServiceRow),
    Nothing,
}

impl<'a> Instead<'a> {
    fn of(view: View<'a>, lookups: &Lookups, wanted: &Name) -> Self {
        let store = &view.cluster.store;
        let services = &store.services;
        let names = lookups.names(store, Kind::Service);
        let neighbours = services.table.in_namespace(&wanted.namespace, None);
        let is_longer = |it: &&ServiceRow| {
            has_words(&it.name.name, &wanted.name) || has_words(&wanted.name, &it.name.name)
        };
        if let Some(it) = names.misspelled(wanted).and_then(|it| services.get(&it)) {
            Instead::Slip(it)
        } else if let Some(it) = names.namesake(wanted).and_then(|it| services.get(it)) {
            Instead::Elsewhere(it)
        } else if let Some(it) = neighbours.take(MOST_COMPARED).find(is_longer) {
            Instead::Longer(it)
        } else {
            Instead::Nothing
        }
    }

    /// The end of a message, and the fix.
    fn tell(&self) -> (String, String) {
        match self {
            Instead::Slip(it) | Instead::Longer(it) => (
                format!(", though {} does", it.name.name),
                format!(
                    "If {} is meant, name that. Otherwise create the Service.",
                    it.name.name
                ),
            ),
            Instead::Elsewhere(it) => (
                format!(", though {} does", it.name),
                "Put the Service in the namespace where it is looked for, or correct that.".into(),
            ),
            Instead::Nothing => (
                String::new(),
                "Create the Service, or correct the name.".into(),
            ),
        }
    }
}

/// Whether what a namespace lacks is really absent: it is a cluster's, or a dump has its Services.
pub(super) fn is_whole(view: View<'_>, namespace: &str) -> bool {
    let mut services = view
        .cluster
        .store
        .services
        .table
        .in_namespace(namespace, None);
    !view.cluster.scopes.is_empty() || services.next().is_some_and(|it| !it.uid.is_none())
}

/// Whether a name in a manifest is a placeholder, or one that an unapplied patch mentions.
pub(super) fn may_be_filled_in(view: View<'_>, word: &str) -> bool {
    is_placeholder(word) || view.cluster.store.aside.patched.contains(word)
}

/// Operators name their Services after their resources.
fn may_be_made(view: View<'_>, wanted: &Name) -> bool {
    // All of them, since one that was passed over would turn a remark into an error.
    let mut providers = view.cluster.store.providers_from(&wanted.namespace, "");
    providers.any(|it| it.kind != "Certificate" && has_words(&wanted.name, &it.name.name))
}

impl Reference<'_> {
    /// Whether the input has other Services where this one is looked for. Manifests without a
    /// namespace share one only within a folder.
    fn has_services_beside(&self) -> bool {
        let location = self.row.location.as_deref();
        let is_stated = location.is_none_or(|it| it.has(&Field::Namespace));
        let table = &self.view.cluster.store.services.table;
        let mut services = table
            .in_namespace(&self.name.namespace, None)
            .take(MOST_COMPARED);
        services.any(|it| is_stated || !lie_apart(location, it.location.as_deref()))
    }

    pub(super) fn missing_service(&self) -> Option<Finding> {
        let Reference { view, name, .. } = self;
        if !view.cluster.knows(Kind::Service, &name.namespace) || view.cluster.is_in_doubt(name) {
            return None;
        }
        let instead = Instead::of(*view, self.lookups, name);
        let is_stated = |at: Option<&Location>| at.is_none_or(|at| at.has(&Field::Namespace));
        let severity = match &instead {
            _ if is_whole(*view, &name.namespace) => Severity::Error,
            // Every cluster has it.
            _ if name.namespace == "default" && name.name == "kubernetes" => return None,
            _ if may_be_filled_in(*view, &name.name) => Severity::Info,
            // An operator may make `grafana-service` beside a `grafana`.
            Instead::Slip(it)
                if has_words(&name.name, &it.name.name) && may_be_made(*view, name) =>
            {
                Severity::Info
            }
            Instead::Slip(_) => Severity::Error,
            // A namespace is set as manifests are applied, and kustomize sets it in references too.
            Instead::Elsewhere(it) if !is_stated(it.location.as_deref()) => Severity::Info,
            Instead::Elsewhere(_) if !view.cluster.store.aside.patched.is_empty() => Severity::Info,
            _ if may_be_made(*view, name) => Severity::Info,
            // Routes are often kept apart from the applications behind them.
            Instead::Nothing if !self.has_services_beside() => Severity::Info,
            _ => Severity::Warning,
        };
        let (hint, mut fix) = instead.tell();
        if severity < Severity::Error {
            fix = format!("Nothing is wrong if it is installed in another way. {fix}");
        }
        let words = Words {
            summary: format!("{} {} names no Service", self.row.kind, self.row.name.name),
            message: format!(
                "{} sends to Service {name}, which does not exist{hint}",
                self.row.title()
            ),
            fix,
        };
        Some(self.finding(Code::ServiceNotFound, severity, "BackendNotFound", words))
    }
}

/// Many a StatefulSet names a Service only because it must. Its pods' DNS names were wanted if a
/// headless Service selects them under another name.
pub(in crate::query::explain) fn of_stateful_set(
    view: View<'_>,
    lookups: &Lookups,
    set: &WorkloadRow,
) -> Option<Finding> {
    let wanted = Name::new(set.name.namespace.clone(), set.service_name.clone());
    let services = &view.cluster.store.services;
    if wanted.name.is_empty()
        || services.get(&wanted).is_some()
        || !view.cluster.knows(Kind::Service, &wanted.namespace)
    {
        return None;
    }
    let (labels, _) = set.template.as_ref()?;
    let selecting = services.selecting_labels(&wanted.namespace, labels);
    let headless = selecting.filter(|it| it.headless).min_by_key(|it| &it.name);
    let (instead, severity) = match headless {
        Some(service) => (Instead::Longer(service), Severity::Warning),
        None => (Instead::of(view, lookups, &wanted), Severity::Info),
    };
    let (hint, _) = instead.tell();
    let words = Words {
        summary: format!("StatefulSet {} names no Service", set.name.name),
        message: format!(
            "{} has serviceName {}, which does not exist{hint}; its pods have no DNS names",
            set.title(),
            wanted.name
        ),
        fix: format!(
            "If they need any, create a headless Service named {} that selects them. A running \
             StatefulSet's serviceName cannot be changed.",
            wanted.name
        ),
    };
    let object = (ObjectRef::new(set.kind, &set.name), set.location.as_deref());
    let verdict = (Code::ServiceNotFound, severity);
    Some(finding(object, &wanted, verdict, &Field::Backend(0), words))
}
