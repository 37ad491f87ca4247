//! Listens, and serves the routes.

use std::net::SocketAddr;

use axum::Router;
use clap::Args;
use tokio::net::TcpListener;

use crate::failure::Failure;

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Serving")]
pub struct ServerOptions {
    /// Where to serve HTTP
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:8470")]
    listen: String,
}

/// A bound listener.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
}

impl ServerOptions {
    pub async fn bind(&self) -> Result<Server, Failure> {
        let refused = |error| {
            Failure::usage(format!(
                "cannot listen on {}: {error}; choose another ADDRESS:PORT with --listen",
                self.listen
            ))
        };
        let listener = TcpListener::bind(&self.listen).await.map_err(refused)?;
        Ok(Server { address: listener.local_addr().map_err(refused)?, listener })
    }
}

impl Server {
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub async fn serve(self, routes: Router) -> Result<(), Failure> {
        axum::serve(self.listener, routes).await.map_err(Failure::unavailable)
    }
}
