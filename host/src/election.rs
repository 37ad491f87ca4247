//! Takes part in the leader election, and tells the core and the registries' jobs who leads.

mod fence;
mod lease;

use std::time::Duration;

use clap::Args;
use futures_util::FutureExt;
use futures_util::future::join_all;
use headcount_api::ops::{Standby, Status};
use headcount_core::election::{Election, Succession, Term};
use headcount_core::{Millis, Time, parse_duration};
use k8s_openapi::api::coordination::v1::Lease;
use tokio::sync::watch;
use tokio::task::JoinHandle;

pub use self::fence::Fence;
use self::lease::LeaseClient;
use crate::clock;
use crate::cluster::Cluster;
use crate::driver::Handle;
use crate::failure::Failure;
use crate::output::printable;
use crate::publish::Publisher;

/// How long a daemon that is stopping tries to release its Lease.
const RELEASE_DEADLINE: Duration = Duration::from_secs(3);
/// How long a standby tries to read a registry, before it counts that one as failing.
const TRIAL_DEADLINE: Duration = Duration::from_secs(120);

#[derive(Debug, Args)]
#[command(next_help_heading = "Standby")]
pub struct ElectionOptions {
    /// Write to registries only while holding a Lease, so that several daemons can run
    #[arg(long)]
    leader_elect: bool,
    /// The Lease [default: headcount-OWNER]
    #[arg(long, value_name = "NAME", requires = "leader_elect")]
    lease_name: Option<String>,
    /// Its namespace [default: the pod's, or the context's]
    #[arg(long, value_name = "NAME", requires = "leader_elect")]
    lease_namespace: Option<String>,
    /// How long a standby waits for a silent leader, which stops writing after two thirds of that
    #[arg(long, value_name = "DURATION", requires = "leader_elect", value_parser = duration, default_value = "15s")]
    lease_duration: Millis,
}

fn duration(text: &str) -> Result<Millis, String> {
    let duration = parse_duration(text).map_err(|error| error.to_string())?;
    if duration < 2_000 {
        Err("it must be at least 2s".to_owned())
    } else {
        Ok(duration)
    }
}

impl ElectionOptions {
    /// This daemon's part in the election, if there is one. No request is made yet.
    pub fn candidate(
        &self,
        owner: Option<&str>,
        cluster: Option<&Cluster>,
    ) -> Result<Option<Candidate>, Failure> {
        if !self.leader_elect {
            return Ok(None);
        }
        let cluster = cluster
            .ok_or_else(|| Failure::usage("--leader-elect needs a cluster, and -f has none"))?;
        // Daemons of different owners must all write, so by default they share no Lease.
        let usual = owner.map_or("headcount".to_owned(), |owner| format!("headcount-{owner}"));
        let name = self.lease_name.clone().unwrap_or(usual);
        let namespace = self
            .lease_namespace
            .as_deref()
            .unwrap_or(cluster.client.default_namespace());
        for (flag, name) in [
            ("--lease-name", name.as_str()),
            ("--lease-namespace", namespace),
        ] {
            if !is_object_name(name) {
                return Err(Failure::usage(format!(
                    "Kubernetes takes no name like {name:?}; give {flag} one of lowercase letters, digits and dashes"
                )));
            }
        }
        // A pod's host name is its name. The rest tells a restarted container from the one that it replaces.
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "headcount".to_owned());
        let identity = format!("{host}_{:016x}", fastrand::u64(..));
        Ok(Some(Candidate {
            election: Election::new(identity.clone(), self.lease_duration),
            succession: Succession::new(self.lease_duration),
            renewed: None,
            trial: None,
            title: format!("{namespace}/{name}"),
            lease: LeaseClient::new(
                cluster.client.clone(),
                namespace,
                name,
                identity,
                self.lease_duration,
            ),
            term: watch::Sender::new(None),
            may_hold: false,
            last_news: String::new(),
        }))
    }
}

fn is_object_name(name: &str) -> bool {
    let is_label = |label: &str| {
        let is_plain = label
            .bytes()
            .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        is_plain && !label.is_empty() && label.trim_matches('-') == label
    };
    name.len() <= 253 && name.split('.').all(is_label)
}

