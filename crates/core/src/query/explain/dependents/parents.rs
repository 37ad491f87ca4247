//! Routes that a Gateway does not take.

use super::missing::may_be_filled_in;
use super::{finding, lie_apart, subject};
use crate::model::related::{Listener, ParentRef};
use crate::model::resource::Field;
use crate::model::{Kind, Name};
use crate::query::View;
use crate::query::answer::{Code, Finding, Severity};
use crate::query::attachment::Attachment;
use crate::query::explain::Words;
use crate::query::explain::label_diff::is_placeholder;
use crate::query::explain::lookups::Lookups;
use crate::query::explain::words::list;
use crate::store::RelatedRow;

/// Why a route is not attached.
struct Refusal {
    /// The Gateway API's word.
    reason: &'static str,
    evidence: String,
    fix: String,
    /// Whether manifests alone prove it.
    in_manifests: Severity,
}

pub(super) fn findings(view: View<'_>, lookups: &Lookups, route: &RelatedRow) -> Vec<Finding> {
    let mut findings = Vec::new();
    if !route.kind.is_route() {
        return findings;
    }
    let is_attached = |wanted| matches!(view.attachment(route, wanted), Attachment::Attached(..));
    let has_other_parent = route.parents.iter().any(is_attached);
    for (index, wanted) in route.parents.iter().enumerate() {
        let Some(refusal) = refusal(view, lookups, route, wanted) else {
            continue;
        };
        let mut severity = Severity::Error;
        if view.cluster.scopes.is_empty() {
            severity = refusal.in_manifests;
        }
        if has_other_parent {
            severity = severity.min(Severity::Warning);
        }
        let words = Words {
            summary: format!("{} {} is not attached", route.kind, route.name.name),
            message: format!(
                "{} is not attached to {} {}: {}",
                route.title(),
                wanted.target.kind,
                route.name_of(&wanted.target),
                refusal.evidence
            ),
            fix: refusal.fix,
        };
        let nobody = Name::new(route.name.namespace.clone(), "");
        let verdict = (Code::RouteNotAttached, severity);
        findings.push(Finding {
            // What is only for information is no verdict.
            reason: (severity > Severity::Info).then(|| refusal.reason.into()),
            ..finding(
                subject(route),
                &nobody,
                verdict,
                &Field::Parent(index),
                words,
            )
        });
    }
    findings
}

/// Whether every parent of a route refuses it, so that no request comes as far as its backends.
pub(super) fn is_refused(view: View<'_>, lookups: &Lookups, route: &RelatedRow) -> bool {
    let refuses = |wanted| {
        refusal(view, lookups, route, wanted).is_some_and(|it| it.in_manifests == Severity::Error)
    };
    !route.parents.is_empty() && route.parents.iter().all(refuses)
}

fn names(listeners: &[&Listener]) -> String {
    list(
        listeners
            .iter()
            .map(|it| format!("{} ({}/{})", it.name, it.port, it.protocol)),
    )
}

fn refusal(
    view: View<'_>,
    lookups: &Lookups,
    route: &RelatedRow,
    wanted: &ParentRef,
) -> Option<Refusal> {
    let (parent, reason, evidence, fix) = match view.attachment(route, wanted) {
        Attachment::Attached(..) | Attachment::Unknown => return None,
        Attachment::NoParent => return Some(no_parent(view, lookups, route, wanted)),
        Attachment::NoListener(parent) => (
            parent,
            "NoMatchingParent",
            format!(
                "no listener fits its sectionName and port; there are {}",
                names(&Vec::from_iter(&parent.listeners))
            ),
            "Give the name or the port of one of the listeners.".into(),
        ),
        Attachment::KindRefused(parent, listeners) => (
            parent,
            "NotAllowedByListeners",
            format!("no {} is allowed on {}", route.kind, names(&listeners)),
            "Use a listener whose protocol and allowedRoutes.kinds fit the route.".into(),
        ),
        Attachment::NamespaceRefused(parent, listeners) => (
            parent,
            "NotAllowedByListeners",
            format!(
                "no route from {} is allowed on {}",
                route.name.namespace,
                names(&listeners)
            ),
            format!(
                "Have the Gateway's owners admit {} in allowedRoutes.namespaces, which by default \
                 is the Gateway's own.",
                route.name.namespace
            ),
        ),
        Attachment::NoHostname(parent, listeners) => (
            parent,
            "NoMatchingListenerHostname",
            format!(
                "it is for {}, and the listeners are for {}",
                list(&route.hostnames),
                list(listeners.iter().map(|it| &it.hostname))
            ),
            "Give the route a host name that a listener covers.".into(),
        ),
    };
    let is_stated = |row: &RelatedRow| {
        row.location
            .as_ref()
            .is_none_or(|it| it.has(&Field::Namespace))
    };
    let hosts = parent.listeners.iter().map(|it| &it.hostname);
    let may_be_mended = lie_apart(route.location.as_deref(), parent.location.as_deref())
        || (route.name.namespace != parent.name.namespace && !is_stated(route))
        || (!wanted.section.is_empty() && may_be_filled_in(view, &wanted.section))
        || hosts
            .chain(&route.hostnames)
            .any(|host| is_placeholder(host));
    let in_manifests = if lookups.has_rival(&view.cluster.store, parent) {
        // It may be meant for another manifest of that name.
        Severity::Info
    } else if may_be_mended {
        Severity::Warning
    } else {
        Severity::Error
    };
    Some(Refusal {
        reason,
        evidence,
        fix,
        in_manifests,
    })
}

/// A Gateway is most often the platform's, and not among an application's manifests.
fn no_parent(view: View<'_>, lookups: &Lookups, route: &RelatedRow, wanted: &ParentRef) -> Refusal {
    let name = route.name_of(&wanted.target);
    let kind = Kind::from_name(&wanted.target.kind).unwrap_or(Kind::Gateway);
    let others = lookups.names(&view.cluster.store, kind);
    let slip = others.misspelled(&name);
    let meant = slip.iter().chain(others.namesake(&name)).min();
    let in_manifests = match meant {
        Some(other) if other.namespace == name.namespace => Severity::Error,
        Some(_) => Severity::Warning,
        None => Severity::Info,
    };
    let hint = meant.map_or_else(String::new, |other| format!(", though {other} does"));
    let lack = if view.cluster.scopes.is_empty() && meant.is_none() {
        "the input does not have it"
    } else {
        "it does not exist"
    };
    Refusal {
        reason: "NoMatchingParent",
        evidence: format!("{lack}{hint}"),
        fix: format!(
            "Install the {kind}, or correct the reference. Without a namespace, it means the route's own."
        ),
        in_manifests,
    }
}
