//! Why a request failed, in words that say what to do.

use serde::{Deserialize, Serialize};

use super::Watch;
use crate::schema::Status;

/// A failed request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[error("{message}")]
pub struct Fault {
    /// The kind of failure.
    pub cause: Cause,
    /// What happened and what to do.
    pub message: String,
}

/// The kinds of failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// There is no connection, or it was cut.
    Unreachable,
    /// The credentials were refused.
    Unauthorized,
    /// A right is missing.
    Forbidden,
    /// The server does not have this kind.
    NotFound,
    /// The server cannot continue from the version held, so a new list follows.
    Expired,
    /// Nothing arrived in time.
    Silent,
    /// Any other error from the server.
    Server,
    /// The answer is not what an API server sends.
    Garbled,
}

/// A request, for the purpose of describing its failure.
#[derive(Clone, Copy)]
pub(super) struct Attempt<'w> {
    pub verb: &'static str,
    pub watch: &'w Watch,
}

impl Attempt<'_> {
    pub fn fault(self, cause: Cause, why: &str) -> Fault {
        let place = match self.watch.scope() {
            Some(namespace) => format!(" in namespace {namespace}"),
            None if self.watch.kind.is_namespaced() => " in all namespaces".into(),
            None => String::new(),
        };
        Fault {
            cause,
            message: format!(
                "cannot {} {}{place}: {why}",
                self.verb,
                self.watch.kind.plural()
            ),
        }
    }

    pub fn garbled(self, why: &str) -> Fault {
        self.fault(
            Cause::Garbled,
            &format!("{why}; check the server's address and any proxy in between"),
        )
    }

    pub fn refused(self, status: &Status) -> Fault {
        let kind = self.watch.kind;
        let (cause, why) = match status.code {
            _ if status.version_too_large => {
                (Cause::Expired, "the API server is behind the version held, as after a restore; listing again".into())
            }
            410 => (Cause::Expired, "the version held has expired; listing again".into()),
            401 => (
                Cause::Unauthorized,
                "the API server refused the credentials, which may have expired; log in again or renew the token"
                    .into(),
            ),
            403 => (Cause::Forbidden, self.missing_right()),
            404 => (
                Cause::NotFound,
                format!(
                    "the server does not serve {}; check its address and its Kubernetes version",
                    kind.api_version()
                ),
            ),
            code => (Cause::Server, format!("the server answered with status {code}")),
        };
        // The server's own words name the user, or the fault. For a 401 they add nothing, and a
        // proxy may echo a token.
        match status.message.as_str() {
            said if said.is_empty() || cause == Cause::Unauthorized => self.fault(cause, &why),
            said => self.fault(cause, &format!("{why} (the server said: {said})")),
        }
    }

    fn missing_right(self) -> String {
        let verbs = if self.watch.once {
            "list"
        } else {
            "list and watch"
        };
        let grant = format!(
            "access is forbidden; grant {verbs} on {}",
            self.watch.kind.plural()
        );
        match self.watch.scope() {
            Some(_) => format!("{grant} with a Role in that namespace"),
            None if self.watch.kind.is_namespaced() => {
                format!(
                    "{grant} with a ClusterRole, or pass -n NAMESPACE, for which rights in that namespace are enough"
                )
            }
            None => format!("{grant} with a ClusterRole"),
        }
    }
}
