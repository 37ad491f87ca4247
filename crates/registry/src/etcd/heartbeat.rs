//! Holds an owner's heartbeat on an etcd lease.

use std::time::Duration;

use headcount_core::fleet::{Heartbeat, Key};
use prost::Message;
use tonic::Status;

use super::connection::{Connection, is_unreachable};
use super::proto::{
    LeaseGrantRequest, LeaseKeepAliveRequest, LeaseResponse, PutRequest, RangeRequest,
    RangeResponse,
};
use crate::address::Target;
use crate::{Address, Error, Options};

const LEAST_PATIENCE: Duration = Duration::from_secs(1);
const MOST_PATIENCE: Duration = Duration::from_secs(5);

/// What became of a beat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Beat {
    /// The heartbeat is in the store, for another lifetime.
    Held,
    /// The lease or the key was gone, or the store has gone back in time, so the owner's records may
    /// be wrong too. Nothing was written, and the next beat takes a new lease.
    Lost,
}

/// One owner's heartbeat. It is never revoked, so that a restart or a handover goes unnoticed.
pub struct FleetHeart {
    connection: Connection,
    key: Vec<u8>,
    lifetime: Duration,
    lease: Option<i64>,
    /// The store's revision when the key was last known to be on that lease.
    revision: Option<i64>,
}

impl FleetHeart {
    /// Prepares a heartbeat that outlasts each beat by `lifetime`. It connects on first use.
    ///
    /// # Errors
    /// When the address is no fleet's, or a setting or a file that it names is unusable.
    pub fn new(address: &Address, options: &Options, lifetime: Duration) -> Result<Self, Error> {
        let Target::Fleet { servers, prefix } = &address.0 else {
            return Err(Error::usage(format!("{address} takes no heartbeat")));
        };
        // A low rate is meant for records, and must not make the owner fall silent.
        let options = Options {
            rate_limit: None,
            ..options.clone()
        };
        let key = Key::Heartbeat(options.owner.as_str().into());
        Ok(FleetHeart {
            connection: Connection::new(servers, &options)?,
            key: format!("{prefix}{key}").into(),
            lifetime,
            lease: None,
            revision: None,
        })
    }

    /// Whether a beat has put the key, and none has found it lost since.
    pub fn is_started(&self) -> bool {
        self.revision.is_some()
    }

    /// Leaves the lease to run out. The next beat takes a new one.
    pub fn let_go(&mut self) {
        self.lease = None;
        self.revision = None;
    }

    /// Renews the lease, which makes no revision, and writes the key only if it differs.
    ///
    /// # Errors
    /// When etcd refuses, or no member answers.
    pub async fn beat(&mut self, heartbeat: Heartbeat) -> Result<Beat, Error> {
        let value = serde_json::to_vec(&heartbeat).expect("a heartbeat has only string keys");
        let beat = self.hold(value).await;
        beat.map_err(|status| self.connection.explain(&status))
    }

    async fn hold(&mut self, value: Vec<u8>) -> Result<Beat, Status> {
        let lease = self.live_lease().await?;
        let request = RangeRequest {
            key: self.key.clone(),
            ..RangeRequest::default()
        };
        let found: RangeResponse = self.call("/etcdserverpb.KV/Range", request).await?;
        let revision = found.header.map_or(0, |header| header.revision);
        let stored = found.kvs.first();
        let is_lost = self
            .revision
            .is_some_and(|seen| stored.is_none() || revision < seen);
        let lease = match lease {
            Some(lease) if !is_lost => lease,
            _ => {
                self.let_go();
                return Ok(Beat::Lost);
            }
        };
        // A put moves the key from a predecessor's lease to ours, without a moment between.
        if stored.is_none_or(|pair| pair.lease != lease || pair.value != value) {
            let key = self.key.clone();
            let put = PutRequest { key, value, lease };
            let () = self.call("/etcdserverpb.KV/Put", put).await?;
        }
        self.revision = Some(revision);
        Ok(Beat::Held)
    }

    /// Renews our lease, or takes the first. `None` if it is gone.
    async fn live_lease(&mut self) -> Result<Option<i64>, Status> {
        let answer: LeaseResponse = if let Some(id) = self.lease {
            // On the wire, a stream of one message each way is a unary call.
            let method = "/etcdserverpb.Lease/LeaseKeepAlive";
            self.call(method, LeaseKeepAliveRequest { id }).await?
        } else {
            let ttl = self.lifetime.as_secs_f64().ceil() as i64;
            let method = "/etcdserverpb.Lease/LeaseGrant";
            self.call(method, LeaseGrantRequest { ttl }).await?
        };
        self.lease = (answer.ttl > 0).then_some(answer.id);
        Ok(self.lease)
    }

    /// Leaves a member that hangs soon enough for another to renew the lease.
    async fn call<Q, A>(&mut self, method: &'static str, request: Q) -> Result<A, Status>
    where
        Q: Message + Clone + 'static,
        A: Message + Default + 'static,
    {
        let patience = (self.lifetime / 6).clamp(LEAST_PATIENCE, MOST_PATIENCE);
        let mut untried = self.connection.members();
        loop {
            untried -= 1;
            let call = self
                .connection
                .call_member(method, request.clone(), patience);
            match call.await {
                Err(status) if untried > 0 && is_unreachable(&status) => {}
                answer => return answer,
            }
        }
    }
}
