//! What the API server calls: admission and conversion webhooks, and aggregated APIs.

use headcount_core::related::{PortRef, Related, Webhook, WriteRule};

use super::{backend_name, backend_port, blank_backend, selector, string, strings};
use crate::source::{Value, fields};

pub(super) fn admission(value: Value<'_, '_>, configuration: &mut Related) {
    let mut webhook = Webhook::default();
    fields!(value {
        "name" => webhook.name = string(value),
        "clientConfig" => client(value, configuration.webhooks.len(), configuration),
        "failurePolicy" => webhook.fails_open = value.text() == "Ignore",
        "rules" => value.items(&mut |value| webhook.rules.push(rule(value))),
        "namespaceSelector" => webhook.namespace_selector = selector(value),
        "objectSelector" => webhook.object_selector = selector(value),
        "matchConditions" => value.items(&mut |_| webhook.has_conditions = true),
    });
    configuration.webhooks.push(webhook);
}

fn rule(value: Value<'_, '_>) -> WriteRule {
    let mut rule = WriteRule::default();
    fields!(value {
        "operations" => strings(value, &mut rule.operations),
        "apiGroups" => strings(value, &mut rule.groups),
        "apiVersions" => strings(value, &mut rule.versions),
        "resources" => strings(value, &mut rule.resources),
        "scope" => rule.scope = string(value),
    });
    rule
}

/// The spec of a CustomResourceDefinition. Its schemas are never decoded.
pub(super) fn conversion(value: Value<'_, '_>, definition: &mut Related) {
    let mut has_webhook = false;
    fields!(value {
        "conversion" => fields!(value {
            "strategy" => has_webhook = value.text() == "Webhook",
            "webhookClientConfig" => client(value, 0, definition),
            "webhook" => fields!(value {
                "clientConfig" => client(value, 0, definition),
            }),
        }),
    });
    if !has_webhook {
        definition.backends.clear();
    }
}

/// A `clientConfig`, or the spec of an APIService. Without `service`, it depends on none.
pub(super) fn client(value: Value<'_, '_>, part: usize, related: &mut Related) {
    let index = related.backends.len();
    let mut backend = blank_backend(part);
    backend.port = PortRef::Number(443);
    fields!(value {
        "service" => fields!(value {
            "namespace" => backend.target.namespace = string(value),
            "name" => backend_name(value, index, &mut backend),
            "port" => backend_port(value, index, &mut backend),
        }),
    });
    if !backend.target.name.is_empty() {
        related.backends.push(backend);
    }
}
