//! The rounds of a question that starts at a URL or an object: from the edge inwards.

use headcount_core::answer::ServiceItem;
use headcount_core::object::SERVICE_NAME_LABEL;
use headcount_core::{Kind, Name, Scope, Selector, Start, Str, View};

use super::inquiry::{evidence, selected, strays};
use super::related::{self, LINKS, lists};
use super::{Part, Reach, all, named};

/// The round after the edge and all that it refers to.
const SERVICES: u32 = 2 + LINKS;

pub(super) fn parts(
    start: &Start,
    namespace: Option<&str>,
    round: u32,
    view: View<'_>,
) -> Option<Vec<Part>> {
    if round == 0 {
        let guess = |name: &Name| Part {
            is_guess: true,
            ..placed(named(Kind::Service, &name.name), &name.namespace)
        };
        return Some(start.services(namespace).iter().map(guess).collect());
    }
    let service = view.service_at(start, namespace);
    if round < SERVICES {
        return match &service {
            Some(service) => related::for_service(service, round - 1, view, true),
            None if round == 1 => Some(edge(start, namespace)),
            None => Some(lists(&view.surroundings(None))),
        };
    }
    let names = match service {
        Some(service) => vec![service],
        None => view.trace(start, namespace).ok()?.services,
    };
    let details = Vec::from_iter(names.iter().filter_map(|name| view.service(name)));
    let services = Vec::from_iter(details.iter().map(|it| &*it.service));
    match round - SERVICES {
        0 => Some(backends(&names)),
        1 => Some(pods(&services)),
        2 => Some(evidence(view, &services, &[Kind::Pod])),
        3 => Some(strays(view, &services)),
        _ => None,
    }
}

/// An optional list in one namespace, or with an empty one in all of the session's.
fn placed(part: Part, namespace: &str) -> Part {
    if namespace.is_empty() {
        part.optional()
    } else {
        part.optional().within(&Str::from(namespace))
    }
}

fn edge(start: &Start, namespace: Option<&str>) -> Vec<Part> {
    let everywhere = |kind| Part {
        reach: Reach::Cluster,
        ..all(kind).optional()
    };
    let routes = Kind::ALL.iter().copied().filter(|kind| kind.is_route());
    let here = |kind| placed(all(kind), namespace.unwrap_or_default());
    let Some((kind, name)) = start.object(namespace) else {
        if !start.is_request() {
            // For the names that may be meant.
            return vec![here(Kind::Service)];
        }
        let routes = routes.filter(|kind| *kind != Kind::UDPRoute);
        let kinds = routes.chain([Kind::Ingress, Kind::ListenerSet]);
        return kinds.map(here).collect();
    };
    let mut parts = vec![placed(all(kind), &name.namespace)];
    match kind {
        Kind::CustomResourceDefinition => return vec![named(kind, &name.name).optional()],
        Kind::Gateway => parts.extend(routes.chain([Kind::ListenerSet]).map(everywhere)),
        Kind::ListenerSet => parts.extend(routes.map(everywhere)),
        Kind::ServiceMonitor => parts.push(all(Kind::Service).optional()),
        // Any Service beside its pods may select them, or nearly.
        _ if !kind.is_related() && kind != Kind::StatefulSet => {
            let backends = super::backends().into_iter();
            parts.extend(backends.map(|part| Part {
                optional: false,
                ..placed(part, &name.namespace)
            }));
            // An optional list would cover the required one.
            parts.reverse();
        }
        _ => {}
    }
    parts
}

/// The slices of these Services, and all the Services and grants beside them: one that is missing
/// may have a near miss there.
fn backends(names: &[Name]) -> Vec<Part> {
    let by_namespace = || names.chunk_by(|a, b| a.namespace == b.namespace);
    let scopes = |kind| {
        let namespaces = by_namespace().map(|names| Some(names[0].namespace.clone()));
        Vec::from_iter(namespaces.map(|namespace| Scope { kind, namespace }))
    };
    let mut parts = lists(&scopes(Kind::Service));
    parts.extend(lists(&scopes(Kind::ReferenceGrant)));
    for names in by_namespace() {
        let values = Vec::from_iter(names.iter().map(|it| it.name.as_str())).join(",");
        // A name that no label can hold leaves the list whole.
        let labels = format!("{SERVICE_NAME_LABEL} in ({values})").parse::<Selector>();
        let slices = Part {
            labels: labels.ok().map(|it| it.to_string()),
            ..all(Kind::EndpointSlice)
        };
        // Without them, a Service would seem to have no backends.
        parts.push(slices.within(&names[0].namespace));
    }
    parts
}

/// Two narrow lists of one namespace would sweep each other's pods, so several Services share a
/// whole one.
fn pods(services: &[&ServiceItem]) -> Vec<Part> {
    let mut parts = Vec::new();
    for services in services.chunk_by(|a, b| a.namespace == b.namespace) {
        let mut selections = services.iter().filter_map(|service| selected(service));
        let part = match (selections.next(), selections.next()) {
            (None, _) => continue,
            (Some(only), None) => only,
            (Some(_), Some(_)) => all(Kind::Pod),
        };
        parts.push(placed(part, &services[0].namespace));
    }
    parts
}
