//! Sorts a Service's backends, and the pods that fail to be backends, into the groups of its map.

use std::net::IpAddr;

use super::View;
use super::answer::{
    Code, Finding, Grouping, MapFinding, MapGroup, Member, MemberState, ServiceMap, StateCount,
};
use super::ratings::Rating;
use crate::backends::predict::zone_of;
use crate::backends::{Backend, Backends, Cohorts, Listing};
use crate::model::object::TargetPort;
use crate::model::{AddressRole, Arrange, Name, distinct};
use crate::store::{PodRow, ServiceRow, Store};
use crate::tracker::Publication;

/// An operator may give each pod an owner of its own.
const MOST_GROUPS: usize = 24;
/// Of a finding's pods, of host names and of dependents.
const MOST_NAMED: usize = 12;

/// A member, before it is known whether it will be shown.
struct MemberRow<'a, 's> {
    group: (&'a str, &'a str),
    pod: Option<&'a PodRow>,
    address: Option<IpAddr>,
    backend: Option<Backend<'a, 's>>,
    state: MemberState,
}

impl View<'_> {
    /// The map of one Service, with up to `limit` members of each group.
    pub fn service_map(self, name: &Name, grouping: Grouping, limit: u32) -> Option<ServiceMap> {
        let store = &self.cluster.store;
        let item = self.tracker.items().get(name)?;
        let service = store.services.get(name)?;
        let slices = store.slices.of(name);
        let backends = Backends::new(&slices);
        let members = members(store, service, &backends, grouping);
        let mut groups = Vec::new();
        let mut rest = &members[..];
        for same in members
            .chunk_by(|a, b| a.group == b.group)
            .take(MOST_GROUPS)
        {
            groups.push(group(service, same[0].group, same, limit));
            rest = &rest[same.len()..];
        }
        if !rest.is_empty() {
            groups.push(group(service, ("Other", ""), rest, limit));
        }
        let fqdns = slices
            .iter()
            .flat_map(|slice| slice.host_names())
            .map(|host| host.as_str());
        let hosts = fqdns
            .chain([service.external_name.as_str()])
            .filter(|host| !host.is_empty());
        let target = |target: &TargetPort<'_>| match target {
            TargetPort::Number(number) => number.to_string(),
            TargetPort::Name(name) => name.to_string(),
        };
        let findings = self.why(name)?;
        let publication = self.tracker.publication(name);
        let external = service
            .addresses
            .iter()
            .filter(|(role, _)| *role != AddressRole::Cluster);
        let mut dependents = self.dependents(name);
        let more_dependents = dependents.len().saturating_sub(MOST_NAMED) as u32;
        dependents.truncate(MOST_NAMED);
        Some(ServiceMap {
            dependents,
            more_dependents,
            now: self.now,
            service: Rating::new(item, &findings).rate(item),
            external_addresses: external.map(|(_, address)| *address).collect(),
            target_ports: service
                .ports
                .iter()
                .map(|port| target(&port.target))
                .collect(),
            hosts: hosts.take(MOST_NAMED).map(Into::into).collect(),
            groups,
            findings: findings
                .into_iter()
                .map(|finding| shorten(store, finding))
                .collect(),
            history: publication.map(Publication::history).unwrap_or_default(),
            window_ms: publication.map(Publication::window_ms),
            registries: self.registrations(name),
        })
    }
}

