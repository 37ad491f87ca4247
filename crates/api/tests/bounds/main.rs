//! Memory, as a counting allocator sees it: under churn, at size, and on input that is past a
//! limit.

mod growth;
mod limits;
mod memory;

use std::sync::{Mutex, MutexGuard, PoisonError};

use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const MIB: usize = 1 << 20;

/// The heap is the whole process's, so tests take turns.
fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What `work` returns, and the most that it added to the heap. A reallocation counts with both of
/// its blocks.
fn peak_of<T>(work: impl FnOnce() -> T) -> (T, usize) {
    let before = HEAP.current_usage();
    HEAP.reset_peak_usage();
    (work(), HEAP.peak_usage().saturating_sub(before))
}
