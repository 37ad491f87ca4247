//! Runs the program's tasks.

use crate::runtime::failure::Failure;

/// One task owns the engine and the rest only move bytes, so more threads would add hand-overs and
/// memory.
pub fn block_on<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    // Every TLS client and server in the process uses this one provider.
    #[allow(
        deprecated,
        reason = "ring is the provider that builds with a C compiler alone"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let executor = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        // By default the sockets wait for 61 turns of other tasks, and in a list those are long.
        .event_interval(3)
        .build()
        .map_err(|error| Failure::unavailable(format!("cannot start: {error}")))?;
    let outcome = executor.block_on(work);
    // A name lookup or a credential plugin may still be blocking a thread.
    executor.shutdown_background();
    outcome
}
