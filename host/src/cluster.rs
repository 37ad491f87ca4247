//! The way to an API server: kubeconfig and credentials through kube, and responses as raw bytes.

use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use headcount_api::{Cause, Fault};
use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE, USER_AGENT};
use http::{HeaderValue, Request};
use http_body_util::BodyExt;
use kube::client::AuthError;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

use crate::cli::Global;
use crate::failure::{Failure, root_cause};

/// A response whose body is still arriving.
pub struct Response {
    pub status: u16,
    pub content_type: String,
    pub body: BoxStream<'static, Result<Bytes, Fault>>,
}

/// A real API server, or the demo's.
#[async_trait]
pub trait ApiServer: Send + Sync {
    async fn get(&self, path: &str, accept: &str) -> Result<Response, Fault>;
}

/// The cluster of the current context.
#[derive(Clone)]
pub struct Cluster {
    pub client: kube::Client,
    pub server: String,
}

impl Cluster {
    /// Reads the kubeconfig. No request is made yet.
    pub async fn open(global: &Global) -> Result<Self, Failure> {
        let mut config = read_config(global).await?;
        // The core owns retries, and the deadlines of lists and watches.
        config.default_retry = false;
        config.connect_timeout = Some(Duration::from_secs(5));
        config.headers.push((USER_AGENT, HeaderValue::from_static(concat!("headcount/", env!("CARGO_PKG_VERSION")))));
        let url = &config.cluster_url;
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        let server = format!("{}://{}{port}", url.scheme_str().unwrap_or("https"), url.host().unwrap_or_default());
        // A credential plugin runs here, and may wait for a person.
        let client = tokio::task::spawn_blocking(|| kube::Client::try_from(config).map_err(Box::new))
            .await
            .map_err(Failure::unavailable)?;
        Ok(Cluster { client: client.map_err(|error| Failure::unavailable(fault(&server, &error).message))?, server })
    }
}

async fn read_config(global: &Global) -> Result<kube::Config, Failure> {
    let variable = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty());
    let paths: Vec<PathBuf> = match (&global.kubeconfig, variable("KUBECONFIG")) {
        (Some(path), _) => vec![path.clone()],
        // As kubectl does, pass over the listed files that do not exist.
        (None, Some(list)) => std::env::split_paths(&list).filter(|path| path.exists()).collect(),
        (None, None) => std::env::home_dir()
            .map(|home| home.join(".kube/config"))
            .into_iter()
            .filter(|path| path.exists())
            .collect(),
    };
    if paths.is_empty() {
        if variable("KUBERNETES_SERVICE_HOST").is_some() && global.context.is_none() {
            let advice = "set automountServiceAccountToken, or pass --kubeconfig";
            return kube::Config::incluster().map_err(|error| {
                Failure::unavailable(format!("cannot use the pod's ServiceAccount: {error}; {advice}"))
            });
        }
        return Err(Failure::unavailable(
            "no cluster is configured: no kubeconfig was found at $KUBECONFIG or ~/.kube/config.\n\
             Pass --kubeconfig FILE, read saved objects with -f FILE, or try `headcount demo`.",
        ));
    }
    let mut merged = Kubeconfig::default();
    for path in &paths {
        let read = Kubeconfig::read_from(path).and_then(|next| merged.merge(next));
        merged = read.map_err(|error| {
            Failure::usage(format!("cannot read the kubeconfig {}: {}", path.display(), first_line(&error)))
        })?;
    }
    let contexts: Vec<_> = merged.contexts.iter().map(|context| context.name.clone()).collect();
    let options = KubeConfigOptions { context: global.context.clone(), ..KubeConfigOptions::default() };
    kube::Config::from_custom_kubeconfig(merged, &options).await.map_err(|error| {
        let choice = if contexts.is_empty() {
            "it has none".to_owned()
        } else {
            format!("pass --context with one of: {}", contexts.join(", "))
        };
        match error {
            KubeconfigError::CurrentContextNotSet => Failure::unavailable(format!(
                "no cluster is configured: the kubeconfig has no current context; {choice}"
            )),
            KubeconfigError::LoadContext(name) => {
                Failure::usage(format!("the kubeconfig has no context {name:?}; {choice}"))
            }
            error => Failure::usage(format!("cannot use the kubeconfig: {}", first_line(&error))),
        }
    })
}

/// The lines after the first quote the file, tokens included.
fn first_line(error: &KubeconfigError) -> String {
    error.to_string().lines().next().unwrap_or_default().to_owned()
}

fn fault(server: &str, error: &kube::Error) -> Fault {
    // Its own text holds the proxy's password.
    if let kube::Error::ProxyProtocolUnsupported { proxy_url } | kube::Error::ProxyProtocolDisabled { proxy_url, .. } =
        error
    {
        let scheme = proxy_url.scheme_str().unwrap_or_default();
        let advice = "set HTTPS_PROXY or the kubeconfig's proxy-url to an http:// or socks5:// one";
        return Fault { cause: Cause::Unreachable, message: format!("cannot use a {scheme}:// proxy; {advice}") };
    }
    let mut causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    let Some(auth) = causes.find_map(|cause| cause.downcast_ref::<AuthError>()) else {
        let advice = "check that the cluster is up and that the kubeconfig's context is the right one";
        return Fault {
            cause: Cause::Unreachable,
            message: format!("cannot reach the API server at {server}: {}; {advice}", root_cause(error)),
        };
    };
    let why = match auth {
        // Its own text holds the plugin's stdout, where the credentials would be.
        AuthError::AuthExecRun { cmd, out } => format!(
            "the credential plugin {cmd} failed ({}): {}",
            out.status,
            String::from_utf8_lossy(&out.stderr).trim()
        ),
        AuthError::AuthExecParse(_) => "the credential plugin printed no ExecCredential".to_owned(),
        AuthError::AuthExecStart(error) => format!("the credential plugin does not start: {error}"),
        other => other.to_string(),
    };
    let advice = match auth {
        AuthError::AuthExecStart(_) => "install the program that `exec.command` names in the kubeconfig",
        _ => "they may have expired, so log in again",
    };
    Fault { cause: Cause::Unauthorized, message: format!("cannot get credentials for {server}: {why}; {advice}") }
}

#[async_trait]
impl ApiServer for Cluster {
    async fn get(&self, path: &str, accept: &str) -> Result<Response, Fault> {
        let request = Request::get(path)
            .header(ACCEPT, accept)
            .header(ACCEPT_ENCODING, "identity")
            .body(kube::client::Body::empty());
        let request = request
            .map_err(|error| Fault { cause: Cause::Garbled, message: format!("cannot ask for {path}: {error}") })?;
        let (head, body) = self.client.send(request).await.map_err(|error| fault(&self.server, &error))?.into_parts();
        let content_type = head.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let server = self.server.clone();
        let body = body.into_data_stream().map_err(move |error| fault(&server, &error)).boxed();
        Ok(Response { status: head.status.as_u16(), content_type: content_type.to_owned(), body })
    }
}
