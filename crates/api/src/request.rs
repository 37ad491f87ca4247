//! The table of operations.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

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

/// Whether this build has registries, Prometheus targets and DNS. The compiler drops the code that
/// it guards.
pub(crate) const DAEMON: bool = cfg!(feature = "daemon");

pub(crate) fn not_in_build() -> Error {
    let message =
        "this build has no registries, Prometheus targets or DNS; the plugin module has them";
    Error::new(ErrorCode::BadRequest, message)
}

macro_rules! operations {
    ($($(#[$only:meta])? $op:ident $(if $needs:ident)?,)*) => {
        /// Any request. In JSON, `op` names it in kebab case, beside its own fields.
        #[derive(Debug, Serialize, Deserialize)]
        #[serde(tag = "op", rename_all = "kebab-case")]
        #[non_exhaustive]
        pub enum Request {
            $($(#[$only])? #[doc = concat!("See [`ops::", stringify!($op), "`].")] $op(ops::$op),)*
        }

        /// The answer to any request. In JSON it is the answer alone.
        #[derive(Debug, Serialize)]
        #[serde(untagged)]
        #[non_exhaustive]
        pub enum Response {
            $($(#[$only])? #[doc = concat!("Answers [`ops::", stringify!($op), "`].")] $op(<ops::$op as Op>::Answer),)*
        }

        impl Request {
            /// Reads `op` first, so that a request which this build lacks is refused whatever its
            /// fields.
            pub(crate) fn read(op: &Value, fields: &Value) -> serde_json::Result<Request> {
                #[derive(Deserialize)]
                #[serde(rename_all = "kebab-case")]
                enum Name {
                    $($(#[$only])? $op,)*
                }
                match Name::deserialize(op)? {
                    $($(#[$only])? Name::$op => {
                        $(if !$needs { return Err(serde::de::Error::custom(not_in_build())); })?
                        Deserialize::deserialize(fields).map(Request::$op)
                    })*
                }
            }
        }

        #[cfg(feature = "typescript")]
        pub(crate) fn describe_all(types: &mut crate::typescript::Declarations) {
            $($(#[$only])? {
                if true $(&& $needs)? {
                    types.operation::<ops::$op>(stringify!($op));
                }
            };)*
        }

        $($(#[$only])? impl From<ops::$op> for Request {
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
                    $($(#[$only])? Request::$op(op) => {
                        $(if !$needs { return Err(not_in_build()); })?
                        op.run(self).map(Response::$op)
                    })*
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
    Discard,
    ParseSelector,
    Matches,
    Apply,
    WriteStatus,
    Follow,
    Poll,
    Responded,
    Ended,
    Replied if DAEMON,
    Standby if DAEMON,
    Status,
    Services,
    Service,
    Pods,
    Pod,
    Ip,
    Why,
    Check,
    Graph,
    WatchServices,
    WatchPods,
    Targets if DAEMON,
    Resolve if DAEMON,
    Overview,
    ServiceMap,
    SupposeService,
    SupposePod,
    SupposeWindow,
    Transport,
    Remarked if DAEMON,
    Audit,
    Impact,
    Wait,
    OpenFolder,
    NextFile,
    LeftOut,
    Trace,
    Fleet,
    WhyPod,
    Touched if DAEMON,
    #[cfg(feature = "daemon")]
    Part,
    Probe if DAEMON,
}
