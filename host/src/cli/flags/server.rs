//! The flags of a daemon's listeners, and of who may use them.

use std::path::PathBuf;

use clap::Args;
use http::HeaderValue;
use url::Url;

use super::zone::{ListenOptions, ZoneOptions};
use crate::serve::http::access::{self, host};
use crate::serve::server;

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Serving")]
pub struct ServerOptions {
    /// Where to serve HTTP
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:8470")]
    listen: String,
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key_file")]
    tls_cert_file: Option<PathBuf>,
    /// The key of that certificate
    #[arg(long, value_name = "FILE", requires = "tls_cert_file")]
    tls_key_file: Option<PathBuf>,
    #[command(flatten)]
    access: AccessOptions,
    #[command(flatten)]
    dns: ListenOptions,
}

#[derive(Clone, Debug, Args)]
pub struct AccessOptions {
    /// Require a bearer token from this file, which has one on each line
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Listen beyond loopback without a token
    #[arg(long, conflicts_with = "token_file")]
    allow_anonymous: bool,
    /// On loopback, also answer to this Host header, such as a proxy's; repeatable
    #[arg(long, value_name = "NAME", value_parser = host)]
    allow_host: Vec<String>,
    /// Let pages from this origin, or with * from any, read the API; repeatable
    #[arg(long, value_name = "ORIGIN", value_parser = origin)]
    cors_origin: Vec<HeaderValue>,
    /// The most watch streams that are open at once
    #[arg(long, value_name = "NUMBER", default_value_t = 512)]
    max_streams: u16,
}

fn origin(text: &str) -> Result<HeaderValue, &'static str> {
    const ADVICE: &str = "write an origin without a path, such as https://example.com";
    if text == "*" {
        return Ok(HeaderValue::from_static("*"));
    }
    let url = Url::parse(text).or(Err(ADVICE))?;
    if !url.origin().is_tuple() || url.path() != "/" {
        return Err(ADVICE);
    }
    url.origin().ascii_serialization().parse().or(Err(ADVICE))
}

impl ServerOptions {
    pub fn settings(&self, zone: &ZoneOptions) -> server::Settings {
        server::Settings {
            listen: self.listen.clone(),
            tls_files: self.tls_cert_file.clone().zip(self.tls_key_file.clone()),
            access: access::Settings {
                token_file: self.access.token_file.clone(),
                allow_anonymous: self.access.allow_anonymous,
                has_open_probes: false,
                allowed_hosts: self.access.allow_host.clone(),
                cors_origins: self.access.cors_origin.clone(),
                max_streams: self.access.max_streams.into(),
            },
            dns: self.dns.settings(zone),
        }
    }
}
