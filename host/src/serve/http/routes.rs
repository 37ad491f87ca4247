//! The HTTP routes. Bodies are the CLI's JSON.

use std::time::Duration;

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use headcount_api::answer::Grouping;
use headcount_api::ops::{self, List, Viewed};
use headcount_api::{Error, ErrorCode, Op};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tower_http::compression::{CompressionLayer, CompressionLevel};

use super::access::Access;
use super::limits::{Bodies, LARGEST_REQUEST, Slots, concurrency};
use super::refusal::Refusal;
use super::{body, events, metrics, page, probe, targets};
use crate::runtime::handle::Handle;

/// In a path, stands for the one namespace that has the name.
pub const ANY_NAMESPACE: &str = "-";

pub fn router(core: Handle, access: Access) -> Router {
    let streams = Slots::new(
        access.max_streams,
        Duration::ZERO,
        "too many watch streams are open; see --max-streams",
    );
    let streams = from_fn_with_state(streams, concurrency);
    // These need no token, so they must show nothing of the cluster.
    let open = page::files(page::CLUSTER)
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready));
    let private = Router::new()
        .route(
            "/sd/prometheus",
            get(targets::list).layer(from_fn_with_state(targets::slots(), concurrency)),
        )
        .route("/metrics", get(metrics::page))
        .route("/api/v1/status", get(by_query::<ops::Status>))
        .route("/api/v1/services", get(list::<ops::Services, _>))
        .route(
            "/api/v1/services/{namespace}/{name}",
            get(|core, path| {
                by_name(core, path, |namespace, name| ops::Service {
                    namespace,
                    name,
                })
            }),
        )
        .route(
            "/api/v1/services/{namespace}/{name}/why",
            get(|core, path| by_name(core, path, |namespace, name| ops::Why { namespace, name })),
        )
        .route("/api/v1/why", get(by_query::<ops::Trace>))
        .route("/api/v1/check", get(by_query::<ops::Audit>))
        .route("/api/v1/graph", get(by_query::<ops::Graph>))
        .route("/api/v1/impact", get(by_query::<ops::Impact>))
        .route("/api/v1/pods", get(list::<ops::Pods, _>))
        .route(
            "/api/v1/pods/{namespace}/{name}",
            get(|core, path| by_name(core, path, |namespace, name| ops::Pod { namespace, name })),
        )
        .route(
            "/api/v1/pods/{namespace}/{name}/why",
            get(|core, path| {
                by_name(core, path, |namespace, name| ops::WhyPod {
                    namespace,
                    name,
                })
            }),
        )
        .route("/api/v1/services/{namespace}/{name}/map", get(service_map))
        .route("/api/v1/overview", get(by_query::<ops::Overview>))
        .route("/api/v1/ips/{address}", get(ip))
        .route(
            "/api/v1/watch/services",
            get(events::stream::<ops::WatchServices>).layer(streams.clone()),
        )
        .route(
            "/api/v1/watch/pods",
            get(events::stream::<ops::WatchPods>).layer(streams),
        );
    let probes = Router::new().route("/probe/{namespace}/{name}", get(probe::answer));
    let (open, private) = if access.has_open_probes {
        (open.merge(probes), private)
    } else {
        (open, private.merge(probes))
    };
    let bodies = Bodies {
        largest: LARGEST_REQUEST,
        refusal: "the API only reads; send a GET without a body",
    };
    join(open, private, access, bodies).with_state(core)
}

/// Puts a daemon's routes under its rules, and refuses all other requests.
pub(super) fn join<S: Clone + Send + Sync + 'static>(
    open: Router<S>,
    private: Router<S>,
    access: Access,
    bodies: Bodies,
) -> Router<S> {
    let private = private.fallback(async || {
        Refusal(Error::new(
            ErrorCode::NotFound,
            "there is no such route; the API is under /api/v1/",
        ))
    });
    let wrong_method = async || {
        (
            StatusCode::METHOD_NOT_ALLOWED,
            Refusal(Error::new(
                ErrorCode::BadRequest,
                "the API only reads; use GET",
            )),
        )
    };
    let open = open.method_not_allowed_fallback(wrong_method);
    let private = private.method_not_allowed_fallback(wrong_method);
    // The engine shares this thread, so speed counts for more than size.
    access
        .guard(open, private, bodies)
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest))
}

/// A stale view is still served, so readiness only waits for the first lists.
async fn ready(State(core): State<Handle>) -> Result<&'static str, Refusal> {
    if core.state().synced {
        return Ok("ok\n");
    }
    // The route is open to everyone, so the reason stays in the log.
    Err(Refusal(Error::new(
        ErrorCode::NotSynced,
        "the first lists are not complete yet",
    )))
}

async fn by_query<O>(
    State(core): State<Handle>,
    query: Result<Query<O>, QueryRejection>,
) -> Result<Json<O::Answer>, Refusal>
where
    O: Op<Answer: Send> + DeserializeOwned + Send + 'static,
{
    Ok(Json(core.call(query?.0).await?))
}

async fn by_name<O: Op<Answer: Send> + Send + 'static>(
    State(core): State<Handle>,
    path: Result<Path<(String, String)>, PathRejection>,
    op: impl FnOnce(Option<String>, String) -> O,
) -> Result<Json<O::Answer>, Refusal> {
    let Path((namespace, name)) = path?;
    let namespace = if namespace == ANY_NAMESPACE {
        None
    } else {
        Some(namespace)
    };
    Ok(Json(core.call(op(namespace, name)).await?))
}

async fn ip(
    State(core): State<Handle>,
    path: Result<Path<String>, PathRejection>,
) -> Result<Response, Refusal> {
    Ok(Json(core.call(ops::Ip { address: path?.0 }).await?).into_response())
}

async fn list<O, T>(
    State(core): State<Handle>,
    query: Result<Query<O>, QueryRejection>,
) -> Result<Response, Refusal>
where
    O: Op<Answer = Viewed<List<T>>> + DeserializeOwned + Send + 'static,
    T: Serialize + Send + 'static,
{
    let mut answer = core.call(query?.0).await?;
    let items = std::mem::take(&mut answer.body.items);
    Ok(body::streamed(
        "application/json",
        futures_util::stream::iter(body::with_items(&answer, items)),
    ))
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct MapOptions {
    group_by: Grouping,
    limit: Option<u32>,
}

async fn service_map(
    core: State<Handle>,
    path: Result<Path<(String, String)>, PathRejection>,
    options: Result<Query<MapOptions>, QueryRejection>,
) -> Result<impl IntoResponse, Refusal> {
    let Query(MapOptions { group_by, limit }) = options?;
    by_name(core, path, |namespace, name| ops::ServiceMap {
        namespace,
        name,
        group_by,
        limit,
    })
    .await
}
