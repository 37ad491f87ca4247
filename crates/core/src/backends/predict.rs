//! What the EndpointSlice controller makes of a Service and its pods.

use std::sync::Arc;

use super::size::{self, TooLargeToPredict};
use crate::model::object::{AddressType, Port, Protocol, ServicePort, ServiceType, TargetPort};
use crate::model::{Arrange, Name, Str, Text, family, grouped};
use crate::store::{
    Basis, Conditions, EndpointDetails, EndpointRow, PodRow, Pool, ServiceRow, SliceRow, Spec,
    Store,
};

/// Why the controller lists a selected pod in no slice, in the order in which it checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exclusion {
    Finished,
    NoIp,
    NodeMissing,
    NoIpOfFamily,
}

/// Why a pod that the Service selects is not listed. The rule about Nodes applies only where they
/// are known.
pub(crate) fn exclusion(
    store: &Store,
    knows_nodes: bool,
    service: &ServiceRow,
    pod: &PodRow,
) -> Option<Exclusion> {
    if pod.basis.is_assumed() {
        None
    } else if pod.phase.is_finished() {
        Some(Exclusion::Finished)
    } else if pod.ips.is_empty() {
        Some(Exclusion::NoIp)
    } else if knows_nodes
        && !service.publish_not_ready
        && store.nodes.get("", &pod.placement.node).is_none()
    {
        Some(Exclusion::NodeMissing)
    } else {
        let families = families(service);
        (!pod.ips.iter().any(|ip| families.contains(&family(*ip))))
            .then_some(Exclusion::NoIpOfFamily)
    }
}

/// The Service's `ipFamilies`, or else its cluster IPs' families, or else both.
pub(crate) fn families(service: &ServiceRow) -> Vec<AddressType> {
    let choices = [
        service.families.to_vec(),
        service.cluster_ips().map(family).collect(),
    ];
    choices
        .into_iter()
        .find(|families| !families.is_empty())
        .unwrap_or_else(|| vec![AddressType::IPv4, AddressType::IPv6])
}

/// The pod's port behind a Service port. A number always resolves, and a name needs a port of that
/// protocol.
pub(crate) fn resolve_port(spec: &Spec, wanted: &ServicePort<'_>) -> Option<u16> {
    match &wanted.target {
        TargetPort::Number(number) => Some(*number),
        TargetPort::Name(name) => {
            let port = spec.port_named(name, &|port| port.protocol == wanted.protocol)?;
            Some(port.number)
        }
    }
}

/// Runs of pods that have one spec, so that what rests on it is worked out once for each run.
pub(crate) fn by_spec<'p, 'a>(pods: &'p [&'a PodRow]) -> impl Iterator<Item = &'p [&'a PodRow]> {
    pods.chunk_by(|a, b| Arc::ptr_eq(&a.spec, &b.spec))
}

/// The slices of every Service: the controller's, or else those that mirror its Endpoints.
pub(super) fn predict_slices(
    store: &Store,
    pool: &mut Pool,
) -> Result<Vec<SliceRow>, TooLargeToPredict> {
    let mut slices = Vec::new();
    let mut selecting = Vec::new();
    for service in store.services.table.rows() {
        let Name { namespace, name } = &service.name;
        let is_observed = |pod: &PodRow| pod.basis == Basis::Observed;
        match store.endpoints.get(namespace, name) {
            _ if service.service_type == ServiceType::ExternalName => {}
            Some(endpoints) if service.selector.is_empty() && !endpoints.skips_mirror => {
                slices.extend_from_slice(&endpoints.slices);
            }
            // In a dump without pods, the controller's own Endpoints tell more than a template.
            Some(endpoints)
                if !service.selector.is_empty()
                    && !endpoints.is_manifest
                    && !store.selected_by(service).any(is_observed) =>
            {
                slices.extend_from_slice(&endpoints.slices);
            }
            _ => selecting.push((Recipe::of(store, service), service)),
        }
    }
    selecting.arrange_by(|a, b| a.0.cmp(&b.0));
    let alike = selecting.chunk_by(|a, b| a.0 == b.0);
    let selected = alike.clone().map(|it| store.selected_by(it[0].1).count());
    size::check_endpoints(selected.sum())?;
    for services in alike {
        let parts = parts(store, pool, services[0].1);
        for (_, service) in services {
            slices.extend(slices_of(service, &parts, pool));
        }
    }
    Ok(slices)
}

/// The slices of one Service: one per IP family and set of resolved ports.
pub(super) fn predict_slices_of(
    store: &Store,
    pool: &mut Pool,
    service: &ServiceRow,
) -> Vec<SliceRow> {
    slices_of(service, &parts(store, pool, service), pool)
}

/// All that decides a Service's [`Part`]s. Services that agree on it share them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Recipe<'a> {
    namespace: &'a str,
    selector: &'a [(Str, Str)],
    families: Vec<AddressType>,
    publish_not_ready: bool,
    named_targets: Vec<(&'a str, Protocol)>,
    /// Its name, if it shares with none: a pod has it as its subdomain, or has an address, which
    /// is indexed for each slice anyway.
    apart: Option<&'a str>,
}

