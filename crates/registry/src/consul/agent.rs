//! Requests to a Consul agent, set up by the environment variables that Consul's own tools read.
//!
//! Consul has no official Rust client, and `consulrs` lacks the transaction endpoint, on which
//! every conditional write rests. The few calls that we need are plain JSON over reqwest.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::HeaderValue;
use reqwest::{Certificate, ClientBuilder, Identity, Method, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::error::root_cause;
use crate::rate_limit::RateLimiter;
use crate::rest::{self, Reply, secret_header, variable};
use crate::tls::Pems;
use crate::{Error, Options};

const DEFAULT_RATE: f64 = 100.0;

pub(super) struct Agent {
    host: String,
    url: Url,
    client: reqwest::Client,
    limiter: RateLimiter,
    /// The parts of Consul Enterprise to work in.
    namespace: Option<String>,
    partition: Option<String>,
}

impl Agent {
    pub fn new(host: &str, options: &Options) -> Result<Self, Error> {
        let unusable = |cause| {
            Error::usage(format!(
                "cannot use Consul at {host}: {cause}; check the CONSUL_ variables"
            ))
        };
        let has_files = ["CONSUL_CACERT", "CONSUL_CAPATH", "CONSUL_CLIENT_CERT"]
            .into_iter()
            .any(|v| variable(v).is_some());
        let tls = switch("CONSUL_HTTP_SSL")?.unwrap_or(has_files);
        let url = Url::parse(&format!("{}://{host}/", if tls { "https" } else { "http" }));
        let mut url = url.map_err(|error| unusable(error.to_string()))?;
        let mut builder = rest::client(&url);
        if tls {
            builder = with_tls(builder, |error| unusable(root_cause(&error)))?;
            if let Some(name) = variable("CONSUL_TLS_SERVER_NAME") {
                url.set_host(Some(&name))
                    .map_err(|error| unusable(error.to_string()))?;
                builder = builder
                    .no_proxy()
                    .dns_resolver(Arc::new(FixedResolver(host.to_owned())));
            }
        }
        // A token that cannot be read is reported at the start, not at the first request.
        token()?;
        let client = builder
            .build()
            .map_err(|error| unusable(root_cause(&error)))?;
        Ok(Agent {
            host: host.to_owned(),
            url,
            client,
            limiter: RateLimiter::new(options, DEFAULT_RATE),
            namespace: variable("CONSUL_NAMESPACE"),
            partition: variable("CONSUL_PARTITION"),
        })
    }

    pub fn has_namespace(&self) -> bool {
        self.namespace.is_some()
    }

    /// How many requests go without a wait.
    pub fn burst(&self) -> usize {
        self.limiter.burst()
    }

    /// Names the namespace and the partition in an object to be written. A transaction ignores
    /// those in its URL.
    pub fn in_tenancy(&self, mut object: Value) -> Value {
        if let Some(namespace) = &self.namespace {
            object["Namespace"] = namespace.as_str().into();
        }
        if let Some(partition) = &self.partition {
            object["Partition"] = partition.as_str().into();
        }
        object
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Error> {
        self.parse(&self.send(Method::GET, path, None).await?)
    }

    pub async fn put(&self, path: &str, body: &Value) -> Result<Reply, Error> {
        self.send(Method::PUT, path, Some(body)).await
    }

    async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Reply, Error> {
        let mut request = self
            .client
            .request(method, format!("{}v1/{path}", self.url));
        request = request.query(&[("ns", &self.namespace), ("partition", &self.partition)]);
        if let Some(token) = token()? {
            request = request.header("X-Consul-Token", token);
        }
        if let Some(login) = variable("CONSUL_HTTP_AUTH") {
            let (user, password) = login.split_once(':').unwrap_or((&login, ""));
            request = request.basic_auth(user, Some(password));
        }
        if let Some(body) = body {
            request = request.json(body);
        }
        self.limiter.acquire().await;
        Reply::to(request).await.map_err(|cause| {
            let host = &self.host;
            Error::server(format!(
                "cannot reach Consul at {host}: {cause}; check that it runs, and CONSUL_HTTP_SSL"
            ))
        })
    }

    /// The body of a reply that must be a success.
    pub fn parse<T: DeserializeOwned>(&self, reply: &Reply) -> Result<T, Error> {
        let next = match reply.status {
            StatusCode::OK => match reply.json() {
                Ok(body) => return Ok(body),
                Err(_) => "check that this is Consul's HTTP port",
            },
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                "set CONSUL_HTTP_TOKEN to a token with node:write and service:write"
            }
            StatusCode::BAD_REQUEST if self.namespace.is_some() || self.partition.is_some() => {
                "check CONSUL_NAMESPACE and CONSUL_PARTITION, which need Consul Enterprise"
            }
            _ => "check the address and CONSUL_HTTP_SSL, and see the agent's log",
        };
        Err(Error::server(format!(
            "Consul at {} answered {}; {next}",
            self.host,
            reply.excerpt()
        )))
    }
}

/// Reads the file each time, since tokens that are handed out in files get renewed there.
pub(super) fn token() -> Result<Option<HeaderValue>, Error> {
    let Some(path) = variable("CONSUL_HTTP_TOKEN_FILE") else {
        return variable("CONSUL_HTTP_TOKEN")
            .map(|token| secret_header(&token, "CONSUL_HTTP_TOKEN"))
            .transpose();
    };
    let token = std::fs::read_to_string(&path).map_err(|cause| {
        Error::usage(format!(
            "cannot read {path}: {cause}; check CONSUL_HTTP_TOKEN_FILE"
        ))
    })?;
    secret_header(&token, &path).map(Some)
}

fn switch(name: &str) -> Result<Option<bool>, Error> {
    let Some(value) = variable(name) else {
        return Ok(None);
    };
    match value.to_ascii_lowercase().as_str() {
        "1" | "t" | "true" => Ok(Some(true)),
        "0" | "f" | "false" => Ok(Some(false)),
        _ => Err(Error::usage(format!(
            "{name} is {value:?}; set it to true or false"
        ))),
    }
}

fn with_tls(
    mut builder: ClientBuilder,
    unusable: impl Fn(reqwest::Error) -> Error,
) -> Result<ClientBuilder, Error> {
    let path = |name| variable(name).map(PathBuf::from);
    let ca = path("CONSUL_CACERT");
    let cert = path("CONSUL_CLIENT_CERT");
    let key = path("CONSUL_CLIENT_KEY");
    let pems = Pems::read("Consul", ca.as_deref(), cert.as_deref(), key.as_deref())?;
    if let Some((cert, key)) = pems.identity {
        builder =
            builder.identity(Identity::from_pem(&[cert, key].join(&b'\n')).map_err(&unusable)?);
    }
    let trusted = match (pems.ca, path("CONSUL_CAPATH")) {
        (None, Some(folder)) => Some(read_folder(&folder)?),
        (ca, _) => ca,
    };
    if let Some(pem) = trusted {
        builder = builder.tls_certs_only(Certificate::from_pem_bundle(&pem).map_err(&unusable)?);
    }
    Ok(builder.tls_danger_accept_invalid_certs(switch("CONSUL_HTTP_SSL_VERIFY")? == Some(false)))
}

fn read_folder(folder: &Path) -> Result<Vec<u8>, Error> {
    let read = || -> std::io::Result<Vec<Vec<u8>>> {
        let mut files = Vec::new();
        for entry in std::fs::read_dir(folder)? {
            let path = entry?.path();
            if path.is_file() {
                files.push(std::fs::read(path)?);
            }
        }
        Ok(files)
    };
    let unreadable = |cause| {
        Error::usage(format!(
            "cannot read {}: {cause}; check CONSUL_CAPATH",
            folder.display()
        ))
    };
    Ok(read().map_err(unreadable)?.join(&b'\n'))
}

/// Resolves every name to one `HOST:PORT`, so that the URL can carry the name that the certificate
/// is for.
struct FixedResolver(String);

impl Resolve for FixedResolver {
    fn resolve(&self, _: Name) -> Resolving {
        let host = self.0.clone();
        Box::pin(async move { Ok(Box::new(tokio::net::lookup_host(host).await?) as Addrs) })
    }
}
