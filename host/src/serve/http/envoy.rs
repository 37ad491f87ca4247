//! Envoy's endpoint discovery, over REST.

use std::hash::{DefaultHasher, Hasher};

use axum::Json;
use axum::body::{Body, to_bytes};
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use headcount_api::{Error, ErrorCode};
use headcount_core::fleet::{Locality, WeightedEndpoint};
use serde::Deserialize;
use serde_json::{Value, json};

use super::body;
use super::fleet::synced;
use super::limits::Bodies;
use super::refusal::Refusal;
use crate::runtime::fleet::SharedFleet;
use crate::serve::server::CLIENT_TIMEOUT;

const ASSIGNMENT: &str = "type.googleapis.com/envoy.config.endpoint.v3.ClusterLoadAssignment";

/// Each request lists all of Envoy's extensions, which take about 80 KB.
pub const BODIES: Bodies = Bodies {
    largest: 512 * 1024,
    refusal: "a body needs a Content-Length of at most 512 KiB",
};

/// Protobuf's JSON allows both spellings of a field.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Request {
    #[serde(alias = "versionInfo")]
    version_info: String,
    #[serde(alias = "resourceNames")]
    resource_names: Vec<String>,
}

/// A resource that is not known is left out, so Envoy keeps what it had of it.
pub async fn endpoints(State(fleet): State<SharedFleet>, body: Body) -> Result<Response, Refusal> {
    let mut request = read(body).await.map_err(|reason| {
        let message = format!("cannot read the body: {reason}; send a DiscoveryRequest as JSON");
        Error::new(ErrorCode::BadRequest, message)
    })?;
    request.resource_names.sort_unstable();
    request.resource_names.dedup();
    let resources = synced(&fleet, |fleet, now| {
        let names = request.resource_names.iter();
        Vec::from_iter(
            names.filter_map(|name| Some(assignment(name, &fleet.localities(now, name)?))),
        )
    })?;
    // The version follows from the content, so that replicas and restarts agree on it.
    let mut hasher = DefaultHasher::new();
    hasher.write(body::json(&resources).as_bytes());
    let version = format!("{:016x}", hasher.finish());
    if version == request.version_info {
        return Ok(StatusCode::NOT_MODIFIED.into_response());
    }
    let answer = json!({"version_info": version, "type_url": ASSIGNMENT, "resources": resources});
    Ok(Json(answer).into_response())
}

async fn read(body: Body) -> Result<Request, String> {
    let bytes = tokio::time::timeout(CLIENT_TIMEOUT, to_bytes(body, BODIES.largest)).await;
    let bytes = bytes.or(Err("it took too long"))?;
    let bytes = bytes.map_err(|error| error.to_string())?;
    serde_json::from_slice(&bytes).map_err(|error| error.to_string())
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
