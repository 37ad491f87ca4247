//! The Gateway API's routes, Gateways, ListenerSets and ReferenceGrants.

use headcount_core::related::{
    GATEWAY_GROUP, Listener, Match, Namespaces, Parameter, ParentRef, PortRef, Related, Rule,
    Target,
};
use headcount_core::resource::Field;
use headcount_core::{Kind, Selector, Str};

use super::{backend_name, backend_port, blank_backend, selector, string, string_or, strings};
use crate::source::{Value, fields};

pub(super) fn route(value: Value<'_, '_>, kind: Kind, route: &mut Related) {
    fields!(value {
        "parentRefs" => value.items(&mut |value| parent(value, route)),
        "hostnames" => strings(value, &mut route.hostnames),
        "rules" => value.items(&mut |value| rule(value, kind, route)),
    });
}

fn parent(value: Value<'_, '_>, route: &mut Related) {
    let mut parent = ParentRef::default();
    parent.target.group = GATEWAY_GROUP.into();
    parent.target.kind = "Gateway".into();
    fields!(value {
        "group" => parent.target.group = group(value),
        "kind" => string_or(value, &mut parent.target.kind),
        "namespace" => parent.target.namespace = string(value),
        "name" => {
            value.mark(Field::Parent(route.parents.len()));
            parent.target.name = string(value);
        },
        "sectionName" => parent.section = string(value),
        "port" => parent.port = value.number(),
    });
    route.parents.push(parent);
}

/// Meshes take `core` for the group that has no name.
fn group(value: Value<'_, '_>) -> Str {
    Some(string(value))
        .filter(|it| it != "core")
        .unwrap_or_default()
}

fn rule(value: Value<'_, '_>, kind: Kind, route: &mut Related) {
    let mut rule = Rule::default();
    fields!(value {
        "matches" => value.items(&mut |value| rule.matches.push(request(value, kind))),
        "filters" => value.items(&mut |value| rule.filters.push(filter(value, route))),
        "backendRefs" => value.items(&mut |value| backend(value, false, route)),
    });
    route.rules.push(rule);
}

/// Returns its type.
fn filter(value: Value<'_, '_>, route: &mut Related) -> Str {
    let mut name = Str::default();
    fields!(value {
        "type" => name = string(value),
        "requestMirror" => fields!(value {
            "backendRef" => backend(value, true, route),
        }),
    });
    name
}

fn backend(value: Value<'_, '_>, is_mirror: bool, route: &mut Related) {
    // Its place is kept, since its own filters may add mirrors while it is read.
    let index = route.backends.len();
    let mut backend = blank_backend(route.rules.len());
    route.backends.push(backend.clone());
    fields!(value {
        "group" => backend.target.group = group(value),
        "kind" => string_or(value, &mut backend.target.kind),
        "namespace" => backend.target.namespace = string(value),
        "name" => backend_name(value, index, &mut backend),
        "port" => backend_port(value, index, &mut backend),
        "weight" => backend.weight = value.number().unwrap_or(1),
        "filters" => if !is_mirror {
            value.items(&mut |value| drop(filter(value, route)));
        },
    });
    if backend.target.name.is_empty() {
        value.refuse("has no name");
    } else if backend.target.is_service() && !matches!(backend.port, PortRef::Number(_)) {
        value.refuse("is a Service, and so needs a port by number");
    }
    if is_mirror {
        backend.is_mirror = true;
        backend.weight = 0;
    }
    route.backends[index] = backend;
}

fn request(value: Value<'_, '_>, kind: Kind) -> Match {
    let mut wanted = Match::default();
    wanted.path_type = "PathPrefix".into();
    wanted.path = "/".into();
    fields!(value {
        "path" => fields!(value {
            "type" => string_or(value, &mut wanted.path_type),
            "value" => string_or(value, &mut wanted.path),
        }),
        "method" => match kind {
            Kind::GRPCRoute => grpc_method(value, &mut wanted),
            _ => wanted.method = string(value),
        },
        "headers" => value.items(&mut |value| {
            fields!(value {
                "name" => wanted.headers.push(string(value)),
            });
        }),
        "queryParams" => value.items(&mut |value| wanted.query.push(parameter(value))),
    });
    wanted
}

fn grpc_method(value: Value<'_, '_>, wanted: &mut Match) {
    let mut service = Str::default();
    let mut method = Str::default();
    let mut path_type = Str::from("Exact");
    let is_present = fields!(value {
        "type" => string_or(value, &mut path_type),
        "service" => service = string(value),
        "method" => method = string(value),
    });
    if is_present {
        wanted.path_type = path_type;
        wanted.path = format!("/{service}/{method}").into();
    }
}

fn parameter(value: Value<'_, '_>) -> Parameter {
    let mut parameter = Parameter::default();
    fields!(value {
        "type" => parameter.is_pattern = value.text() == "RegularExpression",
        "name" => parameter.name = string(value),
        "value" => parameter.value = string(value),
    });
    parameter
}

/// A Gateway's or a ListenerSet's.
pub(super) fn spec(value: Value<'_, '_>, gateway: &mut Related) {
    fields!(value {
        "gatewayClassName" => gateway.class = string(value),
        "parentRef" => parent(value, gateway),
        "listeners" => value.items(&mut |value| gateway.listeners.push(listener(value))),
        "allowedListeners" => fields!(value {
            "namespaces" => gateway.listener_sets = namespaces(value),
        }),
    });
}

fn listener(value: Value<'_, '_>) -> Listener {
    let mut listener = Listener::default();
    fields!(value {
        "name" => listener.name = string(value),
        "hostname" => listener.hostname = string(value),
        "port" => listener.port = value.number().unwrap_or(0),
        "protocol" => listener.protocol = string(value),
        "allowedRoutes" => fields!(value {
            "namespaces" => listener.namespaces = namespaces(value).unwrap_or_default(),
            "kinds" => value.items(&mut |value| listener.kinds.push(target(value, GATEWAY_GROUP))),
        }),
    });
    listener
}

/// `None` for `None`, and where nothing is said.
fn namespaces(value: Value<'_, '_>) -> Option<Namespaces> {
    let mut from = Str::default();
    let mut labels = Selector::default();
    fields!(value {
        "from" => from = string(value),
        "selector" => labels = selector(value),
    });
    match from.as_str() {
        "Same" => Some(Namespaces::Same),
        "All" => Some(Namespaces::All),
        "Selector" => Some(Namespaces::Selected(labels)),
        _ => None,
    }
}

pub(super) fn grant(value: Value<'_, '_>, grant: &mut Related) {
    fields!(value {
        "from" => value.items(&mut |value| grant.grant_from.push(target(value, ""))),
        "to" => value.items(&mut |value| grant.grant_to.push(target(value, ""))),
    });
}

fn target(value: Value<'_, '_>, default_group: &str) -> Target {
    let mut target = Target::default();
    target.group = default_group.into();
    fields!(value {
        "group" => target.group = group(value),
        "kind" => target.kind = string(value),
        "namespace" => target.namespace = string(value),
        "name" => target.name = string(value),
    });
    target
}
