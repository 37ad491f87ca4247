//! Writes from a thread of its own, so that a full pipe or a stopped terminal cannot stop the
//! daemon.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

/// At exit, output that has not moved for this long is given up.
const STALL: Duration = Duration::from_secs(1);

/// The bytes that wait in all spools.
static WAITING: AtomicUsize = AtomicUsize::new(0);

/// A bounded queue in front of a writer.
#[derive(Clone)]
pub struct Spool {
    chunks: mpsc::Sender<Vec<u8>>,
    waiting: Arc<AtomicUsize>,
    limit: usize,
}

impl Spool {
    /// Passes each chunk to `write`, with at most about `limit` bytes waiting.
    pub fn start(limit: usize, mut write: impl FnMut(&[u8]) + Send + 'static) -> Self {
        let (chunks, incoming) = mpsc::channel::<Vec<u8>>();
        let waiting = Arc::<AtomicUsize>::default();
        let spool = Spool {
            chunks,
            waiting: waiting.clone(),
            limit,
        };
        thread::spawn(move || {
            for chunk in incoming {
                write(&chunk);
                waiting.fetch_sub(chunk.len(), Ordering::Relaxed);
                WAITING.fetch_sub(chunk.len(), Ordering::Release);
            }
        });
        spool
    }

    /// Queues a chunk whole. Returns false if it was dropped for want of room.
    pub fn push(&self, chunk: Vec<u8>) -> bool {
        if self.waiting.load(Ordering::Relaxed) >= self.limit {
            return false;
        }
        self.waiting.fetch_add(chunk.len(), Ordering::Relaxed);
        WAITING.fetch_add(chunk.len(), Ordering::Relaxed);
        self.chunks.send(chunk).is_ok()
    }
}

/// Waits until every spool is empty, or none is moving.
pub fn drain() {
    let mut last = 0;
    let mut moved = Instant::now();
    loop {
        let waiting = WAITING.load(Ordering::Acquire);
        if waiting == 0 || moved.elapsed() >= STALL {
            return;
        }
        if waiting != last {
            last = waiting;
            moved = Instant::now();
        }
        thread::sleep(Duration::from_millis(1));
    }
}
