//! `/probe/NS/NAME`: a health check of a whole Service, in the form that kube-proxy has for a Node.

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::http::header::CACHE_CONTROL;
use axum::response::{IntoResponse, Response};
use headcount_api::{ErrorCode, ops};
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
    let count = offered(&core, namespace, name).await;
    let (status, text) = match count {
        Ok(count) if count >= least => (StatusCode::OK, "ok\n"),
        Ok(_) => (StatusCode::SERVICE_UNAVAILABLE, "too few backends\n"),
        Err(reason) => (StatusCode::SERVICE_UNAVAILABLE, reason),
    };
    let weight = [(WEIGHT_HEADER, count.unwrap_or(0).to_string())];
    Ok((status, weight, [(CACHE_CONTROL, "no-store")], text).into_response())
}

/// The published count, or why the Service wants no traffic. The route may be open to everyone, so
/// it passes on no error's words, which can name others.
async fn offered(core: &Handle, namespace: String, name: String) -> Result<u32, &'static str> {
    const UNKNOWN: &str = "this daemon does not know the Service, or has not synced\n";
    let mut probe = ops::Probe::default();
    probe.namespace.clone_from(&namespace);
    probe.name.clone_from(&name);
    let (published, is_drained) = match core.call(probe).await {
        Ok(Some(offer)) => (offer.published, offer.drained),
        // An earlier `--wasm-module` has only the whole Service.
        Err(error) if error.code == ErrorCode::BadRequest => {
            let namespace = Some(namespace);
            let answer = core.call(ops::Service { namespace, name }).await;
            let detail = answer.or(Err(UNKNOWN))?.body;
            let weight = detail.weight.as_deref().and_then(parse_weight);
            (detail.service.published, weight == Some(0.0))
        }
        Ok(None) | Err(_) => return Err(UNKNOWN),
    };
    if is_drained {
        return Err("the Service is drained\n");
    }
    published.ok_or("the Service is not published\n")
}
