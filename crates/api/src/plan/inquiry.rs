//! A one-shot question that lists in rounds, where each round's answer decides what the next one
//! needs.

use std::collections::{BTreeMap, BTreeSet};

use headcount_core::answer::{Code, PodItem, ServiceItem};
use headcount_core::object::ServiceType;
use headcount_core::{Kind, Name, PodFilter, Selector, Str, View, parse_ip};

use super::{CONTROLLERS, Need, Part, Reach, all, backends, named, slices_of};
use crate::lookup::one_namespace;

/// With more selectors than this to look for in other namespaces, one list of all pods is cheaper.
const MOST_SEARCHES: usize = 10;

/// The lists of round `round`, which may be none, or `None` when the question can be answered.
pub(super) fn parts(need: &Need, round: u32, view: View<'_>, sees_all: bool) -> Option<Vec<Part>> {
    if let Need::Service { name }
    | Need::Why { name }
    | Need::Graph {
        service: Some(name),
    } = need
    {
        return parts_for_service(need, name, round, view, sees_all);
    }
    if let Need::Trace { target, namespace } = need {
        return super::trace::parts(&target.parse().ok()?, one_namespace(namespace), round, view);
    }
    let services = || {
        view.services(None, None)
            .map(|item| &**item)
            .collect::<Vec<_>>()
    };
    match (need, round) {
        (Need::Check | Need::Graph { .. }, 0) => Some(backends()),
        (Need::Check, 1) => Some(evidence(view, &services(), &[])),
        (Need::Check, 2) if !sees_all => Some(strays(view, &services())),
        (Need::Impact { targets }, _) => super::impact::parts(targets, round, view),
        (Need::Pod { name }, 0) => Some(vec![named(Kind::Pod, name)]),
        (Need::Pod { name }, 1) => Some(match &view.find(Kind::Pod, None, name)[..] {
            [found] => related_to(found),
            [] => nearest(Kind::Pod, name, sees_all),
            _ => Vec::new(),
        }),
        (Need::Ip { address }, 0) => {
            let fields = Some(format!("status.podIP={}", parse_ip(address)?));
            Some(vec![
                Part {
                    fields,
                    ..all(Kind::Pod)
                },
                all(Kind::Service),
            ])
        }
        // The server selects by a pod's first address alone.
        (Need::Ip { address }, 1) => {
            let is_found = view
                .ip_owners(parse_ip(address)?)
                .iter()
                .any(|owner| owner.live);
            if is_found {
                return None;
            }
            Some(vec![all(Kind::Pod), all(Kind::EndpointSlice)])
        }
        _ => None,
    }
}

/// The same for a question about the Service with this name.
fn parts_for_service(
    need: &Need,
    name: &str,
    round: u32,
    view: View<'_>,
    sees_all: bool,
) -> Option<Vec<Part>> {
    if round == 0 {
        let mut parts = vec![named(Kind::Service, name)];
        parts.extend(slices_of(name));
        return Some(parts);
    }
    let found = view.find(Kind::Service, None, name);
    let found = match &found[..] {
        [found] => found,
        [] if round == 1 => return Some(nearest(Kind::Service, name, sees_all)),
        // The name is unknown or ambiguous, and the answer is an error that says so.
        _ => return None,
    };
    let service = view.service(found)?.service;
    match (need, round) {
        (Need::Why { .. } | Need::Graph { .. }, 1) => match selected(&service) {
            Some(pods) => Some(vec![pods.within(&found.namespace)]),
            None => Some(Vec::new()),
        },
        (Need::Why { .. }, 2) => Some(evidence(view, &[&service], &[Kind::Pod, Kind::Service])),
        (Need::Why { .. }, 3) => Some(strays(view, &[&service])),
        _ => None,
    }
}

/// What it takes to suggest another name, or the same one in another namespace.
fn nearest(kind: Kind, name: &str, sees_all: bool) -> Vec<Part> {
    let mut parts = vec![all(kind).optional()];
    if !sees_all {
        parts.push(Part {
            reach: Reach::Cluster,
            ..named(kind, name).optional()
        });
    }
    parts
}

fn related_to(pod: &Name) -> Vec<Part> {
    let selecting = Kind::ALL
        .iter()
        .filter(|kind| kind.is_workload())
        .map(|kind| all(*kind).optional());
    let parts = [Kind::Service, Kind::EndpointSlice]
        .map(all)
        .into_iter()
        .chain(selecting);
    parts.map(|part| part.within(&pod.namespace)).collect()
}

