//! How a Service stands in a registry.

use serde::{Deserialize, Serialize};

/// How one Service stands in one registry.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Registration {
    /// The registry.
    pub name: String,
    /// Whether it holds the published count.
    pub state: RegistrationState,
    /// Why not. Empty when it does.
    pub message: String,
}

/// Whether a registry holds a Service's published count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RegistrationState {
    /// It does.
    Written,
    /// This daemon has not written it yet.
    Pending,
    /// Another owner has the name.
    Conflict,
    /// The registry cannot hold the entry, or a part of it.
    Rejected,
    /// The Service is not published, and the guard against mass deletion keeps its entry.
    Spared,
    /// The registry refuses or cannot be reached.
    Failing,
}

impl RegistrationState {
    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            RegistrationState::Written => "written",
            RegistrationState::Pending => "pending",
            RegistrationState::Conflict => "conflict",
            RegistrationState::Rejected => "rejected",
            RegistrationState::Spared => "spared",
            RegistrationState::Failing => "failing",
        }
    }
}
