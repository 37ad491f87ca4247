//! The rounds that bring what depends on Services. They run beside those of `inquiry`, and every
//! list is optional.

use headcount_core::answer::ServiceItem;
use headcount_core::{Kind, Name, Scope, View};

use super::{Need, Part, Reach, all};

/// With more namespaces than this, one list of a kind in all of them is cheaper.
const MOST_NAMESPACES: usize = 10;

/// The longest chain of references: a grant, a route elsewhere, its ListenerSet, that one's Gateway,
/// and the Namespaces that it selects.
pub(super) const LINKS: u32 = 4;

pub(super) fn parts(need: &Need, round: u32, view: View<'_>, sees_all: bool) -> Option<Vec<Part>> {
    let name = match need {
        Need::Check | Need::Graph { service: None } => None,
        Need::Service { name }
        | Need::Why { name }
        | Need::Graph {
            service: Some(name),
        } => Some(name),
        _ => return None,
    };
    let is_judged = matches!(need, Need::Check | Need::Why { .. });
    let Some(name) = name else {
        return for_all(round, view, sees_all, is_judged);
    };
    if round == 0 {
        return Some(Vec::new());
    }
    match &view.find(Kind::Service, None, name)[..] {
        [service] => for_service(service, round - 1, view, is_judged),
        _ => None,
    }
}

fn for_all(round: u32, view: View<'_>, sees_all: bool, is_judged: bool) -> Option<Vec<Part>> {
    if round == 0 {
        return Some(dependents());
    }
    let mut parts = around(view.surroundings(None), is_judged);
    if is_judged {
        parts.extend(lists(&view.foreign_backends()));
    }
    let mut services = view.services(None, None);
    if round == 1 && (sees_all || services.any(|it| may_convert(view, it))) {
        parts.push(all(Kind::CustomResourceDefinition).optional());
    }
    (round <= LINKS).then_some(parts)
}

/// `is_judged` says whether findings are wanted, or only the names of the dependents.
pub(super) fn for_service(
    service: &Name,
    round: u32,
    view: View<'_>,
    is_judged: bool,
) -> Option<Vec<Part>> {
    if round == 0 {
        let near = |part: Part| match part.reach {
            Reach::Session if part.kind.is_namespaced() => part.within(&service.namespace),
            _ => part,
        };
        return Some(dependents().into_iter().map(near).collect());
    }
    let mut parts = around(
        view.surroundings(Some(std::slice::from_ref(service))),
        is_judged,
    );
    if round == 1 && may_convert(view, &view.service(service)?.service) {
        parts.push(all(Kind::CustomResourceDefinition).optional());
    }
    (round <= LINKS).then_some(parts)
}

/// The kinds that name Services, but for CRDs, and the grants that tell of routes elsewhere.
fn dependents() -> Vec<Part> {
    let mut parts = Vec::new();
    for &kind in Kind::ALL {
        let reach = match kind {
            Kind::Gateway | Kind::ListenerSet | Kind::CustomResourceDefinition => continue,
            // They are often kept beside Prometheus.
            Kind::ServiceMonitor => Reach::Cluster,
            _ if kind.is_related() || kind == Kind::StatefulSet => Reach::Session,
            _ => continue,
        };
        parts.push(Part {
            reach,
            ..all(kind).optional()
        });
    }
    parts
}

fn around(mut scopes: Vec<Scope>, is_judged: bool) -> Vec<Part> {
    scopes.retain(|scope| is_judged || scope.kind.is_route());
    lists(&scopes)
}

/// `scopes` are in order.
pub(super) fn lists(scopes: &[Scope]) -> Vec<Part> {
    let mut parts = Vec::new();
    for scopes in scopes.chunk_by(|a, b| a.kind == b.kind) {
        let everywhere = Part {
            reach: Reach::Cluster,
            ..all(scopes[0].kind).optional()
        };
        if scopes.len() > MOST_NAMESPACES {
            parts.push(everywhere);
            continue;
        }
        parts.extend(scopes.iter().map(|scope| match &scope.namespace {
            Some(namespace) => everywhere.clone().within(namespace),
            None => everywhere.clone(),
        }));
    }
    parts
}

/// A list of CRDs holds all their schemas, often tens of megabytes, and the server cannot narrow it
/// by Service. So it is fetched only for a Service that looks like a webhook's.
fn may_convert(view: View<'_>, service: &ServiceItem) -> bool {
    let says_so = |name: &str| name.contains("webhook") || name.contains("conver");
    let name = Name::new(service.namespace.clone(), service.name.clone());
    let mut dependents = view.dependents(&name).into_iter();
    says_so(&service.name)
        || service.ports.iter().any(|port| says_so(&port.name))
        || dependents.any(|it| it.object.kind.ends_with("WebhookConfiguration"))
}
