//! Asks a running daemon over HTTP.

use std::time::Duration;

use headcount_api::{Op, ops};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::cli::Global;
use crate::failure::{Failure, root_cause};
use crate::http::ANY_NAMESPACE;
use crate::http::credentials::{read_certificates, read_tokens};
use crate::http::events::{Event, Followed, KEEP_ALIVE};

const RECONNECT_PAUSE: Duration = Duration::from_secs(1);

/// A request that has a route.
pub trait Routed: Serialize {
    /// The path below `/api/v1/`. A segment such as `{name}` takes that field, and the other fields form the query.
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
    Services "services",
    Service "services/{namespace}/{name}",
    Pods "pods",
    Pod "pods/{namespace}/{name}",
    Ip "ips/{address}",
    Why "services/{namespace}/{name}/why",
    Check "check",
    Graph "graph",
    WatchServices "watch/services",
    WatchPods "watch/pods",
}

pub struct Remote {
    base: Url,
    token: Option<String>,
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

#[derive(Deserialize)]
struct Refusal {
    error: headcount_api::Error,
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
        let base = Url::parse(&if url.contains("://") { url.to_owned() } else { format!("http://{url}") });
        let base = base.ok().filter(|base| ["http", "https"].contains(&base.scheme()));
        let base = base.ok_or_else(|| Failure::usage("--daemon takes a URL such as http://127.0.0.1:8470"))?;
        let mut client =
            reqwest::Client::builder().connect_timeout(Duration::from_secs(5)).read_timeout(3 * KEEP_ALIVE);
        if let Some(path) = &global.daemon_ca_file {
            let authorities = read_certificates(path).map_err(Failure::usage)?;
            client = client.tls_certs_only(authorities.iter().flat_map(|der| reqwest::Certificate::from_der(der)));
        } else if base.scheme() == "http" {
            // Plain HTTP must work on a system that has no authorities to load.
            client = client.tls_certs_only([]);
        }
        let token = match &global.daemon_token_file {
            Some(path) => read_tokens(path).map_err(Failure::usage)?.into_iter().next(),
            None => std::env::var("HEADCOUNT_TOKEN").ok().map(|t| t.trim().to_owned()).filter(|t| !t.is_empty()),
        };
        Ok(Remote { base, token, client: client.build().map_err(|error| Failure::usage(root_cause(&error)))? })
    }

    fn url<O: Routed>(&self, op: &O) -> Url {
        let Ok(Value::Object(mut fields)) = serde_json::to_value(op) else {
            unreachable!("a request is a JSON object")
        };
        fields.retain(|_, value| !value.is_null());
        let segments = O::ROUTE.split('/').map(|segment| {
            match segment.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
                Some(field) => fields.remove(field).map_or_else(|| ANY_NAMESPACE.to_owned(), |value| text(&value)),
                None => segment.to_owned(),
            }
        });
        let mut url = self.base.clone();
        url.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().extend(["api", "v1"]).extend(segments);
        for (name, value) in &fields {
            url.query_pairs_mut().append_pair(name, &text(value));
        }
        url
    }

    fn unreachable(&self, why: &(dyn std::error::Error + 'static)) -> Failure {
        let daemon = self.base.origin().ascii_serialization();
        let cause = root_cause(why);
        let step = if cause.contains("certificate") {
            "name its authority with --daemon-ca-file, and use a host that its certificate names"
        } else {
            "check that `headcount run` listens there"
        };
        Failure::unavailable(format!("no answer from a daemon at {daemon}: {cause}; {step}"))
    }

    async fn get(&self, op: &impl Routed) -> Result<reqwest::Response, Failure> {
        let mut request = self.client.get(self.url(op));
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        let response = request.send().await.map_err(|error| self.unreachable(&error.without_url()))?;
        let Err(status) = response.error_for_status_ref() else { return Ok(response) };
        Err(response
            .json::<Refusal>()
            .await
            .map_or_else(|_| self.unreachable(&status.without_url()), |refusal| refusal.error.into()))
    }

    pub async fn ask<O: Op + Routed>(&self, op: &O) -> Result<O::Answer, Failure> {
        self.get(op).await?.json().await.map_err(|error| self.unreachable(&error))
    }

    /// Reads server-sent events, and resumes from the last one when the connection breaks.
    pub async fn watch<W: Followed + Routed>(
        &self,
        mut op: W,
        mut each: impl FnMut(Event<W::Item>) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let mut response = self.get(&op).await?;
        loop {
            let mut pending = Vec::new();
            while let Ok(Some(chunk)) = response.chunk().await {
                for part in chunk.split_inclusive(|byte| *byte == b'\n') {
                    pending.extend_from_slice(part);
                    if !pending.ends_with(b"\n\n") {
                        continue;
                    }
                    if let Some((revision, event)) =
                        Event::read(&std::mem::take(&mut pending)).map_err(|error| self.unreachable(&error))?
                    {
                        *op.revision() = Some(revision);
                        each(event)?;
                    }
                }
            }
            tracing::warn!("the daemon has gone; trying again");
            response = loop {
                tokio::time::sleep(RECONNECT_PAUSE).await;
                if let Ok(response) = self.get(&op).await {
                    break response;
                }
            };
        }
    }
}
