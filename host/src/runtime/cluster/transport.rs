//! What every request to the API server passes through: its credential is added, and renewed if it
//! is refused.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http::header::AUTHORIZATION;
use http::{Request, Response, StatusCode};
use http_body_util::Full;
use kube::client::ConfigExt;
use tower::{BoxError, ServiceBuilder};

use super::connector::Connectors;
use super::credentials::{Credential, Credentials};
use super::identity::Identity;
use super::pool::{Body, Pool};
use super::target::Target;

struct Transport {
    credentials: Arc<Credentials>,
    connectors: Connectors,
    /// The connections of the latest client certificate.
    pool: Mutex<(Option<Identity>, Arc<Pool>)>,
}

/// A client that neither retries nor has deadlines: the core owns both.
pub async fn client(target: Target) -> Result<kube::Client, BoxError> {
    let Target {
        config,
        proxy,
        source,
    } = target;
    let connectors = Connectors::new(&config, proxy)?;
    let credentials = Credentials::new(source);
    credentials.current().await?;
    let pool = Mutex::new((None, Arc::new(Pool::new(connectors.presenting(None)))));
    let transport = Arc::new(Transport {
        credentials,
        connectors,
        pool,
    });
    // Passwords and `auth-provider` are left to kube, which may run a command for the latter.
    let for_provider = config.clone();
    let provider =
        tokio::task::spawn_blocking(move || for_provider.auth_layer().map_err(Box::new)).await??;
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(provider)
        .layer(config.extra_headers_layer()?)
        .service_fn(move |request| transport.clone().send(request));
    Ok(kube::Client::new(service, config.default_namespace))
}

impl Transport {
    /// A refused request is sent once more if another credential is to be had, so that a rotation
    /// goes unnoticed.
    async fn send(
        self: Arc<Self>,
        request: Request<kube::client::Body>,
    ) -> Result<Response<Body>, BoxError> {
        let (head, body) = request.into_parts();
        let request = Request::from_parts(head, Full::new(body.collect_bytes().await?));
        let credential = self.credentials.current().await?;
        let response = self.send_with(&credential, request.clone()).await?;
        if response.status() != StatusCode::UNAUTHORIZED {
            return Ok(response);
        }
        let renewed = self.credentials.current().await?;
        if renewed.is_same_as(&credential) {
            Ok(response)
        } else {
            self.send_with(&renewed, request).await
        }
    }

    async fn send_with(
        &self,
        credential: &Arc<Credential>,
        mut request: Request<Full<Bytes>>,
    ) -> Result<Response<Body>, BoxError> {
        if let Some(bearer) = &credential.bearer {
            request.headers_mut().insert(AUTHORIZATION, bearer.clone());
        }
        let response = self.pool_for(&credential.identity).send(request).await?;
        self.credentials
            .handle_status(credential, response.status());
        Ok(response)
    }

    fn pool_for(&self, identity: &Option<Identity>) -> Arc<Pool> {
        let (presented, pool) = &mut *self.pool.lock().expect("nothing panics with the lock");
        // A certificate is shown once, in the handshake, so a new one needs new connections.
        if presented != identity {
            *pool = Arc::new(Pool::new(self.connectors.presenting(identity.as_ref())));
            presented.clone_from(identity);
        }
        pool.clone()
    }
}
