//! Large JSON bodies, written as the client reads them. Items share the store's strings, and their
//! JSON does not.

use std::convert::Infallible;
use std::iter::{from_fn, once};

use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt};
use serde::Serialize;

const CHUNK: usize = 32 * 1024;
const ALWAYS_JSON: &str = "answers have only string keys";

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect(ALWAYS_JSON)
}

/// The JSON of `frame`, in chunks, with `items` in the place of its first empty array.
pub fn with_items<F: Serialize, T: Serialize>(
    frame: &F,
    items: Vec<T>,
) -> impl Iterator<Item = Vec<u8>> + use<F, T> {
    let mut head = json(frame);
    let tail = head.split_off(head.find("[]").expect("the frame has an empty array") + 1);
    once(head.into_bytes())
        .chain(elements(items, 0))
        .chain(once(tail.into_bytes()))
}

/// Part of an array, in chunks. `before` is how many elements precede it.
pub fn elements<T: Serialize>(
    items: Vec<T>,
    before: usize,
) -> impl Iterator<Item = Vec<u8>> + use<T> {
    let mut items = (before..).zip(items);
    from_fn(move || {
        let mut chunk = Vec::new();
        while chunk.len() < CHUNK
            && let Some((index, item)) = items.next()
        {
            if index > 0 {
                chunk.push(b',');
            }
            serde_json::to_writer(&mut chunk, &item).expect(ALWAYS_JSON);
        }
        if chunk.is_empty() { None } else { Some(chunk) }
    })
}

/// A response that gives way to other tasks between its chunks.
pub fn streamed(
    content_type: &'static str,
    chunks: impl Stream<Item = Vec<u8>> + Send + 'static,
) -> Response {
    // The compressor asks once more after the end.
    let chunks = chunks.fuse().then(async |chunk| {
        tokio::task::yield_now().await;
        Ok::<_, Infallible>(chunk)
    });
    (
        [(CONTENT_TYPE, content_type), (CACHE_CONTROL, "no-store")],
        Body::from_stream(chunks),
    )
        .into_response()
}
