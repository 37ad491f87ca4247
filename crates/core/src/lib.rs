//! Headcount's decisions, with no IO, clock, threads or randomness.

mod kind;
mod name;
pub mod object;
pub mod publish;
mod text;
mod time;

pub use kind::Kind;
pub use name::Name;
pub use text::{Str, Text};
pub use time::{InvalidDuration, Millis, Time, parse_duration};