/// The pods that a Service selects, unless it has no selector in effect.
pub(super) fn selected(service: &ServiceItem) -> Option<Part> {
    let selects = !service.selector.is_empty() && service.service_type != ServiceType::ExternalName;
    selects.then(|| Part {
        labels: Some(service.selector.to_string()),
        ..all(Kind::Pod)
    })
}

fn live_pods(view: View<'_>, service: &ServiceItem) -> Vec<PodItem> {
    let mut filter = PodFilter::default();
    filter.namespace = Some(service.namespace.clone());
    filter.labels = Selector::from_labels(&service.selector);
    view.pods(&filter, None)
        .filter(|pod| !pod.phase.is_finished() && !pod.terminating)
        .collect()
}

/// The kind of controller that knows whether this pod has all its siblings. A Deployment repeats
/// its ReplicaSets' complaints, and there are ten of those to each.
fn controller_of(view: View<'_>, pod: &PodItem) -> Option<Kind> {
    let name = Name::new(pod.namespace.clone(), pod.name.clone());
    match Kind::from_name(&view.pod(&name)?.owners.first()?.kind)? {
        Kind::ReplicaSet if pod.labels.get("pod-template-hash").is_some() => Some(Kind::Deployment),
        Kind::Job => None,
        kind => CONTROLLERS.contains(&kind).then_some(kind),
    }
}

/// Nodes for a pod that no slice lists or for a traffic policy, and the controllers and
/// NetworkPolicies of a Service's pods. For a Service without pods, all controllers and the `rest`
/// of its namespace.
pub(super) fn evidence(view: View<'_>, services: &[&ServiceItem], rest: &[Kind]) -> Vec<Part> {
    let mut wanted = BTreeMap::<Kind, BTreeSet<&Str>>::new();
    let mut has_unlisted = false;
    for service in services
        .iter()
        .filter(|service| selected(service).is_some())
    {
        let pods = live_pods(view, service);
        let ends = pods.first().into_iter().chain(pods.last());
        let mut kinds: Vec<_> = ends.filter_map(|pod| controller_of(view, pod)).collect();
        if pods.is_empty() && service.ready == 0 {
            kinds.extend(CONTROLLERS.iter().chain(rest));
        }
        kinds.push(Kind::NetworkPolicy);
        for kind in kinds {
            wanted.entry(kind).or_default().insert(&service.namespace);
        }
        let detail = view.service(&Name::new(service.namespace.clone(), service.name.clone()));
        let backends = detail.into_iter().flat_map(|detail| detail.backends);
        let mut listed = BTreeSet::new();
        listed.extend(backends.filter_map(|backend| Some(backend.target_ref?.name)));
        has_unlisted |= pods
            .iter()
            .any(|pod| !pod.ips.is_empty() && !listed.contains(&pod.name));
    }
    let mut parts = Vec::new();
    for (kind, namespaces) in wanted {
        parts.push(match Vec::from_iter(namespaces)[..] {
            [namespace] => all(kind).within(namespace),
            _ => all(kind),
        });
    }
    let rests_on_nodes = |service: &&ServiceItem| {
        let traffic = view.traffic(&Name::new(service.namespace.clone(), service.name.clone()));
        traffic.is_local() || traffic.topology.is_some()
    };
    if has_unlisted || services.iter().any(rests_on_nodes) {
        parts.push(all(Kind::Node));
    }
    parts.into_iter().map(Part::optional).collect()
}

/// In every namespace, the pods of the Services that are still unexplained, and their namesakes.
pub(super) fn strays(view: View<'_>, services: &[&ServiceItem]) -> Vec<Part> {
    let is_unexplained = |service: &&ServiceItem| {
        let findings = || {
            view.why(&Name::new(service.namespace.clone(), service.name.clone()))
                .unwrap_or_default()
        };
        service.ready == 0
            && findings()
                .iter()
                .any(|finding| [Code::NoMatchingPods, Code::PodFinished].contains(&finding.code))
    };
    let unexplained: Vec<_> = services
        .iter()
        .copied()
        .filter(is_unexplained)
        .take(MOST_SEARCHES + 1)
        .collect();
    let parts: Vec<_> = if unexplained.len() > MOST_SEARCHES {
        [Kind::Pod, Kind::Service].map(all).into()
    } else {
        let search = |service: &&ServiceItem| {
            selected(service)
                .into_iter()
                .chain([named(Kind::Service, &service.name)])
        };
        unexplained.iter().flat_map(search).collect()
    };
    parts
        .into_iter()
        .map(|part| Part {
            reach: Reach::Cluster,
            ..part.optional()
        })
        .collect()
}
