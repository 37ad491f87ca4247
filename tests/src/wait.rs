//! Waits on conditions. The timeout only ends a test that would hang: no test asserts on speed.

use std::fmt::Debug;
use std::thread::sleep;
use std::time::{Duration, Instant};

const TIMEOUT: Duration = Duration::from_secs(150);

/// Polls until `probe` gives a value, quickly at first and then gently.
fn poll<T>(limit: Duration, mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        let value = probe();
        if value.is_some() || start.elapsed() > limit {
            return value;
        }
        sleep((start.elapsed() / 10).clamp(Duration::from_millis(5), Duration::from_millis(250)));
    }
}

/// Whether `condition` comes to hold within `limit`.
fn holds_within(limit: Duration, mut condition: impl FnMut() -> bool) -> bool {
    poll(limit, || condition().then_some(())).is_some()
}

/// Waits until `probe` gives a value, and returns it.
#[track_caller]
pub fn eventually_some<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    let Some(value) = poll(TIMEOUT, probe) else {
        panic!("waited {TIMEOUT:?} in vain for: {what}")
    };
    value
}

/// Waits until `condition` holds.
#[track_caller]
pub fn eventually(what: &str, condition: impl FnMut() -> bool) {
    assert!(
        holds_within(TIMEOUT, condition),
        "waited {TIMEOUT:?} in vain for: {what}"
    );
}

/// Waits until `probe` gives `expected`. A failure shows the last value.
#[track_caller]
pub fn eventually_eq<E: Debug, T: PartialEq<E> + Debug>(
    what: &str,
    expected: E,
    mut probe: impl FnMut() -> T,
) {
    if !holds_within(TIMEOUT, || probe() == expected) {
        assert_eq!(probe(), expected, "waited {TIMEOUT:?} in vain for: {what}");
    }
}

/// Fails if `condition` holds at any time in the next `period`.
#[track_caller]
pub fn never(what: &str, period: Duration, condition: impl FnMut() -> bool) {
    assert!(
        !holds_within(period, condition),
        "this must not happen: {what}"
    );
}
