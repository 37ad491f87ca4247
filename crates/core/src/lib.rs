//! Headcount's decisions: who stands behind each Kubernetes Service, and what to publish about it.
//!
//! This crate has no IO, clock, threads or randomness, and builds for `wasm32-unknown-unknown`.
//! Objects come from a decoder such as `headcount-wire`, and time is an argument. Start at
//! [`Engine`], which takes the inputs, and at [`View`], which answers questions. To speak JSON to
//! all of it, use `headcount-api` instead.

// Each imports only from those before it, in this order: model, store, backends, tracker, publish,
// query, engine.
mod backends;
mod engine;
pub mod fleet;
mod model;
pub mod publish;
mod query;
mod store;
mod tracker;

pub use backends::{Staged, TooLargeToPredict, TooManyReplicas};
pub use engine::Engine;
pub use model::{
    AllowList, Cnwan, Config, Debounce, InvalidDuration, Kind, Labels, Level, Millis, Name, Notice,
    Place, Provider, Selector, SelectorError, Str, Text, Time, object, parse_duration, parse_ip,
    related, resource, traffic,
};
pub use query::{
    FieldSelector, Loss, Only, PodFilter, Search, Start, Status, UnknownLoss, View, answer,
    discovery,
};
// Only for `headcount-api`, and no part of the stable API.
#[doc(hidden)]
pub use query::parts;
pub use store::{Effect, Extent, InvalidObject, Scope, ScopeStatus, SyncEvent};
pub use tracker::{Change, Revision, Since};

/// Leader election on a Kubernetes Lease. Start at [`Election`](election::Election).
pub mod election {
    pub use crate::publish::election::{Election, Handover, Lease, Succession, Term};
}
