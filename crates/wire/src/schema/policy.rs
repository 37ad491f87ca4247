//! A NetworkPolicy's types and ingress rules.

use headcount_core::resource::{Field, WorkloadDetails};
use headcount_core::traffic::{Admission, AdmittedPort};

use super::pod::protocol;
use crate::source::{Value, fields};

/// A policy that says nothing isolates its pods and admits nothing.
pub(super) fn blank<'a>() -> WorkloadDetails<'a> {
    let mut details = WorkloadDetails::default();
    details.admission = Some(Admission::default());
    details
}

/// Reads one field of the spec. After a fault it is not known what the policy admits, and its
/// selector still counts.
pub(super) fn field(name: &str, value: Value<'_, '_>, known: &mut Option<Admission>) {
    let Some(mut admission) = known.take() else {
        return;
    };
    value.leniently(|value| {
        match name {
            "policyTypes" => {
                let mut types = Vec::new();
                value.texts(&mut types);
                admission.is_egress_only =
                    !types.is_empty() && !types.iter().any(|it| it == "Ingress");
            }
            "ingress" => value.items(&mut |value| rule(value, &mut admission)),
            _ => {}
        }
        *known = value.notes().problem.is_none().then_some(admission);
    });
}

fn rule(value: Value<'_, '_>, admission: &mut Admission) {
    let ports = &mut admission.ports;
    let before = ports.len();
    fields!(value {
        "ports" => value.items(&mut |value| ports.push(port(value, ports.len()))),
    });
    admission.admits_all |= ports.len() == before;
}

fn port(value: Value<'_, '_>, index: usize) -> AdmittedPort {
    let mut port = AdmittedPort::default();
    fields!(value {
        "protocol" => port.protocol = protocol(value),
        "port" => {
            value.mark(Field::Port(index));
            let (number, name) = value.port_or_name();
            // A placeholder may come to stand for any port.
            if !name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-')) {
                value.refuse("is not the name of a port");
            }
            port.number = number;
            port.name = name.to_str();
        },
        "endPort" => port.end = value.number().unwrap_or(0),
    });
    port
}
