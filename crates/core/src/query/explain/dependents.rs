//! Findings about the objects that depend on Services.
//!
//! A reference is followed from its object to a port, and the first step that fails is reported
//! once for all references that are alike.

mod admission;
mod missing;
mod monitors;
mod parents;

use super::Words;
use super::lookups::{Lookups, MOST_COMPARED};
use super::ports::service_port_label;
use super::templates::Templates;
use super::words::list;
use crate::model::object::{ServiceType, TargetPort};
use crate::model::related::{BackendRef, PortRef};
use crate::model::resource::Field;
use crate::model::{Arrange, Kind, Location, Name};
use crate::query::View;
use crate::query::answer::{Code, Finding, ObjectRef, Severity};
use crate::query::dependents::{backends_of, port_named, port_of, protocol_of};
use crate::store::{RelatedRow, ServiceRow};

/// The findings about what depends on a Service that exists. `own` are the Service's own.
pub(super) fn of_service<'a>(
    view: View<'a>,
    lookups: &Lookups,
    service: &'a ServiceRow,
    templates: &Templates<'a>,
    own: &[Finding],
) -> Vec<Finding> {
    let mut findings = monitors::missing_ports(view, lookups, service);
    let mut references = Vec::new();
    let named = view.references_to(&service.name);
    for of_row in named.chunk_by(|a, b| std::ptr::eq(a.0, b.0)) {
        let (row, _) = of_row[0];
        if !parents::is_refused(view, lookups, row) {
            let indexes = of_row.iter().map(|(_, index)| *index).collect();
            references.extend(Reference::each(view, lookups, row, indexes));
        }
    }
    for reference in references {
        let fault = reference.fault();
        let cause = match &fault {
            Some(fault) => Some(fault.severity),
            None => reference.outage(service, own),
        };
        let Some(severity) = cause else {
            continue;
        };
        let block = reference.blocked_writes(severity, Some((service, templates)));
        if fault.is_none() && block.is_none() {
            findings.push(reference.no_backend(service, severity));
        }
        findings.extend(fault.into_iter().chain(block));
    }
    findings
}

/// The findings about an object, but for its references to the Services that are `passed_over`.
pub(super) fn of_object(
    view: View<'_>,
    lookups: &Lookups,
    row: &RelatedRow,
    passed_over: &dyn Fn(&Name) -> bool,
) -> Vec<Finding> {
    let mut findings = parents::findings(view, lookups, row);
    findings.extend(monitors::unselected(view, lookups, row));
    if parents::is_refused(view, lookups, row) {
        return findings;
    }
    findings.extend(weightless_rule(row));
    let indexes = (0..row.backends.len()).filter(|index| {
        let target = &row.backends[*index].target;
        !target.is_service() || !passed_over(&row.name_of(target))
    });
    for reference in Reference::each(view, lookups, row, indexes.collect()) {
        if let Some(fault) = reference.fault() {
            let block = reference.blocked_writes(fault.severity, None);
            findings.extend([fault].into_iter().chain(block));
        }
    }
    findings
}

/// A rule whose backends all have weight 0 fails every request. That may be meant, as in a drain.
fn weightless_rule(row: &RelatedRow) -> Option<Finding> {
    let mut rules = row.backends.chunk_by(|a, b| a.part == b.part);
    let rule =
        rules.find(|it| it.iter().all(|it| it.weight == 0) && it.iter().any(|it| !it.is_mirror))?;
    let part = rule[0].part;
    let words = Words {
        summary: format!("{} {} has no weight", row.kind, row.name.name),
        message: format!(
            "every backend in rule {} of {} has weight 0; all of its traffic fails",
            part + 1,
            row.title()
        ),
        fix: "If it should answer, give a backend a weight.".into(),
    };
    let index = row.backends.partition_point(|it| it.part < part);
    let nobody = Name::new(row.name.namespace.clone(), "");
    let verdict = (Code::DependentHasNoBackend, Severity::Warning);
    Some(finding(
        subject(row),
        &nobody,
        verdict,
        &Field::Backend(index),
        words,
    ))
}

