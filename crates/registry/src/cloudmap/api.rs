//! Calls through the AWS SDK: their rate limit, their faults, and waiting for those that finish
//! later.

use std::time::Duration;

use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region};
use aws_sdk_servicediscovery::Client;
use aws_sdk_servicediscovery::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_servicediscovery::types::{Operation, OperationStatus};
use aws_smithy_http_client::Connector;
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::Provider;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use tokio::time::{Instant, sleep};

use crate::error::root_cause;
use crate::mirror::Fault;
use crate::rate_limit::{CONNECT_TIMEOUT, REQUEST_TIMEOUT, RateLimiter};
use crate::rest::variable;
use crate::{Error, Options};

const DEFAULT_RATE: f64 = 20.0;
/// The SDK backs off between attempts, which rides out throttling.
const ATTEMPTS: u32 = 4;
/// For a call with all its attempts, and for an operation to finish.
const OPERATION_TIMEOUT: Duration = Duration::from_secs(120);

pub(super) struct Api {
    pub client: Client,
    limiter: RateLimiter,
}

impl Api {
    /// Credentials are looked for on first use.
    pub async fn new(region: &str, options: &Options) -> Result<Self, Error> {
        let proxy = proxy()?;
        let https = aws_smithy_http_client::Builder::new().build_with_connector_fn(
            move |settings, components| {
                let mut connector = Connector::builder().proxy_config(proxy.clone());
                connector.set_connector_settings(settings.cloned());
                connector.set_sleep_impl(components.and_then(|components| components.sleep_impl()));
                connector
                    .tls_provider(Provider::Rustls(CryptoMode::Ring))
                    .build()
            },
        );
        let timeouts = TimeoutConfig::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .operation_attempt_timeout(REQUEST_TIMEOUT)
            .operation_timeout(OPERATION_TIMEOUT);
        let config = aws_config::defaults(BehaviorVersion::latest())
            .region(Region::new(region.to_owned()))
            .http_client(https)
            .retry_config(RetryConfig::standard().with_max_attempts(ATTEMPTS))
            .timeout_config(timeouts.build());
        Ok(Api {
            client: Client::new(&config.load().await),
            limiter: RateLimiter::new(options, DEFAULT_RATE),
        })
    }

    pub async fn call<T, E>(
        &self,
        request: impl Future<Output = Result<T, SdkError<E>>>,
    ) -> Result<T, Fault>
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
    {
        self.send(request).await.map_err(|error| fault(&error))
    }

    /// A call about a resource that may be a stranger's. `None` means that we have no right to ask.
    pub async fn call_if_allowed<T, E>(
        &self,
        request: impl Future<Output = Result<T, SdkError<E>>>,
    ) -> Result<Option<T>, Fault>
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
    {
        match self.send(request).await {
            Ok(answer) => Ok(Some(answer)),
            Err(error) if error.code() == Some("AccessDeniedException") => Ok(None),
            Err(error) => Err(fault(&error)),
        }
    }

    async fn send<T>(&self, request: impl Future<Output = T>) -> T {
        self.limiter.acquire().await;
        // The SDK's futures are large, and many of ours nest.
        Box::pin(request).await
    }

    /// Waits for an asynchronous operation to succeed.
    pub async fn finish(&self, id: Option<String>) -> Result<Operation, Fault> {
        let start = Instant::now();
        let mut pause = Duration::from_millis(100);
        loop {
            let request = self.client.get_operation().set_operation_id(id.clone());
            let answer = self.call(request.send()).await?;
            let cause = match answer.operation {
                Some(operation) if operation.status == Some(OperationStatus::Success) => {
                    return Ok(operation);
                }
                Some(Operation {
                    status: Some(OperationStatus::Fail),
                    error_message,
                    ..
                }) => {
                    format!("failed: {}", error_message.unwrap_or_default())
                }
                _ if start.elapsed() > OPERATION_TIMEOUT => {
                    format!("took more than {} s", OPERATION_TIMEOUT.as_secs())
                }
                _ => {
                    sleep(pause).await;
                    pause = Duration::from_secs(2).min(pause * 2);
                    continue;
                }
            };
            let id = id.unwrap_or_default();
            let next = format!("see `aws servicediscovery get-operation --operation-id {id}`");
            return Err(Error::server(format!("an operation in Cloud Map {cause}; {next}")).into());
        }
    }
}

/// `HTTP_PROXY` is left aside: what goes over plain HTTP is the request for a Node's or a pod's own
/// credentials.
fn proxy() -> Result<ProxyConfig, Error> {
    let Some(mut url) = variable("HTTPS_PROXY").or_else(|| variable("https_proxy")) else {
        return Ok(ProxyConfig::disabled());
    };
    if !url.contains("://") {
        url.insert_str(0, "http://");
    }
    // The cause would repeat the URL, which may hold a password.
    let proxy = ProxyConfig::https(url).map_err(|_| {
        Error::usage("Cloud Map cannot use the proxy in HTTPS_PROXY; write http://HOST:PORT")
    })?;
    match variable("NO_PROXY").or_else(|| variable("no_proxy")) {
        Some(exceptions) => Ok(proxy.no_proxy(exceptions)),
        None => Ok(proxy),
    }
}

fn fault<E: ProvideErrorMetadata + std::error::Error + 'static>(error: &SdkError<E>) -> Fault {
    match error.code() {
        Some(code) => classify(code, error.message().unwrap_or("no reason given")),
        None => Fault::Failed(Error::server(format!(
            "cannot reach Cloud Map: {}; check the network, any proxy, the region and the AWS credentials",
            root_cause(error)
        ))),
    }
}

fn classify(code: &str, message: &str) -> Fault {
    let says = |next| format!("Cloud Map answered {code}: {message}; {next}");
    match code {
        "NamespaceNotFound"
        | "ServiceNotFound"
        | "InstanceNotFound"
        | "ResourceNotFoundException"
        | "NamespaceAlreadyExists"
        | "ServiceAlreadyExists"
        | "ResourceInUse" => Fault::Stale,
        "InvalidInput" | "ValidationException" | "TooManyTagsException" => {
            Fault::Rejected(says("check the names and the metadata"))
        }
        "ResourceLimitExceeded" => Fault::Rejected(says("ask AWS to raise the quota")),
        "ThrottlingException" | "RequestLimitExceeded" => {
            Error::server(says("lower the rate limit")).into()
        }
        "DuplicateRequest" => Error::server(says("an earlier operation must finish first")).into(),
        _ => Error::server(says(
            "check the AWS credentials and their rights to servicediscovery",
        ))
        .into(),
    }
}
