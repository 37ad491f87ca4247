//! Listens, and serves the routes and the zone.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use clap::Args;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};

use super::access::{Access, AccessOptions, is_loopback};
use super::credentials::Tls;
use super::limits::{LARGEST_REQUEST, holding};
use crate::connections::{self, Busy};
use crate::dns::{self, ZoneOptions};
use crate::driver::Handle;
use crate::failure::Failure;

/// For a TLS handshake, and for the head of each request.
const PATIENCE: Duration = Duration::from_secs(10);
/// The connections that watch streams cannot take.
const OTHER_CONNECTIONS: usize = 256;

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Serving")]
pub struct ServerOptions {
    /// Where to serve HTTP
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:8470")]
    listen: String,
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key_file")]
    tls_cert_file: Option<PathBuf>,
    /// The key of that certificate
    #[arg(long, value_name = "FILE", requires = "tls_cert_file")]
    tls_key_file: Option<PathBuf>,
    #[command(flatten)]
    access: AccessOptions,
    #[command(flatten)]
    dns: dns::ListenOptions,
}

/// Bound listeners.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    tls: Option<Arc<Tls>>,
    access: Access,
    dns: Option<dns::Server>,
}

impl ServerOptions {
    pub async fn bind(&self, zone: &ZoneOptions) -> Result<Server, Failure> {
        let files = self.tls_cert_file.clone().zip(self.tls_key_file.clone());
        let tls = files
            .map(|(cert, key)| Tls::open(cert, key).map(Arc::new))
            .transpose()?;
        let check = |address| self.access.check(address);
        let (listener, address) = connections::bind(&self.listen, "--listen", check).await?;
        let check_dns = |address| {
            let message = format!(
                "--dns-listen {address} would show every Service to all who can reach it, since DNS carries no token"
            );
            check(address)
                .map_err(|_| Failure::usage(message + "; give --allow-anonymous if that is meant"))
        };
        let (access, dns) = (
            self.access.open(address)?,
            self.dns.bind(zone, check_dns).await?,
        );
        if access.needs_token()
            && dns
                .as_ref()
                .is_some_and(|dns| !is_loopback(dns.address.ip()))
        {
            tracing::warn!(
                "DNS carries no token, so it answers everyone who can reach --dns-listen"
            );
        }
        Ok(Server {
            listener,
            address,
            tls,
            access,
            dns,
        })
    }
}

impl Server {
    pub fn url(&self) -> String {
        format!(
            "{}://{}",
            if self.tls.is_some() { "https" } else { "http" },
            self.address
        )
    }

    pub async fn serve(self, core: Handle) -> Infallible {
        let Server {
            listener,
            tls,
            access,
            dns,
            ..
        } = self;
        let (most, routes) = (
            access.max_streams + OTHER_CONNECTIONS,
            super::router(core.clone(), access),
        );
        let http = connections::accept(listener, most, |stream, busy| {
            greet(stream, tls.clone(), routes.clone(), busy)
        });
        let Some(dns) = dns else { return http.await };
        tokio::select! {
            never = http => never,
            never = dns.serve(core) => never,
        }
    }
}

async fn greet(stream: TcpStream, tls: Option<Arc<Tls>>, routes: Router, busy: Busy) {
    let Some(tls) = tls else {
        return converse(stream, routes, busy).await;
    };
    match tokio::time::timeout(PATIENCE, tls.acceptor().accept(stream)).await {
        Ok(Ok(stream)) => converse(stream, routes, busy).await,
        Ok(Err(error)) => tracing::debug!("a TLS handshake failed: {error}"),
        Err(_) => tracing::debug!("a TLS handshake took too long"),
    }
}

async fn converse(stream: impl AsyncRead + AsyncWrite + Unpin, routes: Router, busy: Busy) {
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(move |request| {
        let (response, busy) = (routes.call(request), busy.clone());
        async move { response.await.map(|response| holding(response, busy)) }
    });
    let mut settings = http1::Builder::new();
    settings
        .timer(TokioTimer::new())
        .header_read_timeout(PATIENCE)
        .max_buf_size(LARGEST_REQUEST);
    if let Err(error) = settings
        .serve_connection(TokioIo::new(stream), service)
        .await
    {
        tracing::debug!("a connection ended: {error}");
    }
}