/// By group, with the groups in trouble first, and then by name and address.
fn members<'a, 's>(
    store: &'a Store,
    service: &'a ServiceRow,
    backends: &'s Backends<'a>,
    grouping: Grouping,
) -> Vec<MemberRow<'a, 's>> {
    let listed = backends.iter().map(|backend| {
        let Listing {
            slice, endpoint, ..
        } = backend.main();
        let conditions = backend.conditions();
        let namespace = &slice.name.namespace;
        let named = store
            .pods
            .table
            .get(endpoint.target_namespace(namespace), &endpoint.name);
        let addressed = endpoint
            .ip
            .into_iter()
            .flat_map(|ip| store.pods.with_ip(ip));
        let pod = named
            .into_iter()
            .chain(addressed)
            .find(|pod| endpoint.is_pod(namespace, pod));
        let state = if backend.takes_traffic(service) {
            MemberState::Ready
        } else if conditions.terminating {
            MemberState::Terminating
        } else if conditions.ready {
            MemberState::NoPort
        } else {
            MemberState::NotReady
        };
        MemberRow {
            group: ("", ""),
            pod,
            address: endpoint.ip,
            backend: Some(backend),
            state,
        }
    });
    let selected = store.selected_by(service).map(|pod| MemberRow {
        group: ("", ""),
        pod: Some(pod),
        address: pod.ips.first().copied(),
        backend: None,
        state: MemberState::Unlisted,
    });
    let mut members: Vec<_> = listed.chain(selected).collect();
    // Most pods are here twice, and the one that is a backend stays.
    let pod = |member: &MemberRow<'a, 's>| member.pod.map(|pod| (&pod.name, pod.namespace()));
    members.arrange_by_key(|member| (pod(member), member.backend.is_none(), member.address));
    members.dedup_by(|later, first| later.backend.is_none() && pod(later) == pod(first));
    for member in &mut members {
        let zone = || match (member.backend, member.pod) {
            (Some(backend), _) => backend.main().endpoint.details.zone.as_str(),
            (None, Some(pod)) => zone_of(store, pod),
            (None, None) => "",
        };
        member.group = match grouping {
            Grouping::Workload => member.pod.and_then(PodRow::workload).unwrap_or_default(),
            Grouping::Zone => ("Zone", zone()),
        };
    }
    let troubled = distinct(
        members
            .iter()
            .filter(|member| member.state != MemberState::Ready)
            .map(|member| member.group),
    );
    members.arrange_by_key(|member| (troubled.binary_search(&member.group).is_err(), member.group));
    members
}

fn group(
    service: &ServiceRow,
    (kind, name): (&str, &str),
    members: &[MemberRow<'_, '_>],
    limit: u32,
) -> MapGroup {
    use MemberState::{NoPort, NotReady, Ready, Terminating, Unlisted};
    let order = [NotReady, NoPort, Unlisted, Terminating, Ready];
    let in_state = |state| members.iter().filter(move |member| member.state == state);
    let member = |member: &MemberRow<'_, '_>| Member {
        pod: member.pod.map(PodRow::full_name),
        address: member.address,
        state: member.state,
    };
    let states = order.map(|state| StateCount {
        state,
        count: in_state(state).count() as u32,
    });
    let mut ready = Cohorts::default();
    for backend in in_state(Ready).filter_map(|member| member.backend) {
        ready.add(backend);
    }
    MapGroup {
        kind: kind.into(),
        name: name.into(),
        total: members.len() as u32,
        states: states.into_iter().filter(|state| state.count > 0).collect(),
        ports: service
            .ports
            .iter()
            .map(|port| ready.listed_under(port))
            .collect(),
        members: order
            .into_iter()
            .flat_map(in_state)
            .take(limit as usize)
            .map(member)
            .collect(),
    }
}

fn shorten(store: &Store, mut finding: Finding) -> MapFinding {
    let pod_count = finding.pods.len() as u32;
    finding.pods.truncate(MOST_NAMED);
    let is_near = matches!(
        finding.code,
        Code::SelectorNearMiss | Code::PodsInOtherNamespace
    );
    let namespace = finding.pod_namespace.as_ref().unwrap_or(&finding.namespace);
    let first = match finding.pods.first() {
        Some(name) if is_near => store.pods.table.get(namespace, name),
        _ => None,
    };
    MapFinding {
        near_miss: first.map(|pod| pod.labels.clone()),
        finding,
        pod_count,
    }
}
