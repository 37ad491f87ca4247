//! The names in the zone, and the records at each.
//!
//! A path is a name's labels below the zone, from the right. Nothing is stored: a lookup walks down
//! to one Service and reads its slices.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::{Data, Domain, Record, RecordType, Resolution, Verdict, reverse};
use crate::backends::Backend;
use crate::backends::roster::{PortEndpoint, Roster, addresses};
use crate::model::Name;
use crate::model::dns::{
    browsing_label, canonical, is_label, is_name, port_label, protocol_label, within,
};
use crate::model::object::{ServicePort, ServiceType};
use crate::query::View;
use crate::store::ServiceRow;

/// The version of Kubernetes' DNS schema that the names follow.
const SCHEMA: &str = "1.1.0";
/// ExternalNames can form a cycle.
const MOST_ALIASES: usize = 8;
/// About as many as fit in a datagram. Each costs a lookup, so a larger answer gets none.
const MOST_ADDITIONALS: usize = 32;

/// A zone to answer for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Zone {
    /// Its name.
    pub name: Domain,
    /// The addresses of its name server, `ns.dns.ZONE`.
    pub server_addresses: Vec<IpAddr>,
}

impl Zone {
    /// Whether a name may be ours. Any other is refused, whatever the cluster holds.
    pub fn may_hold(&self, name: &str) -> bool {
        let name = canonical(name);
        within(&name, self.name.as_str()).is_some() || reverse::read(&name).is_some()
    }

    /// The namespace under which a name lies, if it does.
    pub fn namespace_of(&self, name: &str) -> Option<String> {
        let name = canonical(name);
        let labels = within(&name, self.name.as_str())?.strip_suffix(".svc")?;
        labels.rsplit('.').next().map(str::to_owned)
    }

    pub(crate) fn under(&self, labels: &str) -> String {
        let name = format!("{labels}.{}", self.name);
        if is_name(&name) {
            name
        } else {
            self.name.to_string()
        }
    }

    pub(crate) fn soa(&self, serial: u32) -> Data {
        Data::Soa {
            server: self.under("ns.dns"),
            mailbox: self.under("hostmaster"),
            serial,
        }
    }
}

impl View<'_> {
    /// Answers a DNS question.
    pub fn resolve(self, zone: &Zone, name: &str, kind: RecordType) -> Resolution {
        let mut name = canonical(name);
        let mut resolution = Resolution::default();
        // Follows aliases, unless the alias itself is asked for.
        let (apex, data) = loop {
            let Some(ZoneName { apex, data }) = self.find_name(zone, &name, kind) else {
                return resolution;
            };
            resolution.verdict = if data.is_some() {
                Verdict::Found
            } else {
                Verdict::NoSuchName
            };
            let data = data.unwrap_or_default();
            let target = match &data[..] {
                [Data::Cname(target)] if !matches!(kind, RecordType::Cname | RecordType::Any) => {
                    target
                }
                _ => break (apex, data),
            };
            resolution.aliases.push(Record {
                name,
                data: data[0].clone(),
            });
            let is_cycle = resolution.aliases.iter().any(|alias| alias.name == *target);
            if is_cycle || resolution.aliases.len() == MOST_ALIASES {
                return resolution;
            }
            name = target.clone();
        };
        resolution.answers = records(&name, data);
        if resolution.answers.is_empty() {
            resolution.authority.push(Record {
                name: apex,
                data: Lookup::new(self, zone, RecordType::Soa).soa(),
            });
        }
        resolution.additionals = self
            .additionals(zone, &resolution.answers)
            .unwrap_or_default();
        resolution
    }

    /// A name with its records of one type. For `Any`, that is the first type of which it has some.
    fn find_name(self, zone: &Zone, name: &str, kind: RecordType) -> Option<ZoneName> {
        use RecordType::{A, Aaaa, Any, Ptr, Soa, Srv, Txt};
        let kinds = if kind == Any {
            &[Soa, A, Aaaa, Srv, Ptr, Txt][..]
        } else {
            &[kind]
        };
        let mut empty = None;
        for &kind in kinds {
            match Lookup::new(self, zone, kind).find(name) {
                Some(found) if found.data.as_ref().is_some_and(Vec::is_empty) => {
                    empty.get_or_insert(found);
                }
                // It has records, or there is no such name whatever the type.
                Some(found) => return Some(found),
                None => {}
            }
        }
        empty
    }

    /// What RFC 6763 asks for in section 12: an instance's SRV and TXT records, and a target's
    /// addresses.
    fn additionals(self, zone: &Zone, answers: &[Record]) -> Option<Vec<Record>> {
        if answers.len() > MOST_ADDITIONALS {
            return None;
        }
        // A queue, since an added SRV record asks for addresses in its turn.
        let mut all = answers.to_vec();
        let mut next = 0;
        while let Some(record) = all.get(next) {
            next += 1;
            let (name, kinds) = match &record.data {
                Data::Srv { target, .. } | Data::Ns(target) => {
                    (target.clone(), [RecordType::A, RecordType::Aaaa])
                }
                Data::Ptr(instance) if !instance.starts_with('_') && instance.contains("._") => {
                    (instance.clone(), [RecordType::Srv, RecordType::Txt])
                }
                _ => continue,
            };
            if all.iter().all(|record| record.name != name) {
                for kind in kinds {
                    let data = Lookup::new(self, zone, kind).find(&name)?.data?;
                    all.extend(records(&name, data));
                }
            }
            if all.len() > answers.len() + MOST_ADDITIONALS {
                return None;
            }
        }
        Some(all.split_off(answers.len()))
    }
}

