//! Takes part in the leader election, and tells the core and the registries' jobs who leads.

mod client;

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use headcount_api::ops::{Standby, Status};
use headcount_core::election::{Election, Succession, Term};
use headcount_core::{Millis, Time};
use k8s_openapi::api::coordination::v1::Lease;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use self::client::LeaseClient;
use crate::runtime::clock;
use crate::runtime::cluster::Cluster;
use crate::runtime::failure::Failure;
use crate::runtime::fence::Fence;
use crate::runtime::handle::Handle;
use crate::runtime::jobs::Publisher;
use crate::runtime::terminal::printable;

/// How long a daemon that is stopping tries to release its Lease.
const RELEASE_DEADLINE: Duration = Duration::from_secs(3);
/// How long a standby tries to read a registry, before it counts that one as failing.
const TRIAL_DEADLINE: Duration = Duration::from_secs(120);

/// Which Lease to hold.
pub struct Settings {
    pub namespace: String,
    pub name: String,
    pub duration_ms: Millis,
}

/// Who leads.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Leader {
    /// The Lease, as `NAMESPACE/NAME`.
    pub lease: String,
    /// Its holder's identity, which begins with the pod's name. Null while nobody is known to hold
    /// it.
    pub holder: Option<String>,
}

pub type SharedLeader = watch::Receiver<Leader>;

/// One daemon in the election.
pub struct Candidate {
    election: Election,
    succession: Succession,
    lease: LeaseClient,
    /// The Lease as our last renewal left it, which spares the next one a read.
    renewed: Option<Lease>,
    /// A standby's reading of the registries, which gives the number that failed.
    trial: Option<JoinHandle<usize>>,
    term: watch::Sender<Option<Term>>,
    leader: watch::Sender<Leader>,
    /// Whether a claim was ever sent, answered or not.
    may_hold: bool,
    /// The last holder or fault that was logged, so that each is logged once.
    last_news: String,
}

