//! What a sandbox is made from. A build without one has these too, so that it takes the same flags.

use std::path::PathBuf;
use std::time::Duration;

/// A module and its limits.
#[cfg_attr(
    not(feature = "wasm"),
    expect(dead_code, reason = "only the sandbox reads them")
)]
pub struct WasmSettings {
    pub module: PathBuf,
    pub memory_bytes: usize,
    /// How long one call may run.
    pub deadline: Duration,
}
