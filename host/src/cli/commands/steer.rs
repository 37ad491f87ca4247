//! `headcount steer`: serves a fleet's weights to load balancers and resolvers.

use clap::Args;

use crate::cli::flags::{FleetOptions, Global, ServerOptions, ZoneOptions};
use crate::runtime::failure::Failure;
use crate::serve::daemon;
use crate::serve::steer::Steer;

#[derive(Debug, Args)]
#[command(mut_arg("max_streams", |arg| arg.help("How many connections may be open beyond 256")))]
#[command(mut_arg("dns_zone", |arg| arg.help("The zone of --dns-listen, which serves NAME.NS.fleet.ZONE")))]
pub struct Options {
    #[command(flatten)]
    fleet: FleetOptions,
    #[command(flatten)]
    server: ServerOptions,
    /// Where to answer HAProxy's agent checks
    #[arg(long, value_name = "ADDRESS:PORT", help_heading = "Serving")]
    agent_listen: Option<String>,
    #[command(flatten)]
    zone: ZoneOptions,
}

impl Options {
    pub async fn run(self, global: &Global) -> Result<(), Failure> {
        if global.daemon.is_some() || !global.files.is_empty() || !global.namespaces.is_empty() {
            return Err(Failure::usage(
                "`steer` serves the whole fleet at its URL, and takes no --daemon, -f or -n",
            ));
        }
        daemon::until_stopped(async {
            let fleet = self.fleet.follow()?;
            let settings = self.server.settings(&self.zone);
            let steer = Steer::bind(settings, self.agent_listen.as_deref()).await?;
            match steer.serve(fleet).await {}
        })
        .await
    }
}
