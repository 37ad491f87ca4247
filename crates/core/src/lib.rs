//! Headcount's decisions: who stands behind each Kubernetes Service, and what to publish about it.
//!
//! This crate has no IO, clock, threads or randomness, and builds for `wasm32-unknown-unknown`. Objects come from a
//! decoder such as `headcount-wire`, and time is an argument. Start at [`Engine`], which takes the inputs, and at
//! [`View`], which answers questions. To speak JSON to all of it, use `headcount-api` instead.

mod allow;
pub mod answer;
mod cnwan;
mod config;
mod count;
mod debounce;
pub mod discovery;
pub mod election;
mod engine;
mod explain;
mod history;
mod ip;
mod journal;
mod kind;
mod labels;
mod name;
mod notice;
pub mod object;
mod order;
mod predict;
pub mod publish;
mod query;
mod selector;
mod store;
mod sync;
mod text;
mod time;

pub use allow::AllowList;
pub use cnwan::Cnwan;
pub use config::Config;
pub use debounce::Debounce;
pub use engine::{Change, Effect, Engine, Staged, TooManyReplicas};
pub use ip::parse_ip;
pub use journal::{Revision, Since};
pub use kind::Kind;
pub use labels::Labels;
pub use name::{Name, Place, Provider};
pub use notice::{Level, Notice};
pub use query::{Only, PodFilter, Search, Status, View};
pub use selector::{FieldSelector, Selector, SelectorError};
pub use store::InvalidObject;
pub use sync::{Scope, ScopeStatus, SyncEvent};
pub use text::{Str, Text};
pub use time::{InvalidDuration, Millis, Time, parse_duration};
