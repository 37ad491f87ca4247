//! `headcount run`: wires the cluster, the core, the registries and the listeners into a daemon.

use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, ValueEnum};
use headcount_api::Need;
use headcount_api::ops::{self, Follow};
use headcount_core::publish::{Addresses, Policy};
use headcount_core::{AllowList, Kind, Millis};
use tokio::task::JoinSet;

use crate::cli::cnwan;
use crate::cli::flags::{
    DebounceOptions, ElectionOptions, Global, RegistryOptions, ServerOptions, ZoneOptions,
    duration_of_at_least,
};
use crate::runtime::cluster::ApiServer;
use crate::runtime::driver::{self, Wiring};
use crate::runtime::failure::Failure;
use crate::runtime::jobs::{Preview, Publisher};
use crate::runtime::lease::Candidate;
use crate::runtime::recording::Recording;
use crate::runtime::session::Core;
use crate::runtime::{clock, files};
use crate::serve::daemon;
use crate::serve::server::Server;

#[derive(Clone, Copy, Debug, ValueEnum)]
enum AddressChoice {
    /// Load-balancer addresses and externalIPs
    External,
    /// The ready backends
    Pods,
    /// Only the count
    None,
}

#[derive(Debug, Args)]
pub struct Options {
    /// Write what the watches bring to this file, for `replay`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Also watch Nodes, Namespaces, workloads, policies, Ingresses, routes and webhooks, for
    /// `why URL`, dependents and fuller explanations
    #[arg(long)]
    watch_related: bool,
    /// Keep these pod annotations: KEY, PREFIX/* or */NAME; repeatable
    #[arg(long = "pod-annotation", value_name = "PATTERN", value_delimiter = ',', value_parser = pattern)]
    #[arg(default_value = "prometheus.io/*")]
    pod_annotations: Vec<String>,
    #[command(flatten)]
    debounce: DebounceOptions,
    #[command(flatten)]
    registries: RegistryOptions,
    /// Which endpoints to register
    #[arg(long, value_name = "WHICH", default_value = "external")]
    addresses: AddressChoice,
    /// Copy these Service annotations to the registries: KEY, PREFIX/* or */NAME; repeatable
    #[arg(long = "service-annotation", value_name = "PATTERN", value_delimiter = ',', value_parser = pattern)]
    service_annotations: Vec<String>,
    /// Take over this other owner's entries in place, as after renaming an owner or replacing a
    /// cluster
    #[arg(long, value_name = "OWNER")]
    adopt_from: Option<String>,
    /// Let a list of the cluster delete most of this owner's Services
    #[arg(long)]
    allow_mass_delete: bool,
    /// How often each registry is read again and repaired
    #[arg(long, value_name = "DURATION", default_value = "60s")]
    #[arg(value_parser = duration_of_at_least("100ms"))]
    reconcile_interval: Millis,
    /// How long a fleet takes this cluster for alive after its daemon stops. --leader-elect adds
    /// --lease-duration
    #[arg(long, value_name = "DURATION", default_value = "15s")]
    #[arg(value_parser = duration_of_at_least("2s"))]
    heartbeat: Millis,
    /// In Consul, form one service with the other owners that share its name, weighted by count
    #[arg(long)]
    share_names: bool,
    /// Publish what the CN-WAN operator would with this settings.yaml, and take over its entries
    #[arg(long, value_name = "FILE")]
    cnwan_settings: Option<PathBuf>,
    #[arg(skip)]
    cnwan: Option<cnwan::Settings>,
    #[command(flatten)]
    election: ElectionOptions,
    #[command(flatten)]
    server: ServerOptions,
    /// Answer /probe/NS/NAME with no token, for load balancers that can send none
    #[arg(long, help_heading = "Serving")]
    anonymous_probes: bool,
    #[command(flatten)]
    zone: ZoneOptions,
}

fn pattern(text: &str) -> Result<String, &'static str> {
    let is_whole = |part: &str| !part.contains('*') || (part == "*" && text != "*");
    if !text.split('/').all(is_whole) {
        return Err("write KEY, PREFIX/*, */NAME or */*");
    }
    Ok(text.to_owned())
}

/// A failed export leaves an empty file, which must not empty a registry.
fn check_publishable(core: &mut Core) -> Result<(), Failure> {
    if files::count(core, Kind::Service)? == 0 {
        return Err(Failure::usage(
            "the input holds no Service, so publishing it would only delete; `purge` does that",
        ));
    }
    if core.call(ops::Services::default())?.caveats.predicted {
        tracing::warn!(
            "the input has no EndpointSlice, so the counts to be published are predicted"
        );
    }
    Ok(())
}

impl Options {
    pub async fn run(self, global: &Global) -> Result<(), Failure> {
        // It outlives `serve`, which a signal drops, so that the Lease is still released.
        let mut candidate = None;
        let outcome = daemon::until_stopped(self.serve(global, &mut candidate)).await;
        if let Some(candidate) = candidate {
            candidate.resign().await;
        }
        outcome
    }

