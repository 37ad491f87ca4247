//! Listens for TCP connections, and keeps their number bounded without letting idle ones shut new
//! clients out.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream, lookup_host};
use tokio::task::JoinHandle;

use crate::runtime::failure::Failure;

/// After a failed accept, which mostly means that the process is out of file descriptors.
const PAUSE: Duration = Duration::from_millis(100);

/// While a clone of it exists, its connection is not closed to make room.
#[derive(Clone, Default)]
pub struct Busy(Arc<()>);

impl Busy {
    /// The listener and the connection's task each hold one.
    fn is_idle(&self) -> bool {
        Arc::strong_count(&self.0) <= 2
    }
}

pub fn cannot_listen(listen: &str, flag: &str) -> impl Fn(io::Error) -> Failure {
    move |error| {
        Failure::usage(format!(
            "cannot listen on {listen}: {error}; choose another ADDRESS:PORT with {flag}"
        ))
    }
}

/// Listens where `flag` says, on the first of its addresses that works, provided that `check`
/// accepts them all.
pub async fn bind(
    listen: &str,
    flag: &str,
    check: impl Fn(SocketAddr) -> Result<(), Failure>,
) -> Result<(TcpListener, SocketAddr), Failure> {
    let refused = cannot_listen(listen, flag);
    let addresses: Vec<_> = lookup_host(listen).await.map_err(&refused)?.collect();
    for address in &addresses {
        check(*address)?;
    }
    let listener = TcpListener::bind(&addresses[..]).await.map_err(&refused)?;
    let address = listener.local_addr().map_err(&refused)?;
    Ok((listener, address))
}

/// Gives each connection a task. Beyond `most`, the oldest idle one is closed, or the new one if
/// all are busy.
pub async fn accept<F>(
    listener: TcpListener,
    most: usize,
    serve: impl Fn(TcpStream, Busy) -> F,
) -> Infallible
where
    F: Future<Output = ()> + Send + 'static,
{
    let mut open = VecDeque::<(JoinHandle<()>, Busy)>::new();
    loop {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) => {
                tracing::debug!("cannot accept a connection: {error}");
                tokio::time::sleep(PAUSE).await;
                continue;
            }
        };
        open.retain(|(task, _)| !task.is_finished());
        if open.len() >= most {
            let oldest = open.iter().position(|(_, busy)| busy.is_idle());
            let Some((task, _)) = oldest.and_then(|at| open.remove(at)) else {
                continue;
            };
            task.abort();
        }
        tune(&stream);
        let busy = Busy::default();
        open.push_back((tokio::spawn(serve(stream, busy.clone())), busy));
        // A burst of new connections must not close those that have had no turn to be read.
        // While there is ample room it is taken at once, or its last would wait many turns.
        if open.len() >= most / 2 {
            tokio::task::yield_now().await;
        }
    }
}

/// A connection works without either option, so a refusal is no error.
fn tune(stream: &TcpStream) {
    let _ = stream.set_nodelay(true);
    // Ends a connection whose client has taken nothing for this long, which would else hold its
    // place for ever.
    #[cfg(target_os = "linux")]
    let _ = socket2::SockRef::from(stream).set_tcp_user_timeout(Some(Duration::from_secs(120)));
}
