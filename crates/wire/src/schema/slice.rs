//! An EndpointSlice's ports and endpoints.

use headcount_core::object::{AddressType, Endpoint, Port, Slice, Target};
use headcount_core::traffic::Hints;

use super::pod::protocol;
use crate::source::{Key, Value, fields};

/// Reads one top-level field.
pub(super) fn field<'a>(
    key: &Key<'a>,
    value: Value<'_, 'a>,
    slice: &mut Slice<'a>,
    hints: &mut Hints,
) {
    match (key.number, key.name.as_str()) {
        (2, _) | (_, "endpoints") => {
            value.items(&mut |value| slice.endpoints.push(endpoint(value, hints)))
        }
        (3, _) | (_, "ports") => value.items(&mut |value| slice.ports.push(port(value))),
        (4, _) | (_, "addressType") => {
            slice.address_type = value.choice(AddressType::from_name, "IPv4, IPv6 or FQDN")
        }
        _ => {}
    }
}

pub(super) fn port<'a>(value: Value<'_, 'a>) -> Port<'a> {
    let mut port = Port::default();
    fields!(value {
        "name" / 1 => port.name = value.text(),
        "protocol" / 2 => port.protocol = protocol(value),
        // The server stores any 32-bit number here. One that is no port must not cost the slice its
        // endpoints.
        "port" / 3 => port.number = value.number::<i32>().unwrap_or(0).try_into().unwrap_or(0),
        "appProtocol" / 4 => port.app_protocol = value.text(),
    });
    port
}

fn endpoint<'a>(value: Value<'_, 'a>, hints: &mut Hints) -> Endpoint<'a> {
    let mut endpoint = Endpoint::default();
    let mut address = None;
    let mut is_hinted = false;
    fields!(value {
        "addresses" / 1 => value.items(&mut |value| {
            if address.is_none() {
                address = Some(value.text());
            }
        }),
        "conditions" / 2 => fields!(value {
            "ready" / 1 => endpoint.ready = value.flag(),
            "serving" / 2 => endpoint.serving = value.flag(),
            "terminating" / 3 => endpoint.terminating = value.flag(),
        }),
        "hostname" / 3 => endpoint.hostname = value.text(),
        "targetRef" / 4 => endpoint.target = target(value),
        "nodeName" / 6 => endpoint.node = value.text(),
        "zone" / 7 => endpoint.zone = value.text(),
        "hints" / 8 => value.leniently(|value| {
            fields!(value {
                "forZones" / 1 => value.items(&mut |_| is_hinted = true),
                "forNodes" / 2 => value.items(&mut |_| is_hinted = true),
            });
        }),
    });
    hints.are_lacking |= !is_hinted && endpoint.ready != Some(false);
    Endpoint {
        address: address.unwrap_or_default(),
        ..endpoint
    }
}

/// A reference with neither a name nor a UID refers to nothing. Counting it would make all such
/// endpoints one backend.
pub(super) fn target<'a>(value: Value<'_, 'a>) -> Option<Target<'a>> {
    let mut target = Target::default();
    fields!(value {
        "kind" / 1 => target.kind = value.text(),
        "namespace" / 2 => target.namespace = value.text(),
        "name" / 3 => target.name = value.text(),
        "uid" / 4 => target.uid = value.text(),
    });
    (!target.name.is_empty() || !target.uid.is_empty()).then_some(target)
}
