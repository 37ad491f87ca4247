//! Authenticated requests to Service Directory's REST API.
//!
//! Three kinds of resource with five plain calls each need no generated SDK, which would bring its
//! own transport, retries and credentials to every build.

use std::time::Duration;

use reqwest::header::AUTHORIZATION;
use reqwest::{Method, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::credentials::Credentials;
use crate::error::root_cause;
use crate::mirror::Fault;
use crate::rate_limit::RateLimiter;
use crate::rest::{self, Reply, variable};
use crate::{Error, Options};

/// It has the same meaning for gcloud.
const ENDPOINT_VARIABLE: &str = "CLOUDSDK_API_ENDPOINT_OVERRIDES_SERVICEDIRECTORY";
const DEFAULT_RATE: f64 = 20.0;
/// The pauses before a throttled request is sent again.
const PAUSES: [Duration; 3] = [
    Duration::from_millis(250),
    Duration::from_secs(1),
    Duration::from_secs(4),
];

pub(super) struct Api {
    /// The URL of the location, with a final slash.
    location: String,
    client: reqwest::Client,
    credentials: Credentials,
    limiter: RateLimiter,
}

impl Api {
    pub fn new(project: &str, region: &str, options: &Options) -> Result<Self, Error> {
        let endpoint = variable(ENDPOINT_VARIABLE)
            .unwrap_or_else(|| "https://servicedirectory.googleapis.com".into());
        let url = Url::parse(&endpoint)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            Error::usage(format!(
                "{ENDPOINT_VARIABLE} is not a URL; write https://HOST/"
            ))
        })?;
        let client = rest::client(&url).build().map_err(|error| {
            Error::usage(format!(
                "cannot set up TLS: {}; install the system's CA certificates",
                root_cause(&error)
            ))
        })?;
        Ok(Api {
            location: format!(
                "{}/v1/projects/{project}/locations/{region}/",
                url.as_str().trim_end_matches('/')
            ),
            client,
            credentials: Credentials::from_env()?,
            limiter: RateLimiter::new(options, DEFAULT_RATE),
        })
    }

    /// `path` starts below the location.
    pub async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        query: &[(&str, &str)],
        body: Option<&Value>,
    ) -> Result<T, Fault> {
        let mut pauses = PAUSES.into_iter();
        loop {
            let mut request = self
                .client
                .request(method.clone(), format!("{}{path}", self.location))
                .query(query);
            request = request.header(AUTHORIZATION, self.credentials.authorization().await?);
            if let Some(project) = self.credentials.quota_project() {
                request = request.header("x-goog-user-project", project);
            }
            if let Some(body) = body {
                request = request.json(body);
            }
            self.limiter.acquire().await;
            let reply = Reply::to(request).await.map_err(|cause| {
                Error::server(format!(
                    "cannot reach Service Directory: {cause}; check the network and any proxy"
                ))
            })?;
            match pauses.next() {
                Some(pause) if reply.status == StatusCode::TOO_MANY_REQUESTS => {
                    tokio::time::sleep(pause).await
                }
                _ => return interpret(&method, &reply),
            }
        }
    }
}

fn interpret<T: DeserializeOwned>(method: &Method, reply: &Reply) -> Result<T, Fault> {
    if reply.status.is_success()
        && let Ok(body) = reply.json()
    {
        return Ok(body);
    }
    let message = reply
        .json::<Value>()
        .ok()
        .and_then(|body| Some(body["error"]["message"].as_str()?.to_owned()));
    let says = |next| {
        format!(
            "Service Directory answered: {}; {next}",
            message.clone().unwrap_or(reply.excerpt())
        )
    };
    Err(match (reply.status.as_u16(), &message) {
        // Without Google's form of error it came from something in between, and says nothing about
        // the record.
        (404 | 409, Some(_)) => Fault::Stale,
        (400, Some(_)) => Fault::Rejected(says("check the names and the metadata")),
        // A full namespace must not hold up the Services in others.
        (429, Some(text)) if method == Method::POST && !text.contains("minute") => {
            Fault::Rejected(says("raise the quota"))
        }
        (429, _) => Error::server(says("lower the rate limit, or raise the quota")).into(),
        (401 | 403, _) => Error::server(says(
            "check the credentials, and grant roles/servicedirectory.editor",
        ))
        .into(),
        _ => Error::server(says("try again later")).into(),
    })
}