/// Leaves out what points to a name that DNS cannot carry, as when several long labels meet a long
/// zone.
fn records(name: &str, mut data: Vec<Data>) -> Vec<Record> {
    data.retain(|data| match data {
        Data::Srv { target, .. } | Data::Ptr(target) | Data::Ns(target) => is_name(target),
        _ => true,
    });
    data.sort();
    data.dedup();
    data.into_iter()
        .map(|data| Record {
            name: name.to_owned(),
            data,
        })
        .collect()
}

/// A name in one of our zones.
pub(super) struct ZoneName {
    pub apex: String,
    /// Its records of the type, or `None` if there is no such name.
    pub data: Option<Vec<Data>>,
}

/// A search for the records of one type.
pub(super) struct Lookup<'a> {
    pub view: View<'a>,
    zone: &'a Zone,
    kind: RecordType,
}

impl<'a> Lookup<'a> {
    fn new(view: View<'a>, zone: &'a Zone, kind: RecordType) -> Self {
        Lookup { view, zone, kind }
    }

    /// `None` for a name in someone else's zone.
    fn find(&self, name: &str) -> Option<ZoneName> {
        let Some(relative) = within(name, self.zone.name.as_str()) else {
            return self.reverse(name);
        };
        let path = if relative.is_empty() {
            Vec::new()
        } else {
            relative.rsplit('.').collect()
        };
        Some(ZoneName {
            apex: self.zone.name.to_string(),
            data: self.in_zone(&path),
        })
    }

    /// The records that `make` gives, if they are of the type that is wanted.
    pub fn only(&self, kind: RecordType, make: impl FnOnce() -> Vec<Data>) -> Vec<Data> {
        if self.kind == kind {
            make()
        } else {
            Vec::new()
        }
    }

    fn soa(&self) -> Data {
        // Serial numbers wrap.
        self.zone.soa(self.view.generation() as u32)
    }

    pub fn apex(&self) -> Vec<Data> {
        match self.kind {
            RecordType::Soa => vec![self.soa()],
            RecordType::Ns => vec![Data::Ns(self.zone.under("ns.dns"))],
            _ => Vec::new(),
        }
    }

