//! `/sd/prometheus`. The core gives a page at a time, and the next only when the client has taken
//! the last.

use std::time::Duration;

use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::response::Response;
use futures_util::{StreamExt, stream};
use headcount_api::ops::{TargetList, Targets};
use headcount_api::{Error, ErrorCode};

use super::body;
use super::limits::Slots;
use super::refusal::Refusal;
use crate::runtime::handle::Handle;

/// Some five hundred targets, which hold the engine for a few milliseconds.
const PAGE: u32 = 1024;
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
    let first = core.call(op.clone()).await?;
    // If a later page fails, the list is left without its bracket, so that it cannot pass for a
    // whole one.
    let later = stream::unfold(
        (core, op, first.next.clone()),
        async |(core, mut op, next)| {
            op.next = Some(next?);
            let page = core.call(op.clone()).await.ok()?.body;
            let next = page.next.clone();
            Some((page, (core, op, next)))
        },
    );
    let mut listed = 0;
    let chunks = stream::iter([first.body]).chain(later).flat_map(
        move |TargetList { items, next, .. }| {
            let before = listed;
            listed += items.len();
            let bracket = next.is_none().then(|| b"]".to_vec());
            stream::iter(body::elements(items, before).chain(bracket))
        },
    );
    let mut response = body::streamed(
        "application/json",
        stream::iter([b"[".to_vec()]).chain(chunks),
    );
    if let Some(age) = first.caveats.stale_for_ms {
        response.headers_mut().insert(STALE_HEADER, age.into());
    }
    Ok(response)
}
