//! What an instance may use, and how that is enforced.

use std::io;
use std::thread;
use std::time::Duration;

use wasmtime::{Engine, ResourceLimiter};

/// Deadlines are counted in these. A process that is paused counts none, so a pause misses no
/// deadline.
const TICK: Duration = Duration::from_millis(100);

/// Far more than the module's table of functions has.
const TABLE_LIMIT: usize = 1 << 20;

/// What one instance may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most bytes of memory. The default is 2 GiB, of which only what is used is taken.
    pub memory: usize,
    /// How long one call may run, to within a tenth of a second. The default is 10 s.
    pub deadline: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Limits {
            memory: 2 << 30,
            deadline: Duration::from_secs(10),
        }
    }
}

impl Limits {
    /// One more than fit, since the first tick may come at once.
    pub(crate) fn ticks(&self) -> u64 {
        let ticks = self.deadline.as_millis().div_ceil(TICK.as_millis());
        u64::from(u32::try_from(ticks).unwrap_or(u32::MAX)) + 1
    }
}

/// Counts ticks for as long as the engine lives.
pub(crate) fn start_clock(engine: &Engine) -> io::Result<()> {
    let engine = engine.weak();
    let count = move || {
        while let Some(engine) = engine.upgrade() {
            engine.increment_epoch();
            // The sleep must not keep the engine alive.
            drop(engine);
            thread::sleep(TICK);
        }
    };
    thread::Builder::new()
        .name("headcount-wasm-clock".into())
        .spawn(count)?;
    Ok(())
}

/// Holds an instance to its limits.
pub(crate) struct Limiter {
    pub limits: Limits,
    /// Whether this call was refused memory, which explains a trap.
    pub refused_memory: bool,
}

impl ResourceLimiter for Limiter {
    fn memory_growing(
        &mut self,
        _: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.refused_memory = desired > self.limits.memory;
        Ok(!self.refused_memory)
    }

    fn table_growing(
        &mut self,
        _: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        Ok(desired <= TABLE_LIMIT)
    }

    fn memories(&self) -> usize {
        1
    }

    fn tables(&self) -> usize {
        1
    }
}