    fn in_zone(&self, path: &[&str]) -> Option<Vec<Data>> {
        Some(match path {
            [] => self.apex(),
            ["svc" | "dns" | "_udp"] | ["_udp", "_dns-sd"] => Vec::new(),
            ["dns", "ns"] => self.of_family(self.zone.server_addresses.iter().copied()),
            ["dns-version"] => self.only(RecordType::Txt, || vec![Data::Txt(SCHEMA.into())]),
            ["_udp", "_dns-sd", "b" | "lb"] => self.only(RecordType::Ptr, || {
                let namespaces = self.view.cluster.store.services.table.namespaces();
                let served = namespaces.filter(|namespace| self.has_services(namespace));
                served
                    .map(|namespace| Data::Ptr(self.namespace_name(namespace)))
                    .collect()
            }),
            ["svc", namespace, name, rest @ ..] if !name.starts_with('_') => {
                let name = Name::new(*namespace, *name);
                self.in_service(self.view.cluster.shown_service(&name)?, rest)?
            }
            ["svc", namespace, rest @ ..] => self.in_namespace(namespace, rest)?,
            _ => return None,
        })
    }

    fn services(&self, namespace: &str) -> impl Iterator<Item = &'a ServiceRow> {
        let cluster = self.view.cluster;
        let rows = cluster.store.services.table.in_namespace(namespace, None);
        rows.filter(|service| has_name(service) && cluster.shows_service(service))
    }

    fn has_services(&self, namespace: &str) -> bool {
        self.services(namespace).next().is_some()
    }

    fn namespace_name(&self, namespace: &str) -> String {
        format!("{namespace}.svc.{}", self.zone.name)
    }

    fn service_name(&self, service: &ServiceRow) -> String {
        format!(
            "{}.{}.svc.{}",
            service.name.name, service.name.namespace, self.zone.name
        )
    }

    pub fn backend_name(&self, roster: &Roster<'_>, backend: Backend<'_, '_>) -> String {
        format!(
            "{}.{}",
            roster.label(backend),
            self.service_name(roster.service)
        )
    }

    /// A namespace is a browsing domain whose instances are Services. They are there even with no
    /// ready backend.
    fn in_namespace(&self, namespace: &str, path: &[&str]) -> Option<Vec<Data>> {
        if !self.has_services(namespace) {
            return None;
        }
        let domain = self.namespace_name(namespace);
        let has_backends =
            |service: &&ServiceRow| service.service_type != ServiceType::ExternalName;
        match *path {
            [] => Some(Vec::new()),
            [protocol, label, name] if label != "_dns-sd" => {
                let service = self
                    .view
                    .cluster
                    .shown_service(&Name::new(namespace, name))
                    .filter(has_backends)?;
                let port = port_at(service, protocol, label)?;
                let roster = self.roster(service);
                Some(self.instance(&roster, &roster.endpoints(port)))
            }
            [protocol, label] if label != "_dns-sd" => {
                let mut instances = Vec::new();
                for service in self.services(namespace).filter(has_backends) {
                    if port_at(service, protocol, label).is_some() {
                        let name = &service.name.name;
                        instances.push(Data::Ptr(format!("{name}.{label}.{protocol}.{domain}")));
                    }
                }
                if instances.is_empty() {
                    return None;
                }
                Some(self.only(RecordType::Ptr, || instances))
            }
            _ => {
                let services = self.services(namespace).filter(has_backends);
                self.types(&domain, path, services.flat_map(|service| &service.ports))
            }
        }
    }

    /// A Service is named like a headless one, and is a browsing domain whose instances are its
    /// backends.
    fn in_service(&self, service: &'a ServiceRow, path: &[&str]) -> Option<Vec<Data>> {
        if service.service_type == ServiceType::ExternalName {
            if !path.is_empty() {
                return None;
            }
            return Some(vec![Data::Cname(service.alias()?.to_string())]);
        }
        let roster = match *path {
            [host] | [_, _, host] if !host.starts_with('_') => {
                Roster::around(&self.view.cluster.store, service, host)
            }
            _ => self.roster(service),
        };
        let has_ready = roster.ready().next().is_some();
        if !has_ready {
            return None;
        }
        match *path {
            [] if matches!(self.kind, RecordType::A | RecordType::Aaaa) => {
                Some(self.of_family(roster.ready().flat_map(addresses)))
            }
            [] => {
                let endpoints = service.ports.iter().flat_map(|port| roster.endpoints(port));
                Some(self.instance(&roster, &Vec::from_iter(endpoints)))
            }
            [host] if !host.starts_with('_') => {
                let named = roster.named(host);
                if named.is_empty() {
                    return None;
                }
                Some(self.of_family(named.into_iter().flat_map(addresses)))
            }
            [protocol, label] | [protocol, label, _] if label != "_dns-sd" => {
                let mut endpoints = roster.endpoints(port_at(service, protocol, label)?);
                if let Some(host) = path.get(2) {
                    endpoints.retain(|endpoint| roster.label(endpoint.backend) == *host);
                }
                if endpoints.is_empty() {
                    return None;
                }
                let instance = |endpoint: &PortEndpoint<'_, '_>| {
                    let host = roster.label(endpoint.backend);
                    let domain = self.service_name(service);
                    Data::Ptr(format!("{host}.{label}.{protocol}.{domain}"))
                };
                Some(match (self.kind, path.len()) {
                    (RecordType::Ptr, 2) => endpoints.iter().map(instance).collect(),
                    (RecordType::A | RecordType::Aaaa, 3) => {
                        self.of_family(endpoints.iter().map(|endpoint| endpoint.address))
                    }
                    _ => self.instance(&roster, &endpoints),
                })
            }
            _ => {
                let served = service
                    .ports
                    .iter()
                    .filter(|port| !roster.endpoints(port).is_empty());
                self.types(&self.service_name(service), path, served)
            }
        }
    }

    fn roster(&self, service: &'a ServiceRow) -> Roster<'a> {
        Roster::new(&self.view.cluster.store, service)
    }

    /// The list of a browsing domain's service types, and the empty names on the way to it and to
    /// each type.
    fn types(
        &self,
        domain: &str,
        path: &[&str],
        ports: impl Iterator<Item = &'a ServicePort<'static>>,
    ) -> Option<Vec<Data>> {
        match path {
            ["_udp", "_dns-sd", "_services"] if self.kind == RecordType::Ptr => Some(
                ports
                    .map(|p| Data::Ptr(format!("{}.{}.{domain}", port_label(p), browsing_label(p))))
                    .collect(),
            ),
            ["_udp"] | ["_udp", "_dns-sd"] | ["_udp", "_dns-sd", "_services"] => Some(Vec::new()),
            [protocol] => ports
                .map(protocol_label)
                .any(|label| label == *protocol)
                .then(Vec::new),
            _ => None,
        }
    }

    /// The SRV records of these endpoints, or the TXT record with their Service's count.
    fn instance(&self, roster: &Roster<'_>, endpoints: &[PortEndpoint<'_, '_>]) -> Vec<Data> {
        let srv = |endpoint: &PortEndpoint<'_, '_>| Data::Srv {
            target: self.backend_name(roster, endpoint.backend),
            port: endpoint.port.number,
        };
        match self.kind {
            RecordType::Srv => endpoints.iter().map(srv).collect(),
            RecordType::Txt => {
                let item = self.view.tracker.items().get(&roster.service.name);
                let text = match item.and_then(|item| item.published) {
                    Some(count) => format!("count={count}"),
                    None => String::new(),
                };
                vec![Data::Txt(text)]
            }
            _ => Vec::new(),
        }
    }

    fn of_family(&self, addresses: impl Iterator<Item = IpAddr>) -> Vec<Data> {
        let kind = |ip: &IpAddr| {
            if ip.is_ipv4() {
                RecordType::A
            } else {
                RecordType::Aaaa
            }
        };
        addresses
            .filter(|ip| kind(ip) == self.kind)
            .map(Data::Address)
            .collect()
    }
}

/// Only a file can hold a Service whose name is no DNS label.
pub(super) fn has_name(service: &ServiceRow) -> bool {
    is_label(&service.name.namespace)
        && is_label(&service.name.name)
        && !service.name.name.starts_with('_')
}

fn port_at<'s>(
    service: &'s ServiceRow,
    protocol: &str,
    label: &str,
) -> Option<&'s ServicePort<'static>> {
    let mut ports = service.ports.iter();
    ports.find(|port| {
        [protocol_label(port), browsing_label(port)].contains(&protocol)
            && port_label(port) == label
    })
}
