//! The names in the zone, and the records at each.
//!
//! A path is a name's labels below the zone, from the right. Nothing is stored: a lookup walks down to one Service and
//! reads its slices.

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
}

impl View<'_> {
    /// Answers a DNS question.
    pub fn resolve(self, zone: &Zone, name: &str, kind: RecordType) -> Resolution {
        use RecordType::{A, Aaaa, Any, Cname, Ptr, Soa, Srv, Txt};
        let (mut name, mut resolution) = (canonical(name), Resolution::default());
        let lookup = |kind| Lookup {
            view: self,
            zone,
            kind,
        };
        let kinds = if kind == Any {
            &[Soa, A, Aaaa, Srv, Ptr, Txt][..]
        } else {
            &[kind]
        };
        let (apex, data) = loop {
            let mut nodes = kinds.iter().filter_map(|kind| lookup(*kind).find(&name));
            let Some(first) = nodes.next() else {
                return resolution;
            };
            let has_data = |node: &Node| node.data.as_ref().is_none_or(|data| !data.is_empty());
            let Node { apex, data } = if has_data(&first) {
                first
            } else {
                nodes.find(has_data).unwrap_or(first)
            };
            resolution.verdict = if data.is_some() {
                Verdict::Found
            } else {
                Verdict::NoSuchName
            };
            let data = data.unwrap_or_default();
            let ([Data::Cname(target)], false) = (&data[..], matches!(kind, Cname | Any)) else {
                break (apex, data);
            };
            resolution.aliases.push(Record {
                name,
                data: data[0].clone(),
            });
            if resolution.aliases.len() == MOST_ALIASES
                || resolution.aliases.iter().any(|a| a.name == *target)
            {
                return resolution;
            }
            name = target.clone();
        };
        resolution.answers = records(&name, data);
        if resolution.answers.is_empty() {
            resolution.authority.push(Record {
                name: apex,
                data: lookup(Soa).soa(),
            });
        }
        resolution.additionals = self
            .additionals(zone, &resolution.answers)
            .unwrap_or_default();
        resolution
    }

    /// What RFC 6763 asks for in section 12: an instance's SRV and TXT records, and a target's addresses.
    fn additionals(self, zone: &Zone, answers: &[Record]) -> Option<Vec<Record>> {
        let mut all = (answers.len() <= MOST_ADDITIONALS).then(|| answers.to_vec())?;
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
                    all.extend(records(
                        &name,
                        Lookup {
                            view: self,
                            zone,
                            kind,
                        }
                        .find(&name)?
                        .data?,
                    ));
                }
            }
            if all.len() > answers.len() + MOST_ADDITIONALS {
                return None;
            }
        }
        Some(all.split_off(answers.len()))
    }
}

/// Leaves out what points to a name that DNS cannot carry, as when several long labels meet a long zone.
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
pub(super) struct Node {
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
    fn find(&self, name: &str) -> Option<Node> {
        let Some(relative) = within(name, self.zone.name.as_str()) else {
            return self.reverse(name);
        };
        let path: Vec<_> = relative
            .rsplit('.')
            .filter(|_| !relative.is_empty())
            .collect();
        Some(Node {
            apex: self.zone.name.to_string(),
            data: self.in_zone(&path),
        })
    }

    /// The records that `make` gives, if they are of the type that is wanted.
    pub fn only(&self, kind: RecordType, make: &dyn Fn() -> Vec<Data>) -> Vec<Data> {
        if self.kind == kind {
            make()
        } else {
            Vec::new()
        }
    }

    fn under(&self, labels: &str) -> String {
        let name = format!("{labels}.{}", self.zone.name);
        if is_name(&name) {
            name
        } else {
            self.zone.name.to_string()
        }
    }

    fn soa(&self) -> Data {
        // Serial numbers wrap.
        let serial = self.view.generation() as u32;
        Data::Soa {
            server: self.under("ns.dns"),
            mailbox: self.under("hostmaster"),
            serial,
        }
    }

    pub fn apex(&self) -> Vec<Data> {
        match self.kind {
            RecordType::Soa => vec![self.soa()],
            RecordType::Ns => vec![Data::Ns(self.under("ns.dns"))],
            _ => Vec::new(),
        }
    }

    fn in_zone(&self, path: &[&str]) -> Option<Vec<Data>> {
        Some(match path {
            [] => self.apex(),
            ["svc" | "dns" | "_udp"] | ["_udp", "_dns-sd"] => Vec::new(),
            ["dns", "ns"] => self.of_family(&mut self.zone.server_addresses.iter().copied()),
            ["dns-version"] => self.only(RecordType::Txt, &|| vec![Data::Txt(SCHEMA.into())]),
            ["_udp", "_dns-sd", "b" | "lb"] => self.only(RecordType::Ptr, &|| {
                let namespaces = self.view.cluster.store.services.table.namespaces();
                let served =
                    namespaces.filter(|namespace| self.services(namespace).next().is_some());
                served
                    .map(|namespace| Data::Ptr(self.namespace_name(namespace)))
                    .collect()
            }),
            ["svc", namespace, name, rest @ ..] if !name.starts_with('_') => self.in_service(
                self.view
                    .cluster
                    .shown_service(&Name::new(*namespace, *name))?,
                rest,
            )?,
            ["svc", namespace, rest @ ..] => self.in_namespace(namespace, rest)?,
            _ => return None,
        })
    }

