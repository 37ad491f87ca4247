//! The flags of a command that reads a fleet.

use clap::Args;
use headcount_core::{Millis, parse_duration};

use super::registries::EtcdFlags;
use crate::runtime::failure::Failure;
use crate::runtime::fleet::SharedFleet;

#[derive(Clone, Debug, Args)]
pub struct FleetOptions {
    /// fleet://HOST:PORT[,HOST:PORT][/PREFIX], or fleets:// for TLS
    // Not parsed by clap, which would quote a refused value, and with it a password in the URL.
    #[arg(value_name = "URL")]
    url: String,
    /// After how long a silent cluster loses its weight, or never
    #[arg(long, value_name = "DURATION", value_parser = grace, default_value = "60s")]
    grace: Grace,
    #[command(flatten)]
    etcd: EtcdFlags,
}

#[derive(Clone, Copy, Debug)]
struct Grace(Option<Millis>);

fn grace(text: &str) -> Result<Grace, String> {
    if text == "never" {
        return Ok(Grace(None));
    }
    let grace = parse_duration(text).map_err(|error| format!("{error}, or never"))?;
    Ok(Grace(Some(grace)))
}

impl FleetOptions {
    pub fn follow(&self) -> Result<SharedFleet, Failure> {
        SharedFleet::follow(&self.url.parse()?, &self.etcd.options()?, self.grace.0)
    }
}
