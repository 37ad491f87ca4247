//! Requests and answers as JSON, which is how they enter and leave WebAssembly.

use serde::de::Error as _;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, ErrorCode, Request, Session, ops};

/// The version of the plugin interface. It changes only when a host written for the last one would
/// break.
pub const ABI_VERSION: i32 = 1;

/// The most bytes in a `load` request, or in one chunk for the plugin module.
pub const REQUEST_LIMIT: usize = 512 << 20;

/// The most bytes in any other request. Those are parsed into a tree, which can be sixty times as
/// large.
const TREE_LIMIT: usize = 16 << 20;

/// The one request that may be large.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LargeLoad {
    op: String,
    text: String,
    name: Option<String>,
}

impl Request {
    /// Reads a request.
    ///
    /// # Errors
    /// When it is not JSON, is too large, or has an unknown `op` or field.
    pub fn from_json(json: &[u8]) -> Result<Request, Error> {
        let refuse =
            |why: String| Error::new(ErrorCode::BadRequest, format!("invalid request: {why}"));
        if json.len() <= TREE_LIMIT {
            return read_tree(json).map_err(|error| refuse(error.to_string()));
        }
        if json.len() <= REQUEST_LIMIT
            && let Ok(LargeLoad { op, text, name }) = serde_json::from_slice(json)
            && op == "load"
        {
            return Ok(ops::Load { text, name }.into());
        }
        Err(refuse(format!(
            "it may have {} MiB, or {} MiB if it is a well-formed load; send a file with open, feed and finish",
            TREE_LIMIT >> 20,
            REQUEST_LIMIT >> 20
        )))
    }
}

fn read_tree(json: &[u8]) -> serde_json::Result<Request> {
    let mut fields: Value = serde_json::from_slice(json)?;
    let op = fields
        .as_object_mut()
        .and_then(|fields| fields.remove("op"));
    let op = op.ok_or_else(|| {
        serde_json::Error::custom(r#"expected an object such as {"op": "services"}"#)
    })?;
    Request::read(&op, &fields)
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Envelope<T> {
    Ok(T),
    Error(Error),
}

/// Writes `{"ok": ...}` or `{"error": {"code", "message"}}`.
pub fn answer_json(answer: Result<impl Serialize, Error>) -> Vec<u8> {
    serde_json::to_vec(&answer.map_or_else(Envelope::Error, Envelope::Ok))
        .expect("answers have only string keys")
}

impl Session {
    /// Carries out a JSON request, and answers as [`answer_json`] does.
    pub fn call_json(&mut self, request: &[u8]) -> Vec<u8> {
        answer_json(Request::from_json(request).and_then(|request| self.dispatch(request)))
    }
}
