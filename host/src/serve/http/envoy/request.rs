//! A DiscoveryRequest, and the resources that answer it.

use std::collections::BTreeSet;

use headcount_core::Time;
use headcount_core::fleet::{Fleet, Locality, WeightedEndpoint};
use serde::Deserialize;
use serde_json::{Value, json};

pub const ASSIGNMENT: &str = "type.googleapis.com/envoy.config.endpoint.v3.ClusterLoadAssignment";

/// Protobuf's JSON allows both spellings of a field.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Request {
    #[serde(alias = "versionInfo")]
    pub version_info: String,
    #[serde(alias = "resourceNames")]
    resource_names: Vec<String>,
}

impl Request {
    /// A resource that is not known is left out, so Envoy keeps what it had of it.
    pub fn resources(&self, fleet: &Fleet, now: Time) -> Vec<Value> {
        let names = BTreeSet::from_iter(&self.resource_names).into_iter();
        names
            .filter_map(|name| Some(assignment(name, &fleet.localities(now, name)?)))
            .collect()
    }
}

/// Envoy heeds a locality's weight only if it is told to, so each endpoint has one as well.
fn assignment(name: &str, localities: &[Locality]) -> Value {
    let endpoint = |WeightedEndpoint {
                        address, weight, ..
                    }: &WeightedEndpoint| {
        let socket = json!({"address": address.ip(), "port_value": address.port()});
        json!({"endpoint": {"address": {"socket_address": socket}}, "load_balancing_weight": weight})
    };
    let locality = |it: &Locality| {
        json!({
            "locality": {"region": it.owner},
            "load_balancing_weight": it.weight,
            "lb_endpoints": Vec::from_iter(it.endpoints.iter().map(endpoint)),
        })
    };
    let endpoints = Vec::from_iter(localities.iter().map(locality));
    json!({"@type": ASSIGNMENT, "cluster_name": name, "endpoints": endpoints})
}