    fn services(&self, namespace: &str) -> impl Iterator<Item = &'a ServiceRow> {
        let cluster = self.view.cluster;
        let rows = cluster.store.services.table.in_namespace(namespace, None);
        rows.filter(|service| has_name(service) && cluster.shows_service(service))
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

    /// A namespace is a browsing domain whose instances are Services. They are there even with no ready backend.
    fn in_namespace(&self, namespace: &str, path: &[&str]) -> Option<Vec<Data>> {
        self.services(namespace).next()?;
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
                let (port, roster) = (port_at(service, protocol, label)?, self.roster(service));
                Some(self.instance(&roster, &roster.endpoints(port)))
            }
            [protocol, label] if label != "_dns-sd" => {
                let offering = self.services(namespace).filter(has_backends);
                let instances: Vec<_> = (offering
                    .filter(|service| port_at(service, protocol, label).is_some()))
                .map(|service| {
                    Data::Ptr(format!("{}.{label}.{protocol}.{domain}", service.name.name))
                })
                .collect();
                (!instances.is_empty()).then(|| self.only(RecordType::Ptr, &|| instances.clone()))
            }
            _ => self.types(
                &domain,
                path,
                &mut self
                    .services(namespace)
                    .filter(has_backends)
                    .flat_map(|s| &s.ports),
            ),
        }
    }

    /// A Service is named like a headless one, and is a browsing domain whose instances are its backends.
    fn in_service(&self, service: &'a ServiceRow, path: &[&str]) -> Option<Vec<Data>> {
        if service.service_type == ServiceType::ExternalName {
            return Some(vec![Data::Cname(
                service.alias().filter(|_| path.is_empty())?.to_string(),
            )]);
        }
        let roster = match *path {
            [host] | [_, _, host] if !host.starts_with('_') => {
                Roster::around(&self.view.cluster.store, service, host)
            }
            _ => self.roster(service),
        };
        roster.ready().next()?;
        match *path {
            [] if matches!(self.kind, RecordType::A | RecordType::Aaaa) => {
                Some(self.of_family(&mut roster.ready().flat_map(addresses)))
            }
            [] => Some(self.instance(
                &roster,
                &Vec::from_iter(service.ports.iter().flat_map(|p| roster.endpoints(p))),
            )),
            [host] if !host.starts_with('_') => {
                let named = Some(roster.named(host)).filter(|named| !named.is_empty())?;
                Some(self.of_family(&mut named.into_iter().flat_map(addresses)))
            }
            [protocol, label] | [protocol, label, _] if label != "_dns-sd" => {
                let mut endpoints = roster.endpoints(port_at(service, protocol, label)?);
                endpoints.retain(|endpoint| {
                    path.get(2)
                        .is_none_or(|host| roster.label(endpoint.backend) == *host)
                });
                endpoints.first()?;
                let instance = |endpoint: &PortEndpoint<'_, '_>| {
                    let (host, domain) =
                        (roster.label(endpoint.backend), self.service_name(service));
                    Data::Ptr(format!("{host}.{label}.{protocol}.{domain}"))
                };
                Some(match (self.kind, path.len()) {
                    (RecordType::Ptr, 2) => endpoints.iter().map(instance).collect(),
                    (RecordType::A | RecordType::Aaaa, 3) => {
                        self.of_family(&mut endpoints.iter().map(|endpoint| endpoint.address))
                    }
                    _ => self.instance(&roster, &endpoints),
                })
            }
            _ => {
                let mut served = service
                    .ports
                    .iter()
                    .filter(|port| !roster.endpoints(port).is_empty());
                self.types(&self.service_name(service), path, &mut served)
            }
        }
    }

    fn roster(&self, service: &'a ServiceRow) -> Roster<'a> {
        Roster::new(&self.view.cluster.store, service)
    }

    /// The list of a browsing domain's service types, and the empty names on the way to it and to each type.
    fn types(
        &self,
        domain: &str,
        path: &[&str],
        ports: &mut dyn Iterator<Item = &ServicePort<'static>>,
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
                let published = self
                    .view
                    .tracker
                    .items()
                    .get(&roster.service.name)
                    .and_then(|s| s.published);
                vec![Data::Txt(
                    published
                        .map(|count| format!("count={count}"))
                        .unwrap_or_default(),
                )]
            }
            _ => Vec::new(),
        }
    }

    fn of_family(&self, addresses: &mut dyn Iterator<Item = IpAddr>) -> Vec<Data> {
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
