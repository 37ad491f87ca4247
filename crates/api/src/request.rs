//! The table of operations, and their JSON form.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, ErrorCode, Session, ops};

/// A request, and the type of its answer. Only this crate's [`ops`] are requests.
pub trait Op: Into<Request> {
    /// What the request gets when it succeeds.
    type Answer: Serialize + DeserializeOwned;

    /// Carries the request out. [`Session::call`] is the usual way in.
    ///
    /// # Errors
    /// See each operation.
    fn run(self, session: &mut Session) -> Result<Self::Answer, Error>;
}

macro_rules! operations {
    ($($op:ident,)*) => {
        /// Any request. In JSON, `op` names it in kebab case, beside its own fields.
        #[derive(Debug, Serialize, Deserialize)]
        #[serde(tag = "op", rename_all = "kebab-case")]
        #[non_exhaustive]
        pub enum Request {
            $(#[doc = concat!("See [`ops::", stringify!($op), "`].")] $op(ops::$op),)*
        }

        /// The answer to any request. In JSON it is the answer alone.
        #[derive(Debug, Serialize)]
        #[serde(untagged)]
        #[non_exhaustive]
        pub enum Response {
            $(#[doc = concat!("Answers [`ops::", stringify!($op), "`].")] $op(<ops::$op as Op>::Answer),)*
        }

        $(impl From<ops::$op> for Request {
            fn from(op: ops::$op) -> Request {
                Request::$op(op)
            }
        })*

        impl Session {
            /// Carries out a request whose type is known only at run time.
            ///
            /// # Errors
            /// See each operation.
            pub fn dispatch(&mut self, request: Request) -> Result<Response, Error> {
                match request {
                    $(Request::$op(op) => op.run(self).map(Response::$op),)*
                }
            }
        }
    };
}

operations! {
    Configure,
    Load,
    Open,
    Finish,
    Apply,
    WriteStatus,
    Follow,
    Poll,
    Responded,
    Ended,
    Replied,
    Standby,
    Status,
    Services,
    Service,
    Pods,
    Pod,
    Ip,
    WatchServices,
    WatchPods,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Envelope {
    Ok(Box<Response>),
    Error(Error),
}

impl Session {
    /// Carries out a JSON request, and answers `{"ok": ...}` or `{"error": {"code", "message"}}`.
    pub fn call_json(&mut self, request: &[u8]) -> Vec<u8> {
        let request = serde_json::from_slice(request)
            .map_err(|error| Error::new(ErrorCode::BadRequest, format!("invalid request: {error}")));
        let answer = request.and_then(|request| self.dispatch(request));
        serde_json::to_vec(&answer.map_or_else(Envelope::Error, |ok| Envelope::Ok(ok.into())))
            .expect("answers have only string keys")
    }
}
