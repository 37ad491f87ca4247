//! gRPC calls to an etcd cluster: TLS, logging in, timeouts, and moving on from a member that does
//! not answer.

use std::error::Error as _;

use http::uri::PathAndQuery;
use prost::Message;
use tonic::client::Grpc;
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity};
use tonic::{Code, Status};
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
        let channel = match &self.channel {
            Some(channel) => channel.clone(),
            None => {
                let endpoint = self.endpoint(&self.hosts[self.current]);
                let endpoint = endpoint.map_err(|error| Status::unavailable(error.to_string()))?;
                self.channel.insert(endpoint.connect_lazy()).clone()
            }
        };
        let mut request = tonic::Request::new(message);
        // A member that is cut off from its leader then refuses at once.
        request
            .metadata_mut()
            .insert("hasleader", AsciiMetadataValue::from_static("true"));
        if let Some(token) = &self.token {
            request.metadata_mut().insert("token", token.clone());
        }
        self.limiter.acquire().await;
        let call = async {
            let mut grpc = Grpc::new(channel).max_decoding_message_size(usize::MAX);
            grpc.ready()
                .await
                .map_err(|error| Status::unavailable(root_cause(&error)))?;
            grpc.unary(
                request,
                PathAndQuery::from_static(method),
                ProstCodec::default(),
            )
            .await
        };
        match tokio::time::timeout(REQUEST_TIMEOUT, call).await {
            Ok(answer) => answer.map(tonic::Response::into_inner),
            Err(_) => Err(Status::deadline_exceeded(format!(
                "no answer in {} s",
                REQUEST_TIMEOUT.as_secs()
            ))),
        }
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

/// A status has a source only when it was made on this side, from a broken connection.
fn is_unreachable(status: &Status) -> bool {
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
