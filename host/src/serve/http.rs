//! The HTTP API and the page, and the rules on who may read them.

pub mod access;
mod body;
mod envoy;
pub mod events;
pub mod fleet;
mod fleet_metrics;
mod large;
pub mod limits;
mod metrics;
mod openapi;
mod page;
mod probe;
pub mod refusal;
pub mod routes;
pub mod status;
mod targets;
