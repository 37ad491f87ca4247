//! ServiceMonitors that give Prometheus no target. No traffic is lost, so none is an error.

use super::missing::is_whole;
use super::{finding, subject};
use crate::model::related::Namespaces;
use crate::model::resource::Field;
use crate::model::{Kind, Name};
use crate::query::View;
use crate::query::answer::{Code, Finding, Severity};
use crate::query::dependents::port_named;
use crate::query::explain::Words;
use crate::query::explain::lookups::Lookups;
use crate::query::explain::ports::service_port_label;
use crate::query::explain::words::list;
use crate::store::{RelatedRow, ServiceRow};

/// A port that none of a monitor's Services has is reported with the first of them.
pub(super) fn missing_ports<'a>(
    view: View<'a>,
    lookups: &Lookups,
    service: &'a ServiceRow,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for row in view.monitors_of(service) {
        let Some(monitor) = &row.monitor else {
            continue;
        };
        let mut names = monitor.ports.iter();
        if names.all(|name| name.is_empty() || port_named(service, name).is_some()) {
            continue;
        }
        let served = match lookups.selection(view, row) {
            Some(it) if it.first.as_ref() == Some(&service.name) => &it.served,
            _ => continue,
        };
        let Some(index) = served.iter().position(|is_served| !is_served) else {
            continue;
        };
        let wanted = &monitor.ports[index];
        let has = match &service.ports[..] {
            [] => "no ports".to_owned(),
            ports => format!("only {}", list(ports.iter().map(service_port_label))),
        };
        let words = Words {
            summary: format!("ServiceMonitor {} wants port {wanted}", row.name.name),
            message: format!(
                "{} scrapes the port named {wanted}; Service {} has {has}",
                row.title(),
                service.name.name
            ),
            fix: "Give the name of one of the Service's ports. A number, or the name of a \
                  container's port, is none."
                .into(),
        };
        // One monitor often lists ports that only some installations have.
        let severity = if served.contains(&true) {
            Severity::Info
        } else {
            Severity::Warning
        };
        let verdict = (Code::ServicePortNotFound, severity);
        let field = Field::BackendPort(index);
        findings.push(finding(subject(row), &service.name, verdict, &field, words));
    }
    findings
}

pub(super) fn unselected(view: View<'_>, lookups: &Lookups, row: &RelatedRow) -> Option<Finding> {
    let monitor = row.monitor.as_ref()?;
    let homes = match &monitor.namespaces {
        Namespaces::Named(names) => names.iter().map(|name| name.as_str()).collect(),
        Namespaces::Same => vec![row.name.namespace.as_str()],
        // Only a list of all namespaces covers the one without a name.
        _ => vec![""],
    };
    if !homes
        .iter()
        .all(|home| view.cluster.knows(Kind::Service, home))
        || lookups.selection(view, row).is_some()
    {
        return None;
    }
    let services = &view.cluster.store.services.table;
    let namesake = homes
        .iter()
        .find_map(|home| services.get(home, &row.name.name));
    let hint = match namesake {
        Some(it) if it.labels.is_empty() => format!("; Service {} has no labels", it.name.name),
        Some(it) => format!("; Service {} has {}", it.name.name, it.labels),
        None => String::new(),
    };
    let words = Words {
        summary: format!("ServiceMonitor {} selects no Service", row.name.name),
        message: format!(
            "{} selects Services labelled {}, and there is none{hint}",
            row.title(),
            monitor.selector
        ),
        fix: "It goes by the Service's own labels, not its pods'. Check those, and namespaceSelector."
            .into(),
    };
    let severity = if namesake.is_some() || homes.iter().all(|home| is_whole(view, home)) {
        Severity::Warning
    } else {
        Severity::Info
    };
    let nobody = Name::new(row.name.namespace.clone(), "");
    let verdict = (Code::ServiceNotFound, severity);
    Some(finding(
        subject(row),
        &nobody,
        verdict,
        &Field::Selector,
        words,
    ))
}