pub(super) use missing::of_stateful_set;

/// A finding about an object. Its fix goes to `field`.
fn finding(
    (object, location): (ObjectRef, Option<&Location>),
    service: &Name,
    (code, severity): (Code, Severity),
    field: &Field,
    words: Words,
) -> Finding {
    Finding {
        namespace: service.namespace.clone(),
        service: service.name.clone(),
        object: Some(object),
        reason: None,
        code,
        severity,
        summary: words.summary,
        message: words.message,
        fix: words.fix,
        pods: Vec::new(),
        pod_namespace: None,
        wanted: None,
        found: None,
        file: location.map(|it| it.start.file.clone()),
        line: location.map(|it| it.start.line),
        fix_at: location.map(|it| it.of(field)),
    }
}

fn subject(row: &RelatedRow) -> (ObjectRef, Option<&Location>) {
    (ObjectRef::new(row.kind, &row.name), row.location.as_deref())
}

/// Whether two objects may be meant for different clusters: they were read from different folders.
fn lie_apart(a: Option<&Location>, b: Option<&Location>) -> bool {
    a.zip(b).is_some_and(|(a, b)| a.folder() != b.folder())
}

/// One object's references to one port of a backend.
struct Reference<'a> {
    view: View<'a>,
    lookups: &'a Lookups,
    row: &'a RelatedRow,
    /// Among the object's backends, in order. There is at least one.
    indexes: Vec<usize>,
    /// The first.
    backend: &'a BackendRef,
    /// The backend's.
    name: Name,
}

impl<'a> Reference<'a> {
    /// One for each port that the backends at these indexes name, in the order of the indexes.
    fn each(
        view: View<'a>,
        lookups: &'a Lookups,
        row: &'a RelatedRow,
        mut indexes: Vec<usize>,
    ) -> Vec<Self> {
        let port = |index: &usize| (&row.backends[*index].target, &row.backends[*index].port);
        indexes.arrange_by_key(port);
        let mut references = Vec::new();
        for alike in indexes.chunk_by(|a, b| port(a) == port(b)) {
            let backend = &row.backends[alike[0]];
            references.push(Reference {
                view,
                lookups,
                row,
                indexes: alike.to_vec(),
                backend,
                name: row.name_of(&backend.target),
            });
        }
        references.arrange_by_key(|it| it.indexes[0]);
        references
    }

