//! Opens the registries, and carries out the jobs that their outboxes give.

use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use futures_util::FutureExt;
use headcount_core::publish::{Found, Job, Outcome, Remarks, Reply, Write};
use headcount_registry::{Address, EtcdOptions, Operation, Options, Registry};
use tokio::sync::{Mutex, mpsc};

use crate::cli::Global;
use crate::cluster::Cluster;
use crate::dns::ZoneOptions;
use crate::driver::Input;
use crate::election::Fence;
use crate::failure::Failure;
use crate::output::printable;

/// Where to publish, and as whom.
#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Registries")]
pub struct RegistryOptions {
    /// etcd://HOST:PORT[/PREFIX], skydns://HOST:PORT[/PATH], consul://HOST:PORT, cloudmap://REGION, servicedirectory://PROJECT/REGION or kubernetes; repeatable
    #[arg(long = "registry", value_name = "URL")]
    pub registries: Vec<String>,
    /// Names this cluster in every entry. Only entries with this owner are changed or deleted
    #[arg(long, value_name = "ID")]
    pub owner: Option<String>,
    /// The metadata key of the count [default: count]
    #[arg(long, value_name = "KEY")]
    pub count_key: Option<String>,
    /// The owner whose entries are taken over.
    #[arg(skip)]
    pub adopt_owner: Option<String>,
    /// Print the writes instead of making them
    #[arg(long)]
    pub dry_run: bool,
    /// The most requests a second to each registry [default: the registry's own]
    #[arg(long, value_name = "RATE")]
    rate_limit: Option<f64>,
    /// Trust this authority for etcd, and use TLS
    #[arg(long, value_name = "FILE")]
    etcd_ca_file: Option<PathBuf>,
    /// Show etcd this client certificate
    #[arg(long, value_name = "FILE")]
    etcd_cert_file: Option<PathBuf>,
    /// The key of that certificate
    #[arg(long, value_name = "FILE")]
    etcd_key_file: Option<PathBuf>,
    /// A file that holds the etcd user [default: $HEADCOUNT_ETCD_USER]
    #[arg(long, value_name = "FILE")]
    etcd_user_file: Option<PathBuf>,
    /// A file that holds the etcd password [default: $HEADCOUNT_ETCD_PASSWORD]
    #[arg(long, value_name = "FILE")]
    etcd_password_file: Option<PathBuf>,
}

impl RegistryOptions {
    /// The registries that were named, each once.
    pub fn addresses(&self) -> Result<Vec<Address>, Failure> {
        let mut addresses = Vec::new();
        // Read here and not by clap, which would quote a refused value, and with it a password in the URL.
        for text in &self.registries {
            let address: Address = text.parse()?;
            addresses.extend((!addresses.contains(&address)).then_some(address));
        }
        if self.owner.is_none() && !addresses.is_empty() {
            return Err(Failure::usage(
                "a registry needs --owner ID, such as the cluster's name, so that only this cluster's entries are ever changed",
            ));
        }
        Ok(addresses)
    }

    pub fn etcd_user(&self) -> Result<Option<String>, Failure> {
        secret(self.etcd_user_file.as_deref(), "HEADCOUNT_ETCD_USER")
    }

    /// Prepares every registry. None is contacted yet.
    pub async fn open(
        &self,
        global: &Global,
        cluster: Option<&Cluster>,
        zone: &ZoneOptions,
    ) -> Result<Vec<Publisher>, Failure> {
        let (addresses, owner) = (self.addresses()?, self.owner.clone().unwrap_or_default());
        let kube = match cluster {
            Some(cluster) => Some(cluster.client.clone()),
            None if addresses.iter().any(Address::needs_kube) => Some(Cluster::open(global).await?.client),
            None => None,
        };
        let etcd = EtcdOptions {
            ca_file: self.etcd_ca_file.clone(),
            cert_file: self.etcd_cert_file.clone(),
            key_file: self.etcd_key_file.clone(),
            user: self.etcd_user()?,
            password: secret(self.etcd_password_file.as_deref(), "HEADCOUNT_ETCD_PASSWORD")?.map(Into::into),
        };
        let (count_key, namespaces) =
            (self.count_key.as_deref().unwrap_or("count").to_owned(), global.namespaces.clone());
        let options = Options {
            owner,
            count_key,
            dry_run: self.dry_run,
            etcd,
            dns: zone.for_registries(),
            kube,
            namespaces,
            rate_limit: self.rate_limit,
            adopt_owner: self.adopt_owner.clone(),
        };
        let mut publishers = Vec::new();
        for address in &addresses {
            let registry = Arc::new(Mutex::new(headcount_registry::open(address, &options).await?));
            publishers.push(Publisher {
                name: address.to_string(),
                address: address.clone(),
                registry,
                dry_run: self.dry_run,
            });
        }
        Ok(publishers)
    }
}

/// A credential from a file or a variable. A flag's value would show in the process list.
fn secret(file: Option<&Path>, variable: &str) -> Result<Option<String>, Failure> {
    let Some(file) = file else { return Ok(std::env::var(variable).ok().filter(|value| !value.is_empty())) };
    let text = std::fs::read_to_string(file)
        .map_err(|error| Failure::usage(format!("cannot read {}: {error}", file.display())))?;
    Ok(Some(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned()))
}

/// One open registry.
#[derive(Clone)]
pub struct Publisher {
    pub name: String,
    pub address: Address,
    registry: Arc<Mutex<Box<dyn Registry>>>,
    dry_run: bool,
}

impl Publisher {
    /// Does a job in a task of its own, so that a slow registry delays nothing else.
    pub fn start(&self, number: usize, job: Job, fence: Option<Fence>, replies: mpsc::Sender<Input>) {
        let publisher = self.clone();
        let work = async move {
            match job {
                Job::Read => publisher.read().await.map_or_else(|error| Reply::Failed(error.to_string()), Reply::Found),
                Job::Write(writes) => Reply::Outcomes(publisher.write(&writes).await),
            }
        };
        let work = match fence {
            Some(fence) => fence.guard(work).left_future(),
            None => work.map(Some).right_future(),
        };
        tokio::spawn(async move {
            let reply = work.await.unwrap_or_else(|| Reply::Failed("this daemon is no longer the leader".to_owned()));
            let _ = replies.send(Input::Reply(number, reply)).await;
        });
    }

    pub async fn read(&self) -> Result<Vec<Found>, headcount_registry::Error> {
        self.registry.lock().await.read().await
    }

    pub async fn write(&self, writes: &[Write]) -> Vec<Outcome> {
        let report = self.registry.lock().await.write(writes).await;
        report.operations.iter().for_each(|operation| self.tell(operation));
        report.outcomes
    }

    pub async fn linger(&self) {
        self.registry.lock().await.linger();
    }

    pub async fn take_remarks(&self) -> Remarks {
        self.registry.lock().await.take_remarks()
    }

    fn tell(&self, operation: &Operation) {
        if self.dry_run {
            let _ = writeln!(std::io::stdout(), "{}", printable(&operation.to_string()));
        } else {
            tracing::debug!(registry = self.name, "{}", printable(&operation.to_string()));
        }
    }
}
