//! Asks a running daemon over HTTP.

use std::path::PathBuf;
use std::time::Duration;

use headcount_api::{ErrorCode, ops};
use http::StatusCode;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::cli::flags::Global;
use crate::runtime::cluster::Text;
use crate::runtime::failure::{Failure, root_cause};
use crate::runtime::feed::{Event, Followed};
use crate::serve::credentials::{read_certificates, read_tokens};
use crate::serve::http::events::{self, KEEP_ALIVE};
use crate::serve::http::refusal::Refused;
use crate::serve::http::routes::ANY_NAMESPACE;

const RECONNECT_PAUSE: Duration = Duration::from_secs(1);

/// A request that has a route.
pub trait Routed: Serialize {
    /// The path below `/api/v1/`. A segment such as `{name}` takes that field, and the other fields
    /// form the query.
    const ROUTE: &str;
}

macro_rules! routes {
    ($($op:ident $route:literal,)*) => {$(
        impl Routed for ops::$op {
            const ROUTE: &str = $route;
        }
    )*};
}

routes! {
    Status "status",
    Services "services",
    Service "services/{namespace}/{name}",
    Pods "pods",
    Pod "pods/{namespace}/{name}",
    Ip "ips/{address}",
    Why "services/{namespace}/{name}/why",
    Trace "why",
    Audit "check",
    Graph "graph",
    Impact "impact",
    WatchServices "watch/services",
    WatchPods "watch/pods",
}

pub struct Remote {
    base: Url,
    token: Option<String>,
    token_file: Option<PathBuf>,
    /// For a whole answer, or for the head of a stream.
    timeout: Option<Duration>,
    client: reqwest::Client,
}

/// A request's field in a URL. A list has commas between its items.
fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

/// A request that failed.
struct RequestError {
    failure: Failure,
    /// Whether waiting will not mend it.
    is_permanent: bool,
}

impl From<RequestError> for Failure {
    fn from(error: RequestError) -> Self {
        error.failure
    }
}

