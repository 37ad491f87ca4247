//! The requests for one Lease. Every write is conditional on what was read.

use headcount_core::election::{self, Handover};
use headcount_core::{Millis, Time};
use http::header::CONTENT_TYPE;
use http::{Method, Request, StatusCode};
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, Status};
use k8s_openapi::jiff::Timestamp;
use kube::Client;

use crate::runtime::clock;
use crate::runtime::cluster::retry_after;
use crate::runtime::failure::root_cause;

/// A longer `Retry-After` is taken for a mistake.
const LONGEST_WAIT_SECONDS: u64 = 3600;
const FAILING: &str = "headcount.dev/failing-registries";
const SUCCESSOR: &str = "headcount.dev/successor";

/// Why a request failed.
pub(super) struct Error {
    status: Option<StatusCode>,
    message: String,
}

impl Error {
    fn unanswered(error: impl std::error::Error + 'static) -> Self {
        Error {
            status: None,
            message: root_cause(&error),
        }
    }

    pub fn explain(self) -> String {
        let Error { status, message } = self;
        match status {
            Some(StatusCode::FORBIDDEN) => {
                format!("{message}; grant get, create and update on leases.coordination.k8s.io")
            }
            Some(StatusCode::NOT_FOUND) => format!("{message}; check --lease-namespace"),
            _ => message,
        }
    }
}

pub(super) struct LeaseClient {
    client: Client,
    path: String,
    name: String,
    pub identity: String,
    duration_ms: Millis,
    /// Until when the server has asked to be left alone.
    pub resumes_at: Time,
}

impl LeaseClient {
    pub fn new(
        client: Client,
        namespace: &str,
        name: String,
        identity: String,
        duration_ms: Millis,
    ) -> Self {
        let path = format!("/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases/{name}");
        LeaseClient {
            client,
            path,
            name,
            identity,
            duration_ms,
            resumes_at: Time(0),
        }
    }

    pub async fn read(&mut self) -> Result<Option<Lease>, Error> {
        match self.send(Method::GET, Vec::new()).await {
            Err(error) if error.status == Some(StatusCode::NOT_FOUND) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// Takes or renews the Lease, and returns it as stored. `None` means that someone else wrote it
    /// first.
    pub async fn claim(
        &mut self,
        read: Option<Lease>,
        handover: &Handover,
    ) -> Result<Option<Lease>, Error> {
        let now = MicroTime(Timestamp::now());
        let mut lease = read.unwrap_or_default();
        lease.metadata.name = Some(self.name.clone());
        annotate(&mut lease, handover);
        let spec = lease.spec.get_or_insert_default();
        if spec.holder_identity.as_ref() != Some(&self.identity) {
            spec.holder_identity = Some(self.identity.clone());
            spec.acquire_time = Some(now.clone());
            spec.lease_transitions = Some(
                spec.lease_transitions
                    .map_or(0, |count| count.saturating_add(1)),
            );
        }
        spec.renew_time = Some(now);
        spec.lease_duration_seconds = Some(
            self.duration_ms
                .div_ceil(1000)
                .try_into()
                .unwrap_or(i32::MAX),
        );
        self.replace(&lease).await
    }

    /// Names this daemon as the leader's successor. Returns whether that was stored.
    pub async fn offer(&mut self, mut lease: Lease) -> Result<bool, Error> {
        let mut handover = handover(&lease);
        handover.successor = Some(self.identity.clone());
        annotate(&mut lease, &handover);
        Ok(self.replace(&lease).await?.is_some())
    }

    /// Clears the holder if that is us. Returns whether it was.
    pub async fn release(&mut self) -> Result<bool, Error> {
        // A conflict means that our last renewal was still under way.
        loop {
            let Some(mut lease) = self.read().await? else {
                return Ok(false);
            };
            if summary(&lease).holder != self.identity {
                return Ok(false);
            }
            lease.spec.get_or_insert_default().holder_identity = None;
            annotate(&mut lease, &Handover::default());
            if self.replace(&lease).await?.is_some() {
                return Ok(true);
            }
        }
    }

    /// A PUT also creates a Lease, and unlike a POST it can be allowed for one name alone.
    async fn replace(&mut self, lease: &Lease) -> Result<Option<Lease>, Error> {
        let is_new = lease.metadata.resource_version.is_none();
        let body = serde_json::to_vec(lease).map_err(Error::unanswered)?;
        match self.send(Method::PUT, body).await {
            Err(error) if error.status == Some(StatusCode::CONFLICT) => Ok(None),
            Err(error) if is_new && error.message.contains("resourceVersion") => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// kube's typed requests hide the `Retry-After` header.
    async fn send(&mut self, method: Method, body: Vec<u8>) -> Result<Lease, Error> {
        let request = Request::builder()
            .method(method)
            .uri(&self.path)
            .header(CONTENT_TYPE, "application/json");
        let request = request.body(body.into()).map_err(Error::unanswered)?;
        let (head, body) = self
            .client
            .send(request)
            .await
            .map_err(Error::unanswered)?
            .into_parts();
        if let Some(wait) = retry_after(&head.headers) {
            self.resumes_at = clock::now() + wait.as_secs().min(LONGEST_WAIT_SECONDS) * 1000;
        }
        let body = body.collect_bytes().await.map_err(Error::unanswered)?;
        if head.status.is_success() {
            return serde_json::from_slice(&body).map_err(Error::unanswered);
        }
        let said = serde_json::from_slice::<Status>(&body)
            .ok()
            .and_then(|status| status.message);
        let message =
            said.unwrap_or_else(|| format!("the server answered with status {}", head.status));
        Err(Error {
            status: Some(head.status),
            message,
        })
    }
}

pub(super) fn summary(lease: &Lease) -> election::Lease {
    let spec = lease.spec.clone().unwrap_or_default();
    election::Lease {
        holder: spec.holder_identity.unwrap_or_default(),
        duration_ms: spec
            .lease_duration_seconds
            .and_then(|seconds| Some(Millis::try_from(seconds).ok()? * 1000)),
        version: lease.metadata.resource_version.clone().unwrap_or_default(),
    }
}

pub(super) fn handover(lease: &Lease) -> Handover {
    let annotation = |key| lease.metadata.annotations.as_ref()?.get(key);
    let mut handover = Handover::default();
    handover.failing = annotation(FAILING)
        .and_then(|count| count.parse().ok())
        .unwrap_or(0);
    handover.successor = annotation(SUCCESSOR).cloned();
    handover
}

fn annotate(lease: &mut Lease, handover: &Handover) {
    let annotations = lease.metadata.annotations.get_or_insert_default();
    let failing = (handover.failing > 0).then(|| handover.failing.to_string());
    for (key, value) in [(FAILING, failing), (SUCCESSOR, handover.successor.clone())] {
        match value {
            Some(value) => annotations.insert(key.to_owned(), value),
            None => annotations.remove(key),
        };
    }
}