impl Candidate {
    /// No request is made yet.
    pub fn new(cluster: &Cluster, settings: Settings) -> Self {
        let Settings {
            namespace,
            name,
            duration_ms,
        } = settings;
        // A pod's host name is its name. The rest tells a restarted container from the one that it
        // replaces.
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "headcount".to_owned());
        let identity = format!("{host}_{:016x}", fastrand::u64(..));
        Candidate {
            election: Election::new(identity.clone(), duration_ms),
            succession: Succession::new(duration_ms),
            renewed: None,
            trial: None,
            leader: watch::Sender::new(Leader {
                lease: format!("{namespace}/{name}"),
                holder: None,
            }),
            lease: LeaseClient::new(
                cluster.client.clone(),
                &namespace,
                name,
                identity,
                duration_ms,
            ),
            term: watch::Sender::new(None),
            may_hold: false,
            last_news: String::new(),
        }
    }

    pub fn fence(&self) -> Fence {
        Fence(self.term.subscribe())
    }

    pub fn leader(&self) -> SharedLeader {
        self.leader.subscribe()
    }

    /// The Lease, as the log names it.
    fn title(&self) -> String {
        self.leader.borrow().lease.clone()
    }

    fn tell_holder(&self, holder: Option<&str>) {
        let holder = holder.map(str::to_owned);
        self.leader.send_modify(|leader| leader.holder = holder);
    }

    /// Runs for as long as the core does, which must have started as a standby.
    pub async fn campaign(
        &mut self,
        mut core: Handle,
        registries: &[Publisher],
    ) -> Result<(), Failure> {
        // A daemon that cannot list would hold the Lease and publish nothing.
        core.wait_for(|state| state.synced).await?;
        let mut next = clock::now();
        loop {
            // A term that runs out before the next attempt must be announced on time.
            clock::sleep_until(Some(self.within_term(next))).await;
            self.announce(&core).await?;
            if clock::now() < next {
                continue;
            }
            // A sandboxed core has no status while it restarts.
            if let Ok(status) = core.call(Status {}).await {
                self.succession
                    .handle_status(clock::now(), &status.registries);
            }
            let deadline = self.within_term(clock::now() + self.election.patience());
            let outcome = tokio::select! {
                outcome = self.attempt(registries) => outcome.map_err(client::Error::explain),
                () = clock::sleep_until(Some(deadline)) => {
                    Err("the API server does not answer".to_owned())
                }
            };
            if self.election.term(clock::now()).is_some() {
                self.tell_holder(Some(&self.lease.identity));
            } else if outcome.is_err() {
                self.tell_holder(None);
            }
            if let Err(why) = outcome
                && self.is_news(&why)
            {
                tracing::warn!(
                    lease = self.title(),
                    "cannot take or renew the Lease: {}",
                    printable(&why)
                );
            }
            next = self
                .election
                .next_read(clock::now())
                .max(self.lease.resumes_at);
            self.announce(&core).await?;
        }
    }

    /// Stops all writing, and then frees the Lease so that a standby need not wait for it.
    pub async fn resign(mut self) {
        self.term.send_replace(None);
        if !self.may_hold {
            return;
        }
        match tokio::time::timeout(RELEASE_DEADLINE, self.lease.release()).await {
            Ok(Ok(true)) => tracing::info!(lease = self.title(), "released the Lease"),
            Ok(Ok(false)) => {}
            _ => tracing::warn!(
                lease = self.title(),
                "cannot release the Lease; a standby takes it when it expires"
            ),
        }
    }

    /// `time`, or the end of our term if that comes first.
    fn within_term(&self, time: Time) -> Time {
        self.term.borrow().map_or(time, |term| term.until.min(time))
    }

    /// One round: renews the Lease, or reads it and then yields, claims or stands by.
    async fn attempt(&mut self, registries: &[Publisher]) -> Result<(), client::Error> {
        if let Some(renewed) = self.renewed.take()
            && self.claim(Some(renewed)).await?
        {
            return Ok(());
        }
        let read = self.lease.read().await?;
        let summary = read.as_ref().map(client::summary);
        let handover = read.as_ref().map(client::handover).unwrap_or_default();
        let now = clock::now();
        let is_ours_to_claim = self.election.handle_read(now, summary.as_ref());
        let rival = summary.as_ref().filter(|_| !is_ours_to_claim);
        self.tell_holder(rival.map(|summary| summary.holder.as_str()));
        if self.election.term(now).is_some() && self.succession.should_yield(now, &handover) {
            tracing::warn!(
                lease = self.title(),
                "giving up the Lease to a standby that reaches more of the registries"
            );
            self.election.stand_down();
            // This ends the jobs at once. The core hears of it next.
            self.term.send_modify(|term| {
                if let Some(term) = term {
                    term.until = now;
                }
            });
            self.lease.release().await?;
        } else if is_ours_to_claim {
            if self.succession.may_claim(now) {
                self.claim(read).await?;
            }
        } else if let Some((lease, summary)) = read.zip(summary) {
            if self.is_news(&summary.holder) {
                let leader = printable(&summary.holder);
                tracing::info!(lease = self.title(), %leader, "standing by");
            }
            self.stand_by(lease, registries).await?;
        }
        Ok(())
    }

    /// Returns false if someone else wrote the Lease first.
    async fn claim(&mut self, lease: Option<Lease>) -> Result<bool, client::Error> {
        if let Some(trial) = self.trial.take() {
            trial.abort();
        }
        // The term counts from the sending, since the server may have stored the claim at any time
        // after.
        let sent = clock::now();
        self.may_hold = true;
        self.renewed = self
            .lease
            .claim(lease, &self.succession.announcement(sent))
            .await?;
        if self.renewed.is_some() {
            self.election.handle_claimed(sent, clock::now());
            self.last_news.clear();
        }
        Ok(self.renewed.is_some())
    }

    /// Tries the registries that fail for the leader, and offers to take over if they work from
    /// here.
    async fn stand_by(
        &mut self,
        lease: Lease,
        registries: &[Publisher],
    ) -> Result<(), client::Error> {
        let handover = client::handover(&lease);
        let finished = self.trial.take_if(|trial| trial.is_finished());
        if let Some(Ok(failed)) = finished.and_then(FutureExt::now_or_never)
            && self.succession.should_offer(failed, &handover)
            && self.lease.offer(lease).await?
        {
            tracing::info!(
                lease = self.title(),
                "offered to take over, since registries fail for the leader"
            );
        } else if self.trial.is_none() && self.succession.should_try(clock::now(), &handover) {
            self.trial = Some(tokio::spawn(count_unreadable(registries.to_vec())));
        }
        Ok(())
    }

    fn is_news(&mut self, news: &str) -> bool {
        std::mem::replace(&mut self.last_news, news.to_owned()) != news
    }

    /// Between two terms the core is always a standby, which makes it read the registries afresh.
    async fn announce(&self, core: &Handle) -> Result<(), Failure> {
        let term = self.election.term(clock::now());
        let before = self.term.borrow().map(|term| term.number);
        let after = term.map(|term| term.number);
        if before.is_some() && before != after {
            tracing::warn!(
                lease = self.title(),
                "no longer the leader; writing has stopped"
            );
            core.call(Standby {
                now: clock::now(),
                standby: true,
            })
            .await?;
        }
        // The fence opens before the core leads, or its first jobs would be dropped.
        self.term.send_replace(term);
        if after.is_some() && before != after {
            tracing::info!(
                lease = self.title(),
                identity = self.lease.identity,
                "leading"
            );
            core.call(Standby {
                now: clock::now(),
                standby: false,
            })
            .await?;
        }
        Ok(())
    }
}

async fn count_unreadable(registries: Vec<Publisher>) -> usize {
    let reads = join_all(
        registries
            .iter()
            .map(|registry| tokio::time::timeout(TRIAL_DEADLINE, registry.read())),
    )
    .await;
    reads
        .iter()
        .filter(|read| !matches!(read, Ok(Ok(_))))
        .count()
}
