//! Envoy's endpoint discovery, over REST.

mod request;

use std::hash::{DefaultHasher, Hasher};

use axum::Json;
use axum::body::{Body, to_bytes};
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use headcount_api::{Error, ErrorCode};
use serde_json::json;

use self::request::{ASSIGNMENT, Request};
use super::body;
use super::fleet::synced;
use super::limits::Bodies;
use super::refusal::Refusal;
use crate::runtime::fleet::SharedFleet;
use crate::serve::server::CLIENT_TIMEOUT;

/// Each request lists all of Envoy's extensions, which take about 80 KB.
pub const BODIES: Bodies = Bodies {
    largest: 512 * 1024,
    refusal: "a body needs a Content-Length of at most 512 KiB",
};

pub async fn endpoints(State(fleet): State<SharedFleet>, body: Body) -> Result<Response, Refusal> {
    let request = read(body).await.map_err(|reason| {
        let message = format!("cannot read the body: {reason}; send a DiscoveryRequest as JSON");
        Error::new(ErrorCode::BadRequest, message)
    })?;
    let resources = synced(&fleet, |fleet, now| request.resources(fleet, now))?;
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
