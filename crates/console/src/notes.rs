//! Lines for stderr, on what an answer does not show.

use headcount_api::answer::Caveats;

use crate::table::joined;

/// The warning about files without an object of a kind that is read.
pub const NO_OBJECTS: &str = "the input holds no Service, pod, EndpointSlice or workload";

/// The refusal of a selector that would hide everything.
pub const NO_NAMESPACES: &str = "--namespace-selector needs the Namespaces' labels, and the input has no Namespace; add them, or use -n";

/// What the JSON would have said in its fields.
pub fn caveats(caveats: &Caveats) -> Vec<String> {
    let mut lines = Vec::new();
    if caveats.predicted {
        lines.push(
            "The input has no EndpointSlice, so backends are predicted from its pods and workloads."
                .to_owned(),
        );
    }
    if let Some(age) = caveats.stale_for_ms {
        lines.push(format!(
            "This view is stale: the watch was lost {}s ago.",
            age / 1000
        ));
    }
    lines.extend(omitted(caveats));
    lines
}

/// What could not be read, which is said beside JSON too.
pub fn omitted(caveats: &Caveats) -> Vec<String> {
    let mut lines = Vec::new();
    if !caveats.unread_namespaces.is_empty() {
        let namespaces = joined(&caveats.unread_namespaces);
        lines.push(format!(
            "These namespaces are left out, since the daemon cannot read them: {namespaces}."
        ));
    }
    let unread = caveats.unread_kinds();
    if !unread.is_empty() {
        lines.push(format!(
            "These kinds are left out, for want of the right to list them or of a daemon's --watch-related: {}.",
            joined(unread.iter().map(|kind| kind.plural()))
        ));
    }
    lines
}

/// What stands for an empty list.
pub fn none_found(plural: &str, namespace: Option<&str>) -> String {
    match namespace {
        Some(namespace) => format!("No {plural} found in namespace {namespace}."),
        None => format!("No {plural} found."),
    }
}