fn is_about_certificate(error: &(dyn std::error::Error + 'static)) -> bool {
    root_cause(error).contains("certificate")
}

impl Remote {
    pub fn new(url: &str, global: &Global) -> Result<Self, Failure> {
        if !global.files.is_empty()
            || global.namespaces.len() > 1
            || global.namespace_selector.is_some()
            || global.service_selector.is_some()
        {
            return Err(Failure::usage(
                "--daemon takes one -n at most, and no -f, --namespace-selector or --service-selector",
            ));
        }
        let parsed = if url.contains("://") {
            Url::parse(url)
        } else {
            Url::parse(&format!("http://{url}"))
        };
        let base = match parsed {
            Ok(base) if matches!(base.scheme(), "http" | "https") => base,
            _ => {
                return Err(Failure::usage(
                    "--daemon takes a URL such as http://127.0.0.1:8470",
                ));
            }
        };
        let mut client = reqwest::Client::builder()
            .connect_timeout(Duration::from_secs(5))
            .read_timeout(3 * KEEP_ALIVE);
        if let Some(path) = &global.daemon_ca_file {
            let authorities = read_certificates(path).map_err(Failure::usage)?;
            client = client.tls_certs_only(
                authorities
                    .iter()
                    .flat_map(|der| reqwest::Certificate::from_der(der)),
            );
        } else if base.scheme() == "http" {
            // Plain HTTP must work on a system that has no authorities to load.
            client = client.tls_certs_only([]);
        }
        let typed = global.connection.token.as_ref().and_then(Text::owned);
        let token_file = global.daemon_token_file.clone().filter(|_| typed.is_none());
        let token = match &token_file {
            Some(path) => read_tokens(path)
                .map_err(Failure::usage)?
                .into_iter()
                .next(),
            None => typed
                .or_else(|| std::env::var("HEADCOUNT_TOKEN").ok())
                .map(|t| t.trim().to_owned())
                .filter(|t| !t.is_empty()),
        };
        let client = client
            .build()
            .map_err(|error| Failure::usage(root_cause(&error)))?;
        Ok(Remote {
            base,
            token,
            token_file,
            timeout: global.connection.timeout(),
            client,
        })
    }

    fn url<O: Routed>(&self, op: &O) -> Url {
        let Ok(Value::Object(mut fields)) = serde_json::to_value(op) else {
            unreachable!("a request is a JSON object")
        };
        fields.retain(|_, value| !value.is_null());
        let segments = O::ROUTE.split('/').map(|segment| {
            match segment
                .strip_prefix('{')
                .and_then(|rest| rest.strip_suffix('}'))
            {
                Some(field) => fields
                    .remove(field)
                    .map_or_else(|| ANY_NAMESPACE.to_owned(), |value| text(&value)),
                None => segment.to_owned(),
            }
        });
        let mut url = self.base.clone();
        url.path_segments_mut()
            .expect("an HTTP URL has a path")
            .pop_if_empty()
            .extend(["api", "v1"])
            .extend(segments);
        for (name, value) in &fields {
            url.query_pairs_mut().append_pair(name, &text(value));
        }
        url
    }

    fn unreachable(&self, why: &(dyn std::error::Error + 'static)) -> Failure {
        let daemon = self.base.origin().ascii_serialization();
        let cause = root_cause(why);
        let step = if is_about_certificate(why) {
            "name its authority with --daemon-ca-file, and use a host that its certificate names"
        } else {
            "check that `headcount run` listens there"
        };
        Failure::unavailable(format!(
            "no answer from a daemon at {daemon}: {cause}; {step}"
        ))
    }

    /// The file is read for each request, since it may be rotated while a watch runs.
    fn token(&self) -> Option<String> {
        let latest = self
            .token_file
            .as_ref()
            .and_then(|path| read_tokens(path).ok()?.into_iter().next());
        latest.or_else(|| self.token.clone())
    }

    async fn get(&self, op: &impl Routed) -> Result<reqwest::Response, RequestError> {
        let mut request = self.client.get(self.url(op));
        if let Some(token) = self.token() {
            request = request.bearer_auth(token);
        }
        let response = request.send().await.map_err(|error| RequestError {
            is_permanent: is_about_certificate(&error),
            failure: self.unreachable(&error.without_url()),
        })?;
        let Err(error) = response.error_for_status_ref() else {
            return Ok(response);
        };
        let status = response.status();
        Err(match response.json().await {
            Ok(Refused { error }) => RequestError {
                is_permanent: !matches!(error.code, ErrorCode::NotSynced | ErrorCode::Unavailable),
                failure: error.into(),
            },
            // This is a proxy's answer, and some say 404 while the daemon behind them restarts.
            Err(_) => RequestError {
                is_permanent: matches!(
                    status,
                    StatusCode::UNAUTHORIZED
                        | StatusCode::FORBIDDEN
                        | StatusCode::PROXY_AUTHENTICATION_REQUIRED
                ),
                failure: self.unreachable(&error.without_url()),
            },
        })
    }

    /// Tries until the daemon answers, or refuses for good.
    async fn reconnect(&self, op: &impl Routed) -> Result<reqwest::Response, Failure> {
        loop {
            tokio::time::sleep(RECONNECT_PAUSE).await;
            match self.get(op).await {
                Ok(response) => return Ok(response),
                Err(error) if error.is_permanent => return Err(error.failure),
                Err(_) => {}
            }
        }
    }

    async fn in_time<T>(
        &self,
        request: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let Some(limit) = self.timeout else {
            return request.await;
        };
        let late = Failure::unavailable(format!(
            "the daemon has not answered in {limit:?}; check that it is well, or raise --request-timeout"
        ));
        tokio::time::timeout(limit, request).await.or(Err(late))?
    }

    pub async fn ask<A: DeserializeOwned>(&self, op: &impl Routed) -> Result<A, Failure> {
        self.in_time(async {
            let answer = self.get(op).await?.json().await;
            answer.map_err(|error| self.unreachable(&error))
        })
        .await
    }

    /// Reads server-sent events, and resumes from the last one when the connection breaks.
    pub async fn watch<W: Followed + Routed>(
        &self,
        mut op: W,
        mut each: impl FnMut(Event<W::Item>) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let mut response = self.in_time(async { Ok(self.get(&op).await?) }).await?;
        loop {
            let mut pending = Vec::new();
            while let Ok(Some(chunk)) = response.chunk().await {
                for part in chunk.split_inclusive(|byte| *byte == b'\n') {
                    pending.extend_from_slice(part);
                    if !pending.ends_with(b"\n\n") {
                        continue;
                    }
                    let block = std::mem::take(&mut pending);
                    let read = events::read(&block).map_err(|error| self.unreachable(&error))?;
                    if let Some((revision, event)) = read {
                        *op.revision() = Some(revision);
                        each(event)?;
                    }
                }
            }
            tracing::warn!("the daemon has gone; trying again");
            response = self.reconnect(&op).await?;
        }
    }
}
