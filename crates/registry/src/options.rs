//! The settings that an adapter is opened with.

use std::fmt;
use std::path::PathBuf;

use headcount_core::discovery::Domain;

use crate::Error;
use crate::mirror::OWNER_KEY;

/// Settings for every kind of registry.
#[derive(Clone, Default)]
pub struct Options {
    /// Stored in each record. Only records with this owner are changed or deleted.
    pub owner: String,
    /// The metadata key of the count.
    pub count_key: String,
    /// Read, and report what would be written, but write nothing.
    pub dry_run: bool,
    /// How to reach etcd.
    pub etcd: EtcdOptions,
    /// What `skydns://` writes.
    pub dns: DnsOptions,
    /// The cluster, for an address that [needs one](crate::Address::needs_kube).
    pub kube: Option<kube::Client>,
    /// The namespaces to read. Empty means all.
    pub namespaces: Vec<String>,
    /// Another owner, whose records for a Service are taken over in place when that Service is
    /// written. Until then a read reports them only in its
    /// [remarks](crate::Registry::take_remarks), and a removal leaves them alone.
    pub adopt_owner: Option<String>,
    /// Requests a second. `None` is the adapter's own default.
    pub rate_limit: Option<f64>,
}

/// The zone of a DNS registry's records.
#[derive(Clone, Debug)]
pub struct DnsOptions {
    /// Its name.
    pub zone: Domain,
    /// For how many seconds a record may be cached.
    pub ttl: u32,
}

impl Default for DnsOptions {
    fn default() -> Self {
        DnsOptions {
            zone: Domain::default(),
            ttl: 5,
        }
    }
}

/// Credentials for etcd. A CA or a certificate switches TLS on.
#[derive(Clone, Debug, Default)]
pub struct EtcdOptions {
    /// The PEM certificates to trust in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// A PEM client certificate.
    pub cert_file: Option<PathBuf>,
    /// The PEM key of the client certificate.
    pub key_file: Option<PathBuf>,
    /// The user to log in as.
    pub user: Option<String>,
    /// That user's password.
    pub password: Option<Secret>,
}

/// Text that never prints.
#[derive(Clone)]
pub struct Secret(pub(crate) String);

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Secret(text)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

impl Options {
    /// The slowest rate: below it, a single read would take hours.
    const MIN_RATE: f64 = 0.01;

    pub(crate) fn check(&self) -> Result<(), Error> {
        let problem = if self.owner.trim().is_empty() {
            "a registry needs an owner; give --owner an ID that no other cluster uses, such as prod-eu".to_owned()
        } else if self.owner.contains(char::is_control) {
            "the owner holds a control character; give --owner a plain ID, such as prod-eu"
                .to_owned()
        } else if self.count_key.is_empty() || self.count_key.contains(char::is_control) {
            "the count key is empty or holds a control character; give --count-key a name, such as count".to_owned()
        } else if self.count_key == OWNER_KEY {
            format!(
                "the key `{OWNER_KEY}` holds the owner of each record; choose another --count-key"
            )
        } else if self
            .rate_limit
            .is_some_and(|rate| !rate.is_finite() || rate < Self::MIN_RATE)
        {
            format!(
                "the rate limit must be at least {} requests a second",
                Self::MIN_RATE
            )
        } else {
            return Ok(());
        };
        Err(Error::usage(problem))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unusable_settings_are_usage_errors() {
        let good = Options {
            owner: "a".into(),
            count_key: "count".into(),
            ..Options::default()
        };
        assert_eq!(good.check(), Ok(()));
        for bad in [
            Options {
                owner: " ".into(),
                ..good.clone()
            },
            Options {
                owner: "a\nb".into(),
                ..good.clone()
            },
            Options {
                count_key: String::new(),
                ..good.clone()
            },
            Options {
                count_key: "owner".into(),
                ..good.clone()
            },
            Options {
                rate_limit: Some(0.0),
                ..good.clone()
            },
            Options {
                rate_limit: Some(f64::NAN),
                ..good.clone()
            },
        ] {
            assert!(bad.check().unwrap_err().is_usage());
        }
    }

    #[test]
    fn a_password_does_not_print() {
        let options = EtcdOptions {
            password: Some("hunter2".to_owned().into()),
            ..EtcdOptions::default()
        };
        assert!(!format!("{options:?}").contains("hunter2"));
    }
}
