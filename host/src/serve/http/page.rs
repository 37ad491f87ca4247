//! The page's files, compiled into the binary.

use axum::Router;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::routing::get;

/// Nothing from another host and nothing inline. Trusted Types with no policy make every markup
/// sink throw.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'; trusted-types 'none'";

/// `host/page` is a link to `web/page`, so that `cargo package` takes the files.
macro_rules! files {
    ($($content_type:literal: $($name:literal),*;)*) => {
        &[$($((concat!("/page/", $name), $content_type, include_str!(concat!("../../../page/", $name))),)*)*]
    };
}

const FILES: &[(&str, &str, &str)] = files! {
    "image/svg+xml": "icon.svg";
    "text/css; charset=utf-8": "base.css", "overview.css", "service.css", "fleet.css";
    "text/javascript; charset=utf-8": "app.js", "chart.js", "daemon.js", "dom.js", "findings.js", "fleet.js", "header.js", "http.js",
        "impact.js", "map.js", "overview.js", "parts.js", "pod.js", "route.js", "service.js", "states.js", "trace.js";
};

pub const CLUSTER: &str = include_str!("../../../page/index.html");
pub const FLEET: &str = include_str!("../../../page/fleet.html");

/// The files, with `front` at the root. They hold nothing of the cluster, so they need no token.
pub fn files<S: Clone + Send + Sync + 'static>(front: &'static str) -> Router<S> {
    let index = ("/", "text/html; charset=utf-8", front);
    let mut router = Router::new();
    for (path, content_type, text) in FILES.iter().copied().chain([index]) {
        let headers = [
            (CONTENT_TYPE, content_type),
            (CONTENT_SECURITY_POLICY, POLICY),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (REFERRER_POLICY, "no-referrer"),
            // After an upgrade, no module may come from the old version.
            (CACHE_CONTROL, "no-cache"),
        ];
        router = router.route(path, get(async move || (headers, text)));
    }
    router
}
