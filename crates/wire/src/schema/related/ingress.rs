//! An Ingress, also in the shape of `v1beta1`.

use headcount_core::Str;
use headcount_core::related::{Match, PortRef, Related, Rule};

use super::{backend_name, backend_port, blank_backend, string, string_or};
use crate::source::{Value, fields};

/// The AWS controller's way of saying that an annotation has the backend.
const IN_ANNOTATION: &str = "use-annotation";

pub(super) fn spec(value: Value<'_, '_>, ingress: &mut Related) {
    value.fields(&mut |key, value| match key.name.as_str() {
        "ingressClassName" => ingress.class = string(value),
        "defaultBackend" | "backend" => default_backend(value, ingress),
        "rules" => value.items(&mut |value| host(value, ingress)),
        _ => {}
    });
}

fn default_backend(value: Value<'_, '_>, ingress: &mut Related) {
    if backend(value, ingress) {
        let mut rule = Rule::default();
        rule.is_default = true;
        ingress.rules.push(rule);
    }
}

fn host(value: Value<'_, '_>, ingress: &mut Related) {
    let first = ingress.rules.len();
    let mut host = Str::default();
    fields!(value {
        "host" => host = string(value),
        "http" => fields!(value {
            "paths" => value.items(&mut |value| path(value, ingress)),
        }),
    });
    for rule in &mut ingress.rules[first..] {
        rule.host = host.clone();
    }
}

fn path(value: Value<'_, '_>, ingress: &mut Related) {
    let mut wanted = Match::default();
    wanted.path_type = "ImplementationSpecific".into();
    fields!(value {
        "path" => wanted.path = string(value),
        "pathType" => string_or(value, &mut wanted.path_type),
        "backend" => backend(value, ingress),
    });
    let mut rule = Rule::default();
    rule.matches.push(wanted);
    ingress.rules.push(rule);
}

/// Adds the backend of the rule that comes next, if it is a Service. Returns whether there is any.
fn backend(value: Value<'_, '_>, ingress: &mut Related) -> bool {
    let index = ingress.backends.len();
    let mut backend = blank_backend(ingress.rules.len());
    let is_present = fields!(value {
        "serviceName" => backend_name(value, index, &mut backend),
        "servicePort" => backend_port(value, index, &mut backend),
        "service" => fields!(value {
            "name" => backend_name(value, index, &mut backend),
            "port" => fields!(value {
                "number" => backend_port(value, index, &mut backend),
                "name" => backend_port(value, index, &mut backend),
            }),
        }),
    });
    if !backend.target.name.is_empty() && backend.port != PortRef::Name(IN_ANNOTATION.into()) {
        ingress.backends.push(backend);
    }
    is_present
}
