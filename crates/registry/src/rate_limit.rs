//! How fast requests may go, and how long one may take.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use crate::Options;

/// The timeout for opening a connection.
pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// The timeout for a request and its whole answer.
pub(crate) const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);

/// A rate limit that allows a burst of one second's requests.
pub(crate) struct RateLimiter {
    interval: Duration,
    /// When the requests admitted so far will have been paid for.
    paid: Mutex<Instant>,
}

impl RateLimiter {
    /// The user's limit, or else `default` requests a second.
    pub fn new(options: &Options, default: f64) -> Self {
        let interval = Duration::from_secs_f64(options.rate_limit.unwrap_or(default).recip());
        RateLimiter {
            interval,
            paid: Mutex::new(Instant::now()),
        }
    }

    /// How many requests may go at once.
    pub fn burst(&self) -> usize {
        self.interval.as_secs_f64().recip().round().max(1.0) as usize
    }

    /// Waits until one more request may go.
    pub async fn acquire(&self) {
        let now = Instant::now();
        let turn = self.reserve(now);
        if turn > now {
            sleep_until(turn).await;
        }
    }

    fn reserve(&self, now: Instant) -> Instant {
        let burst = self.interval.max(Duration::from_secs(1));
        let mut paid = self.paid.lock().unwrap_or_else(PoisonError::into_inner);
        *paid = now.max(*paid) + self.interval;
        now + (*paid - now).saturating_sub(burst)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waits(rate: f64, requests: usize) -> Vec<u128> {
        let limiter = RateLimiter::new(
            &Options {
                rate_limit: Some(rate),
                ..Options::default()
            },
            1000.0,
        );
        let now = Instant::now();
        (0..requests)
            .map(|_| (limiter.reserve(now) - now).as_millis())
            .collect()
    }

    #[test]
    fn a_burst_goes_at_once_and_the_rest_is_spread() {
        assert_eq!(waits(4.0, 7), [0, 0, 0, 0, 250, 500, 750]);
        assert_eq!(waits(0.5, 3), [0, 2000, 4000]);
    }
}
