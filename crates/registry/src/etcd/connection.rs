//! gRPC calls to an etcd cluster: TLS, logging in, timeouts, and moving on from a member that does
//! not answer.

use std::error::Error as _;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use http::uri::PathAndQuery;
use prost::Message;
use tonic::client::Grpc;
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity};
use tonic::{Code, Status, Streaming};
use tonic_prost::ProstCodec;

use super::proto::{AuthenticateRequest, AuthenticateResponse};
use crate::address::Servers;
use crate::error::root_cause;
use crate::rate_limit::{CONNECT_TIMEOUT, REQUEST_TIMEOUT, RateLimiter};
use crate::tls::Pems;
use crate::{Error, EtcdOptions, Options};

const DEFAULT_RATE: f64 = 500.0;

pub(super) struct Connection {
    hosts: Vec<String>,
    /// The member in use.
    current: usize,
    tls: bool,
    options: EtcdOptions,
    channel: Option<Channel>,
    token: Option<AsciiMetadataValue>,
    limiter: RateLimiter,
}

impl Connection {
    pub fn new(servers: &Servers, options: &Options) -> Result<Self, Error> {
        let etcd = options.etcd.clone();
        if etcd.user.is_some() != etcd.password.is_some() {
            return Err(Error::usage(
                "a user for etcd goes with a password; give both",
            ));
        }
        let connection = Connection {
            hosts: servers.hosts.clone(),
            current: 0,
            tls: servers.tls
                || etcd.ca_file.is_some()
                || etcd.cert_file.is_some()
                || etcd.key_file.is_some(),
            options: etcd,
            channel: None,
            token: None,
            limiter: RateLimiter::new(options, DEFAULT_RATE),
        };
        // Bad addresses and certificates are reported at the start, not at the first request.
        for host in &connection.hosts {
            connection.endpoint(host)?;
        }
        Ok(connection)
    }

    /// Reads the certificates each time, so that renewed ones are picked up by the next connection.
    fn endpoint(&self, host: &str) -> Result<Endpoint, Error> {
        let unusable = |error: tonic::transport::Error| {
            let cause = root_cause(&error);
            Error::usage(format!(
                "cannot use etcd at {host}: {cause}; check the address and the certificates"
            ))
        };
        let scheme = if self.tls { "https" } else { "http" };
        let endpoint = Endpoint::from_shared(format!("{scheme}://{host}")).map_err(unusable)?;
        let endpoint = endpoint.connect_timeout(CONNECT_TIMEOUT);
        if !self.tls {
            return Ok(endpoint);
        }
        let EtcdOptions {
            ca_file,
            cert_file,
            key_file,
            ..
        } = &self.options;
        let pems = Pems::read(
            "etcd",
            ca_file.as_deref(),
            cert_file.as_deref(),
            key_file.as_deref(),
        )?;
        // An IPv6 address is named in a certificate without its brackets.
        let name = endpoint
            .uri()
            .host()
            .unwrap_or_default()
            .trim_matches(['[', ']']);
        let mut tls = ClientTlsConfig::new()
            .domain_name(name)
            .timeout(CONNECT_TIMEOUT);
        tls = match pems.ca {
            Some(ca) => tls.ca_certificate(Certificate::from_pem(ca)),
            None => tls.with_native_roots(),
        };
        if let Some((cert, key)) = pems.identity {
            tls = tls.identity(Identity::from_pem(cert, key));
        }
        endpoint.tls_config(tls).map_err(unusable)
    }