    fn alike(&self) -> impl Iterator<Item = &'a BackendRef> {
        self.indexes.iter().map(|index| &self.row.backends[*index])
    }

    /// The largest share of a rule's traffic that goes this way, in percent, and that rule's index.
    fn share(&self) -> (u64, usize) {
        let mut largest = (0, self.backend.part);
        let backends = &self.row.backends;
        for alike in self
            .indexes
            .chunk_by(|a, b| backends[*a].part == backends[*b].part)
        {
            let part = backends[alike[0]].part;
            let rule = backends_of(self.row, part);
            let total: u64 = rule.iter().map(|it| u64::from(it.weight)).sum();
            let weight: u64 = alike.iter().map(|at| u64::from(backends[*at].weight)).sum();
            if weight > 0 {
                largest = largest.max(((100 * weight / total).max(1), part));
            }
        }
        largest
    }

    /// What comes of a fault in this reference, after a semicolon.
    fn effect(&self) -> String {
        let (share, rule) = self.share();
        match self.row.kind {
            Kind::APIService => "; the API is unavailable, and discovery fails with it".into(),
            Kind::CustomResourceDefinition => "; reading or writing another version fails".into(),
            Kind::Ingress => "; its requests fail".into(),
            kind if !kind.is_route() => String::new(),
            _ if share == 0 => "; it takes no share of the traffic".into(),
            _ if self.row.rules.len() == 1 => format!("; {share}% of its traffic fails"),
            _ => format!("; {share}% of the traffic of rule {} fails", rule + 1),
        }
    }

    /// Nothing fails by a mirror, a backend without weight, or a webhook that fails open.
    fn gravest(&self) -> Severity {
        let fails_open = |it: &BackendRef| {
            let webhook = self.row.webhooks.get(it.part);
            webhook.is_some_and(|webhook| webhook.fails_open || webhook.rules.is_empty())
        };
        if self.share().0 == 0 || self.alike().all(fails_open) {
            Severity::Warning
        } else {
            Severity::Error
        }
    }

    /// `reason` is the Gateway API's word, which only a route's finding has.
    fn finding(&self, code: Code, severity: Severity, reason: &str, mut words: Words) -> Finding {
        let field = match code {
            Code::ServicePortNotFound => Field::BackendPort(self.indexes[0]),
            _ => Field::Backend(self.indexes[0]),
        };
        let service = if self.backend.target.is_service() {
            self.name.clone()
        } else {
            Name::new(self.row.name.namespace.clone(), "")
        };
        // What is only for information may well work.
        if severity > Severity::Info {
            words.message += &self.effect();
        }
        let severity = severity.min(self.gravest());
        let mut finding = finding(subject(self.row), &service, (code, severity), &field, words);
        if self.row.kind.is_route() && !reason.is_empty() {
            finding.reason = Some(reason.into());
        }
        finding
    }

    /// The first step on the way to a port that fails, whatever the port's backends.
    fn fault(&self) -> Option<Finding> {
        if !self.backend.target.is_service() {
            return self.unknown_kind();
        }
        if !self.view.is_permitted(self.row, self.backend) {
            return Some(self.not_permitted());
        }
        match self.view.cluster.store.services.get(&self.name) {
            Some(service) => self.missing_port(service),
            None => self.missing_service(),
        }
    }

    /// Controllers have kinds of their own, which we cannot follow.
    fn unknown_kind(&self) -> Option<Finding> {
        let target = &self.backend.target;
        let store = &self.view.cluster.store;
        let providers = store.providers_from(&self.name.namespace, &target.name);
        let mut namesakes = providers.take_while(|it| it.name == self.name);
        let is_in_input = namesakes.any(|it| it.kind == target.kind);
        if is_in_input || target.group.ends_with("k8s.io") {
            return None;
        }
        let is_core = !target.group.contains('.');
        let kind = match target.group.as_str() {
            "" => target.kind.to_string(),
            group => format!("{}.{group}", target.kind),
        };
        let words = Words {
            summary: format!("{} has an unknown backend kind", self.row.kind),
            message: format!(
                "{} sends to {kind} {}, which is no Service",
                self.row.title(),
                target.name
            ),
            fix: if is_core {
                "For a Service, leave out the backend's group and kind.".into()
            } else {
                "Nothing is wrong if the Gateway's controller knows this kind. Otherwise correct it."
                    .into()
            },
        };
        let mut finding = self.finding(
            Code::BackendKindUnknown,
            Severity::Info,
            "InvalidKind",
            words,
        );
        finding.severity = if is_core {
            self.gravest()
        } else {
            Severity::Warning
        };
        Some(finding)
    }

    fn not_permitted(&self) -> Finding {
        let Name { namespace, name } = &self.name;
        let RelatedRow {
            kind, name: route, ..
        } = self.row;
        let words = Words {
            summary: format!("{kind} {} is not permitted", route.name),
            message: format!(
                "{} sends to Service {}, and no ReferenceGrant in {namespace} allows that",
                self.row.title(),
                self.name
            ),
            fix: format!(
                "Have the owners of {namespace} add a ReferenceGrant there, from {kind} in {} to \
                 Service {name}.",
                route.namespace
            ),
        };
        // In files, the grant may come with the other namespace's manifests.
        let severity = if self.view.cluster.scopes.is_empty() {
            Severity::Warning
        } else {
            Severity::Error
        };
        self.finding(
            Code::ReferenceNotPermitted,
            severity,
            "RefNotPermitted",
            words,
        )
    }

    fn missing_port(&self, service: &ServiceRow) -> Option<Finding> {
        let has_it = |service: &ServiceRow| port_of(service, self.row.kind, self.backend).is_some();
        let mut copies = self.view.cluster.store.aside.services.named(&self.name);
        if service.service_type == ServiceType::ExternalName
            || has_it(service)
            || copies.any(has_it)
        {
            return None;
        }
        let (wanted, target) = match &self.backend.port {
            PortRef::Number(number) => (number.to_string(), TargetPort::Number(*number)),
            PortRef::Name(name) => (name.to_string(), TargetPort::Name(name.clone().into())),
            PortRef::Unset => return None,
        };
        let has_number = |number| {
            service
                .find_port(&PortRef::Number(number), &|_| true)
                .is_some()
        };
        let is_other_protocol = wanted.parse().is_ok_and(has_number)
            || port_named(service, &wanted.as_str().into()).is_some();
        let has = match &service.ports[..] {
            [] => "no ports".to_owned(),
            ports => format!("only {}", list(ports.iter().map(service_port_label))),
        };
        let protocol = protocol_of(self.row.kind);
        let mut compared = service.ports.iter().take(MOST_COMPARED);
        let fix = match compared.find(|port| port.target == target) {
            _ if is_other_protocol => format!("Give the Service that port for {protocol}."),
            Some(port) => format!(
                "That is a targetPort. Name the Service's own port, {}.",
                port.number
            ),
            None => "Name one of the Service's ports, or add this one to it.".into(),
        };
        let words = Words {
            summary: format!(
                "{} {} wants port {wanted}",
                self.row.kind, self.row.name.name
            ),
            message: format!(
                "{} sends to {protocol} port {wanted} of Service {}, which has {has}",
                self.row.title(),
                service.name.name
            ),
            fix,
        };
        let may_be_mended = service.uid.is_none()
            && (lie_apart(self.row.location.as_deref(), service.location.as_deref())
                || missing::may_be_filled_in(self.view, &wanted));
        let severity = if may_be_mended {
            Severity::Warning
        } else {
            Severity::Error
        };
        let reason = if is_other_protocol {
            "UnsupportedProtocol"
        } else {
            "BackendNotFound"
        };
        Some(self.finding(Code::ServicePortNotFound, severity, reason, words))
    }

    /// How grave it is that the port has no ready backend, if it has none. Where backends are
    /// predicted, that is only as sure as the Service's `own` findings.
    fn outage(&self, service: &ServiceRow, own: &[Finding]) -> Option<Severity> {
        let (index, _) = port_of(service, self.row.kind, self.backend)?;
        let ready = self
            .view
            .tracker
            .items()
            .get(&service.name)?
            .ports
            .get(index)?
            .ready;
        if ready > 0 || service.service_type == ServiceType::ExternalName || self.share().0 == 0 {
            return None;
        }
        let is_proved = own.iter().any(|it| it.severity == Severity::Error);
        (is_proved || !self.view.prediction.is_on()).then_some(Severity::Error)
    }

    fn no_backend(&self, service: &ServiceRow, severity: Severity) -> Finding {
        let port = port_of(service, self.row.kind, self.backend);
        let port = port.map_or_else(String::new, |(_, port)| service_port_label(port));
        let words = Words {
            summary: format!("{} {} has no backend", self.row.kind, self.row.name.name),
            message: format!(
                "{} sends to port {port}, which has no ready backend",
                self.row.title()
            ),
            fix: "Bring the Service's backends back, or send this traffic elsewhere.".into(),
        };
        self.finding(Code::DependentHasNoBackend, severity, "", words)
    }
}