    async fn serve(
        mut self,
        global: &Global,
        candidate: &mut Option<Candidate>,
    ) -> Result<(), Failure> {
        if global.daemon.is_some() {
            return Err(Failure::usage(
                "`run` is the daemon, and takes no --daemon; say where it serves with --listen",
            ));
        }
        if self.record.is_some() && !global.files.is_empty() {
            return Err(Failure::usage(
                "--record records a cluster's watches, and -f has none",
            ));
        }
        // What was typed is checked first, so that a mistake in it is the error shown.
        let mut core = global.open_core()?;
        self.complete_registries()?;
        let cluster = if global.files.is_empty() {
            Some(global.open_cluster().await?)
        } else {
            None
        };
        let publishers = self
            .registries
            .open(global, cluster.as_ref(), &self.zone, Preview::spooled())
            .await?;
        core.call(self.settings(global, &publishers))?;
        *candidate = self
            .election
            .candidate(self.registries.owner.as_deref(), cluster.as_ref())?;
        if self.registries.dry_run && candidate.is_some() {
            *candidate = None;
            tracing::info!("a dry run leaves the Lease to the daemons that write");
        }
        core.call(ops::Standby {
            now: clock::now(),
            standby: candidate.is_some(),
        })?;
        let mut listeners = self.server.settings(&self.zone);
        listeners.access.has_open_probes = self.anonymous_probes;
        let server = Server::bind(listeners).await?;
        if let Some(cluster) = &cluster {
            let mut follow = Follow::default();
            follow.need = if self.watch_related {
                Need::Everything
            } else {
                Need::Backends
            };
            core.call(follow)?;
            tracing::info!(server = cluster.server, "watching");
        } else {
            global.load_files(&mut core)?;
            files::warn_of_left_out(&mut core)?;
            // Files that are too large to predict would leave it never ready, and silent.
            core.call(ops::Services::default())?;
            if !publishers.is_empty() {
                check_publishable(&mut core)?;
            }
        }
        let failover = self.election.failover();
        let pacemakers = self
            .registries
            .pacemakers(&publishers, self.heartbeat, failover)?;
        let wiring = Wiring {
            server: cluster.map(|cluster| Arc::new(cluster) as Arc<dyn ApiServer>),
            publishers: publishers.clone(),
            fence: candidate.as_ref().map(Candidate::fence),
            recording: self.record.as_deref().map(Recording::start).transpose()?,
            gives_up: false,
        };
        let core = driver::spawn(core, wiring);
        // Dropping the set stops the heartbeats, and leaves their leases to run out.
        let mut heartbeats = JoinSet::new();
        for pacemaker in pacemakers {
            heartbeats.spawn(pacemaker.run(core.clone(), candidate.as_ref().map(Candidate::fence)));
        }
        let leader = candidate.as_ref().map(Candidate::leader);
        let serving = daemon::serve(core.clone(), leader, server);
        let Some(candidate) = candidate else {
            return serving.await;
        };
        tokio::try_join!(serving, candidate.campaign(core, &publishers))?;
        Ok(())
    }

    /// Fills in what `--adopt-from` and the operator's settings say about the registries, and
    /// checks the whole.
    fn complete_registries(&mut self) -> Result<(), Failure> {
        self.registries.adopt_owner.clone_from(&self.adopt_from);
        if let Some(path) = &self.cnwan_settings {
            self.cnwan = Some(cnwan::Settings::read(path, &mut self.registries)?);
        }
        self.registries.shares_names = self.share_names;
        let addresses = self.registries.addresses()?;
        if self.share_names && addresses.iter().all(|it| it.sharing_names().is_none()) {
            return Err(Failure::usage(
                "--share-names is for Consul; add --registry consul://HOST:PORT, or leave it out",
            ));
        }
        if let Some(old) = &self.adopt_from
            && (old.trim().is_empty() || self.registries.owner.as_ref() == Some(old))
        {
            return Err(Failure::usage(
                "--adopt-from names the former owner, which must differ from --owner",
            ));
        }
        Ok(())
    }

    fn settings(&self, global: &Global, publishers: &[Publisher]) -> ops::Configure {
        let mut settings = global.settings();
        settings.debounce = Some(self.debounce.rule());
        settings.pod_annotations = Some(AllowList(self.pod_annotations.clone()));
        settings.service_annotations = AllowList(self.service_annotations.clone());
        if let Some(cnwan) = &self.cnwan {
            settings.cnwan = Some(cnwan.rules);
            settings
                .service_annotations
                .0
                .extend(cnwan.annotations.clone());
        }
        for publisher in publishers {
            settings.registries.push(self.policy(publisher));
        }
        settings.record = self.record.is_some();
        settings
    }

    fn policy(&self, registry: &Publisher) -> Policy {
        let mut policy = Policy::default();
        policy.name = registry.name.clone();
        policy.addresses = registry.address.addresses(match self.addresses {
            AddressChoice::External => Addresses::External,
            AddressChoice::Pods => Addresses::Pods,
            AddressChoice::None => Addresses::None,
        });
        if let Some(cnwan) = &self.cnwan {
            policy.metadata = cnwan.metadata.clone();
        }
        policy.allow_mass_delete = self.allow_mass_delete;
        policy.weighted = registry.address.is_weighted();
        policy.dry_run = self.registries.dry_run;
        policy.reconcile_interval_ms = self.reconcile_interval;
        policy
    }
}
