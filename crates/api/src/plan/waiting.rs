//! The watches for a wait.

use headcount_core::object::SERVICE_NAME_LABEL;
use headcount_core::{Kind, Selector};

use super::{Need, Part, all, named};
use crate::Error;
use crate::error::selector;
use crate::ops::waiting::service_names;

/// Refuses what could never be waited for, before anything is fetched.
pub(super) fn check(need: &Need) -> Result<(), Error> {
    if let Need::Wait {
        services,
        webhooks,
        label_selector,
    } = need
    {
        service_names(services, *webhooks)?;
        selector::<Selector>("label selector", label_selector.as_deref())?;
    }
    Ok(())
}

/// One watch of each kind in a namespace, since a second one's list would sweep the first's rows.
pub(super) fn parts(services: &[String], webhooks: bool, pods: &Option<String>) -> Vec<Part> {
    let mut parts = Vec::new();
    if webhooks {
        // A webhook may come to name any Service.
        let kinds = [
            Kind::Service,
            Kind::EndpointSlice,
            Kind::ValidatingWebhookConfiguration,
            Kind::MutatingWebhookConfiguration,
        ];
        parts.extend(kinds.map(all));
    } else {
        let mut services = service_names(services, false).unwrap_or_default();
        services.sort_unstable();
        services.dedup();
        for group in services.chunk_by(|a, b| a.namespace == b.namespace) {
            let names: Vec<_> = group.iter().map(|it| it.name.as_str()).collect();
            let services = match names[..] {
                [only] => named(Kind::Service, only),
                _ => all(Kind::Service),
            };
            let slices = Part {
                labels: Some(format!("{SERVICE_NAME_LABEL} in ({})", names.join(","))),
                ..all(Kind::EndpointSlice)
            };
            parts.extend([services, slices].map(|part| part.within(&group[0].namespace)));
        }
    }
    if let Some(labels) = pods.as_ref().filter(|labels| !labels.trim().is_empty()) {
        parts.push(Part {
            labels: Some(labels.clone()),
            ..all(Kind::Pod)
        });
    }
    parts
}
