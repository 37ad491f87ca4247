//! Serves a fleet to load balancers, resolvers and people.

use std::convert::Infallible;

use crate::runtime::failure::Failure;
use crate::runtime::fleet::SharedFleet;
use crate::serve::http::fleet::router;
use crate::serve::server::{Server, Settings};
use crate::serve::{agent, dns};

/// Bound listeners.
pub struct Steer {
    server: Server,
    agent: Option<agent::Server>,
}

impl Steer {
    /// `agent_listen` is `ADDRESS:PORT`, for HAProxy's agent check.
    pub async fn bind(settings: Settings, agent_listen: Option<&str>) -> Result<Self, Failure> {
        let agent = match agent_listen {
            Some(listen) => Some(agent::Server::bind(listen, &settings.access).await?),
            None => None,
        };
        let server = Server::bind(settings).await?;
        Ok(Steer { server, agent })
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    pub async fn serve(self, fleet: SharedFleet) -> Infallible {
        tracing::info!(url = self.url(), "listening");
        let Steer { server, agent } = self;
        let names = dns::Source::Fleet(fleet.clone());
        let checks = async {
            match agent {
                Some(agent) => agent.serve(fleet.clone()).await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            never = server.serve(|access| router(fleet.clone(), access), names) => never,
            never = checks => never,
            never = log_first_list(fleet.clone()) => never,
        }
    }
}

async fn log_first_list(mut fleet: SharedFleet) -> Infallible {
    fleet.wait_until_synced().await;
    let (owners, services) = fleet.read(|fleet, _| (fleet.owners().len(), fleet.names().count()));
    tracing::info!(owners, services, "synced");
    std::future::pending().await
}
