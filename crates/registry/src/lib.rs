//! Service registries behind one small trait.
//!
//! An adapter makes a registry's records equal what it is asked for, and touches only those of its
//! owner. When to write, and when to try again, is for the core's outbox to decide.
//!
//! ```no_run
//! use headcount_core::Name;
//! use headcount_core::publish::{Entry, Write};
//! use headcount_registry::{Options, open};
//!
//! # async fn publish() -> Result<(), headcount_registry::Error> {
//! let options = Options { owner: "prod-eu".into(), count_key: "count".into(), ..Options::default() };
//! let mut registry = open(&"etcd://127.0.0.1:2379".parse()?, &options).await?;
//! registry.read().await?;
//! let entry = Entry { count: Some(3), ..Entry::default() };
//! let report = registry.write(&[Write { service: Name::new("shop", "web"), entry: Some(entry) }]).await;
//! println!("{:?}", report.outcomes);
//! # Ok(())
//! # }
//! ```

mod address;
#[cfg(feature = "cloudmap")]
mod cloudmap;
mod consul;
mod error;
mod etcd;
mod fleet;
mod kubernetes;
mod limits;
mod mirror;
mod options;
mod rate_limit;
mod report;
mod rest;
#[cfg(feature = "servicedirectory")]
mod servicedirectory;
#[cfg(feature = "simulation")]
#[doc(hidden)]
pub mod simulation;
mod skydns;
mod tls;
#[cfg(any(feature = "cloudmap", feature = "servicedirectory"))]
mod tree;

use async_trait::async_trait;
use headcount_core::publish::{Found, Remarks, Write};

pub use address::Address;
use address::Target;
pub use error::Error;
pub use etcd::{Beat, FleetHeart, FleetReader, FleetUpdate, follow_fleet};
use mirror::Mirror;
pub use options::{DnsOptions, EtcdOptions, Options, Secret};
pub use report::{Operation, Report};

/// One registry, as one owner sees it. Every request that a call makes has a timeout.
///
/// The future of a read or a write may be dropped at any point, provided that the next call is a
/// read.
#[async_trait]
pub trait Registry: Send {
    /// Reads everything afresh and remembers it. Returns the Services with any record of this
    /// owner, in order of name and within [`Options::namespaces`].
    ///
    /// # Errors
    /// When the registry refuses or cannot be reached. A partial answer is never returned or
    /// remembered.
    async fn read(&mut self) -> Result<Vec<Found>, Error>;

    /// Makes each Service's records equal its entry, sending only what differs from what is
    /// remembered.
    ///
    /// A call that holds a removal, or nothing at all, also removes this owner's empty namespace
    /// records.
    async fn write(&mut self, writes: &[Write]) -> Report;

    /// The same, but in a registry where one change rewrites every record of a Service, a large one
    /// is written only in part and named in [`Remarks::unfinished`]. The caller must repeat it until
    /// it is no longer named, and can write others in between.
    async fn write_in_turns(&mut self, writes: &[Write]) -> Report {
        self.write(writes).await
    }

    /// What the calls since the last read, that read included, have learned beside their results.
    /// Each remark is given once.
    fn take_remarks(&mut self) -> Remarks {
        Remarks::default()
    }

    /// From now on, keeps a service record for five seconds after its last endpoint, in a registry
    /// whose readers look the service up when they see an endpoint go.
    ///
    /// A removal within that time deletes the endpoints, sets the count to zero, and names the
    /// Service in [`Remarks::lingering`]. The caller must repeat it until the Service is no longer
    /// named. A dry run never lingers.
    fn linger(&mut self) {}
}

/// Prepares the adapter for `address`. It connects on first use, so a daemon can start while its
/// registry is down.
///
/// # Errors
/// When a setting, or a file that it names, is unusable.
pub async fn open(address: &Address, options: &Options) -> Result<Box<dyn Registry>, Error> {
    options.check()?;
    match &address.0 {
        Target::Etcd { servers, prefix } => {
            Mirror::open(etcd::Etcd::new(servers, prefix, options)?, options)
        }
        Target::SkyDns { servers, path } => {
            Mirror::open(skydns::SkyDns::new(servers, path, options)?, options)
        }
        Target::Fleet { servers, prefix } => {
            Mirror::open(fleet::Fleet::new(servers, prefix, options)?, options)
        }
        Target::Consul { host, shares_names } => {
            Mirror::open(consul::Consul::new(host, *shares_names, options)?, options)
        }
        #[cfg(feature = "cloudmap")]
        Target::CloudMap { region } => {
            tree::open(cloudmap::CloudMap::new(region, options).await?, options)
        }
        #[cfg(feature = "servicedirectory")]
        Target::ServiceDirectory { project, region } => tree::open(
            servicedirectory::ServiceDirectory::new(project, region, options)?,
            options,
        ),
        Target::Kubernetes => Mirror::open(kubernetes::Kubernetes::new(options)?, options),
        #[cfg(not(all(feature = "cloudmap", feature = "servicedirectory")))]
        _ => Err(Error::usage(format!(
            "this build cannot use {address}; install it with the default cargo features"
        ))),
    }
}
