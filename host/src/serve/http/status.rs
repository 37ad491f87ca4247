//! `/api/v1/status`: the core's status, and who leads, which only the host knows.

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Extension, Query, State};
use headcount_api::ops;
use headcount_core::Status;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::refusal::Refusal;
use crate::runtime::handle::Handle;
use crate::runtime::lease::{Leader, SharedLeader};

/// How a daemon stands.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct DaemonStatus {
    #[serde(flatten)]
    pub status: Status,
    /// Only with `--leader-elect`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leader: Option<Leader>,
}

pub(super) async fn answer(
    State(core): State<Handle>,
    Extension(leader): Extension<Option<SharedLeader>>,
    query: Result<Query<ops::Status>, QueryRejection>,
) -> Result<Json<DaemonStatus>, Refusal> {
    Ok(Json(DaemonStatus {
        status: core.call(query?.0).await?,
        leader: leader.map(|leader| leader.borrow().clone()),
    }))
}
