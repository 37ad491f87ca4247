//! The flags of DNS: the zone, and where it is served.

use std::net::IpAddr;

use clap::Args;
use headcount_core::discovery::Domain;
use headcount_registry::DnsOptions;

use crate::serve::dns;

/// The zone that `--dns-listen` serves and `skydns://` writes.
#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "DNS")]
pub struct ZoneOptions {
    /// The zone of --dns-listen and skydns://
    #[arg(long, value_name = "ZONE", default_value_t = DnsOptions::default().zone)]
    dns_zone: Domain,
    /// How long a record may be cached
    #[arg(long, value_name = "DURATION", value_parser = seconds, default_value = "5s")]
    dns_ttl: u32,
}

fn seconds(text: &str) -> Result<u32, String> {
    match headcount_core::parse_duration(text).map_err(|error| error.to_string())? {
        millis @ ..=86_400_000 if millis % 1000 == 0 => Ok((millis / 1000) as u32),
        _ => Err("it must be whole seconds, and at most 24h".to_owned()),
    }
}

impl ZoneOptions {
    pub fn for_registries(&self) -> DnsOptions {
        DnsOptions {
            zone: self.dns_zone.clone(),
            ttl: self.dns_ttl,
        }
    }
}

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "DNS")]
pub struct ListenOptions {
    /// Where to serve DNS, over UDP and TCP
    #[arg(long, value_name = "ADDRESS:PORT")]
    dns_listen: Option<String>,
    /// An address of the zone's name server, ns.dns.ZONE; repeatable [default: that of
    /// --dns-listen]
    #[arg(long, value_name = "ADDRESS", requires = "dns_listen")]
    dns_advertise: Vec<IpAddr>,
}

impl ListenOptions {
    /// `None` without `--dns-listen`.
    pub fn settings(&self, zone: &ZoneOptions) -> Option<dns::Settings> {
        Some(dns::Settings {
            listen: self.dns_listen.clone()?,
            zone: zone.dns_zone.clone(),
            ttl: zone.dns_ttl,
            advertised: self.dns_advertise.clone(),
        })
    }
}
