//! Follows a list. A reader holds a revision and asks what has changed since, so the session keeps
//! nothing per reader.

use std::sync::Arc;

use headcount_core::answer::{Delta, PodItem, ServiceItem};
use headcount_core::{Since, View};
use serde::{Deserialize, Serialize};

use super::Viewed;
use super::queries::pod_filter;
use crate::error::selector;
use crate::lookup::one_namespace;
use crate::{Error, Op, Session};

/// What takes a reader from its revision to the present one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Update<T> {
    /// The whole list, for a reader with no revision or one that is too old.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub set: Option<Vec<T>>,
    /// Otherwise, the difference.
    pub changes: Vec<Delta<T>>,
    /// What to ask with next.
    pub revision: String,
}

/// The changes since a revision, or the whole set if they are not known.
fn update<T>(
    session: &mut Session,
    since: Option<&str>,
    changes: impl FnOnce(View<'_>, Since) -> Option<Vec<Delta<T>>>,
    set: impl FnOnce(View<'_>) -> Vec<T>,
) -> Result<Viewed<Update<T>>, Error> {
    session.view()?;
    session.engine.keep_changes();
    let since = since.and_then(|since| session.read_revision(since));
    let revision = session.revision();
    let view = session.view()?;
    let changes = since.and_then(|since| changes(view, since));
    let update = match changes {
        Some(changes) => Update {
            set: None,
            changes,
            revision,
        },
        None => Update {
            set: Some(set(view)),
            changes: Vec::new(),
            revision,
        },
    };
    Ok(Viewed::new(view, update))
}

/// Follows [`Services`](super::Services).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct WatchServices {
    /// One namespace, or all.
    pub namespace: Option<String>,
    /// Narrows them by their own labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label_selector: Option<String>,
    /// From a list or the last update.
    pub revision: Option<String>,
}

impl Op for WatchServices {
    type Answer = Viewed<Update<Arc<ServiceItem>>>;

    fn run(self, session: &mut Session) -> Result<Self::Answer, Error> {
        let namespace = one_namespace(&self.namespace);
        let labels = selector("label selector", self.label_selector.as_deref())?;
        session.view_of(namespace)?;
        let set = |view: View<'_>| {
            view.labelled_services(namespace, &labels, None)
                .cloned()
                .collect()
        };
        update(
            session,
            self.revision.as_deref(),
            |view, since| view.labelled_service_changes(namespace, &labels, since),
            set,
        )
    }
}

/// Follows [`Pods`](super::Pods). A pod that stops matching is removed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct WatchPods {
    /// One namespace, or all.
    pub namespace: Option<String>,
    /// Narrows them by labels.
    pub label_selector: Option<String>,
    /// Narrows them by fields.
    pub field_selector: Option<String>,
    /// From a list or the last update.
    pub revision: Option<String>,
}

impl Op for WatchPods {
    type Answer = Viewed<Update<PodItem>>;

    fn run(self, session: &mut Session) -> Result<Self::Answer, Error> {
        let filter = pod_filter(&self.namespace, &self.label_selector, &self.field_selector)?;
        session.view_of(one_namespace(&self.namespace))?;
        let set = |view: View<'_>| view.pods(&filter, None).collect();
        update(
            session,
            self.revision.as_deref(),
            |view, since| view.pod_changes(&filter, since),
            set,
        )
    }
}
