//! `/sd/prometheus`. The core gives a page at a time, and the next only when the client has taken
//! the last.

use std::time::Duration;

use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::response::Response;
use headcount_api::ops::{TargetList, Targets, Viewed};
use headcount_api::{Error, ErrorCode};

use super::body;
use super::limits::Slots;
use super::refusal::Refusal;
use crate::runtime::handle::Handle;
use crate::runtime::pages::Pages;

/// Under a MiB of targets, since a stalled client in each of the slots holds as much.
const PAGE: u32 = 256;
const STALE_HEADER: &str = "headcount-stale-for-ms";

/// Each list under way holds a page. A Prometheus that starts asks for all of its jobs at once, so
/// the rest wait.
pub fn slots() -> Slots {
    Slots::new(
        32,
        Duration::from_secs(30),
        "too many target lists are being read; try again",
    )
}

pub async fn list(
    State(core): State<Handle>,
    query: Result<Query<Targets>, QueryRejection>,
) -> Result<Response, Refusal> {
    let Query(mut op) = query?;
    if op.limit.is_some() {
        return Err(Error::new(
            ErrorCode::BadRequest,
            "Prometheus needs the whole list; leave out `limit`",
        )
        .into());
    }
    op.limit = Some(PAGE);
    let first = op.clone();
    let follow = move |page: &mut Viewed<TargetList>| {
        op.next = Some(page.body.next.take()?);
        Some(op.clone())
    };
    let pages = Pages::read(core, first, follow).await?;
    let stale_for_ms = pages.first.answer.caveats.stale_for_ms;
    let chunks = body::framed(pages, |page| (page.body.items, "[]".to_owned()));
    let mut response = body::fallible("application/json", chunks);
    if let Some(age) = stale_for_ms {
        response.headers_mut().insert(STALE_HEADER, age.into());
    }
    Ok(response)
}
