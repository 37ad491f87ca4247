//! The flags of the leader election.

use clap::Args;
use headcount_core::Millis;

use super::duration::duration_of_at_least;
use crate::runtime::cluster::Cluster;
use crate::runtime::failure::Failure;
use crate::runtime::lease::{self, Candidate};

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
    #[arg(
        long,
        value_name = "DURATION",
        requires = "leader_elect",
        default_value = "15s"
    )]
    #[arg(value_parser = duration_of_at_least("2s"))]
    lease_duration: Millis,
}

impl ElectionOptions {
    /// How long a standby waits for a leader that has died. Zero without an election.
    pub fn failover(&self) -> Millis {
        if self.leader_elect {
            self.lease_duration
        } else {
            0
        }
    }

    /// This daemon's part in the election, if there is one. No request is made yet.
    pub fn candidate(
        &self,
        owner: Option<&str>,
        cluster: Option<&Cluster>,
    ) -> Result<Option<Candidate>, Failure> {
        if !self.leader_elect {
            return Ok(None);
        }
        let Some(cluster) = cluster else {
            return Err(Failure::usage(
                "--leader-elect needs a cluster, and -f has none",
            ));
        };
        let name = match (&self.lease_name, owner) {
            (Some(name), _) => name.clone(),
            // Daemons of different owners must all write, so by default they share no Lease.
            (None, Some(owner)) => format!("headcount-{owner}"),
            (None, None) => "headcount".to_owned(),
        };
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
        let settings = lease::Settings {
            namespace: namespace.to_owned(),
            name,
            duration_ms: self.lease_duration,
        };
        Ok(Some(Candidate::new(cluster, settings)))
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
