//! The fleet's names in DNS, under `fleet.ZONE`.
//!
//! Resolvers reorder addresses, so weight is given by choosing: an answer has those of one cluster.

use std::net::IpAddr;

use super::merge::Fleet;
use super::record::{FleetPort, Record as FleetRecord};
use super::steering::{Part, sockets, takers};
use super::weights::stretch;
use crate::model::dns::{address_label, canonical, is_name, labelled_address, within};
use crate::model::object::Protocol;
use crate::model::{Name, Time, distinct};
use crate::query::discovery::{Data, Record, RecordType, Resolution, Verdict, Zone};

/// An answer whose SRV records differ in weight.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WeightedResolution {
    /// The records.
    pub resolution: Resolution,
    /// The weight of each of its `answers`, if they are SRV records.
    pub weights: Vec<u16>,
}

impl Fleet {
    /// Answers a DNS question. `draw` is a random number from 0 up to 1, and chooses the cluster.
    ///
    /// `None` says SERVFAIL, on which resolvers ask another server or keep what they had. That is
    /// the answer of a fleet without Services, whose store may have been emptied.
    pub fn resolve(
        &self,
        now: Time,
        zone: &Zone,
        name: &str,
        kind: RecordType,
        draw: f64,
    ) -> Option<WeightedResolution> {
        let name = canonical(name);
        let Some(relative) = within(&name, zone.name.as_str()) else {
            return Some(WeightedResolution::default());
        };
        let path = Vec::from_iter(relative.rsplit_terminator('.'));
        if !self.is_synced() || (path.first() == Some(&"fleet") && self.names().next().is_none()) {
            return None;
        }
        let mut lookup = Lookup {
            zone,
            kind,
            draw,
            weights: Vec::new(),
            additionals: Vec::new(),
        };
        let data = match path[..] {
            ["fleet", namespace, service, ref rest @ ..] => {
                let service = Name::new(namespace, service);
                let parts = self.parts(now, &service);
                parts.and_then(|parts| lookup.in_service(&service, parts, rest))
            }
            ["fleet", namespace] => self.has_namespace(namespace).then(Vec::new),
            ["fleet" | "dns"] => Some(Vec::new()),
            ["dns", "ns"] => Some(lookup.of_family(zone.server_addresses.iter().copied())),
            [] => Some(lookup.apex()),
            _ => None,
        };
        Some(lookup.finish(&name, data))
    }
}

/// Where a cluster can be reached.
enum Host {
    Ip(IpAddr),
    Named(String),
}

/// A cluster's IP addresses, or its host names if it has none.
fn hosts(record: &FleetRecord) -> Vec<Host> {
    if record.endpoints.is_empty() {
        let names = record.hostnames.iter().map(|name| canonical(name));
        return names
            .filter(|name| is_name(name))
            .map(Host::Named)
            .collect();
    }
    let ips = distinct(record.endpoints.iter().map(|it| it.address));
    ips.into_iter().map(Host::Ip).collect()
}

fn protocol_label(port: &FleetPort) -> &'static str {
    match port.protocol {
        Protocol::Tcp => "_tcp",
        Protocol::Udp => "_udp",
        Protocol::Sctp => "_sctp",
    }
}

/// A search for the records of one type. Its methods give `None` where there is no such name.
struct Lookup<'a> {
    zone: &'a Zone,
    kind: RecordType,
    draw: f64,
    weights: Vec<u16>,
    additionals: Vec<Record>,
}

