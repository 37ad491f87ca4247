//! The lists for an impact. Slices carry Nodes and zones, so most need nothing else.

use headcount_core::{Kind, Loss, View};

use super::{Part, all, named};
use crate::ops::impact::{dependent_kinds, losses};

pub(super) fn parts(targets: &[String], round: u32, view: View<'_>) -> Option<Vec<Part>> {
    // The request itself refuses a malformed target.
    let losses = losses(targets).unwrap_or_default();
    let mut parts = Vec::new();
    match round {
        0 => {
            parts.extend([Kind::Service, Kind::EndpointSlice].map(all));
            parts.extend(pods(&losses));
        }
        // A name that no backend has is idle or mistyped, and only its own kind can tell which.
        1 => {
            for loss in losses.chunks(1) {
                let kind = loss[0].kind.unwrap_or(Kind::Node);
                let is_asked = parts.iter().any(|part: &Part| part.kind == kind);
                if !is_asked && view.impact(loss, None).is_err() {
                    parts.push(all(kind).optional());
                }
            }
        }
        2 => {
            let items = view.impact(&losses, None).ok()?.items;
            if items.iter().any(|item| item.emptied) {
                parts.extend(dependent_kinds().map(|kind| all(kind).optional()));
            }
        }
        _ => return None,
    }
    Some(parts)
}

/// One list that holds the pods of every target that is not a place.
fn pods(losses: &[Loss]) -> Option<Part> {
    let owners: Vec<_> = losses.iter().filter(|loss| !loss.is_place()).collect();
    let first = owners.first()?;
    let part = match owners[..] {
        [only] if only.kind == Some(Kind::Pod) => named(Kind::Pod, &only.name),
        _ => all(Kind::Pod),
    };
    Some(match &first.namespace {
        Some(namespace) if owners.iter().all(|it| it.namespace == first.namespace) => {
            part.within(namespace)
        }
        _ => part,
    })
}
