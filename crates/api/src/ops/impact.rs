//! What the loss of Nodes, zones or workloads would do.

use headcount_core::{Kind, Loss, UnknownLoss, answer};
use serde::{Deserialize, Serialize};

use super::{Viewed, ignore};
use crate::lookup::one_namespace;
use crate::{Error, ErrorCode, Op, Session};

/// Asks which Services lose backends if all the targets go. With no target, asks which Services
/// one Node or one zone would empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Impact {
    /// Each `node/NAME`, `zone/NAME` or `KIND/[NAMESPACE/]NAME`: a list, or one string with commas.
    #[serde(alias = "target", deserialize_with = "ignore::words")]
    pub targets: Vec<String>,
    /// One namespace, or all.
    pub namespace: Option<String>,
}

impl Op for Impact {
    type Answer = Viewed<answer::Impact>;

    fn run(self, session: &mut Session) -> Result<Self::Answer, Error> {
        let losses = losses(&self.targets)?;
        let namespace = one_namespace(&self.namespace);
        let view = session.view_of(namespace)?;
        let impact = view.impact(&losses, namespace).map_err(refusal)?;
        let is_any_emptied = impact.items.iter().any(|item| item.emptied);
        Ok(Viewed::new(view, impact).without(unwatched(session, is_any_emptied)))
    }
}

pub(super) fn refusal(error: UnknownLoss) -> Error {
    let code = if error.is_ambiguous {
        ErrorCode::BadRequest
    } else {
        ErrorCode::NotFound
    };
    Error::new(code, error)
}

/// The kinds that are not watched, and might go down with an emptied Service.
pub(super) fn unwatched(session: &Session, is_any_emptied: bool) -> Vec<Kind> {
    if !is_any_emptied {
        return Vec::new();
    }
    session.follower.unwatched(dependent_kinds())
}

pub(crate) fn losses(targets: &[String]) -> Result<Vec<Loss>, Error> {
    let refusal = |message| Error::new(ErrorCode::BadRequest, message);
    let read = |target: &String| target.parse().map_err(refusal);
    targets.iter().map(read).collect()
}

/// The kinds that can go down with a Service.
pub(crate) fn dependent_kinds() -> impl Iterator<Item = Kind> {
    Kind::ALL.iter().copied().filter(|kind| match kind {
        Kind::Gateway | Kind::ListenerSet | Kind::ReferenceGrant => false,
        _ => kind.is_related() || *kind == Kind::StatefulSet,
    })
}
