//! The life of a daemon: serve from the start, say when the view is whole, and stop on a signal.

use headcount_api::ops;
use headcount_core::Kind;

use crate::driver::Handle;
use crate::failure::Failure;
use crate::http::Server;
use crate::progress;

/// Serves until something fails.
pub async fn serve(core: Handle, server: Server) -> Result<(), Failure> {
    tracing::info!(url = server.url(), "listening");
    tokio::select! {
        never = server.serve(core.clone()) => match never {},
        outcome = supervise(core) => outcome,
    }
}

async fn supervise(mut core: Handle) -> Result<(), Failure> {
    let progress = progress::show(core.clone());
    tokio::select! {
        synced = core.wait_for(|state| state.synced) => synced?,
        never = progress => match never {},
    };
    let objects = core.call(ops::Status {}).await.map(|status| status.objects).unwrap_or_default();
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

/// Runs `work` until SIGTERM or Ctrl-C. The registries keep their entries, so that a restart changes nothing.
pub async fn until_stopped(work: impl Future<Output = Result<(), Failure>>) -> Result<(), Failure> {
    tokio::select! {
        biased;
        signal = stop_signal() => {
            signal.map_err(|error| Failure::unavailable(format!("cannot listen for signals: {error}")))?;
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
    tokio::select! {
        _ = terminate.recv() => Ok(()),
        interrupted = tokio::signal::ctrl_c() => interrupted,
    }
}

#[cfg(not(unix))]
async fn stop_signal() -> std::io::Result<()> {
    tokio::signal::ctrl_c().await
}