impl Lookup<'_> {
    /// The serial stands still, since no answer can be copied to a secondary server.
    fn soa(&self) -> Data {
        self.zone.soa(1)
    }

    fn apex(&self) -> Vec<Data> {
        match self.kind {
            RecordType::Soa | RecordType::Any => vec![self.soa()],
            RecordType::Ns => vec![Data::Ns(self.zone.under("ns.dns"))],
            _ => Vec::new(),
        }
    }

    fn wants(&self, ip: IpAddr) -> bool {
        match self.kind {
            RecordType::A => ip.is_ipv4(),
            RecordType::Aaaa => ip.is_ipv6(),
            kind => kind == RecordType::Any,
        }
    }

    fn of_family(&self, ips: impl IntoIterator<Item = IpAddr>) -> Vec<Data> {
        let wanted = ips.into_iter().filter(|ip| self.wants(*ip));
        wanted.map(Data::Address).collect()
    }

    fn in_service(
        &mut self,
        service: &Name,
        parts: Vec<Part<'_>>,
        path: &[&str],
    ) -> Option<Vec<Data>> {
        let is_meant = |port: &FleetPort| match path {
            [] => true,
            [protocol] => protocol_label(port) == *protocol,
            [protocol, label] => {
                let is_port = |text: &str| port.name == text || port.port.to_string() == text;
                protocol_label(port) == *protocol && label.strip_prefix('_').is_some_and(is_port)
            }
            _ => false,
        };
        let mut records = parts.iter().map(|part| part.record);
        if let [label] = path
            && let Some(ip) = labelled_address(label)
        {
            let is_there = records.any(|it| it.endpoints.iter().any(|it| it.address == ip));
            return is_there.then(|| self.of_family([ip]));
        }
        if !path.is_empty() && !records.any(|it| it.ports.iter().any(is_meant)) {
            return None;
        }
        Some(match (path, self.kind) {
            ([] | [_, _], RecordType::Srv) => self.all_weighted(service, parts, is_meant),
            ([], _) => self.one_drawn(parts),
            _ => Vec::new(),
        })
    }

    /// The addresses of one of the clusters that have some of the family, or one of its host names.
    fn one_drawn(&self, parts: Vec<Part<'_>>) -> Vec<Data> {
        let is_for_hosts = matches!(
            self.kind,
            RecordType::A | RecordType::Aaaa | RecordType::Cname | RecordType::Any
        );
        let mut choices = Vec::new();
        for (part, hosts) in takers(parts, hosts) {
            let share = part.weight / hosts.len() as f64;
            let mut ips = Vec::new();
            for host in hosts {
                match host {
                    Host::Ip(ip) => ips.push(ip),
                    // A name has one alias, so each host name is a choice of its own.
                    Host::Named(name) if is_for_hosts => {
                        choices.push((share, vec![Data::Cname(name)]))
                    }
                    Host::Named(_) => {}
                }
            }
            if !ips.is_empty() {
                choices.push((part.weight, self.of_family(ips)));
            }
        }
        // Beside an alias, a cluster with no address of this type answers that there is none. Else a
        // resolver would always get the alias, keep it for every type, and send all traffic there.
        let is_alias = |(_, data): &(f64, Vec<Data>)| matches!(data[..], [Data::Cname(_)]);
        if !choices.iter().any(is_alias) {
            choices.retain(|(_, data)| !data.is_empty());
        }
        let mut left = self.draw * choices.iter().map(|(weight, _)| weight).sum::<f64>();
        let mut drawn = Vec::new();
        for (weight, data) in choices {
            drawn = data;
            left -= weight;
            if left < 0.0 {
                break;
            }
        }
        drawn
    }

    /// An SRV record for each address and port, among which its cluster's weight is shared.
    fn all_weighted(
        &mut self,
        service: &Name,
        parts: Vec<Part<'_>>,
        is_meant: impl Fn(&FleetPort) -> bool,
    ) -> Vec<Data> {
        let own = format!(
            "{}.{}.fleet.{}",
            service.name, service.namespace, self.zone.name
        );
        let targets = |record: &FleetRecord| {
            let mut targets = Vec::new();
            for socket in sockets(record, &is_meant) {
                let name = format!("{}.{own}", address_label(socket.ip()));
                targets.push((name, socket.port(), Some(socket.ip())));
            }
            for host in hosts(record) {
                let Host::Named(name) = host else { break };
                let ports = record.ports.iter().filter(|port| is_meant(port));
                targets.extend(ports.map(|port| (name.clone(), port.port, None)));
            }
            targets.retain(|(name, ..)| is_name(name));
            targets
        };
        let mut all = Vec::new();
        for (part, targets) in takers(parts, targets) {
            let share = part.weight / targets.len() as f64;
            all.extend(targets.into_iter().map(|target| (target, share)));
        }
        all.sort_unstable_by(|one, other| one.0.cmp(&other.0));
        // Clusters behind one address are one record.
        all.dedup_by(|next, kept| {
            let is_same = next.0 == kept.0;
            if is_same {
                kept.1 += next.1;
            }
            is_same
        });
        // HAProxy divides an SRV weight by 256, so small ones would all be equal.
        let weights = stretch(&Vec::from_iter(all.iter().map(|it| it.1)), u16::MAX.into());
        self.weights = weights.into_iter().map(|weight| weight as u16).collect();
        let mut data = Vec::new();
        for ((target, port, ip), _) in all {
            self.additionals.extend(ip.map(|ip| Record {
                name: target.clone(),
                data: Data::Address(ip),
            }));
            data.push(Data::Srv { target, port });
        }
        self.additionals.dedup();
        data
    }

    fn finish(self, name: &str, data: Option<Vec<Data>>) -> WeightedResolution {
        let mut resolution = Resolution {
            verdict: if data.is_some() {
                Verdict::Found
            } else {
                Verdict::NoSuchName
            },
            ..Resolution::default()
        };
        let data = data.unwrap_or_default();
        if data.is_empty() {
            resolution.authority.push(Record {
                name: self.zone.name.to_string(),
                data: self.soa(),
            });
        }
        let record = |data| Record {
            name: name.to_owned(),
            data,
        };
        resolution.answers = data.into_iter().map(record).collect();
        resolution.additionals = self.additionals;
        WeightedResolution {
            resolution,
            weights: self.weights,
        }
    }
}
