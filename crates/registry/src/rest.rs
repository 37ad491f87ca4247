//! JSON over HTTP, for the registries that have no SDK here.

use std::borrow::Cow;
use std::net::IpAddr;

use reqwest::header::HeaderValue;
use reqwest::redirect::Policy;
use reqwest::{ClientBuilder, RequestBuilder, StatusCode};
use serde::de::DeserializeOwned;
use url::Url;

use crate::Error;
use crate::error::root_cause;
use crate::rate_limit::{CONNECT_TIMEOUT, REQUEST_TIMEOUT};

/// How much of a server's complaint is passed on.
const MAX_EXCERPT: usize = 300;

/// A client for `server`, with timeouts. It follows no redirect, which would hand the token to
/// someone else.
pub(crate) fn client(server: &Url) -> ClientBuilder {
    // This fails only when the program has chosen a provider already.
    #[allow(
        deprecated,
        reason = "ring is the provider that builds with a C compiler alone"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("headcount/", env!("CARGO_PKG_VERSION")))
        .redirect(Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .timeout(REQUEST_TIMEOUT);
    let host = server
        .host_str()
        .unwrap_or_default()
        .trim_matches(['[', ']']);
    if host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()) {
        builder = builder.no_proxy();
    }
    // Plain HTTP must work on a machine with no certificate store.
    if server.scheme() == "http" {
        builder.tls_certs_only([])
    } else {
        builder
    }
}

/// An environment variable, unless it is empty.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// A header that is kept out of logs. `source` says where the text came from.
pub(crate) fn secret_header(text: &str, source: &str) -> Result<HeaderValue, Error> {
    let mut header = HeaderValue::from_str(text.trim()).map_err(|_| {
        Error::usage(format!(
            "the token in {source} is not one line of text; check it"
        ))
    })?;
    header.set_sensitive(true);
    Ok(header)
}

/// A whole response.
pub(crate) struct Reply {
    pub status: StatusCode,
    body: Vec<u8>,
}

impl Reply {
    /// Any status is a reply. The error is the reason why none came.
    pub async fn to(request: RequestBuilder) -> Result<Reply, String> {
        let response = request.send().await.map_err(|error| root_cause(&error))?;
        let status = response.status();
        let body = response.bytes().await.map_err(|error| root_cause(&error))?;
        Ok(Reply {
            status,
            body: body.into(),
        })
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, serde_json::Error> {
        serde_json::from_slice(&self.body)
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    /// The status and the start of the body.
    pub fn excerpt(&self) -> String {
        let text = self.text();
        format!(
            "HTTP {}: {}",
            self.status.as_u16(),
            text.trim().chars().take(MAX_EXCERPT).collect::<String>()
        )
    }
}
