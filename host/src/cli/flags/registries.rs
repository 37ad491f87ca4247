//! The flags that name the registries, and the opening of those.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use headcount_core::Millis;
use headcount_registry::{Address, EtcdOptions, FleetHeart, Options};

use super::global::Global;
use super::zone::ZoneOptions;
use crate::runtime::cluster::Cluster;
use crate::runtime::environment::variable;
use crate::runtime::failure::Failure;
use crate::runtime::heartbeat::Pacemaker;
use crate::runtime::jobs::{Preview, Publisher};

/// Where to publish, and as whom.
#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Registries")]
pub struct RegistryOptions {
    /// etcd://HOST:PORT[/PREFIX], skydns://HOST:PORT[/PATH], fleet://HOST:PORT[/PREFIX],
    /// consul://HOST:PORT, cloudmap://REGION, servicedirectory://PROJECT/REGION or kubernetes;
    /// repeatable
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
    /// Whether Consul's service names are shared with other owners.
    #[arg(skip)]
    pub shares_names: bool,
    /// Print the writes instead of making them
    #[arg(long)]
    pub dry_run: bool,
    /// The most requests a second to each registry [default: the registry's own]
    #[arg(long, value_name = "RATE")]
    rate_limit: Option<f64>,
    #[command(flatten)]
    etcd: EtcdFlags,
}

/// How to reach etcd.
#[derive(Clone, Debug, Args)]
pub struct EtcdFlags {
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

impl EtcdFlags {
    pub fn options(&self) -> Result<EtcdOptions, Failure> {
        let password_file = self.etcd_password_file.as_deref();
        Ok(EtcdOptions {
            ca_file: self.etcd_ca_file.clone(),
            cert_file: self.etcd_cert_file.clone(),
            key_file: self.etcd_key_file.clone(),
            user: self.user()?,
            password: secret(password_file, "HEADCOUNT_ETCD_PASSWORD")?.map(Into::into),
        })
    }

    fn user(&self) -> Result<Option<String>, Failure> {
        secret(self.etcd_user_file.as_deref(), "HEADCOUNT_ETCD_USER")
    }
}

impl RegistryOptions {
    /// The registries that were named, each once.
    pub fn addresses(&self) -> Result<Vec<Address>, Failure> {
        let mut addresses = Vec::new();
        // Read here and not by clap, which would quote a refused value, and with it a password in
        // the URL.
        for text in &self.registries {
            let address: Address = text.parse()?;
            let shared = address.sharing_names().filter(|_| self.shares_names);
            let address = shared.unwrap_or(address);
            if !addresses.contains(&address) {
                addresses.push(address);
            }
        }
        if self.owner.is_none() && !addresses.is_empty() {
            return Err(Failure::usage(
                "a registry needs --owner ID, such as the cluster's name, so that only this cluster's entries are ever changed",
            ));
        }
        Ok(addresses)
    }

    pub fn etcd_user(&self) -> Result<Option<String>, Failure> {
        self.etcd.user()
    }

    /// The heartbeat of each fleet among `publishers`, unless this is a dry run. Each outlasts its
    /// last beat by `heartbeat`, and by the time that a standby waits before it takes over.
    pub fn pacemakers(
        &self,
        publishers: &[Publisher],
        heartbeat: Millis,
        failover: Millis,
    ) -> Result<Vec<Pacemaker>, Failure> {
        let mut pacemakers = Vec::new();
        let lifetime = Duration::from_millis(heartbeat.saturating_add(failover));
        for (registry, publisher) in publishers.iter().enumerate() {
            if self.dry_run || !publisher.address.is_fleet() {
                continue;
            }
            let options = Options {
                owner: self.owner.clone().unwrap_or_default(),
                etcd: self.etcd.options()?,
                ..Options::default()
            };
            pacemakers.push(Pacemaker {
                heart: FleetHeart::new(&publisher.address, &options, lifetime)?,
                name: publisher.name.clone(),
                registry,
                interval: Duration::from_millis(heartbeat / 5),
            });
        }
        Ok(pacemakers)
    }

    /// Prepares every registry. None is contacted yet.
    pub async fn open(
        &self,
        global: &Global,
        cluster: Option<&Cluster>,
        zone: &ZoneOptions,
        preview: Preview,
    ) -> Result<Vec<Publisher>, Failure> {
        let addresses = self.addresses()?;
        let kube = match cluster {
            Some(cluster) => Some(cluster.client.clone()),
            None if addresses.iter().any(Address::needs_kube) => {
                Some(global.open_cluster().await?.client)
            }
            None => None,
        };
        let options = Options {
            owner: self.owner.clone().unwrap_or_default(),
            count_key: self.count_key.as_deref().unwrap_or("count").to_owned(),
            dry_run: self.dry_run,
            etcd: self.etcd.options()?,
            dns: zone.for_registries(),
            kube,
            namespaces: global.namespaces.clone(),
            rate_limit: self.rate_limit,
            adopt_owner: self.adopt_owner.clone(),
        };
        let mut publishers = Vec::new();
        for address in addresses {
            let registry = headcount_registry::open(&address, &options).await?;
            publishers.push(Publisher::new(
                address,
                registry,
                self.dry_run.then(|| preview.clone()),
            ));
        }
        Ok(publishers)
    }
}

/// A credential from a file or a variable. A flag's value would show in the process list.
fn secret(file: Option<&Path>, name: &str) -> Result<Option<String>, Failure> {
    let Some(file) = file else {
        return Ok(variable(name));
    };
    let text = std::fs::read_to_string(file)
        .map_err(|error| Failure::usage(format!("cannot read {}: {error}", file.display())))?;
    Ok(Some(
        text.trim_start_matches('\u{feff}')
            .trim_end_matches(['\r', '\n'])
            .to_owned(),
    ))
}
