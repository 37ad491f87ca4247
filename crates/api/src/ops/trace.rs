//! `why` from the edge: a URL, a host or an object.

use headcount_core::{Kind, Name, Start};
use serde::{Deserialize, Serialize};

use super::explaining::note_unread;
use super::{Aspect, Coverage, Findings, Viewed, Why};
use crate::lookup::{listed, one_namespace};
use crate::{Error, ErrorCode, Op, Session};

/// Asks where a URL, a host or an object leads, and what is wrong on the way. A word that names a
/// Service is answered as by [`Why`], without a `path`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Trace {
    /// A URL, `HOST`, `KIND/NAME` or `KIND/NAMESPACE/NAME`.
    pub target: String,
    /// The object's namespace, or the only one whose Ingresses and routes count.
    pub namespace: Option<String>,
}

/// The message does not repeat the target, which may hold a password.
pub(crate) fn read_target(target: &str) -> Result<Start, Error> {
    let refuse = |why| {
        Error::new(
            ErrorCode::BadRequest,
            format!("cannot read the target: {why}"),
        )
    };
    target.parse().map_err(refuse)
}

impl Op for Trace {
    type Answer = Viewed<Findings>;

    fn run(self, session: &mut Session) -> Result<Self::Answer, Error> {
        let start = read_target(&self.target)?;
        let namespace = one_namespace(&self.namespace);
        let object = start.object(namespace);
        let kinds = Kind::ALL.iter().copied().filter(|kind| match &object {
            Some((its, _)) => kind == its,
            None => (Kind::Ingress..=Kind::ReferenceGrant).contains(kind),
        });
        let unwatched = session.follower.unwatched(kinds);
        let view = session.view_of(namespace)?;
        let mut service = view.service_at(&start, namespace);
        if object.is_none() && !start.is_request() {
            // It can only be a Service, and `Why` says best why there is none.
            service = service.or(start.services(namespace).pop());
        }
        if let Some(Name { namespace, name }) = service {
            return session.call(Why {
                namespace: Some(namespace.to_string()),
                name: name.to_string(),
            });
        }
        let mut unread = view.caveats().unread_kinds();
        unread.extend(&unwatched);
        let mut trace = view.trace(&start, namespace).map_err(|meant| {
            let (kind, name) = object.as_ref().expect("only an object can be missing");
            not_found(*kind, name, &meant, unread.contains(kind))
        })?;
        if start.is_request()
            && unread
                .iter()
                .any(|it| *it == Kind::Ingress || it.is_route())
        {
            trace.notes.push(format!(
                "Some Ingresses or routes were not read, and may take the request. {HOW_TO_READ}."
            ));
        }
        let mut coverage = Coverage::of(view, None);
        let is_dependent = |kind: Kind| kind.is_related() || kind == Kind::StatefulSet;
        if object.is_some_and(|(kind, _)| is_dependent(kind)) || view.knows_routes(namespace) {
            coverage.examine(Aspect::Routes);
        }
        let answer = Findings {
            findings: view.findings_along(&trace),
            checked: trace
                .services
                .iter()
                .filter_map(|it| view.service(it))
                .count() as u32,
            service: None,
            coverage,
            path: Some(trace.path),
            notes: trace.notes,
            near_misses: trace.near_misses,
        };
        let answer = Viewed::new(view, answer).without(unwatched);
        Ok(note_unread(answer, session))
    }
}

const HOW_TO_READ: &str =
    "Name a namespace where you may list them, or start the daemon with --watch-related";

fn not_found(kind: Kind, name: &Name, meant: &[Name], is_unread: bool) -> Error {
    if name.namespace.is_empty() && meant.iter().any(|it| it.name == name.name) {
        let message = format!(
            "{} namespaces have {kind} {name}; name one, such as {}",
            meant.len(),
            listed(meant)
        );
        return Error::new(ErrorCode::BadRequest, message);
    }
    let message = match meant {
        _ if is_unread => format!("{} were not read. {HOW_TO_READ}", kind.plural()),
        [] => format!("there is no {kind} {name}"),
        _ => format!("there is no {kind} {name}; did you mean {}?", listed(meant)),
    };
    Error::new(ErrorCode::NotFound, message)
}
