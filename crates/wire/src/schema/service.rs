//! A Service's spec and status.

use headcount_core::Text;
use headcount_core::object::{
    AddressType, Pairs, Protocol, Service, ServicePort, ServiceType, TargetPort,
};
use headcount_core::resource::Field;
use headcount_core::traffic::{Topology, Traffic};

use super::pod::protocol;
use crate::source::{Key, Value, fields, sort};

/// Reads one top-level field.
pub(super) fn field<'a>(
    key: &Key<'a>,
    value: Value<'_, 'a>,
    service: &mut Service<'a>,
    traffic: &mut Traffic,
) {
    match (key.number, key.name.as_str()) {
        (2, _) | (_, "spec") => spec(value, service, traffic),
        (3, _) | (_, "status") => status(value, service),
        _ => {}
    }
}

fn spec<'a>(value: Value<'_, 'a>, service: &mut Service<'a>, traffic: &mut Traffic) {
    const TYPES: &str = "ClusterIP, NodePort, LoadBalancer or ExternalName";
    let mut first_ip = Text::default();
    fields!(value {
        "ports" / 1 => value.items(&mut |value| service.ports.push(port(value, service.ports.len()))),
        "selector" / 2 => selector(value, &mut service.selector),
        "clusterIP" / 3 => first_ip = value.text(),
        "type" / 4 => service.service_type = value.choice(ServiceType::from_name, TYPES),
        "externalIPs" / 5 => value.texts(&mut service.external_ips),
        "externalName" / 10 => service.external_name = value.text(),
        "externalTrafficPolicy" / 11 => traffic.is_external_local = value.text_if_any() == "Local",
        "publishNotReadyAddresses" / 13 => service.publish_not_ready = value.flag() == Some(true),
        "clusterIPs" / 18 => value.texts(&mut service.cluster_ips),
        "ipFamilies" / 19 => value.items(&mut |value| {
            service.families.push(value.choice(AddressType::from_name, "IPv4 or IPv6"));
        }),
        "internalTrafficPolicy" / 22 => traffic.is_internal_local = value.text_if_any() == "Local",
        "trafficDistribution" / 23 => {
            let prefers = value.text_if_any().starts_with("Prefer");
            traffic.topology = prefers.then_some(Topology::Field);
        },
    });
    sort(&mut service.selector);
    service.cluster_ips.retain(|ip| !ip.is_empty());
    if service.cluster_ips.is_empty() && !first_ip.is_empty() {
        service.cluster_ips.push(first_ip);
    }
    if service.cluster_ips.iter().any(|ip| ip == "None") {
        service.headless = true;
        service.cluster_ips.clear();
    }
}

fn selector<'a>(value: Value<'_, 'a>, selector: &mut Pairs<'a>) {
    if value.is_protobuf() {
        value.pairs(selector);
        return;
    }
    value.mark(Field::Selector);
    value.fields(&mut |key, value| {
        if value.is_within_limit() {
            let place = value.place();
            value.mark_at(place, || Field::SelectorLabel(key.name.to_str()));
            selector.push((key.name.clone(), value.text()));
        }
    });
}

fn port<'a>(value: Value<'_, 'a>, index: usize) -> ServicePort<'a> {
    let mut place = None;
    let mut name = Text::default();
    let mut app_protocol = Text::default();
    let mut target = (0, Text::default());
    let mut number = 0;
    let mut transport = Protocol::default();
    fields!(value {
        "name" / 1 => name = value.text(),
        "protocol" / 2 => transport = protocol(value),
        "port" / 3 => {
            place = place.or(Some(value.place()));
            number = value.number().unwrap_or(0);
        },
        "targetPort" / 4 => {
            place = Some(value.place());
            target = value.port_or_name();
        },
        "appProtocol" / 6 => app_protocol = value.text(),
    });
    if let Some(place) = place {
        value.mark_at(place, || Field::Port(index));
    }
    let target = match target {
        (_, name) if !name.is_empty() => TargetPort::Name(name),
        (0, _) => TargetPort::Number(number),
        (target, _) => TargetPort::Number(target),
    };
    ServicePort {
        name,
        protocol: transport,
        number,
        target,
        app_protocol,
    }
}

fn status<'a>(value: Value<'_, 'a>, service: &mut Service<'a>) {
    fields!(value {
        "loadBalancer" / 1 => fields!(value {
            "ingress" / 1 => value.items(&mut |value| {
                fields!(value {
                    "ip" / 1 => service.ingress_ips.push(value.text()),
                    "hostname" / 2 => service.ingress_hostnames.push(value.text()),
                });
            }),
        }),
    });
    service.ingress_ips.retain(|ip| !ip.is_empty());
    service.ingress_hostnames.retain(|name| !name.is_empty());
}
