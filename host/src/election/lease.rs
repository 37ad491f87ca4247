//! The requests for one Lease. Every write is conditional on what was read.

use headcount_core::Millis;
use headcount_core::election;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::api::PostParams;
use kube::{Api, Client, Error};

pub(super) struct LeaseClient {
    api: Api<Lease>,
    name: String,
    pub identity: String,
    duration_ms: Millis,
}

impl LeaseClient {
    pub fn new(client: Client, namespace: &str, name: String, identity: String, duration_ms: Millis) -> Self {
        LeaseClient { api: Api::namespaced(client, namespace), name, identity, duration_ms }
    }

    pub async fn read(&self) -> Result<Option<Lease>, Error> {
        self.api.get_opt(&self.name).await
    }

    /// Takes or renews the Lease. Returns false if someone else wrote it first.
    pub async fn claim(&self, read: Option<Lease>) -> Result<bool, Error> {
        let (is_new, mut lease, now) = (read.is_none(), read.unwrap_or_default(), MicroTime(Timestamp::now()));
        lease.metadata.name = Some(self.name.clone());
        let spec = lease.spec.get_or_insert_default();
        if spec.holder_identity.replace(self.identity.clone()).as_ref() != Some(&self.identity) {
            spec.acquire_time = Some(now.clone());
            spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        }
        spec.renew_time = Some(now);
        spec.lease_duration_seconds = Some(self.duration_ms.div_ceil(1000).try_into().unwrap_or(i32::MAX));
        // A PUT also creates a Lease, and unlike a POST it can be allowed for one name alone.
        match self.api.replace(&self.name, &PostParams::default(), &lease).await {
            Ok(_) => Ok(true),
            Err(Error::Api(status)) if status.code == 409 || is_new && status.message.contains("resourceVersion") => {
                Ok(false)
            }
            Err(error) => Err(error),
        }
    }

    /// Clears the holder if that is us. Returns whether it was.
    pub async fn release(&self) -> Result<bool, Error> {
        loop {
            let Some(mut lease) = self.read().await?.filter(|lease| summary(lease).holder == self.identity) else {
                return Ok(false);
            };
            lease.spec.get_or_insert_default().holder_identity = None;
            match self.api.replace(&self.name, &PostParams::default(), &lease).await {
                // Our last renewal was still under way.
                Err(Error::Api(status)) if status.code == 409 => {}
                outcome => return outcome.map(|_| true),
            }
        }
    }
}

pub(super) fn summary(lease: &Lease) -> election::Lease {
    let spec = lease.spec.clone().unwrap_or_default();
    election::Lease {
        holder: spec.holder_identity.unwrap_or_default(),
        duration_ms: spec.lease_duration_seconds.and_then(|seconds| Some(Millis::try_from(seconds).ok()? * 1000)),
        version: lease.metadata.resource_version.clone().unwrap_or_default(),
    }
}
