//! The one vocabulary of requests and answers that the CLI, HTTP, the npm module and plugin hosts
//! all speak.
//!
//! A [`Session`] holds an engine and everything around it that needs no IO: file readers, lists and
//! watches, and the registries' outboxes. A host gives it [`ops`] and raw bytes, and does the IO
//! that [`ops::Poll`] asks for.
//!
//! ```
//! use headcount_api::{Session, ops};
//!
//! let mut session = Session::default();
//! let text = "{apiVersion: v1, kind: Service, metadata: {name: web}}".to_owned();
//! session.call(ops::Load { text, name: None })?;
//! assert_eq!(session.call(ops::Services::default())?.items[0].ready, 0);
//!
//! // The same in JSON:
//! assert!(session.call_json(br#"{"op": "services"}"#).starts_with(br#"{"ok":{"items":[{"#));
//! # Ok::<(), headcount_api::Error>(())
//! ```

mod error;
pub mod fleet;
mod folder;
mod follower;
mod json;
mod left_out;
mod lookup;
pub mod ops;
mod paging;
mod plan;
mod recording;
pub mod report;
mod request;
mod session;
#[cfg(feature = "typescript")]
mod typescript;
mod upload;

pub use error::{Error, ErrorCode};
pub use headcount_core::answer;
pub use headcount_wire::{Cause, Fault};
pub use json::{ABI_VERSION, REQUEST_LIMIT, answer_json};
pub use plan::Need;
pub use request::{Op, Request, Response};
pub use session::{Session, StreamId};
#[cfg(feature = "typescript")]
pub use typescript::typescript;
