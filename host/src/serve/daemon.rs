//! The life of a daemon: serve from the start, say when the view is whole, and stop on a signal.

use std::time::Duration;

use headcount_api::ops;
use headcount_core::Kind;

use crate::runtime::failure::Failure;
use crate::runtime::handle::Handle;
use crate::runtime::lease::SharedLeader;
use crate::runtime::log::describe_listing;
use crate::serve::dns;
use crate::serve::http::routes::router;
use crate::serve::server::Server;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

/// Serves until something fails.
pub async fn serve(
    core: Handle,
    leader: Option<SharedLeader>,
    server: Server,
) -> Result<(), Failure> {
    tracing::info!(url = server.url(), "listening");
    let names = dns::Source::cluster(core.clone());
    let served = core.clone();
    tokio::select! {
        never = server.serve(|access| router(served, leader, access), names) => match never {},
        outcome = supervise(core) => outcome,
    }
}

async fn supervise(mut core: Handle) -> Result<(), Failure> {
    while tokio::time::timeout(PROGRESS_INTERVAL, core.wait_for(|state| state.synced))
        .await
        .is_err()
    {
        // A failing list is logged by itself.
        if core.state().fault.is_none()
            && let Ok(status) = core.call(ops::Status {}).await
        {
            tracing::info!("{}", describe_listing(&status));
        }
    }
    core.wait_for(|state| state.synced).await?;
    let objects = core
        .call(ops::Status {})
        .await
        .map(|status| status.objects)
        .unwrap_or_default();
    let count = |kind| objects.get(&kind).copied().unwrap_or_default();
    tracing::info!(
        services = count(Kind::Service),
        slices = count(Kind::EndpointSlice),
        pods = count(Kind::Pod),
        "synced"
    );
    // Without its engine a daemon would look alive and publish nothing.
    core.wait_for(|_| false).await?;
    Ok(())
}

/// Runs `work` until SIGTERM, SIGHUP or Ctrl-C. The registries keep their entries, so that a
/// restart changes nothing.
pub async fn until_stopped(work: impl Future<Output = Result<(), Failure>>) -> Result<(), Failure> {
    tokio::select! {
        biased;
        signal = stop_signal() => {
            if let Err(error) = signal {
                return Err(Failure::unavailable(format!("cannot listen for signals: {error}")));
            }
            tracing::info!("stopping");
            Ok(())
        }
        outcome = work => outcome,
    }
}

#[cfg(unix)]
async fn stop_signal() -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = if is_hangup_ignored() {
        None
    } else {
        Some(signal(SignalKind::hangup())?)
    };
    tokio::select! {
        _ = terminate.recv() => Ok(()),
        Some(()) = async { hangup.as_mut()?.recv().await } => Ok(()),
        interrupted = tokio::signal::ctrl_c() => interrupted,
    }
}

/// Whether the daemon runs under `nohup`, whose wish a handler would override. Only Linux tells.
#[cfg(unix)]
fn is_hangup_ignored() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    // SIGHUP is signal 1, and so the lowest bit.
    mask.is_some_and(|mask| mask & 1 != 0)
}

#[cfg(not(unix))]
async fn stop_signal() -> std::io::Result<()> {
    tokio::signal::ctrl_c().await
}
