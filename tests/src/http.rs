//! A blocking HTTP client for loopback servers.

use std::sync::LazyLock;
use std::time::Duration;

use reqwest::Certificate;
use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::HeaderMap;
use serde_json::Value;

/// A client for plain HTTP that ignores the user's proxy settings.
pub fn http() -> &'static Client {
    static CLIENT: LazyLock<Client> = LazyLock::new(|| client(None));
    &CLIENT
}

/// A client that trusts only this PEM certificate.
pub(crate) fn client(trusted: Option<&str>) -> Client {
    // Fails only when a provider is installed already.
    #[expect(
        deprecated,
        reason = "ring builds with a C compiler alone, and loopback needs no post-quantum key exchange"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let trusted =
        trusted.map(|pem| Certificate::from_pem(pem.as_bytes()).expect("a PEM certificate"));
    // A kept connection would fail the first request after a server's restart.
    let builder = Client::builder()
        .no_proxy()
        .pool_max_idle_per_host(0)
        .timeout(Duration::from_secs(120));
    builder
        .tls_certs_only(trusted)
        .build()
        .expect("an HTTP client")
}

/// A whole HTTP response.
#[derive(Debug)]
pub struct Reply {
    /// The status code.
    pub status: u16,
    /// The headers.
    pub headers: HeaderMap,
    /// The body, as text.
    pub body: String,
}

impl Reply {
    /// Sends a request. Any status is a reply; only a server that does not answer is an error.
    pub fn to(request: RequestBuilder) -> reqwest::Result<Self> {
        let response = request.send()?;
        Ok(Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            body: response.text()?,
        })
    }

    /// The body as JSON, whatever the status.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body)
            .unwrap_or_else(|error| panic!("not JSON ({error}): {self:?}"))
    }

    /// Fails unless the status is 2xx.
    #[track_caller]
    pub fn success(self) -> Self {
        assert!(
            (200..300).contains(&self.status),
            "HTTP {}: {}",
            self.status,
            self.body
        );
        self
    }
}

/// Whether a server answers this request with 200 OK. An open port proves less: Vite listens for a
/// moment to see that the port is free, well before it serves.
pub fn answers(request: RequestBuilder) -> bool {
    Reply::to(request).is_ok_and(|reply| reply.status == 200)
}
