//! The answers that grow with the cluster. Each is made in parts, as its client reads it.

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Response};
use futures_util::TryStreamExt;
use headcount_api::ops::{Part, Piece, Question};
use headcount_api::{ErrorCode, Op};

use super::body;
use super::refusal::Refusal;
use crate::runtime::handle::Handle;
use crate::runtime::pages::{self, Listed, Pages};

pub async fn list<O: Listed>(
    State(core): State<Handle>,
    query: Result<Query<O>, QueryRejection>,
) -> Result<Response, Refusal> {
    let pages = pages::list(core, query?.0).await?;
    let mut caveats = pages.first.answer.caveats.clone();
    let chunks = body::framed(pages, move |mut page| {
        caveats.include(&page.caveats);
        page.caveats = caveats.clone();
        (std::mem::take(&mut page.body.items), body::json(&page))
    });
    Ok(body::fallible("application/json", chunks))
}

pub async fn answer<O: Op<Answer: Send> + Clone + Send + 'static>(
    State(core): State<Handle>,
    query: Result<Query<O>, QueryRejection>,
    question: fn(O) -> Question,
) -> Result<Response, Refusal> {
    let Query(op) = query?;
    let first = Part::new(question(op.clone()));
    let part = first.clone();
    let follow = move |piece: &mut Piece| {
        let mut part = part.clone();
        part.next = Some(piece.next.take()?);
        Some(part)
    };
    match Pages::read(core.clone(), first, follow).await {
        Ok(pieces) => {
            let chunks = pieces.all().map_ok(|it| it.answer.text.into_bytes());
            Ok(body::fallible("application/json", chunks))
        }
        // A `--wasm-module` of an earlier release has only whole answers.
        Err(error) if error.code == ErrorCode::BadRequest => {
            Ok(Json(core.ask_in_turn(op).await?).into_response())
        }
        Err(error) => Err(error.into()),
    }
}
