//! Which kind was meant, where a document misspells it or names none.

use headcount_core::Kind;

use crate::schema::{Document, group};
use crate::source::Value;

/// Fields that only one of Kubernetes' own kinds has, the surest first. Custom resources need not
/// be told apart, since a client always saves their kind.
const TELLTALES: &[(&str, &str, Kind)] = &[
    ("addressType", "", Kind::EndpointSlice),
    ("subsets", "", Kind::Endpoints),
    ("spec", "containers", Kind::Pod),
    ("spec", "clusterIP", Kind::Service),
    ("spec", "externalName", Kind::Service),
    ("spec", "ports", Kind::Service),
    ("spec", "strategy", Kind::Deployment),
    ("spec", "podManagementPolicy", Kind::StatefulSet),
    ("status", "desiredNumberScheduled", Kind::DaemonSet),
    ("spec", "backoffLimit", Kind::Job),
    ("spec", "podSelector", Kind::NetworkPolicy),
    ("status", "disruptionsAllowed", Kind::PodDisruptionBudget),
    ("status", "nodeInfo", Kind::Node),
    ("spec", "finalizers", Kind::Namespace),
];

/// The kind that an object's fields give away.
pub(super) fn by_shape(value: Value<'_, '_>) -> Option<Kind> {
    let mut surest = TELLTALES.len();
    let mut see = |outer: &str, inner: &str| {
        let found = TELLTALES
            .iter()
            .position(|row| (row.0, row.1) == (outer, inner));
        surest = surest.min(found.unwrap_or(surest));
    };
    value.fields(&mut |outer, value| match outer.name.as_str() {
        name @ ("spec" | "status") => {
            value.fields(&mut |inner, _| see(name, &inner.name));
        }
        name => see(name, ""),
    });
    TELLTALES.get(surest).map(|row| row.2)
}

/// The kind that a file or its folder is named after, as in `pods.json` and `pods/shop.json`.
pub(super) fn by_path(path: &str) -> Option<Kind> {
    let mut parts = path.rsplit(['/', '\\']);
    let stem = parts.next()?.split('.').next()?;
    // A file in such a folder is named after a namespace, which may be called `jobs`.
    [parts.next().unwrap_or_default(), stem]
        .into_iter()
        .find_map(|part| {
            let word = part.replace(['-', '_'], "");
            Kind::ALL
                .iter()
                .copied()
                .find(|kind| is_word_for(*kind, &word))
        })
}

fn is_word_for(kind: Kind, word: &str) -> bool {
    word.eq_ignore_ascii_case(kind.name()) || word.eq_ignore_ascii_case(kind.plural())
}

/// Says so if a document of an unknown kind is a slip away from one of ours.
pub(super) fn misspelled(document: &Document<'_>) -> Option<String> {
    let (written, api_version) = (document.kind_name.as_str(), document.api_version.as_str());
    if document.kind().is_some() || written.is_empty() || written.len() > 64 {
        return None;
    }
    let name = &document.meta.name;
    let written_group = group(api_version);
    if let Some(kind) = Kind::from_name(written) {
        // A custom group has a dot, and may have a namesake such as Knative's Service.
        let is_slip = !written_group.contains('.')
            || written_group.len() < 64
                && strsim::osa_distance(written_group, group(kind.api_version())) <= 2;
        let meant = kind.api_version();
        return is_slip.then(|| {
            format!("{kind} {name}, as {api_version} has no {kind}; did you mean {meant}?")
        });
    }
    if !api_version.is_empty() && !written.chars().all(|c| c.is_ascii_alphanumeric()) {
        return Some(format!(
            "{written} {name}, as a kind has only ASCII letters and digits"
        ));
    }
    let meant = Kind::ALL.iter().find(|kind| {
        let is_in_group = api_version.is_empty() || written_group == group(kind.api_version());
        is_in_group && is_near(**kind, written)
    })?;
    Some(format!(
        "{written} {name}, as there is no such kind; did you mean {meant}?"
    ))
}

fn is_near(kind: Kind, written: &str) -> bool {
    // Short names and the named groups have real kinds two letters apart: Node and Role, HTTPRoute
    // and TCPRoute.
    let is_crowded = kind.name().len() <= 4 || kind.api_version().contains('.');
    let edits = strsim::osa_distance(
        &kind.name().to_ascii_lowercase(),
        &written.to_ascii_lowercase(),
    );
    is_word_for(kind, written) || edits <= if is_crowded { 1 } else { 2 }
}
