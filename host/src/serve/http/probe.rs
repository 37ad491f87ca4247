//! `/probe/NS/NAME`: a health check of a whole Service, in the form that kube-proxy has for a Node.

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::http::header::CACHE_CONTROL;
use axum::response::{IntoResponse, Response};
use headcount_api::answer::ServiceDetail;
use headcount_api::ops;
use headcount_core::fleet::parse_weight;
use schemars::JsonSchema;
use serde::Deserialize;

use super::refusal::Refusal;
use crate::runtime::handle::Handle;

const WEIGHT_HEADER: &str = "x-load-balancing-endpoint-weight";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Options {
    /// The least count that passes; 1 by default.
    min: Option<u32>,
}

pub async fn answer(
    State(core): State<Handle>,
    path: Result<Path<(String, String)>, PathRejection>,
    options: Result<Query<Options>, QueryRejection>,
) -> Result<Response, Refusal> {
    let Path((namespace, name)) = path?;
    let least = options?.min.unwrap_or(1);
    let namespace = Some(namespace);
    // The route may be open to everyone, so it passes on no error's words, which can name others.
    let count = match core.call(ops::Service { namespace, name }).await {
        Ok(service) => offered(&service.body),
        Err(_) => Err("this daemon does not know the Service, or has not synced\n"),
    };
    let (status, text) = match count {
        Ok(count) if count >= least => (StatusCode::OK, "ok\n"),
        Ok(_) => (StatusCode::SERVICE_UNAVAILABLE, "too few backends\n"),
        Err(reason) => (StatusCode::SERVICE_UNAVAILABLE, reason),
    };
    let weight = [(WEIGHT_HEADER, count.unwrap_or(0).to_string())];
    Ok((status, weight, [(CACHE_CONTROL, "no-store")], text).into_response())
}

/// The published count, or why the Service wants no traffic.
fn offered(detail: &ServiceDetail) -> Result<u32, &'static str> {
    if detail.weight.as_deref().and_then(parse_weight) == Some(0.0) {
        return Err("the Service is drained\n");
    }
    let published = detail.service.published;
    published.ok_or("the Service is not published\n")
}
