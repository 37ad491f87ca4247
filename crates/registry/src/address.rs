//! The value of `--registry`.

use std::fmt;
use std::net::Ipv6Addr;
use std::str::FromStr;

use headcount_core::publish::Addresses;

use crate::Error;
use crate::limits::is_label;

const FORMS: &str = "etcd://HOST:PORT[,HOST:PORT][/PREFIX] (etcds:// for TLS), \
    skydns://HOST:PORT[,HOST:PORT][/PATH] (skydnss:// for TLS), \
    fleet://HOST:PORT[,HOST:PORT][/PREFIX] (fleets:// for TLS), consul://HOST:PORT, cloudmap://REGION, servicedirectory://PROJECT/REGION or kubernetes";
const ETCD_PREFIX: &str = "/service-registry/";
const SKYDNS_PATH: &str = "/skydns/";
const FLEET_PREFIX: &str = "/headcount/";

/// Which registry to use, and where it is.
///
/// A parse error never repeats the text, since it may hold a password.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address(pub(crate) Target);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    /// `prefix` has a slash at each end.
    Etcd {
        servers: Servers,
        prefix: String,
    },
    /// `path` has a slash at each end.
    SkyDns {
        servers: Servers,
        path: String,
    },
    /// `prefix` has a slash at each end.
    Fleet {
        servers: Servers,
        prefix: String,
    },
    Consul {
        host: String,
        shares_names: bool,
    },
    CloudMap {
        region: String,
    },
    ServiceDirectory {
        project: String,
        region: String,
    },
    Kubernetes,
}

/// The members of one cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Servers {
    /// Whether the scheme asks for TLS.
    pub tls: bool,
    /// At least one `HOST:PORT`.
    pub hosts: Vec<String>,
}

impl Address {
    /// Whether [`Options::kube`](crate::Options::kube) must be set.
    pub fn needs_kube(&self) -> bool {
        self.0 == Target::Kubernetes
    }

    /// Whether it is a fleet's store, which [`follow_fleet`](crate::follow_fleet) can read.
    pub fn is_fleet(&self) -> bool {
        matches!(self.0, Target::Fleet { .. })
    }

    /// The same Consul, where owners that all ask for this form one service of each name. `None` for
    /// any other kind of registry.
    pub fn sharing_names(&self) -> Option<Address> {
        let Target::Consul { host, .. } = &self.0 else {
            return None;
        };
        Some(Address(Target::Consul {
            host: host.clone(),
            shares_names: true,
        }))
    }

    /// Whether its policy must be [weighted](headcount_core::publish::Policy::weighted).
    pub fn is_weighted(&self) -> bool {
        self.is_fleet()
            || matches!(
                self.0,
                Target::Consul {
                    shares_names: true,
                    ..
                }
            )
    }

    /// The addresses that this registry's entries must carry, given those that the user asked for.
    pub fn addresses(&self, asked: Addresses) -> Addresses {
        if matches!(self.0, Target::SkyDns { .. }) {
            Addresses::Dns
        } else {
            asked
        }
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.contains('@') {
            return Err(Error::usage(
                "a registry address must not hold a user or password, since every process can read a command line; \
                 give them through the environment",
            ));
        }
        if text.contains(|c: char| matches!(c, '?' | '#') || c.is_whitespace() || c.is_control()) {
            return Err(Error::usage(format!(
                "a registry address takes no spaces, `?` or `#`; write {FORMS}"
            )));
        }
        let (scheme, rest) = text.split_once("://").unwrap_or((text, ""));
        let (authority, path) = match rest.split_once('/') {
            Some((authority, path)) => (authority, Some(path)),
            None => (rest, None),
        };
        Ok(Address(match scheme {
            "etcd" | "etcds" => Target::Etcd {
                servers: Servers::parse(authority, 2379, scheme == "etcds")?,
                prefix: path.map_or(ETCD_PREFIX.to_owned(), between_slashes),
            },
            "skydns" | "skydnss" => Target::SkyDns {
                servers: Servers::parse(authority, 2379, scheme == "skydnss")?,
                path: path
                    .map(between_slashes)
                    .filter(|path| path != "/")
                    .unwrap_or(SKYDNS_PATH.to_owned()),
            },
            "fleet" | "fleets" => Target::Fleet {
                servers: Servers::parse(authority, 2379, scheme == "fleets")?,
                prefix: path
                    .map(between_slashes)
                    .filter(|path| path != "/")
                    .unwrap_or(FLEET_PREFIX.to_owned()),
            },
            "consul" => match (&Servers::parse(authority, 8500, false)?.hosts[..], path) {
                ([host], None | Some("")) => Target::Consul {
                    host: host.clone(),
                    shares_names: false,
                },
                _ => {
                    return Err(Error::usage(
                        "Consul takes one server and no path; write consul://HOST:PORT",
                    ));
                }
            },
            "cloudmap" => match rest.trim_end_matches('/') {
                region if is_label(region) => Target::CloudMap {
                    region: region.into(),
                },
                _ => {
                    return Err(Error::usage(
                        "Cloud Map takes a region, as in cloudmap://eu-west-1",
                    ));
                }
            },
            "servicedirectory" => match path.map(|path| path.trim_end_matches('/')) {
                // An older project's ID starts with a domain and a colon.
                Some(region) if is_label(region) && authority.split(['.', ':']).all(is_label) => {
                    Target::ServiceDirectory {
                        project: authority.into(),
                        region: region.into(),
                    }
                }
                _ => {
                    return Err(Error::usage(
                        "Service Directory takes a project and a region, as in servicedirectory://shop/us-east1",
                    ));
                }
            },
            "kubernetes" if rest.is_empty() => Target::Kubernetes,
            _ => {
                return Err(Error::usage(format!(
                    "unknown kind of registry; write {FORMS}"
                )));
            }
        }))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Target::Etcd { servers, prefix } => match prefix.as_str() {
                ETCD_PREFIX => write!(f, "etcd{servers}"),
                "/" => write!(f, "etcd{servers}/"),
                prefix => write!(f, "etcd{servers}{}", prefix.trim_end_matches('/')),
            },
            Target::SkyDns { servers, path } if path == SKYDNS_PATH => write!(f, "skydns{servers}"),
            Target::SkyDns { servers, path } => {
                write!(f, "skydns{servers}{}", path.trim_end_matches('/'))
            }
            Target::Fleet { servers, prefix } if prefix == FLEET_PREFIX => {
                write!(f, "fleet{servers}")
            }
            Target::Fleet { servers, prefix } => {
                write!(f, "fleet{servers}{}", prefix.trim_end_matches('/'))
            }
            Target::Consul { host, .. } => write!(f, "consul://{host}"),
            Target::CloudMap { region } => write!(f, "cloudmap://{region}"),
            Target::ServiceDirectory { project, region } => {
                write!(f, "servicedirectory://{project}/{region}")
            }
            Target::Kubernetes => f.write_str("kubernetes"),
        }
    }
}

