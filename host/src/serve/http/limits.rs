//! Bounds on what clients can make the daemon hold.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use headcount_api::{Error, ErrorCode};
use http_body_util::BodyExt;
use tokio::sync::Semaphore;

use super::refusal::Refusal;

/// Of a request's head, and of a body that no route reads.
pub const LARGEST_REQUEST: usize = 64 * 1024;

/// Keeps `guard` until the response has been sent or given up.
pub fn holding(response: Response, guard: impl Send + 'static) -> Response {
    response.map(|body| {
        Body::new(body.map_err(move |error| {
            let _held = &guard;
            error
        }))
    })
}

/// How large a request's body may be, and what a client that sends more is told.
#[derive(Clone, Copy)]
pub struct Bodies {
    pub largest: usize,
    pub refusal: &'static str,
}

pub async fn size(State(bodies): State<Bodies>, request: Request, next: Next) -> Response {
    if request
        .body()
        .size_hint()
        .upper()
        .is_some_and(|length| length <= bodies.largest as u64)
    {
        return next.run(request).await;
    }
    let refusal = Refusal(Error::new(ErrorCode::BadRequest, bodies.refusal));
    (StatusCode::PAYLOAD_TOO_LARGE, refusal).into_response()
}

/// Room for so many responses at once.
#[derive(Clone)]
pub struct Slots {
    free: Arc<Semaphore>,
    /// How long a request waits for room.
    timeout: Duration,
    refusal: &'static str,
}

impl Slots {
    pub fn new(most: usize, timeout: Duration, refusal: &'static str) -> Self {
        Slots {
            free: Arc::new(Semaphore::new(most)),
            timeout,
            refusal,
        }
    }
}

pub async fn concurrency(State(slots): State<Slots>, request: Request, next: Next) -> Response {
    match tokio::time::timeout(slots.timeout, slots.free.acquire_owned()).await {
        Ok(Ok(slot)) => holding(next.run(request).await, slot),
        _ => (
            [(RETRY_AFTER, "1")],
            Refusal(Error::new(ErrorCode::Unavailable, slots.refusal)),
        )
            .into_response(),
    }
}
