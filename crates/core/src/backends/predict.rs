//! What the EndpointSlice controller makes of a Service and its pods, and the pods that a workload
//! would have.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::model::object::{AddressType, Owner, Phase, Port, ServicePort, ServiceType, TargetPort};
use crate::model::{Arrange, Kind, Labels, Name, Str, Text, family, grouped};
use crate::store::{
    Basis, Conditions, EndpointDetails, EndpointRow, Ips, Origin, PodRow, Pool, ServiceRow,
    SliceRow, Spec, Store, Uid, WorkloadRow,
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
pub(crate) fn predict_slices(store: &Store, pool: &mut Pool) -> Vec<SliceRow> {
    let mut slices = Vec::new();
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
            _ => slices.extend(predict_slices_of(store, pool, service)),
        }
    }
    slices
}

/// The slices of one Service: one per IP family and set of resolved ports.
pub(crate) fn predict_slices_of(
    store: &Store,
    pool: &mut Pool,
    service: &ServiceRow,
) -> Vec<SliceRow> {
    let mut slices = Vec::new();
    let Some(selector) = service.pod_selector() else {
        return slices;
    };
    let families = families(service);
    let pods = store.pods.matching(&service.name.namespace, &selector);
    let is_listed =
        |pod: &&PodRow| exclusion(store, !store.nodes.is_empty(), service, pod).is_none();
    let pods = Vec::from_iter(pods.filter(is_listed));
    let mut parts = Vec::new();
    for replicas in by_spec(&pods) {
        let resolve = |port| resolve_port(&replicas[0].spec, port);
        let ports = Vec::from_iter(service.ports.iter().map(resolve));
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
                parts.push(((address_type, ports.clone()), endpoints));
            }
        }
    }
    for (index, ((address_type, numbers), parts)) in grouped(parts).into_iter().enumerate() {
        let port = |(port, number): (&ServicePort<'static>, Option<u16>)| {
            let ServicePort {
                name,
                protocol,
                app_protocol,
                ..
            } = port.clone();
            Some(Port {
                name,
                protocol,
                number: number?,
                app_protocol,
            })
        };
        slices.push(SliceRow {
            name: Name::new(
                service.name.namespace.clone(),
                format!("{}-predicted-{index}", service.name.name),
            ),
            service: service.name.name.clone(),
            owner: service.uid.clone(),
            managed_by: pool.str(SliceRow::CONTROLLER),
            is_hand_written: false,
            lacks_hints: false,
            address_type,
            ports: service.ports.iter().zip(numbers).filter_map(port).collect(),
            endpoints: parts.concat().into(),
        });
    }
    slices
}

/// A pod's zone, from its Node or else from a slice that lists it. Empty if neither says.
pub(crate) fn zone_of<'a>(store: &'a Store, pod: &PodRow) -> &'a str {
    let listed = || {
        let ip = pod.ips.first().copied();
        let mut endpoints = store.slices.with_ip(ip?).flat_map(|slice| &slice.endpoints);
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

/// Whether a workload stands for its replicas: it would run them, no workload in the input owns it,
/// and it has no pods.
fn stands_in(store: &Store, workload: &WorkloadRow) -> bool {
    let namespace = &workload.name.namespace;
    let is_known = |owner: &Owner<'_>| {
        Kind::from_name(&owner.kind)
            .and_then(|kind| store.workload(kind, namespace, &owner.name))
            .is_some()
    };
    let is_its = |pod: &PodRow| match (pod.workload(), &pod.origin.owner) {
        (_, Some(owner)) if owner.kind == workload.kind.name() => {
            *owner.name == *workload.name.name
        }
        (Some(("ReplicaSet", _)), _) => workload.kind == Kind::Deployment,
        (Some(other), _) => other == (workload.kind.name(), &*workload.name.name),
        (None, _) => pod.basis == Basis::Observed,
    };
    let has_pods = workload
        .selector
        .as_ref()
        .is_some_and(|selector| store.pods.matching(namespace, selector).any(is_its));
    // A Job that exists and has no pods has run its course.
    let is_spent =
        workload.hook.is_some() || (workload.kind == Kind::Job && !workload.uid.is_none());
    !has_pods && !is_spent && !workload.owner.as_ref().is_some_and(is_known)
}

/// The workloads that have no pods, and stand for their replicas.
pub(super) fn standing_in(store: &Store) -> Vec<&WorkloadRow> {
    // StatefulSets go first, since only their pods' names are the real ones.
    let mut workloads: Vec<_> = store
        .workloads
        .values()
        .flat_map(|workloads| workloads.table.rows())
        .collect();
    workloads.arrange_by_key(|workload| {
        (
            workload.kind != Kind::StatefulSet,
            workload.kind,
            &workload.name,
        )
    });
    workloads.retain(|workload| workload.stand_ins() > 0 && stands_in(store, workload));
    workloads
}

/// Ready pods, made from the templates of these workloads.
pub(super) fn stand_in_pods(
    store: &Store,
    workloads: &[&WorkloadRow],
    pool: &mut Pool,
) -> Vec<PodRow> {
    let mut pods = Vec::new();
    let mut names = BTreeSet::new();
    for workload in workloads {
        let Some((template, spec)) = &workload.template else {
            continue;
        };
        let Name {
            namespace,
            name: base,
        } = &workload.name;
        let owner = Owner {
            kind: workload.kind.name().into(),
            name: base.as_str().into(),
            uid: Text::default(),
        };
        let annotations = pool.labels(&Vec::new());
        let origin = pool.origin(&Origin {
            namespace: namespace.as_str().into(),
            owner: Some(owner),
            annotations,
            location: workload.location.clone(),
        });
        let mut is_free = |name: &Str| {
            store.pods.table.get(namespace, name).is_none()
                && names.insert((namespace, name.clone()))
        };
        let free_names = (u64::from(workload.first_ordinal)..)
            .map(|index| (index, Str::from(format!("{base}-{index}"))))
            .filter(|(_, name)| is_free(name));
        let mut shared: Option<Labels> = None;
        for (index, name) in free_names.take(workload.stand_ins() as usize) {
            let labels = match &shared {
                Some(labels) => labels.clone(),
                None => stand_in_labels(workload, template, &name, index, pool),
            };
            if workload.kind != Kind::StatefulSet {
                shared = Some(labels.clone());
            }
            pods.push(PodRow {
                labels,
                name,
                uid: Uid::NONE,
                origin: origin.clone(),
                spec: spec.clone(),
                placement: pool.placement("", "", ""),
                ips: Ips::Other(Box::default()),
                phase: Phase::Running,
                ready: Some(true),
                terminating: false,
                basis: Basis::Template,
                trouble: None,
            });
        }
    }
    pods
}

/// The template's labels, and those that the workload's controller adds to each pod.
pub(super) fn stand_in_labels(
    workload: &WorkloadRow,
    template: &Labels,
    pod: &str,
    index: u64,
    pool: &mut Pool,
) -> Labels {
    let index = index.to_string();
    let mut labels = BTreeMap::new();
    for (key, value) in template.iter() {
        labels.insert(key.as_str(), value.as_str());
    }
    match workload.kind {
        Kind::StatefulSet => {
            labels.insert("statefulset.kubernetes.io/pod-name", pod);
            labels.insert("apps.kubernetes.io/pod-index", &index);
        }
        Kind::Job => {
            labels.insert("job-name", &workload.name.name);
            labels.insert("batch.kubernetes.io/job-name", &workload.name.name);
        }
        _ => {}
    }
    let pairs = labels
        .into_iter()
        .map(|(key, value)| (key.into(), value.into()));
    pool.labels(&pairs.collect())
}