impl<'a> Recipe<'a> {
    fn of(store: &Store, service: &'a ServiceRow) -> Self {
        let Name { namespace, name } = &service.name;
        let named = |port: &'a ServicePort<'static>| match &port.target {
            TargetPort::Name(target) => Some((target.as_str(), port.protocol)),
            TargetPort::Number(_) => None,
        };
        let sets_apart = |pod: &PodRow| !pod.ips.is_empty() || *pod.spec.subdomain == **name;
        Recipe {
            namespace,
            selector: &service.selector,
            families: families(service),
            publish_not_ready: service.publish_not_ready,
            named_targets: service.ports.iter().filter_map(named).collect(),
            apart: store.selected_by(service).any(sets_apart).then_some(name),
        }
    }
}

/// The endpoints of one slice.
struct Part<'a> {
    address_type: AddressType,
    /// That of one of the pods, all of which resolve the ports alike.
    spec: &'a Spec,
    endpoints: Arc<[EndpointRow]>,
}

fn parts<'a>(store: &'a Store, pool: &mut Pool, service: &ServiceRow) -> Vec<Part<'a>> {
    let families = families(service);
    let is_listed =
        |pod: &&PodRow| exclusion(store, !store.nodes.is_empty(), service, pod).is_none();
    let pods = Vec::from_iter(store.selected_by(service).filter(is_listed));
    let mut runs = Vec::new();
    for replicas in by_spec(&pods) {
        let spec = &*replicas[0].spec;
        let ports = Vec::from_iter(service.ports.iter().map(|port| resolve_port(spec, port)));
        for &address_type in &families {
            let mut endpoints = Vec::new();
            for pod in replicas {
                let mut ips = pod.ips.iter().copied();
                let ip = ips.find(|ip| family(*ip) == address_type);
                if ip.is_some() || (pod.basis.is_assumed() && address_type == families[0]) {
                    endpoints.push(EndpointRow {
                        ip,
                        ..endpoint(store, service, pod, pool)
                    });
                }
            }
            if !endpoints.is_empty() {
                runs.push(((address_type, ports.clone()), (spec, endpoints)));
            }
        }
    }
    let mut parts = Vec::new();
    for ((address_type, _), runs) in grouped(runs) {
        let spec = runs[0].0;
        let mut endpoints = Vec::from_iter(runs.into_iter().flat_map(|(_, it)| it));
        // Counting and explaining sort by name, for each Service that shares these.
        endpoints.arrange_by(|a, b| a.name.cmp(&b.name));
        parts.push(Part {
            address_type,
            spec,
            endpoints: endpoints.into(),
        });
    }
    parts
}

fn slices_of(service: &ServiceRow, parts: &[Part<'_>], pool: &mut Pool) -> Vec<SliceRow> {
    let slice = |(index, part): (usize, &Part<'_>)| {
        let port = |port: &ServicePort<'static>| {
            Some(Port {
                name: port.name.clone(),
                protocol: port.protocol,
                number: resolve_port(part.spec, port)?,
                app_protocol: port.app_protocol.clone(),
            })
        };
        SliceRow {
            name: Name::new(
                service.name.namespace.clone(),
                format!("{}-predicted-{index}", service.name.name),
            ),
            service: service.name.name.clone(),
            owner: service.uid.clone(),
            managed_by: pool.str(SliceRow::CONTROLLER),
            is_hand_written: false,
            lacks_hints: false,
            address_type: part.address_type,
            ports: service.ports.iter().filter_map(port).collect(),
            endpoints: part.endpoints.clone(),
        }
    };
    parts.iter().enumerate().map(slice).collect()
}

/// A pod's zone, from its Node or else from a slice that lists it. Empty if neither says.
pub(crate) fn zone_of<'a>(store: &'a Store, pod: &PodRow) -> &'a str {
    let listed = || {
        let ip = pod.ips.first().copied();
        let mut endpoints = store
            .slices
            .with_ip(ip?)
            .flat_map(|slice| slice.endpoints.iter());
        endpoints
            .find(|endpoint| endpoint.ip == ip && !endpoint.details.zone.is_empty())
            .map(|it| it.details.zone.as_str())
    };
    store
        .nodes
        .get("", &pod.placement.node)
        .map(Str::as_str)
        .or_else(listed)
        .unwrap_or_default()
}

fn endpoint(store: &Store, service: &ServiceRow, pod: &PodRow, pool: &mut Pool) -> EndpointRow {
    let serving = pod.is_ready();
    let terminating = pod.terminating;
    let details = EndpointDetails {
        kind: "Pod".into(),
        hostname: if *pod.spec.subdomain == *service.name.name {
            pod.placement.hostname.as_str().into()
        } else {
            Text::default()
        },
        node: pod.placement.node.as_str().into(),
        zone: zone_of(store, pod).into(),
        ..EndpointDetails::default()
    };
    EndpointRow {
        ip: None,
        conditions: Conditions {
            ready: service.publish_not_ready || (serving && !terminating),
            serving,
            terminating,
        },
        name: pod.name.clone(),
        uid: pod.uid.clone(),
        details: pool.details(&details),
    }
}
