//! Service instances in Consul's catalog, and their names.

use std::net::SocketAddr;

use headcount_core::Name;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::mirror::{Action, Id, Metadata, Place, Reading, Record, Step, Version};

/// Consul has no service without an instance, so a Service with no address gets one with this ID to carry its count.
/// A critical check keeps it out of DNS and of every query for healthy instances.
pub(super) const PLACEHOLDER: &str = "count";
/// consul-k8s removes what it does not know among the instances tagged `k8s`, so ours differs.
const TAG: &str = "headcount";

/// An instance as Consul lists it.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Instance {
    #[serde(rename = "ID")]
    pub id: String,
    pub service: String,
    #[serde(default)]
    tags: Option<Vec<String>>,
    #[serde(default)]
    meta: Option<Metadata>,
    #[serde(default)]
    address: String,
    #[serde(default)]
    port: u16,
    pub modify_index: Version,
}

impl Instance {
    /// Where it belongs, if its ID is one of ours.
    pub fn place(&self) -> Option<(Name, Id)> {
        let mut parts = self.id.splitn(3, '.');
        Some((Name::new(parts.next()?, parts.next()?), Id::parse(parts.next()?)))
    }

    /// `critical` says whether it has the check that a placeholder needs.
    pub fn reading(self, node: &str, service: &Name, critical: bool) -> Reading {
        let socket = self.address.parse().ok().map(|ip| SocketAddr::new(ip, self.port));
        let irregular = self.service != service_name(service)
            || self.tags.is_none_or(|tags| tags != [TAG, node])
            || socket.is_none() && !(critical && self.address.is_empty() && self.port == 0);
        Reading { record: Record::new(self.meta.unwrap_or_default(), socket), version: self.modify_index, irregular }
    }
}

/// `web-shop`, as consul-k8s would call it.
pub(super) fn service_name(service: &Name) -> String {
    format!("{}-{}", service.name, service.namespace)
}

/// Every Service that would be called `name`.
pub(super) fn namesakes(name: &str) -> impl Iterator<Item = Name> {
    name.match_indices('-').map(|(at, _)| Name::new(&name[at + 1..], &name[..at]))
}

/// The ID of an instance, or the name of a service.
pub(super) fn identify(place: &Place) -> String {
    match place {
        Place::Endpoint(service, id) => format!("{}.{}.{id}", service.namespace, service.name),
        Place::Service(service) => service_name(service),
        Place::Namespace(namespace) => namespace.to_string(),
    }
}

/// The transaction's operations for one step.
pub(super) fn operations(node: &str, step: &Step) -> Vec<Value> {
    let (id, index) = (identify(&step.place), step.seen.map_or(0, |seen| seen.version));
    let name = step.place.service().map(service_name);
    let Some(record) = step.record() else {
        let instance = json!({"ID": id, "Service": name, "ModifyIndex": index});
        let verb = if matches!(step.action, Action::Verify) { "get" } else { "delete-cas" };
        return vec![json!({"Service": {"Verb": verb, "Node": node, "Service": instance}})];
    };
    let instance = json!({
        "ID": id,
        "Service": name,
        // The list of services shows tags and no nodes, so this one lets owners see each other there.
        "Tags": [TAG, node],
        "Meta": record.metadata,
        "Address": record.socket.map(|socket| socket.ip().to_string()).unwrap_or_default(),
        "Port": record.socket.map_or(0, |socket| socket.port()),
        "Weights": {"Passing": 1, "Warning": 1},
        "ModifyIndex": index,
    });
    let mut operations = vec![json!({"Service": {"Verb": "cas", "Node": node, "Service": instance}})];
    if record.socket.is_none() {
        operations.push(json!({"Check": {"Verb": "set", "Check": {
            "Node": node,
            "CheckID": id,
            "ServiceID": id,
            "ServiceName": name,
            "Name": "Address",
            "Status": "critical",
            "Output": "This Service has no address to register. This instance only carries its count.",
        }}}));
    }
    operations
}
