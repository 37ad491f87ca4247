//! Takes part in the leader election, and tells the core and the registries' jobs who leads.

mod fence;
mod lease;

use std::time::Duration;

use clap::Args;
use headcount_api::ops::Standby;
use headcount_core::election::{Election, Term};
use headcount_core::{Millis, Time, parse_duration};
use tokio::sync::watch;

pub use self::fence::Fence;
use self::lease::LeaseClient;
use crate::clock;
use crate::cluster::Cluster;
use crate::driver::Handle;
use crate::failure::{Failure, root_cause};
use crate::output::printable;

/// How long a daemon that is stopping tries to release its Lease.
const RELEASE_DEADLINE: Duration = Duration::from_secs(3);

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
    if duration < 2_000 { Err("it must be at least 2s".to_owned()) } else { Ok(duration) }
}

impl ElectionOptions {
    /// This daemon's part in the election, if there is one. No request is made yet.
    pub fn candidate(&self, owner: Option<&str>, cluster: Option<&Cluster>) -> Result<Option<Candidate>, Failure> {
        if !self.leader_elect {
            return Ok(None);
        }
        let cluster = cluster.ok_or_else(|| Failure::usage("--leader-elect needs a cluster, and -f has none"))?;
        // Daemons of different owners must all write, so by default they share no Lease.
        let usual = owner.map_or("headcount".to_owned(), |owner| format!("headcount-{owner}"));
        let name = self.lease_name.clone().unwrap_or(usual);
        let namespace = self.lease_namespace.as_deref().unwrap_or(cluster.client.default_namespace());
        for (flag, name) in [("--lease-name", name.as_str()), ("--lease-namespace", namespace)] {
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
            title: format!("{namespace}/{name}"),
            lease: LeaseClient::new(cluster.client.clone(), namespace, name, identity, self.lease_duration),
            term: watch::Sender::new(None),
            may_hold: false,
            last_news: String::new(),
        }))
    }
}

fn is_object_name(name: &str) -> bool {
    let is_label = |label: &str| {
        let is_plain = label.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        is_plain && !label.is_empty() && label.trim_matches('-') == label
    };
    name.len() <= 253 && name.split('.').all(is_label)
}

/// One daemon in the election.
pub struct Candidate {
    election: Election,
    lease: LeaseClient,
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
    pub async fn campaign(&mut self, mut core: Handle) -> Result<(), Failure> {
        // A daemon that cannot list would hold the Lease and publish nothing.
        core.wait_for(|state| state.synced).await?;
        loop {
            let deadline = self.within_term(clock::now() + self.election.patience());
            let outcome = tokio::select! {
                outcome = self.attempt() => outcome.map_err(|error| explain(&error)),
                () = clock::sleep_until(Some(deadline)) => Err("the API server does not answer".to_owned()),
            };
            if let Some(why) = outcome.err().filter(|why| self.is_news(why)) {
                tracing::warn!(lease = self.title, "cannot take or renew the Lease: {}", printable(&why));
            }
            let next = self.within_term(self.election.next_read(clock::now()));
            self.announce(&core).await?;
            clock::sleep_until(Some(next)).await;
            self.announce(&core).await?;
        }
    }

    /// Stops all writing, and then frees the Lease so that a standby need not wait for it.
    pub async fn resign(self) {
        self.term.send_replace(None);
        if !self.may_hold {
            return;
        }
        match tokio::time::timeout(RELEASE_DEADLINE, self.lease.release()).await {
            Ok(Ok(true)) => tracing::info!(lease = self.title, "released the Lease"),
            Ok(Ok(false)) => {}
            _ => tracing::warn!(lease = self.title, "cannot release the Lease; a standby takes it when it expires"),
        }
    }

    fn within_term(&self, time: Time) -> Time {
        self.term.borrow().map_or(time, |term| term.until.min(time))
    }

    async fn attempt(&mut self) -> Result<(), kube::Error> {
        let read = self.lease.read().await?;
        let (summary, now) = (read.as_ref().map(lease::summary), clock::now());
        if self.election.handle_read(now, summary.as_ref()) {
            self.may_hold = true;
            if self.lease.claim(read).await? {
                self.election.handle_claimed(now, clock::now());
                self.last_news.clear();
            }
        } else if let Some(summary) = summary.filter(|summary| self.is_news(&summary.holder)) {
            tracing::info!(lease = self.title, leader = %printable(&summary.holder), "standing by");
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
            tracing::warn!(lease = self.title, "no longer the leader; writing has stopped");
            core.call(Standby { now: clock::now(), standby: true }).await?;
        }
        self.term.send_replace(term);
        if after.is_some() && before != after {
            tracing::info!(lease = self.title, identity = self.lease.identity, "leading");
            core.call(Standby { now: clock::now(), standby: false }).await?;
        }
        Ok(())
    }
}

fn explain(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) if status.code == 403 => {
            format!("{}; grant get, create and update on leases.coordination.k8s.io", status.message)
        }
        kube::Error::Api(status) if status.code == 404 => format!("{}; check --lease-namespace", status.message),
        kube::Error::Api(status) => status.message.clone(),
        error => root_cause(error),
    }
}
