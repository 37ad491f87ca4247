//! Listens, and serves the routes and the zone.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};

use crate::runtime::failure::Failure;
use crate::serve::connections::{self, Busy};
use crate::serve::credentials::Tls;
use crate::serve::dns;
use crate::serve::http::access::{self, Access};
use crate::serve::http::limits::{LARGEST_REQUEST, holding};

/// For a TLS handshake, and for the head of each request.
pub const CLIENT_TIMEOUT: Duration = Duration::from_secs(10);
/// The connections that watch streams cannot take.
const OTHER_CONNECTIONS: usize = 256;

/// Where and how to serve.
pub struct Settings {
    /// `ADDRESS:PORT`, for HTTP.
    pub listen: String,
    /// A certificate chain and its key.
    pub tls_files: Option<(PathBuf, PathBuf)>,
    pub access: access::Settings,
    pub dns: Option<dns::Settings>,
}

/// Bound listeners.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    tls: Option<Arc<Tls>>,
    access: Access,
    dns: Option<dns::Server>,
}

impl Server {
    pub async fn bind(settings: Settings) -> Result<Self, Failure> {
        let tls = match settings.tls_files {
            Some((cert, key)) => Some(Arc::new(Tls::open(cert, key)?)),
            None => None,
        };
        let check = |address| settings.access.check(address);
        let (listener, address) = connections::bind(&settings.listen, "--listen", check).await?;
        let access = settings.access.open(address)?;

        let check_dns = |address| {
            settings
                .access
                .check_tokenless(address, "--dns-listen", "DNS")
        };
        let dns = match settings.dns {
            Some(dns) => Some(dns::Server::bind(dns, check_dns).await?),
            None => None,
        };
        if let Some(dns) = &dns {
            settings
                .access
                .warn_of_tokenless(dns.address, "--dns-listen", "DNS");
        }
        Ok(Server {
            listener,
            address,
            tls,
            access,
            dns,
        })
    }

    pub fn url(&self) -> String {
        format!(
            "{}://{}",
            if self.tls.is_some() { "https" } else { "http" },
            self.address
        )
    }

    pub async fn serve(
        self,
        router: impl FnOnce(Access) -> Router,
        names: dns::Source,
    ) -> Infallible {
        let Server {
            listener,
            tls,
            access,
            dns,
            ..
        } = self;
        let most = access.max_streams + OTHER_CONNECTIONS;
        let routes = router(access);
        let http = connections::accept(listener, most, |stream, busy| {
            handshake(stream, tls.clone(), routes.clone(), busy)
        });
        let Some(dns) = dns else { return http.await };
        tokio::select! {
            never = http => never,
            never = dns.serve(names) => never,
        }
    }
}

async fn handshake(stream: TcpStream, tls: Option<Arc<Tls>>, routes: Router, busy: Busy) {
    let Some(tls) = tls else {
        return serve_connection(stream, routes, busy).await;
    };
    match tokio::time::timeout(CLIENT_TIMEOUT, tls.acceptor().accept(stream)).await {
        Ok(Ok(stream)) => serve_connection(stream, routes, busy).await,
        Ok(Err(error)) => tracing::debug!("a TLS handshake failed: {error}"),
        Err(_) => tracing::debug!("a TLS handshake took too long"),
    }
}

async fn serve_connection(stream: impl AsyncRead + AsyncWrite + Unpin, routes: Router, busy: Busy) {
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(move |request| {
        let response = routes.call(request);
        let busy = busy.clone();
        async move { response.await.map(|response| holding(response, busy)) }
    });
    let mut settings = http1::Builder::new();
    settings
        .timer(TokioTimer::new())
        .header_read_timeout(CLIENT_TIMEOUT)
        .max_buf_size(LARGEST_REQUEST);
    if let Err(error) = settings
        .serve_connection(TokioIo::new(stream), service)
        .await
    {
        tracing::debug!("a connection ended: {error}");
    }
}
