//! Opens connections to the API server: TCP, any proxy, then TLS.

use std::sync::Arc;
use std::time::Duration;

use http::Uri;
use hyper_rustls::{
    FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder, MaybeHttpsStream,
};
use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::rt::TokioIo;
use kube::client::ConfigExt;
use rustls::ClientConfig;
use rustls::client::Resumption;
use rustls::pki_types::ServerName;
use rustls::sign::SingleCertAndKey;
use tokio::net::TcpStream;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceExt};

use super::identity::Identity;
use super::proxy::Proxy;
use crate::runtime::environment::variable;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// HTTP/1.1 has no pings. With these, the system gives up on a dead peer after 20 s.
const KEEPALIVE_AFTER: Duration = Duration::from_secs(10);
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(2);
const KEEPALIVE_PROBES: u32 = 5;

/// Gives a stream to the server. It is inside TLS already where it leads through an `https://`
/// proxy.
type Route = BoxCloneSyncService<Uri, MaybeHttpsStream<TokioIo<TcpStream>>, BoxError>;

pub type Connector = TimeoutConnector<HttpsConnector<Route>>;

/// The connectors that present one client certificate, or none.
pub struct Versions {
    /// HTTP/2, where the server offers it.
    pub newest: Connector,
    pub http1: Connector,
}

/// Makes the connectors for each client certificate.
pub struct Connectors {
    tls: ClientConfig,
    server_name: Option<ServerName<'static>>,
    proxy: Option<Proxy>,
    offers_http2: bool,
}

impl Connectors {
    pub fn new(config: &kube::Config, proxy: Option<Proxy>) -> Result<Self, BoxError> {
        // Given a user, kube would get that user's credentials to look for a certificate.
        let mut anonymous = config.clone();
        anonymous.auth_info = Default::default();
        Ok(Connectors {
            tls: anonymous.rustls_client_config()?,
            server_name: config
                .tls_server_name
                .clone()
                .map(ServerName::try_from)
                .transpose()?,
            proxy,
            offers_http2: variable("DISABLE_HTTP2").is_none(),
        })
    }

    pub fn presenting(&self, identity: Option<&Identity>) -> Versions {
        let mut tls = self.tls.clone();
        // A resumed session would go on under the certificate that began it.
        tls.resumption = Resumption::default();
        if let Some(identity) = identity {
            tls.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(identity.key()));
        }
        Versions {
            newest: self.connector(tls.clone(), self.offers_http2),
            http1: self.connector(tls, false),
        }
    }

    fn connector(&self, tls: ClientConfig, offers_http2: bool) -> Connector {
        let route = self.route(&tls);
        let mut https = HttpsConnectorBuilder::new()
            .with_tls_config(tls)
            .https_or_http();
        if let Some(name) = &self.server_name {
            https = https.with_server_name_resolver(FixedServerNameResolver::new(name.clone()));
        }
        let https = if offers_http2 {
            https.enable_all_versions().wrap_connector(route)
        } else {
            https.enable_http1().wrap_connector(route)
        };
        let mut connector = TimeoutConnector::new(https);
        connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
        connector
    }

    fn route(&self, tls: &ClientConfig) -> Route {
        let direct = Route::new(
            tcp()
                .map_response(MaybeHttpsStream::Http)
                .map_err(BoxError::from),
        );
        let Some(proxy) = &self.proxy else {
            return direct;
        };
        let proxied = through(proxy, tls);
        if !proxy.is_second_choice {
            return proxied;
        }
        Route::new(tower::service_fn(move |server: Uri| {
            let direct = direct.clone();
            let proxied = proxied.clone();
            async move {
                match direct.oneshot(server.clone()).await {
                    Ok(stream) => Ok(stream),
                    // If both fail, the server's own refusal says more than the proxy's.
                    Err(refusal) => proxied.oneshot(server).await.or(Err(refusal)),
                }
            }
        }))
    }
}

fn through(Proxy { address, .. }: &Proxy, tls: &ClientConfig) -> Route {
    if matches!(address.uri().scheme_str(), Some("http" | "https")) {
        let https = HttpsConnectorBuilder::new()
            .with_tls_config(tls.clone())
            .https_or_http()
            .enable_http1();
        let mut tunnel = Tunnel::new(address.uri().clone(), https.wrap_connector(tcp()));
        if let Some(credentials) = address.basic_auth() {
            tunnel = tunnel.with_auth(credentials.clone());
        }
        return Route::new(tunnel.map_err(BoxError::from));
    }
    let mut socks = SocksV5::new(address.uri().clone(), tcp());
    if let Some((user, password)) = address.raw_auth() {
        socks = socks.with_auth(user.to_owned(), password.to_owned());
    }
    Route::new(
        socks
            .map_response(MaybeHttpsStream::Http)
            .map_err(BoxError::from),
    )
}

fn tcp() -> HttpConnector {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    // HTTP/2 waits on small frames, such as those that open its window.
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(KEEPALIVE_AFTER));
    tcp.set_keepalive_interval(Some(KEEPALIVE_INTERVAL));
    tcp.set_keepalive_retries(Some(KEEPALIVE_PROBES));
    tcp
}