    /// Tries each member in turn until one answers. Sending a request twice must be harmless.
    pub async fn call<Q, A>(&mut self, method: &'static str, request: Q) -> Result<A, Status>
    where
        Q: Message + Clone + 'static,
        A: Message + Default + 'static,
    {
        // A connection that has lain idle may be dead while its member is well, so that member gets
        // a second try.
        let mut may_be_idle = self.channel.is_some();
        let mut untried = self.hosts.len();
        loop {
            let status = match self.call_as_user(method, request.clone()).await {
                Err(status) if is_unreachable(&status) => status,
                result => return result,
            };
            self.channel = None;
            let tries_again = may_be_idle && status.code() != Code::DeadlineExceeded;
            may_be_idle = false;
            if tries_again {
                continue;
            }
            self.current = (self.current + 1) % self.hosts.len();
            untried -= 1;
            if untried == 0 {
                return Err(status);
            }
        }
    }

    /// Asks the member in use alone, and leaves it if it has not answered within `patience`.
    pub async fn call_member<Q, A>(
        &mut self,
        method: &'static str,
        request: Q,
        patience: Duration,
    ) -> Result<A, Status>
    where
        Q: Message + Clone + 'static,
        A: Message + Default + 'static,
    {
        let answer = within(patience, self.call_as_user(method, request)).await;
        if answer.as_ref().is_err_and(is_unreachable) {
            self.leave_member();
        }
        answer
    }

    pub fn leave_member(&mut self) {
        self.channel = None;
        self.current = (self.current + 1) % self.hosts.len();
    }

    pub fn members(&self) -> usize {
        self.hosts.len()
    }

    /// Sends one message to the member in use, which must have been called before, and leaves the
    /// stream open.
    pub async fn subscribe<Q, A>(
        &mut self,
        method: &'static str,
        message: Q,
    ) -> Result<Streaming<A>, Status>
    where
        Q: Message + 'static,
        A: Message + Default + 'static,
    {
        let channel = self.channel()?;
        let request = self.request(stream::iter([message]).chain(stream::pending()));
        let call = async {
            let path = PathAndQuery::from_static(method);
            let mut grpc = ready(channel).await?;
            grpc.streaming(request, path, ProstCodec::default()).await
        };
        Ok(within(REQUEST_TIMEOUT, call).await?.into_inner())
    }

    /// Logs in first if there is no token, or if the member no longer takes it.
    async fn call_as_user<Q, A>(&mut self, method: &'static str, request: Q) -> Result<A, Status>
    where
        Q: Message + Clone + 'static,
        A: Message + Default + 'static,
    {
        if self.token.is_some() {
            match self.send(method, request.clone()).await {
                Err(status) if wants_login(&status) => self.token = None,
                result => return result,
            }
        }
        if let Some(name) = &self.options.user
            && let Some(password) = &self.options.password
        {
            let login = AuthenticateRequest {
                name: name.clone(),
                password: password.0.clone(),
            };
            match self.send("/etcdserverpb.Auth/Authenticate", login).await {
                Ok(AuthenticateResponse { token }) => {
                    let mut token: AsciiMetadataValue = token
                        .parse()
                        .map_err(|_| Status::unauthenticated("its token is not ASCII"))?;
                    token.set_sensitive(true);
                    self.token = Some(token);
                }
                // Credentials are often handed out before authentication is switched on.
                Err(status) if status.message().contains("authentication is not enabled") => {}
                Err(status) => return Err(status),
            }
        }
        self.send(method, request).await
    }

    async fn send<Q, A>(&mut self, method: &'static str, message: Q) -> Result<A, Status>
    where
        Q: Message + 'static,
        A: Message + Default + 'static,
    {
        let channel = self.channel()?;
        let request = self.request(message);
        self.limiter.acquire().await;
        let call = async {
            let path = PathAndQuery::from_static(method);
            let mut grpc = ready(channel).await?;
            grpc.unary(request, path, ProstCodec::default()).await
        };
        Ok(within(REQUEST_TIMEOUT, call).await?.into_inner())
    }

    fn channel(&mut self) -> Result<Channel, Status> {
        if let Some(channel) = &self.channel {
            return Ok(channel.clone());
        }
        let endpoint = self.endpoint(&self.hosts[self.current]);
        let endpoint = endpoint.map_err(|error| Status::unavailable(error.to_string()))?;
        Ok(self.channel.insert(endpoint.connect_lazy()).clone())
    }

    fn request<T>(&self, body: T) -> tonic::Request<T> {
        let mut request = tonic::Request::new(body);
        // A member that is cut off from its leader then refuses at once.
        request
            .metadata_mut()
            .insert("hasleader", AsciiMetadataValue::from_static("true"));
        if let Some(token) = &self.token {
            request.metadata_mut().insert("token", token.clone());
        }
        request
    }

    /// Puts a failed call into words, with the next step.
    pub fn explain(&self, status: &Status) -> Error {
        let hosts = self.hosts.join(",");
        let cause = status
            .source()
            .map_or_else(|| status.message().to_owned(), root_cause);
        if is_unreachable(status) {
            let tls = if self.tls {
                "serves TLS, and accepts these certificates"
            } else {
                "does not expect TLS"
            };
            return Error::server(format!(
                "cannot reach etcd at {hosts}: {cause}; check that it is running, {tls}"
            ));
        }
        let next = match status.code() {
            Code::PermissionDenied => "grant this user readwrite on the prefix",
            Code::ResourceExhausted => "compact and defragment it, then disarm its alarm",
            _ if wants_login(status) || cause.contains("authentication failed") => {
                "check the user and password"
            }
            _ => "see its log",
        };
        Error::server(format!("etcd at {hosts} refused: {cause}; {next}"))
    }
}

async fn ready(channel: Channel) -> Result<Grpc<Channel>, Status> {
    let mut grpc = Grpc::new(channel).max_decoding_message_size(usize::MAX);
    let readiness = grpc.ready().await;
    readiness.map_err(|error| Status::unavailable(root_cause(&error)))?;
    Ok(grpc)
}

async fn within<T>(
    patience: Duration,
    call: impl Future<Output = Result<T, Status>>,
) -> Result<T, Status> {
    let late = |_| Status::deadline_exceeded(format!("no answer in {} s", patience.as_secs()));
    tokio::time::timeout(patience, call).await.map_err(late)?
}

/// A status has a source only when it was made on this side, from a broken connection.
pub(super) fn is_unreachable(status: &Status) -> bool {
    matches!(
        status.code(),
        Code::Unavailable | Code::DeadlineExceeded | Code::Cancelled
    ) || status.source().is_some()
}

fn wants_login(status: &Status) -> bool {
    let message = status.message();
    status.code() == Code::Unauthenticated
        || [
            "user name is empty",
            "revision of auth store is old",
            "revision in header is old",
            "invalid auth token",
        ]
        .iter()
        .any(|sign| message.contains(sign))
}
