//! A [`Session`] for JavaScript. These are conversions only: the package's `Engine`, in `web/src`,
//! is what users call.

#![cfg(target_family = "wasm")]

use headcount_api::{Error, ErrorCode, Request, Session, StreamId};
use headcount_core::Time;
use serde::Serialize;
use serde_wasm_bindgen::Serializer;
use wasm_bindgen::prelude::{JsValue, wasm_bindgen};

/// One session. Its methods throw an [`Error`] as a plain object.
#[wasm_bindgen]
#[derive(Default)]
pub struct Binding(Session);

#[wasm_bindgen]
impl Binding {
    /// An empty session.
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Carries out a request. It comes as JSON, since walking a caller's object could run getters
    /// or never end.
    pub fn call(&mut self, request: &[u8]) -> Result<JsValue, JsValue> {
        let answer = Request::from_json(request)
            .and_then(|request| self.0.dispatch(request))
            .map_err(thrown)?;
        plain(&answer).map_err(|_| {
            thrown(Error::new(
                ErrorCode::BadRequest,
                "times and durations must be below 2^53",
            ))
        })
    }

    /// Takes the next bytes of a stream.
    pub fn feed(&mut self, now: f64, stream: StreamId, bytes: &[u8]) -> Result<(), JsValue> {
        self.0.feed(Time(now as u64), stream, bytes).map_err(thrown)
    }
}

/// What `JSON.parse` would make of the value's JSON. It fails only on a number that JavaScript
/// cannot hold.
fn plain(value: &impl Serialize) -> Result<JsValue, serde_wasm_bindgen::Error> {
    value.serialize(&Serializer::json_compatible())
}

fn thrown(error: Error) -> JsValue {
    plain(&error).unwrap_or_else(JsValue::from)
}
