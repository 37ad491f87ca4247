//! The HTTP API and the page, and the rules on who may read them.

pub mod access;
mod body;
mod envoy;
pub mod events;
pub mod fleet;
mod fleet_metrics;
pub mod limits;
mod metrics;
mod page;
mod probe;
mod refusal;
pub mod routes;
mod targets;
