//! The subsets of an Endpoints object, which only files bring.

use headcount_core::object::Endpoint;
use headcount_core::resource::{Field, Subset};

use super::slice::{port, target};
use crate::source::{Key, Value, fields};

/// Reads one top-level field.
pub(super) fn field<'a>(key: &Key<'a>, value: Value<'_, 'a>, subsets: &mut Vec<Subset<'a>>) {
    if key.name == "subsets" {
        value.items(&mut |value| subsets.push(subset(value)));
    }
}

fn subset<'a>(value: Value<'_, 'a>) -> Subset<'a> {
    let mut subset = Subset::default();
    fields!(value {
        "addresses" => value.items(&mut |value| subset.endpoints.push(address(value, true))),
        "notReadyAddresses" => value.items(&mut |value| subset.endpoints.push(address(value, false))),
        "ports" => {
            value.mark(Field::SubsetPorts);
            value.items(&mut |value| subset.ports.push(port(value)));
        },
    });
    subset
}

fn address<'a>(value: Value<'_, 'a>, ready: bool) -> Endpoint<'a> {
    let mut endpoint = Endpoint {
        ready: Some(ready),
        ..Endpoint::default()
    };
    fields!(value {
        "ip" => endpoint.address = value.text(),
        "hostname" => endpoint.hostname = value.text(),
        "nodeName" => endpoint.node = value.text(),
        "targetRef" => endpoint.target = target(value),
    });
    endpoint
}
