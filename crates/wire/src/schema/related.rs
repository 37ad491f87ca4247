//! The kinds that depend on Services. They are always fetched as JSON, and any version will do.

mod gateway;
mod ingress;
mod webhook;

use headcount_core::related::{BackendRef, Monitor, Namespaces, PortRef, Related};
use headcount_core::resource::Field;
use headcount_core::{Kind, Selector, Str};

use super::workload;
use crate::source::{Key, Value, fields};

/// Reads one top-level field.
pub(super) fn field<'a>(key: &Key<'a>, value: Value<'_, 'a>, kind: Kind, related: &mut Related) {
    match (key.name.as_str(), kind) {
        ("spec", Kind::Ingress) => ingress::spec(value, related),
        ("spec", Kind::Gateway | Kind::ListenerSet) => gateway::spec(value, related),
        ("spec", Kind::ReferenceGrant) => gateway::grant(value, related),
        ("spec", _) if kind.is_route() => gateway::route(value, kind, related),
        ("spec", Kind::ServiceMonitor) => related.monitor = Some(monitor(value)),
        ("spec", Kind::CustomResourceDefinition) => webhook::conversion(value, related),
        ("spec", Kind::APIService) => webhook::client(value, 0, related),
        ("webhooks", Kind::ValidatingWebhookConfiguration | Kind::MutatingWebhookConfiguration) => {
            value.items(&mut |value| webhook::admission(value, related));
        }
        _ => {}
    }
}

fn string(value: Value<'_, '_>) -> Str {
    value.text().to_str()
}

fn strings(value: Value<'_, '_>, into: &mut Vec<Str>) {
    value.items(&mut |value| into.push(string(value)));
}

/// A string that has a default.
fn string_or(value: Value<'_, '_>, field: &mut Str) {
    let text = string(value);
    if !text.is_empty() {
        *field = text;
    }
}

fn selector(value: Value<'_, '_>) -> Selector {
    let object = workload::selector(value).unwrap_or_default();
    Selector::from_object(&object).unwrap_or_else(|error| {
        value.refuse(&format!("is invalid: {error}"));
        Selector::default()
    })
}

/// A reference to a Service that has yet to be read, from the rule or webhook at index `part`.
fn blank_backend(part: usize) -> BackendRef {
    let mut backend = BackendRef::default();
    backend.target.kind = "Service".into();
    backend.weight = 1;
    backend.part = part;
    backend
}

/// Reads the name of the backend that will stand at `index`.
fn backend_name(value: Value<'_, '_>, index: usize, backend: &mut BackendRef) {
    value.mark(Field::Backend(index));
    backend.target.name = string(value);
}

/// The same for its port, a number or a name.
fn backend_port(value: Value<'_, '_>, index: usize, backend: &mut BackendRef) {
    value.mark(Field::BackendPort(index));
    match value.port_or_name() {
        (_, name) if !name.is_empty() => backend.port = PortRef::Name(name.to_str()),
        (0, _) => {}
        (number, _) => backend.port = PortRef::Number(number),
    }
}

fn monitor(value: Value<'_, '_>) -> Monitor {
    let mut monitor = Monitor::default();
    let mut is_any = false;
    let mut names = Vec::new();
    fields!(value {
        "selector" => {
            value.mark(Field::Selector);
            monitor.selector = selector(value);
        },
        "namespaceSelector" => fields!(value {
            "any" => is_any = value.flag() == Some(true),
            "matchNames" => strings(value, &mut names),
        }),
        "endpoints" => value.items(&mut |value| {
            let mut port = Str::default();
            fields!(value {
                "port" => {
                    value.mark(Field::BackendPort(monitor.ports.len()));
                    port = string(value);
                },
            });
            monitor.ports.push(port);
        }),
    });
    if is_any {
        monitor.namespaces = Namespaces::All;
    } else if !names.is_empty() {
        monitor.namespaces = Namespaces::Named(names);
    }
    monitor
}
