//! The page: its files, compiled into the binary, and the route of its map.

use axum::Router;
use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::response::IntoResponse;
use axum::routing::get;
use headcount_api::answer::Grouping;
use headcount_api::ops;
use serde::Deserialize;

use super::{Refusal, by_name};
use crate::driver::Handle;

/// Nothing from another host and nothing inline. Trusted Types with no policy make every markup sink throw.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'; trusted-types 'none'";

/// `host/page` is a link to `web/page`, so that `cargo package` takes the files.
macro_rules! files {
    ($($content_type:literal: $($name:literal),*;)*) => {
        &[$($((concat!("/page/", $name), $content_type, include_str!(concat!("../../page/", $name))),)*)*]
    };
}

const FILES: &[(&str, &str, &str)] = files! {
    "image/svg+xml": "icon.svg";
    "text/css; charset=utf-8": "base.css", "overview.css", "service.css";
    "text/javascript; charset=utf-8": "app.js", "chart.js", "daemon.js", "dom.js", "header.js", "map.js", "overview.js",
        "parts.js", "pod.js", "route.js", "service.js", "states.js";
};

/// The files. They hold nothing of the cluster, so they need no token.
pub fn files<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let index = (
        "/",
        "text/html; charset=utf-8",
        include_str!("../../page/index.html"),
    );
    FILES.iter().copied().chain([index]).fold(
        Router::new(),
        |router, (path, content_type, text)| {
            let headers = [
                (CONTENT_TYPE, content_type),
                (CONTENT_SECURITY_POLICY, POLICY),
                (X_CONTENT_TYPE_OPTIONS, "nosniff"),
                (REFERRER_POLICY, "no-referrer"),
                // After an upgrade, no module may come from the old version.
                (CACHE_CONTROL, "no-cache"),
            ];
            router.route(path, get(async move || (headers, text)))
        },
    )
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct MapOptions {
    group_by: Grouping,
    limit: Option<u32>,
}

pub async fn service_map(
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
