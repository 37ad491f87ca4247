//! HAProxy's agent check: one line in, and one line out.

use std::convert::Infallible;
use std::net::SocketAddr;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::runtime::failure::Failure;
use crate::runtime::fleet::SharedFleet;
use crate::serve::connections;
use crate::serve::http::access;
use crate::serve::server::CLIENT_TIMEOUT;

const FLAG: &str = "--agent-listen";
const PROTOCOL: &str = "the agent check";
const MOST_CONNECTIONS: usize = 256;
const LONGEST_LINE: u64 = 1024;

/// A bound listener.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
}

impl Server {
    pub async fn bind(listen: &str, access: &access::Settings) -> Result<Self, Failure> {
        let check = |address| access.check_tokenless(address, FLAG, PROTOCOL);
        let (listener, address) = connections::bind(listen, FLAG, check).await?;
        access.warn_of_tokenless(address, FLAG, PROTOCOL);
        Ok(Server { listener, address })
    }

    pub async fn serve(self, fleet: SharedFleet) -> Infallible {
        tracing::info!(address = %self.address, "serving agent checks");
        let serve = |stream, _| {
            let fleet = fleet.clone();
            async move {
                let _ = tokio::time::timeout(CLIENT_TIMEOUT, exchange(stream, fleet)).await;
            }
        };
        connections::accept(self.listener, MOST_CONNECTIONS, serve).await
    }
}

/// Where there is nothing to say it closes without a reply, on which HAProxy keeps what it had.
async fn exchange(mut stream: TcpStream, fleet: SharedFleet) -> Option<()> {
    let mut line = String::new();
    let mut reader = BufReader::new((&mut stream).take(LONGEST_LINE));
    reader.read_line(&mut line).await.ok()?;
    let Some(weight) = fleet.read(|fleet, now| fleet.agent_weight(now, &line)) else {
        tracing::debug!(?line, "an agent check names nothing that is known");
        return None;
    };
    // Without `up`, a server that an agent once marked as down would stay so.
    stream
        .write_all(format!("up {weight}%\n").as_bytes())
        .await
        .ok()
}