impl Servers {
    fn parse(list: &str, default_port: u16, tls: bool) -> Result<Self, Error> {
        let hosts = list
            .split(',')
            .map(|host| host_and_port(host, default_port))
            .collect::<Option<_>>();
        let hosts = hosts.ok_or_else(|| {
            Error::usage(format!(
                "the registry's server must be HOST:PORT, such as 127.0.0.1:{default_port} or [::1]:{default_port}"
            ))
        })?;
        Ok(Servers { tls, hosts })
    }
}

/// Prints what follows the plain scheme's name.
impl fmt::Display for Servers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = if self.tls { "s" } else { "" };
        write!(f, "{suffix}://{}", self.hosts.join(","))
    }
}

fn host_and_port(text: &str, default_port: u16) -> Option<String> {
    let (host, port) = match text.rsplit_once(':') {
        Some((host, port)) if !text.ends_with(']') => {
            (host, port.parse().ok().filter(|port| *port != 0)?)
        }
        _ => (text, default_port),
    };
    let valid = match host.strip_prefix('[') {
        Some(rest) => rest.strip_suffix(']')?.parse::<Ipv6Addr>().is_ok(),
        None => {
            !host.is_empty()
                && host
                    .bytes()
                    .all(|b| b.is_ascii_alphanumeric() || b"-._".contains(&b))
        }
    };
    valid.then(|| format!("{host}:{port}"))
}

fn between_slashes(path: &str) -> String {
    match path.trim_matches('/') {
        "" => "/".to_owned(),
        path => format!("/{path}/"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_prints_in_a_form_that_reads_back() {
        for (text, printed) in [
            ("etcd://a", "etcd://a:2379"),
            ("etcd://a:1/service-registry/", "etcd://a:1"),
            ("skydns://a/", "skydns://a:2379"),
            ("skydnss://a:1,b/dns/", "skydnss://a:1,b:2379/dns"),
            ("fleet://a/headcount", "fleet://a:2379"),
            ("fleets://a:1,b/eu/", "fleets://a:1,b:2379/eu"),
            ("consul://a/", "consul://a:8500"),
            ("cloudmap://eu-west-1", "cloudmap://eu-west-1"),
            (
                "servicedirectory://example.com:shop/us-east1/",
                "servicedirectory://example.com:shop/us-east1",
            ),
            ("kubernetes", "kubernetes"),
            ("etcd://a:1/", "etcd://a:1/"),
            (
                "etcds://a:1,[::1],[::2]:3//x/y/",
                "etcds://a:1,[::1]:2379,[::2]:3/x/y",
            ),
        ] {
            let address: Address = text.parse().unwrap();
            assert_eq!(address.to_string(), printed);
            assert_eq!(printed.parse(), Ok(address));
        }
    }

    #[test]
    fn a_bad_address_is_a_usage_error_that_repeats_no_secret() {
        for text in [
            "",
            "hunter2",
            "http://a:1",
            "etcd://",
            "consul://a:1,b:1",
            "consul://a:1/x",
            "cloudmap://",
            "servicedirectory://shop",
            "servicedirectory://shop/us-east1/x",
            "servicedirectory://../us-east1",
            "kubernetes://x",
            "etcd://a:0",
            "etcd://a:65536",
            "etcd://a:1,",
            "etcd://::1",
            "etcd://root:hunter2",
            "etcd://root:hunter2@a:1",
            "etcd://root:hunter2/x@a:1",
            "etcd://a:1?password=hunter2",
        ] {
            let error = text.parse::<Address>().unwrap_err();
            assert!(
                error.is_usage() && !error.to_string().contains("hunter2"),
                "{text}: {error}"
            );
        }
    }
}
