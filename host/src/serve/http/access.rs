//! Who may see the cluster's layout.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, WWW_AUTHENTICATE};
use axum::http::uri::Authority;
use axum::http::{HeaderName, HeaderValue, Method};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use headcount_api::{Error, ErrorCode};
use tower_http::cors::{AllowOrigin, CorsLayer};

use super::limits;
use super::refusal::Refusal;
use crate::runtime::failure::Failure;
use crate::serve::credentials::Tokens;

/// What a listener asks of its clients.
pub struct Settings {
    pub token_file: Option<PathBuf>,
    /// Whether it may listen beyond loopback without a token.
    pub allow_anonymous: bool,
    /// Whether `/probe` needs no token.
    pub has_open_probes: bool,
    /// As [`host`] gives them.
    pub allowed_hosts: Vec<String>,
    pub cors_origins: Vec<HeaderValue>,
    pub max_streams: usize,
}

/// The name in a `Host` header, without its port.
pub fn host(text: &str) -> Result<String, &'static str> {
    const ADVICE: &str = "write a host name, such as headcount.example.com";
    // An authority may begin with a user, and a host may not.
    if text.contains('@') {
        return Err(ADVICE);
    }
    let authority: Authority = text.parse().or(Err(ADVICE))?;
    Ok(authority
        .host()
        .trim_matches(['[', ']'])
        .trim_end_matches('.')
        .to_ascii_lowercase())
}

pub fn is_loopback(ip: IpAddr) -> bool {
    ip.to_canonical().is_loopback()
}

impl Settings {
    /// Refuses to show the cluster to a network by accident.
    pub fn check(&self, address: SocketAddr) -> Result<(), Failure> {
        if is_loopback(address.ip()) || self.token_file.is_some() || self.allow_anonymous {
            return Ok(());
        }
        Err(Failure::usage(format!(
            "listening on {address} would show the cluster's layout to everyone who can reach it; \
             give --token-file FILE, or --allow-anonymous if that is meant"
        )))
    }

    /// The same for the listener of `flag`, whose `protocol` carries no token.
    pub fn check_tokenless(
        &self,
        address: SocketAddr,
        flag: &str,
        protocol: &str,
    ) -> Result<(), Failure> {
        self.check(address).map_err(|_| {
            Failure::usage(format!(
                "{flag} {address} would show every Service to all who can reach it, \
                 since {protocol} carries no token; give --allow-anonymous if that is meant"
            ))
        })
    }

    pub fn warn_of_tokenless(&self, address: SocketAddr, flag: &str, protocol: &str) {
        if self.token_file.is_some() && !is_loopback(address.ip()) {
            tracing::warn!(
                "{protocol} carries no token, so it answers everyone who can reach {flag}"
            );
        }
    }

    pub fn open(&self, address: SocketAddr) -> Result<Access, Failure> {
        let tokens = match &self.token_file {
            Some(path) => Some(Arc::new(Tokens::open(path.clone())?)),
            None => None,
        };
        Ok(Access {
            tokens,
            has_open_probes: self.has_open_probes,
            hosts: is_loopback(address.ip()).then(|| self.allowed_hosts.as_slice().into()),
            origins: self.cors_origins.clone(),
            max_streams: self.max_streams,
        })
    }
}

/// The rules of one listener.
pub struct Access {
    tokens: Option<Arc<Tokens>>,
    pub has_open_probes: bool,
    /// On loopback, the names that it answers to beside loopback's own.
    hosts: Option<Arc<[String]>>,
    origins: Vec<HeaderValue>,
    pub max_streams: usize,
}

impl Access {
    /// Joins the routes that need no token to those that do, and puts all under the listener's
    /// rules.
    pub fn guard<S: Clone + Send + Sync + 'static>(
        self,
        open: Router<S>,
        mut private: Router<S>,
        bodies: limits::Bodies,
    ) -> Router<S> {
        if let Some(tokens) = self.tokens {
            private = private.layer(from_fn_with_state(tokens, authorize));
        }
        let mut routes = open
            .merge(private)
            .layer(from_fn_with_state(bodies, limits::size));
        if !self.origins.is_empty() {
            let is_any = self.origins.iter().any(|origin| origin == "*");
            let origins = if is_any {
                AllowOrigin::any()
            } else {
                AllowOrigin::list(self.origins)
            };
            let headers = [AUTHORIZATION, HeaderName::from_static("last-event-id")];
            routes = routes.layer(
                CorsLayer::new()
                    .allow_origin(origins)
                    .allow_methods([Method::GET])
                    .allow_headers(headers),
            );
        }
        match self.hosts {
            Some(hosts) => routes.layer(from_fn_with_state(hosts, check_host)),
            None => routes,
        }
    }
}

async fn authorize(State(tokens): State<Arc<Tokens>>, request: Request, next: Next) -> Response {
    let offered = request
        .headers()
        .get(AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '));
    let message = match offered.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
        Some((_, token)) if tokens.accept(token.trim()) => return next.run(request).await,
        Some(_) => "the token is not the one in the daemon's --token-file",
        None => "this daemon needs a token, as `Authorization: Bearer TOKEN`",
    };
    (
        [(WWW_AUTHENTICATE, "Bearer")],
        Refusal(Error::new(ErrorCode::Unauthorized, message)),
    )
        .into_response()
}

/// A web page can point a name of its own at 127.0.0.1 and then read what is served there, but not
/// hide that name.
async fn check_host(
    State(allowed): State<Arc<[String]>>,
    request: Request,
    next: Next,
) -> Response {
    let is_ours = |text: &str| {
        host(text).is_ok_and(|name| {
            name == "localhost" || name.parse().is_ok_and(is_loopback) || allowed.contains(&name)
        })
    };
    let in_headers = request
        .headers()
        .get_all(HOST)
        .iter()
        .all(|value| value.to_str().is_ok_and(is_ours));
    if in_headers
        && request
            .uri()
            .authority()
            .is_none_or(|authority| is_ours(authority.as_str()))
    {
        return next.run(request).await;
    }
    let message = "on loopback the Host header must be localhost or a loopback address; allow another with --allow-host";
    Refusal(Error::new(ErrorCode::Forbidden, message)).into_response()
}
