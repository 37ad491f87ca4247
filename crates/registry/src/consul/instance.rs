//! Service instances in Consul's catalog, and their names.

use std::net::SocketAddr;

use headcount_core::Name;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::agent::Agent;
use super::sharing;
use crate::mirror::{
    Action, Id, Location, Metadata, OWNER_KEY, PlanStep, Reading, Record, Version,
};

/// Consul has no service without an instance, so a Service with no address gets one with this ID to
/// carry its count. A critical check keeps it out of DNS and of every query for healthy instances.
pub(super) const PLACEHOLDER: &str = "count";
/// consul-k8s removes what it does not know among the instances tagged `k8s`, so ours differs.
const TAG: &str = "headcount";
const CRITICAL: &str = "critical";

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
    #[serde(default)]
    weights: Option<Weights>,
    pub modify_index: Version,
}

#[derive(PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Weights {
    passing: u32,
    warning: u32,
}

#[derive(Deserialize)]
pub(super) struct Check {
    #[serde(rename = "CheckID")]
    pub id: String,
    #[serde(rename = "Status")]
    pub status: String,
}

/// What an instance tells those who route by it.
struct Health {
    weights: Weights,
    /// The output of its check, which is critical. A healthy instance has no check.
    failure: Option<&'static str>,
}

impl Health {
    fn of(record: &Record, count_key: &str) -> Self {
        let count = record.count(count_key);
        let share = record.count(sharing::WEIGHT_KEY);
        let failure = match (record.socket, count) {
            (None, _) => Some(
                "This Service has no address to register. This instance only carries its count.",
            ),
            (_, Some(0)) => Some("This Service has no ready backend."),
            _ if share == Some(0) => Some("This cluster is drained: its weight is zero."),
            _ => None,
        };
        // Consul takes no passing weight of zero, and an SRV record holds 16 bits.
        let passing = share.or(count).unwrap_or(1).clamp(1, u16::MAX.into());
        Health {
            weights: Weights {
                passing,
                warning: 1,
            },
            failure,
        }
    }
}

impl Instance {
    /// Where it belongs, if its ID is one of ours.
    pub fn location(&self) -> Option<(Name, Id)> {
        let mut parts = self.id.splitn(3, '.');
        let namespace = parts.next()?;
        let name = parts.next()?;
        let id = parts.next()?;
        Some((Name::new(namespace, name), Id::parse(id)))
    }

    pub fn has_tag(&self, wanted: &str) -> bool {
        self.tags.iter().flatten().any(|tag| tag == wanted)
    }

    pub fn owner(&self) -> Option<&str> {
        self.meta
            .as_ref()?
            .get(OWNER_KEY)
            .map(|owner| owner.as_str())
    }

    /// `status` is that of its check.
    pub fn reading(
        &self,
        node: &str,
        service: &Name,
        status: Option<&str>,
        count_key: &str,
    ) -> Reading {
        let socket = self
            .address
            .parse()
            .ok()
            .map(|ip| SocketAddr::new(ip, self.port));
        let record = Record::new(self.meta.clone().unwrap_or_default(), socket);
        let health = Health::of(&record, count_key);
        let irregular = self.service != service_name(service)
            || self
                .tags
                .as_ref()
                .is_none_or(|tags| *tags != tags_of(&record, node))
            || (socket.is_none() && !(self.address.is_empty() && self.port == 0))
            || self.weights != Some(health.weights)
            || status != health.failure.and(Some(CRITICAL));
        Reading {
            record,
            version: self.modify_index,
            irregular,
        }
    }
}

/// The list of services shows tags and no nodes, so these let owners see each other there.
fn tags_of<'a>(record: &Record, node: &'a str) -> Vec<&'a str> {
    let shared = record.get(sharing::WEIGHT_KEY).and(Some(sharing::TAG));
    [TAG, node].into_iter().chain(shared).collect()
}

/// `web-shop`, as consul-k8s would call it.
pub(super) fn service_name(service: &Name) -> String {
    format!("{}-{}", service.name, service.namespace)
}

/// Every Service that would be called `name`.
pub(super) fn namesakes(name: &str) -> impl Iterator<Item = Name> {
    name.match_indices('-')
        .map(|(at, _)| Name::new(&name[at + 1..], &name[..at]))
}

/// The ID of an instance, or the name of a service.
pub(super) fn identify(location: &Location) -> String {
    match location {
        Location::Endpoint(service, id) => format!("{}.{}.{id}", service.namespace, service.name),
        Location::Service(service) => service_name(service),
        Location::Namespace(namespace) => namespace.to_string(),
    }
}

/// Whether the instance gets a critical check.
pub(super) fn is_failing(record: &Record, count_key: &str) -> bool {
    Health::of(record, count_key).failure.is_some()
}

/// One step's operation on the instance `id` of `node`, and for a put that on its check.
pub(super) fn operations(
    agent: &Agent,
    node: &str,
    id: &str,
    step: &PlanStep,
    count_key: &str,
) -> (Value, Option<Value>) {
    let name = step.location.service().map(service_name);
    // To a check-and-set, index zero means that the instance must not exist yet.
    let index = step.seen.map_or(0, |seen| seen.version);
    let mut instance = agent.in_tenancy(json!({"ID": id, "Service": name, "ModifyIndex": index}));
    let on_service =
        |verb, instance| json!({"Service": {"Verb": verb, "Node": node, "Service": instance}});
    let record = match &step.action {
        Action::Put(record) => record,
        Action::Delete => return (on_service("delete-cas", instance), None),
        Action::Verify => return (on_service("get", instance), None),
    };
    let health = Health::of(record, count_key);
    instance["Tags"] = json!(tags_of(record, node));
    instance["Meta"] = json!(record.metadata);
    let address = record.socket.map(|socket| socket.ip().to_string());
    instance["Address"] = json!(address.unwrap_or_default());
    instance["Port"] = json!(record.socket.map_or(0, |socket| socket.port()));
    instance["Weights"] = json!(health.weights);

    let mut check = agent
        .in_tenancy(json!({"Node": node, "CheckID": id, "ServiceID": id, "ServiceName": name}));
    if let Some(output) = health.failure {
        check["Name"] = json!(if record.socket.is_some() {
            "Backends"
        } else {
            "Address"
        });
        check["Status"] = json!(CRITICAL);
        check["Output"] = json!(output);
    }
    let verb = health.failure.map_or("delete", |_| "set");
    let on_check = json!({"Check": {"Verb": verb, "Check": check}});
    (on_service("cas", instance), Some(on_check))
}
