//! Whether a Service is published, and under which rule.

use super::debouncer::Debouncer;
use super::{Hold, Sample};
use crate::model::{
    AddressRole, Debounce, Kind, Level, Millis, Name, Notices, PUBLISH_ANNOTATION, Time,
    WINDOW_ANNOTATION, parse_duration,
};
use crate::store::{Cluster, ServiceRow, Uid};

/// A published Service.
#[derive(Debug)]
pub(crate) struct Publication {
    uid: Uid,
    debouncer: Debouncer,
    rule: Debounce,
    /// Whether its window annotation is invalid, which is reported once.
    has_bad_window: bool,
}

impl Publication {
    /// What follows `before` now that the count is `ready`, or `None` if the Service is not to be
    /// published.
    pub(super) fn next(
        before: Option<Self>,
        now: Time,
        cluster: &Cluster,
        name: &Name,
        ready: u32,
        notices: &mut Notices,
    ) -> Option<Self> {
        let mut rule = cluster.config.debounce?;
        let service = cluster.shown_service(name)?;
        if opts_out(service) || !qualifies(cluster, service) {
            return None;
        }
        // A new UID under the same name is another Service, which starts afresh.
        let before = before.filter(|before| !before.uid.differs_from(&service.uid));
        let was_reported = before.as_ref().is_some_and(|before| before.has_bad_window);
        let window = service
            .annotations
            .get(WINDOW_ANNOTATION)
            .map(parse_duration);
        match &window {
            Some(Ok(window)) => rule.window_ms = *window,
            Some(Err(error)) if !was_reported => {
                let message = format!(
                    "Service {name} keeps the usual window, since its {WINDOW_ANNOTATION} is invalid: {error}"
                );
                notices.push(Level::Warning, message);
            }
            Some(Err(_)) | None => {}
        }
        let mut debouncer = match before {
            Some(before) => before.debouncer,
            None => Debouncer::new(now, ready),
        };
        debouncer.update(now, ready, rule);
        Some(Publication {
            uid: service.uid.clone(),
            debouncer,
            rule,
            has_bad_window: matches!(window, Some(Err(_))),
        })
    }

    pub(super) fn restore(&mut self, now: Time, count: u32, ended: Time) {
        self.debouncer.restore(now, count, ended, self.rule);
    }

    pub fn published(&self) -> u32 {
        self.debouncer.published()
    }

    /// The next change of the published value, if the count stays as it is.
    pub fn hold(&self) -> Option<Hold> {
        let (until, next) = self.debouncer.next_change(self.rule)?;
        Some(Hold { until, next })
    }

    pub fn window_ms(&self) -> Millis {
        self.rule.window_ms
    }

    /// The recent counts, ending in the present ones.
    pub fn history(&self) -> Vec<Sample> {
        self.debouncer.history()
    }
}

fn opts_out(service: &ServiceRow) -> bool {
    service
        .annotations
        .get(PUBLISH_ANNOTATION)
        .is_some_and(|value| value.trim().eq_ignore_ascii_case("false"))
}

/// Whether the CN-WAN operator's rules, if they apply, let a Service be published.
fn qualifies(cluster: &Cluster, service: &ServiceRow) -> bool {
    let Some(cnwan) = cluster.config.cnwan else {
        return true;
    };
    let is_watched = match cluster.store.namespaces.get("", &service.name.namespace) {
        Some(labels) => cnwan.watches(labels),
        // In a cluster the Namespace is on its way, and may be blocked. Files need not have one.
        None => cnwan.watch_by_default && !cluster.scopes.has_listed(Kind::Namespace),
    };
    let allowed = &cluster.config.service_annotations;
    let has_metadata = service
        .annotations
        .iter()
        .any(|(key, _)| allowed.allows(key));
    let has_address = service
        .addresses
        .iter()
        .any(|(role, _)| *role != AddressRole::Cluster);
    is_watched && has_metadata && has_address && !service.ports.is_empty()
}
