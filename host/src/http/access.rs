//! Who may see the cluster's layout.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, WWW_AUTHENTICATE};
use axum::http::uri::Authority;
use axum::http::{HeaderName, HeaderValue, Method};
use axum::middleware::{Next, from_fn, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use clap::Args;
use headcount_api::{Error, ErrorCode};
use tower_http::cors::{AllowOrigin, CorsLayer};

use super::credentials::Tokens;
use super::{Refusal, limits};
use crate::driver::Handle;
use crate::failure::Failure;

#[derive(Clone, Debug, Args)]
pub struct AccessOptions {
    /// Require a bearer token from this file, which has one on each line
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Listen beyond loopback without a token
    #[arg(long, conflicts_with = "token_file")]
    allow_anonymous: bool,
    /// On loopback, also answer to this Host header, such as a proxy's; repeatable
    #[arg(long, value_name = "NAME", value_parser = host)]
    allow_host: Vec<String>,
    /// Let pages from this origin, or with * from any, read the API; repeatable
    #[arg(long, value_name = "ORIGIN", value_parser = origin)]
    cors_origin: Vec<HeaderValue>,
    /// The most watch streams that are open at once
    #[arg(long, value_name = "NUMBER", default_value_t = 512)]
    max_streams: u16,
}

/// The name in a `Host` header, without its port.
fn host(text: &str) -> Result<String, &'static str> {
    let authority = text
        .parse::<Authority>()
        .ok()
        .filter(|_| !text.contains('@'));
    let authority = authority.ok_or("write a host name, such as headcount.example.com")?;
    Ok(authority
        .host()
        .trim_matches(['[', ']'])
        .trim_end_matches('.')
        .to_ascii_lowercase())
}

fn origin(text: &str) -> Result<HeaderValue, &'static str> {
    let url = url::Url::parse(text)
        .ok()
        .filter(|url| url.origin().is_tuple() && url.path() == "/");
    let origin = url
        .map(|url| url.origin().ascii_serialization())
        .or((text == "*").then(|| text.to_owned()));
    origin
        .and_then(|origin| origin.parse().ok())
        .ok_or("write an origin without a path, such as https://example.com")
}

pub fn is_loopback(ip: IpAddr) -> bool {
    ip.to_canonical().is_loopback()
}

impl AccessOptions {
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

    pub fn open(&self, address: SocketAddr) -> Result<Access, Failure> {
        Ok(Access {
            tokens: self
                .token_file
                .clone()
                .map(Tokens::open)
                .transpose()?
                .map(Arc::new),
            hosts: is_loopback(address.ip()).then(|| self.allow_host.as_slice().into()),
            origins: self.cors_origin.clone(),
            max_streams: self.max_streams.into(),
        })
    }
}

/// The rules of one listener.
pub struct Access {
    tokens: Option<Arc<Tokens>>,
    /// On loopback, the names that it answers to beside loopback's own.
    hosts: Option<Arc<[String]>>,
    origins: Vec<HeaderValue>,
    pub max_streams: usize,
}

impl Access {
    pub fn needs_token(&self) -> bool {
        self.tokens.is_some()
    }

    /// Joins the routes that need no token to those that do, and puts all under the listener's rules.
    pub fn guard(self, open: Router<Handle>, mut private: Router<Handle>) -> Router<Handle> {
        if let Some(tokens) = self.tokens {
            private = private.layer(from_fn_with_state(tokens, authorize));
        }
        let mut routes = open.merge(private).layer(from_fn(limits::size));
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

/// A web page can point a name of its own at 127.0.0.1 and then read what is served there, but not hide that name.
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
