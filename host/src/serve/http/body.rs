//! Large JSON bodies, written as the client reads them. Items share the store's strings, and their
//! JSON does not.

use std::iter::from_fn;

use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use headcount_api::Error;
use serde::Serialize;

use crate::runtime::pages::{Page, Pages};

const CHUNK: usize = 32 * 1024;
const ALWAYS_JSON: &str = "answers have only string keys";

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect(ALWAYS_JSON)
}

/// The items of all pages, in chunks. `split` gives a page's items, and a frame in whose first
/// empty array they belong. What precedes them is the first page's, and what follows the last's.
pub fn framed<A: Send + 'static, T: Serialize + Send + 'static>(
    pages: Pages<A>,
    mut split: impl FnMut(A) -> (Vec<T>, String) + Send + 'static,
) -> impl Stream<Item = Result<Vec<u8>, Error>> + Send {
    let mut listed = 0;
    let chunks = pages.all().map_ok(move |page: Page<A>| {
        let (items, mut head) = split(page.answer);
        let tail = head.split_off(head.find("[]").expect("the frame has an empty array") + 1);
        let before = listed;
        listed += items.len();
        let head = page.is_first.then(|| head.into_bytes());
        let tail = page.is_last.then(|| tail.into_bytes());
        let chunks = head.into_iter().chain(elements(items, before)).chain(tail);
        stream::iter(chunks.map(Ok::<_, Error>))
    });
    chunks.try_flatten()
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
    fallible(content_type, chunks.map(Ok))
}

/// The same, where an error breaks the connection, so that what was sent cannot pass for all.
pub fn fallible(
    content_type: &'static str,
    chunks: impl Stream<Item = Result<Vec<u8>, Error>> + Send + 'static,
) -> Response {
    // The compressor asks once more after the end.
    let chunks = chunks.fuse().then(async |chunk| {
        tokio::task::yield_now().await;
        chunk
    });
    (
        [(CONTENT_TYPE, content_type), (CACHE_CONTROL, "no-store")],
        Body::from_stream(chunks),
    )
        .into_response()
}
