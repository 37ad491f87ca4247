//! The time that the core is given.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use headcount_core::Time;
use tokio::time::Instant;

/// The wall clock is read once. From then on time is monotonic, so that setting the clock releases
/// no hold.
static START: LazyLock<(Instant, Time)> = LazyLock::new(|| {
    let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    (Instant::now(), Time(since_1970.as_millis() as u64))
});

/// Milliseconds since 1970.
pub fn now() -> Time {
    START.1 + START.0.elapsed().as_millis() as u64
}

/// Sleeps until `time`, or with `None` for ever.
pub async fn sleep_until(time: Option<Time>) {
    let offset = time.map(|time| Duration::from_millis(time.since(START.1)));
    // A time too far off for an `Instant` is never.
    match offset.and_then(|offset| START.0.checked_add(offset)) {
        Some(instant) => tokio::time::sleep_until(instant).await,
        None => std::future::pending().await,
    }
}
