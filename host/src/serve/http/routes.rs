//! The HTTP routes. Bodies are the CLI's JSON.

use std::time::Duration;

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use axum::{Extension, Json, Router};
use headcount_api::answer::Grouping;
use headcount_api::ops::{self, Question};
use headcount_api::{Error, ErrorCode, Op};
use headcount_core::discovery::TargetGroup;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tower_http::compression::{CompressionLayer, CompressionLevel};

use super::access::Access;
use super::limits::{Bodies, LARGEST_REQUEST, Slots, concurrency};
use super::openapi::{self, Routes, json, text};
use super::refusal::Refusal;
use super::status::{self, DaemonStatus};
use super::{events, large, metrics, page, probe, targets};
use crate::runtime::handle::Handle;
use crate::runtime::lease::SharedLeader;
use crate::runtime::pages::Listed;

/// In a path, stands for the one namespace that has the name.
pub const ANY_NAMESPACE: &str = "-";

pub fn router(core: Handle, leader: Option<SharedLeader>, access: Access) -> Router {
    // These need no token, so they must show nothing of the cluster.
    let mut open = health(page::files(page::CLUSTER), get(ready));
    let mut private = feeds(questions(), access.max_streams).get::<()>(
        "/api/v1/status",
        "How each watch and registry stands, and who leads",
        json::<DaemonStatus>,
        get(status::answer).layer(Extension(leader)),
    );
    let with_probe = |routes: Routes<Handle>| {
        routes.get::<probe::Options>(
            "/probe/{namespace}/{name}",
            "Whether a Service has enough backends",
            text,
            get(probe::answer),
        )
    };
    if access.has_open_probes {
        open = with_probe(open);
    } else {
        private = with_probe(private);
    }
    let bodies = Bodies {
        largest: LARGEST_REQUEST,
        refusal: "the API only reads; send a GET without a body",
    };
    join(open, private, access, bodies).with_state(core)
}

fn questions() -> Routes<Handle> {
    Routes::beside(Router::new())
        .listed::<ops::Services>("/api/v1/services", "Services with their counts")
        .listed::<ops::Pods>("/api/v1/pods", "Pods")
        .large(
            "/api/v1/overview",
            "Services by their health, and a search",
            Question::Overview,
        )
        .asked::<ops::Trace>("/api/v1/why", "The way from a URL to its backends")
        .large(
            "/api/v1/check",
            "The findings of every Service",
            Question::Audit,
        )
        .large(
            "/api/v1/graph",
            "Services, backends and workloads",
            Question::Graph,
        )
        .large(
            "/api/v1/impact",
            "What a loss would empty",
            Question::Impact,
        )
        .named(
            "/api/v1/services/{namespace}/{name}",
            "A Service and its backends",
            |namespace, name| ops::Service { namespace, name },
        )
        .named(
            "/api/v1/services/{namespace}/{name}/why",
            "Why a Service lacks backends",
            |namespace, name| ops::Why { namespace, name },
        )
        .named(
            "/api/v1/pods/{namespace}/{name}",
            "A pod, its Services and its owners",
            |namespace, name| ops::Pod { namespace, name },
        )
        .named(
            "/api/v1/pods/{namespace}/{name}/why",
            "The same, and why Services do not count it",
            |namespace, name| ops::WhyPod { namespace, name },
        )
        .get::<MapOptions>(
            "/api/v1/services/{namespace}/{name}/map",
            "A Service's backends in groups",
            json::<<ops::ServiceMap as Op>::Answer>,
            get(service_map),
        )
        .get::<()>(
            "/api/v1/ips/{address}",
            "Whose address this is",
            json::<<ops::Ip as Op>::Answer>,
            get(ip),
        )
}

/// Adds what other programs follow or scrape.
fn feeds(routes: Routes<Handle>, max_streams: usize) -> Routes<Handle> {
    let refusal = "too many watch streams are open; see --max-streams";
    let streams = Slots::new(max_streams, Duration::ZERO, refusal);
    let streams = from_fn_with_state(streams, concurrency);
    routes
        .get::<ops::WatchServices>(
            "/api/v1/watch/services",
            "Services, and then each change",
            events::content::<ops::WatchServices>,
            get(events::stream::<ops::WatchServices>).layer(streams.clone()),
        )
        .get::<ops::WatchPods>(
            "/api/v1/watch/pods",
            "Pods, and then each change",
            events::content::<ops::WatchPods>,
            get(events::stream::<ops::WatchPods>).layer(streams),
        )
        .get::<ops::Targets>(
            "/sd/prometheus",
            "Targets for Prometheus' HTTP discovery",
            json::<Vec<TargetGroup>>,
            get(targets::list).layer(from_fn_with_state(targets::slots(), concurrency)),
        )
        .get::<()>("/metrics", "Prometheus metrics", text, get(metrics::page))
}

/// The ways in which a request to the core becomes a route.
impl Routes<Handle> {
    fn asked<O>(self, path: &'static str, summary: &'static str) -> Self
    where
        O: Op<Answer: JsonSchema + Send> + JsonSchema + DeserializeOwned + Send + 'static,
    {
        self.get::<O>(path, summary, json::<O::Answer>, get(by_query::<O>))
    }

    fn large<O>(
        self,
        path: &'static str,
        summary: &'static str,
        question: fn(O) -> Question,
    ) -> Self
    where
        O: Op<Answer: JsonSchema + Send> + JsonSchema + DeserializeOwned + Clone + Send + 'static,
    {
        let route = get(move |core, query| large::answer(core, query, question));
        self.get::<O>(path, summary, json::<O::Answer>, route)
    }

    fn listed<O>(self, path: &'static str, summary: &'static str) -> Self
    where
        O: Listed<Item: JsonSchema> + JsonSchema + DeserializeOwned,
    {
        self.get::<O>(path, summary, json::<O::Answer>, get(large::list::<O>))
    }

    fn named<O: Op<Answer: JsonSchema + Send> + Send + 'static>(
        self,
        path: &'static str,
        summary: &'static str,
        op: fn(Option<String>, String) -> O,
    ) -> Self {
        let route = get(move |core, name| by_name(core, name, op));
        self.get::<()>(path, summary, json::<O::Answer>, route)
    }
}

/// A daemon's page, and the routes that a kubelet asks.
pub(super) fn health<S: Clone + Send + Sync + 'static>(
    page: Router<S>,
    ready: MethodRouter<S>,
) -> Routes<S> {
    Routes::beside(page)
        .get::<()>(
            "/healthz",
            "Whether the process answers",
            text,
            get(async || "ok\n"),
        )
        .get::<()>(
            "/readyz",
            "Whether the first lists are complete",
            text,
            ready,
        )
}

/// Puts a daemon's routes under its rules, and refuses all other requests.
pub(super) fn join<S: Clone + Send + Sync + 'static>(
    open: Routes<S>,
    private: Routes<S>,
    access: Access,
    bodies: Bodies,
) -> Router<S> {
    let (open, private) = openapi::described(open, private);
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
    Ok(Json(core.ask(query?.0).await?))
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
    Ok(Json(core.ask(op(namespace, name)).await?))
}

async fn ip(
    State(core): State<Handle>,
    path: Result<Path<String>, PathRejection>,
) -> Result<Response, Refusal> {
    Ok(Json(core.ask(ops::Ip { address: path?.0 }).await?).into_response())
}

#[derive(Default, Deserialize, JsonSchema)]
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
