//! List-then-watch for one kind, as a state machine: the caller makes the requests and keeps the
//! time.
//!
//! kube's watcher does its own IO and decodes whole objects, so it suits neither wasm nor our
//! memory.

mod backlog;
mod body;
mod fault;
mod list;
mod pace;
mod paging;
mod reflector;
mod request;
mod stream;

use headcount_core::object::Object;
use headcount_core::resource::Resource;
use headcount_core::{Kind, Name, Str};
use serde::{Deserialize, Serialize};

pub use self::fault::{Cause, Fault};
pub use self::reflector::Reflector;

/// Takes events.
type Sink<'s> = &'s mut dyn FnMut(Event<'_>);
/// Takes what a body brings.
type Updates<'s> = &'s mut dyn FnMut(Update<'_>);

/// What to follow.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Watch {
    /// The kind of the objects.
    pub kind: Kind,
    /// One namespace, or all.
    pub namespace: Option<Str>,
    /// A label selector for the server to apply.
    pub label_selector: Option<String>,
    /// A field selector for the server to apply.
    pub field_selector: Option<String>,
    /// List, then stop.
    pub once: bool,
    /// Ask for protobuf, with JSON as the fallback. Otherwise ask for JSON only.
    pub protobuf: bool,
}

/// Something for the caller to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Start a request.
    Get {
        /// Names the request in later calls. It is unique within its [`Reflector`].
        id: u32,
        /// The path and query.
        path: String,
        /// The `Accept` header.
        accept: &'static str,
    },
    /// Drop a request. Further input for it is ignored.
    Cancel {
        /// The request.
        id: u32,
    },
}

/// A change to the view.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(
    clippy::large_enum_variant,
    reason = "events pass through one at a time, and most hold an object"
)]
pub enum Event<'a> {
    /// A list begins. It may begin again without having completed.
    ListStarted,
    /// An object was listed, added or modified.
    Applied(Object<'a>),
    /// An object is gone.
    Deleted(Name),
    /// An object exists and cannot be decoded.
    Unreadable {
        /// The object.
        name: Name,
        /// What is wrong with it.
        reason: String,
    },
    /// The list is whole: what was not named since [`Event::ListStarted`] is gone.
    ListCompleted,
    /// The view is current.
    Live,
    /// A request failed or a watch lags, so the view is not current. It will recover by itself.
    Lost(Fault),
}

/// An [`Event`], or in place of [`Event::Applied`] all that was read of the object.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Update<'a> {
    /// An object was listed, added or modified.
    Resource(Resource<'a>),
    /// Any other change.
    Event(Event<'a>),
}

impl Update<'_> {
    /// Passes on as much as an event can hold.
    fn narrow(self, sink: Sink<'_>) {
        match self {
            Update::Event(event) => sink(event),
            Update::Resource(resource) => {
                if let Some(object) = resource.into_object() {
                    sink(Event::Applied(object));
                }
            }
        }
    }
}
