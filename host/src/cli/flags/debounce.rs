//! The flags that steady a count.

use clap::Args;
use headcount_core::{Debounce, Millis, parse_duration};

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Debounce")]
pub struct DebounceOptions {
    /// How long a fall waits before it is published [default: 60s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub window: Option<Millis>,
    /// The least time between two published values of a Service
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "1s")]
    min_interval: Millis,
    /// Let a fall to zero wait for the window too
    #[arg(long)]
    hold_zero: bool,
}

impl DebounceOptions {
    pub fn rule(&self) -> Debounce {
        Debounce {
            window_ms: self.window.unwrap_or(Debounce::default().window_ms),
            min_interval_ms: self.min_interval,
            hold_zero: self.hold_zero,
        }
    }
}