/// One daemon in the election.
pub struct Candidate {
    election: Election,
    succession: Succession,
    lease: LeaseClient,
    /// The Lease as our last renewal left it, which spares the next one a read.
    renewed: Option<Lease>,
    /// A standby's reading of the registries, which gives the number that failed.
    trial: Option<JoinHandle<usize>>,
    /// `NAMESPACE/NAME`.
    title: String,
    term: watch::Sender<Option<Term>>,
    /// Whether a claim was ever sent, answered or not.
    may_hold: bool,
    /// The last holder or fault that was logged, so that each is logged once.
    last_news: String,
}

impl Candidate {
    pub fn fence(&self) -> Fence {
        Fence(self.term.subscribe())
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
                outcome = self.attempt(registries) => outcome.map_err(lease::Error::explain),
                () = clock::sleep_until(Some(deadline)) => Err("the API server does not answer".to_owned()),
            };
            if let Some(why) = outcome.err().filter(|why| self.is_news(why)) {
                tracing::warn!(
                    lease = self.title,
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
            Ok(Ok(true)) => tracing::info!(lease = self.title, "released the Lease"),
            Ok(Ok(false)) => {}
            _ => tracing::warn!(
                lease = self.title,
                "cannot release the Lease; a standby takes it when it expires"
            ),
        }
    }

    fn within_term(&self, time: Time) -> Time {
        self.term.borrow().map_or(time, |term| term.until.min(time))
    }

    async fn attempt(&mut self, registries: &[Publisher]) -> Result<(), lease::Error> {
        if let Some(renewed) = self.renewed.take()
            && self.claim(Some(renewed)).await?
        {
            return Ok(());
        }
        let read = self.lease.read().await?;
        let summary = read.as_ref().map(lease::summary);
        let handover = read.as_ref().map(lease::handover).unwrap_or_default();
        let now = clock::now();
        let is_ours_to_claim = self.election.handle_read(now, summary.as_ref());
        if self.election.term(now).is_some() && self.succession.should_yield(now, &handover) {
            tracing::warn!(
                lease = self.title,
                "giving up the Lease to a standby that reaches more of the registries"
            );
            self.election.stand_down();
            // This ends the jobs at once. The core hears of it next.
            self.term
                .send_modify(|term| *term = term.map(|term| Term { until: now, ..term }));
            self.lease.release().await?;
        } else if is_ours_to_claim {
            if self.succession.may_claim(now) {
                self.claim(read).await?;
            }
        } else if let Some((lease, summary)) = read.zip(summary) {
            if self.is_news(&summary.holder) {
                tracing::info!(lease = self.title, leader = %printable(&summary.holder), "standing by");
            }
            self.stand_by(lease, registries).await?;
        }
        Ok(())
    }

    /// Returns false if someone else wrote the Lease first.
    async fn claim(&mut self, lease: Option<Lease>) -> Result<bool, lease::Error> {
        if let Some(trial) = self.trial.take() {
            trial.abort();
        }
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

    /// Tries the registries that fail for the leader, and offers to take over if they work from here.
    async fn stand_by(
        &mut self,
        lease: Lease,
        registries: &[Publisher],
    ) -> Result<(), lease::Error> {
        let handover = lease::handover(&lease);
        let finished = self.trial.take_if(|trial| trial.is_finished());
        if let Some(Ok(failed)) = finished.and_then(FutureExt::now_or_never)
            && self.succession.should_offer(failed, &handover)
            && self.lease.offer(lease).await?
        {
            tracing::info!(
                lease = self.title,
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
        let [before, after] = [*self.term.borrow(), term].map(|term| term.map(|term| term.number));
        if before.is_some() && before != after {
            tracing::warn!(
                lease = self.title,
                "no longer the leader; writing has stopped"
            );
            core.call(Standby {
                now: clock::now(),
                standby: true,
            })
            .await?;
        }
        self.term.send_replace(term);
        if after.is_some() && before != after {
            tracing::info!(
                lease = self.title,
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
